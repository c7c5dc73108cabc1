"""Who gives a command, as far as the command needs to know."""

from typing import Literal

from msgspec import Struct

from amends.engine.errors import Forbidden, NotFound, Phrase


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
            raise Forbidden(Phrase("Your limits leave out the process '%(key)s'.", key=key))

    def check_case(self, case_id: str, process_key: str) -> None:
        """A case outside the limits looks like one that does not exist."""
        if not self.has_process(process_key):
            raise no_such_case(case_id)

    def check_all_processes(self) -> None:
        if self.processes is not None:
            raise Forbidden(Phrase("This concerns every process, and you are limited to some."))


NO_LIMITS = Limits()


def no_such_case(case_id: str) -> NotFound:
    return NotFound(Phrase("There is no case %(case)s.", case=repr(case_id)[:80]))


def absent_case(case_id: str) -> NotFound:
    error = no_such_case(case_id)
    error.absent_case = case_id
    return error


class Actor(Struct, frozen=True):
    name: str
    groups: frozenset[str] = frozenset()
    does_any_task: bool = False
    """Whoever it is meant for, unless `amends.notSameAs` bars them."""
    limits: Limits = NO_LIMITS
    oversees: bool = False
    """They see every case within their limits, whatever their groups."""
    made_by: str | None = None
    """For a token that acts as nobody: the person who made it, and so has seen its secret."""
    names_people: bool = False
    """A task list's token: it completes a task under the name of the task's assignee."""
    four_eyes: Literal["bound", "exempt"] | None = None
    """Whether the four-eyes rule binds them, or marks them as exempt. None for a service."""
    through: str | None = None
    """Whoever acts under this person's name, for the history."""

    @property
    def person(self) -> str:
        """Two actors are two people only if this differs."""
        return self.made_by or self.name


THE_ENGINE = Actor("")
"""The caller of a command that nobody sent, such as one that fires a timer."""
