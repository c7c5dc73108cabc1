"""Amends inside a Python application. This file is installed as `amends/__init__.py`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from amends.client import ApiError, BusinessError, Job, NotDone, Unreachable, handler
    from amends.library import Amends, AsyncAmends, Person

__all__ = [
    "Amends",
    "ApiError",
    "AsyncAmends",
    "BusinessError",
    "Job",
    "NotDone",
    "Person",
    "Unreachable",
    "handler",
]
_OF_THE_LIBRARY = ("Amends", "AsyncAmends", "Person")


def __getattr__(name: str) -> Any:
    """Imports on first use, so that a module of handlers does not load the engine."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = "amends.library" if name in _OF_THE_LIBRARY else "amends.client"
    return getattr(import_module(home), name)
