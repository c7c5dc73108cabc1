"""Reads what Camunda 8 adds to BPMN. What a model does not state so is read as in any other."""
