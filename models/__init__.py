"""Tables and queries, one file for each subject."""
