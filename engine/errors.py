"""Why a command was turned down. A rejected command has changed nothing."""

from collections.abc import Callable


class Phrase:
    """Reads as English. The template must be a literal, or `make translations` cannot find it."""

    def __init__(self, template: str, /, **values: object) -> None:
        self.template, self.values = template, values

    def __str__(self) -> str:
        return self.translated(str)

    def translated(
        self, gettext: Callable[[str], str], write: Callable[[object], str] = str
    ) -> str:
        return gettext(self.template) % {
            name: value.translated(gettext, write) if isinstance(value, Phrase) else write(value)
            for name, value in self.values.items()
        }


class Rejected(Exception):
    """The message names the cause, in words for the person who sent the command.

    One that people meet on the pages is given as a `Phrase`, so that it can be translated.
    """


class Invalid(Rejected):
    """The input itself is wrong."""


class NotFound(Rejected):
    """It names something that does not exist."""

    absent_case: str | None = None
    """The id, if a case is not stored, as opposed to hidden from the caller."""


class Conflict(Rejected):
    """It does not fit where the case stands now."""


class Forbidden(Rejected):
    """This person may not do it."""


class NeedsConfirmation(Conflict):
    """It could do harm that cannot be undone, so a person must confirm it for this one case."""


class Unavailable(Exception):
    """The database did not answer. The command may or may not have been committed."""


class Overloaded(Unavailable):
    """Too much is waiting on this node. The command was not taken, and may be sent again."""


def part_of_sentence(text: str) -> str:
    """Marks words that another text is built from, so that `make translations` finds them too."""
    return text
