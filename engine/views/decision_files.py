"""Evaluating a DMN file. It needs no door, and loads none of the engine's storage."""

from amends.engine.decisions.files import Evaluation, ModelRefused, load

__all__ = ["Evaluation", "ModelRefused", "load"]
