"""Finds the files to deploy in a folder."""

import os
from collections import Counter
from pathlib import Path

from amends.engine.bpmn.spiff.files import is_schema_file, schemas_named_in
from amends.engine.decisions import is_decision_file
from amends.engine.deployment.archives import MAX_UNPACKED_BYTES, is_deployable

_COPIES = ("node_modules", "target", "build")
"""Build tools fill these folders with second copies of the models."""


def files_below(folder: Path) -> list[Path]:
    """Its models, decisions and forms, but not those of installed packages.

    Of its JSON files, only those come along that a model in the same folder names.
    """
    found: list[Path] = []
    for here, folders, names in os.walk(folder):
        folders[:] = sorted(
            name
            for name in folders
            if not (name.startswith(".") or name in _COPIES)
            and not Path(here, name, "pyvenv.cfg").exists()
        )
        models = [Path(here, name) for name in sorted(names) if is_deployable(name)]
        found += models
        if schemas := set(filter(is_schema_file, names)):
            named = {name for each in models for name in schemas_named_in(read_file(each))}
            found += (Path(here, name) for name in sorted(schemas & named))
    return found


def read_file(path: Path) -> bytes:
    """No more than it takes to refuse one that is too large."""
    with path.open("rb") as stream:
        return stream.read(MAX_UNPACKED_BYTES + 1)


def names_for(paths: list[Path]) -> list[str]:
    """Each goes by its name, unless another has the same.

    Where schemas or decisions do, all go by their paths, so that a model finds those beside it.
    """
    counts = Counter(path.name for path in paths)
    shared = {name for name, count in counts.items() if count > 1}
    if any(is_schema_file(name) or is_decision_file(name) for name in shared):
        shared = set(counts)
    return [path.as_posix() if path.name in shared else path.name for path in paths]
