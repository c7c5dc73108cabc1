"""A small FastAPI shop with Amends inside it."""
