"""The pages and both APIs. They only translate: parse, call one operation or view, present."""

from amends.webapp.app import create_app
from amends.webapp.context import Demo

__all__ = ["Demo", "create_app"]
