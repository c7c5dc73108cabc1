"""Who sees which decision: someone who is limited to some processes sees those that they call."""

from collections.abc import Callable

from amends.engine.access.visibility import Viewer
from amends.engine.errors import NotFound, Phrase
from amends.models.db.schema import Record
from amends.models.versions import decisions


def visible_decisions(viewer: Viewer) -> set[str] | None:
    """Their keys. None for someone who sees them all."""
    if (limit := viewer.limit) is None:
        return None
    callers = decisions.callers(viewer.connection)
    called = {key for key, processes in callers.items() if not limit.isdisjoint(processes)}
    files = {row.key: row.file_digest for row in decisions.current_versions(viewer.connection)}
    # They can download the file of a decision that they see, and so all else that is in it.
    theirs = {files[key] for key in called & files.keys()}
    return {key for key, digest in files.items() if digest in theirs}


def sees_decision(viewer: Viewer) -> Callable[[str], bool]:
    keys = visible_decisions(viewer)
    return lambda key: keys is None or key in keys


def visible_version(viewer: Viewer, key: str, number: int | None = None) -> Record:
    """Without a number, the current one."""
    if sees_decision(viewer)(key) and (row := viewer.decision_version(key, number)):
        return row
    if number is None:
        raise NotFound(Phrase("There is no decision '%(key)s'.", key=key[:80]))
    raise NotFound(f"There is no version {number} of the decision {key!r:.80}.")
