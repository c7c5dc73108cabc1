"""Reads and checks a BPMN file, and builds the SpiffWorkflow specs of its processes."""

from amends.engine.bpmn.model import Model, read_model
from amends.engine.findings import Finding, ModelRefused

__all__ = ["Finding", "Model", "ModelRefused", "read_model"]
