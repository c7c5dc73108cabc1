"""Serves the pages and APIs under a prefix of another web application, the host."""
