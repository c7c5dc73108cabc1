"""Makes a case of a workflow that stock SpiffWorkflow has serialized."""
