"""How a process that runs Amends has Python collect its garbage."""

import gc
from importlib import import_module
from types import ModuleType

_OBJECTS_OF_A_BATCH = 50_000
"""They go with their commit, and collecting more often would only walk them in vain."""


def import_for_good(name: str) -> ModuleType:
    """What imports make stays, so no collection should walk it, now or later."""
    gc.disable()
    try:
        module = import_module(name)
        gc.freeze()
        gc.set_threshold(_OBJECTS_OF_A_BATCH)
    finally:
        gc.enable()
    return module
