"""Markdown with Jinja in it, as SpiffArena's instructions are written."""
