"""Amends inside a Python application: `from amends import Amends`."""

from amends.library.facades import Amends, AsyncAmends
from amends.webapp.hosts.people import Person

__all__ = ["Amends", "AsyncAmends", "Person"]
