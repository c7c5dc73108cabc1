"""Measurements, on a throw-away PostgreSQL. docs/explanation/performance.md has the figures."""
