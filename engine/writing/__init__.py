"""The one write path: batches of commands, each batch one transaction."""
