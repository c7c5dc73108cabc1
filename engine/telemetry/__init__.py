"""Metrics and traces. Both are made from whole commits, once they are done."""
