"""Accounts, tokens, grants, absences and autosaved input."""
