"""The test kit: runs models on the real engine, with a virtual clock and no waiting."""

from amends.engine.actors import Actor
from amends.engine.clock import VirtualClock
from amends.engine.testing.kit import Kit
from amends.engine.testing.matching import Mismatch

__all__ = ["Actor", "Kit", "Mismatch", "VirtualClock"]
