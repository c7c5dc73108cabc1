"""Accounts, tokens, grants, absences and drafts."""
