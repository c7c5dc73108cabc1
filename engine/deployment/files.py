"""A model, a form or a zip file, as it is handed in."""

from dataclasses import dataclass


@dataclass(frozen=True)
class File:
    name: str
    content: bytes
