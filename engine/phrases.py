"""Words for a person, kept apart from their values so that a page can translate them."""

from collections.abc import Callable


class Phrase:
    """Reads as English. The template must be a literal, or `make translations` cannot find it."""

    def __init__(self, template: str, /, **values: object) -> None:
        self.template, self.values = template, values

    def __str__(self) -> str:
        return self.translated(str)

    def translated(self, gettext: Callable[[str], str]) -> str:
        return gettext(self.template) % {
            name: value.translated(gettext) if isinstance(value, Phrase) else value
            for name, value in self.values.items()
        }
