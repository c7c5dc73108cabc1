"""Python conditions and scripts, as the SpiffWorkflow modeler writes them."""
