"""The pages."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from amends.webapp.app import create_app
    from amends.webapp.context import Demo

__all__ = ["Demo", "create_app"]
_IMPORTED_ON_USE = {"Demo": "amends.webapp.context", "create_app": "amends.webapp.app"}


def __getattr__(name: str) -> Any:
    """The commands for accounts and tokens need not wait for every page."""
    if name not in _IMPORTED_ON_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_IMPORTED_ON_USE[name]), name)
