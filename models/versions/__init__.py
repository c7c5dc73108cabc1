"""Processes, their versions and forms, and migrations between versions."""
