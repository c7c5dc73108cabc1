"""Sample processes, each with its model and its services."""
