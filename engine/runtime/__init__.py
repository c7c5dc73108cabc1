"""Runs one case in memory. It reaches no database and no clock except through its Host."""
