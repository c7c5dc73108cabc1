"""Reads what SpiffWorkflow and SpiffArena add to BPMN, and where they read it otherwise."""
