"""Who gives a command."""

from msgspec import Struct

from amends.engine.errors import Forbidden


class Actor(Struct, frozen=True):
    name: str
    groups: frozenset[str] = frozenset()
    does_any_task: bool = False
    """Whoever it is meant for, unless `amends.notSameAs` bars them."""


class Limits(Struct, frozen=True):
    """None is no limit. A called process counts as part of its caller's case."""

    topics: frozenset[str] | None = None
    processes: frozenset[str] | None = None

    def has_topic(self, topic: str) -> bool:
        return self.topics is None or topic in self.topics

    def has_process(self, key: str) -> bool:
        return self.processes is None or key in self.processes

    def check_topic(self, topic: str) -> None:
        if not self.has_topic(topic):
            raise Forbidden(f"This token's limits leave out the topic '{topic}'.")

    def check_process(self, key: str) -> None:
        if not self.has_process(key):
            raise Forbidden(f"This token's limits leave out the process '{key}'.")

    def check_all_processes(self, what: str) -> None:
        if self.processes is not None:
            raise Forbidden(f"{what} concerns every process, and this token is limited to some.")


NO_LIMITS = Limits()
