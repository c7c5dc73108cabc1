"""The pages."""

from amends.webapp.app import create_app
from amends.webapp.context import Demo

__all__ = ["Demo", "create_app"]
