"""Trying a draft or a version in a throw-away world. It is part of the front door."""
