"""Moves a running case to another version, or one of its steps to another element."""
