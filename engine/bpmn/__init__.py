"""Reads and checks a BPMN file, and builds the SpiffWorkflow specs of its processes."""

from amends.engine.bpmn.findings import Finding, ModelRefused
from amends.engine.bpmn.model import Model, read_model

__all__ = ["Finding", "Model", "ModelRefused", "read_model"]
