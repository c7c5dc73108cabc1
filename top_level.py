"""Amends inside a Python application. This file is installed as `amends/__init__.py`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from amends.client import ApiError, BusinessError, Job, NotDone, Unreachable, handler
    from amends.library.facades import Amends, AsyncAmends
    from amends.webapp.hosts.people import Person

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
_HOMES = {
    "Amends": "amends.library.facades",
    "AsyncAmends": "amends.library.facades",
    "Person": "amends.webapp.hosts.people",
}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that a module of handlers does not load the engine."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES.get(name, "amends.client")), name)
