"""A model, a decision, a form or a zip file as it is handed in, and a version that it becomes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class File:
    name: str
    content: bytes


@dataclass(frozen=True)
class Deployed:
    key: str
    name: str
    version_id: int
    number: int
    is_new: bool
    """False if the current version already had this very file, and the same forms or imports."""
    is_revived: bool = False
    """It is not new, but it was retired, and now starts cases again."""
