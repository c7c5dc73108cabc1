"""The test kit: runs models on the real engine, with a virtual clock and no waiting."""

from amends.engine.testing.kit import Kit
from amends.engine.testing.matching import Mismatch

__all__ = ["Kit", "Mismatch"]
