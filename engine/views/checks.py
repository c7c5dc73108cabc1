"""Checking files with no database. It needs no door, and loads none of the engine's storage."""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from functools import partial

from msgspec import Struct

from amends.engine.deployment import archives, checking
from amends.engine.deployment.archives import MAX_UNPACKED_BYTES, is_deployable
from amends.engine.deployment.blanks import checked_key
from amends.engine.deployment.checking import Checked, Verdict
from amends.engine.deployment.files import File
from amends.engine.deployment.folders import files_below, names_for, read_file
from amends.engine.findings import Finding, ModelRefused
from amends.engine.settings import Settings

__all__ = [
    "MAX_UNPACKED_BYTES",
    "File",
    "Finding",
    "Preview",
    "Verdict",
    "checked_key",
    "checked_offline",
    "checked_with",
    "files_below",
    "is_deployable",
    "names_for",
    "preview_of",
    "read_file",
]


class Preview(Struct):
    would_deploy: bool
    findings: list[Finding]
    skipped: list[str]
    """What the zip files held besides models and forms."""


def checked_offline(
    files: Iterable[File], settings: Settings, *, mark_executable: bool
) -> tuple[Checked, list[str]]:
    check = partial(
        checking.check, settings=settings, now=datetime.now(UTC), mark_executable=mark_executable
    )
    return checked_with(check, files)


def checked_with(
    check: Callable[[Sequence[File]], Checked], files: Iterable[File]
) -> tuple[Checked, list[str]]:
    """A refusal becomes findings. Also gives what the zip files held besides models and forms."""
    checked, skipped = Checked(), []
    try:
        unpacked = archives.unpack(files)
        skipped = unpacked.skipped
        checked = check(unpacked.files)
    except ModelRefused as refused:
        checked.outside_models += refused.findings
    return checked, skipped


def preview_of(checked: Checked, skipped: list[str]) -> Preview:
    return Preview(Verdict.of(checked.findings).would_deploy, checked.findings, skipped)
