"""Amends inside a Python application: `from amends import Amends`."""
