"""What a service needs to work with Amends: handlers, a worker that runs them, and a client."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from amends.client.errors import ApiError, Unreachable
from amends.client.handlers import BusinessError, Handler, Job, NotDone, handler, handlers_in

if TYPE_CHECKING:
    from amends.client.api import AsyncClient, Client
    from amends.client.worker import Worker

__all__ = [
    "ApiError",
    "AsyncClient",
    "BusinessError",
    "Client",
    "Handler",
    "Job",
    "NotDone",
    "Unreachable",
    "Worker",
    "handler",
    "handlers_in",
]
_IMPORTED_ON_USE = {
    "AsyncClient": "amends.client.api",
    "Client": "amends.client.api",
    "Worker": "amends.client.worker",
}


def __getattr__(name: str) -> Any:
    """Imports Client and Worker on first use, so that handlers alone do not load httpx."""
    if name not in _IMPORTED_ON_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_IMPORTED_ON_USE[name]), name)
