"""Connections, column types, set-based writes and paging: what every subject builds on."""
