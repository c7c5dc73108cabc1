"""Measurements, on a throw-away PostgreSQL. docs/performance.md has the figures."""
