"""Cases, with their history, undo records, messages and attachments."""
