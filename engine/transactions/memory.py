"""What a node remembers of the database, so that a batch need not ask. It may be out of date."""

from amends.engine.transactions.cache import CaseCache

_BATCHES_TO_REGAIN_TRUST = 20


class Memory:
    def __init__(self, cases: CaseCache) -> None:
        self.cases = cases
        self.versions: dict[str, int] = {}
        """The current ones, of processes that are not retired."""
        self.no_topic_is_paused = False
        self.looks_without_signals = 0
        self.last_commit: int | None = None
        """The revision in this node's commit mark."""
        self._batches_in_doubt = 0

    @property
    def trusts_cases(self) -> bool:
        """Not while nodes take turns with the same cases: batch after batch would run twice."""
        return not self._batches_in_doubt

    @property
    def expects_no_signal(self) -> bool:
        """Not while signals come often: each would make a batch run twice."""
        return self.looks_without_signals > _BATCHES_TO_REGAIN_TRUST

    def doubt_cases(self) -> None:
        self._batches_in_doubt = _BATCHES_TO_REGAIN_TRUST

    def note_commit(self) -> None:
        self._batches_in_doubt = max(self._batches_in_doubt - 1, 0)

    def forget(self) -> None:
        """The next batch assumes nothing."""
        self.versions, self.no_topic_is_paused, self.last_commit = {}, False, None
        self.looks_without_signals = 0
        self.doubt_cases()
