"""How long data is kept, and erasing a case on request."""
