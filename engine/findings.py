"""What is wrong with a model, and where."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from amends.engine.errors import Invalid


@dataclass(frozen=True)
class Finding:
    severity: Literal["error", "warning"]
    file: str
    line: int | None
    element: str | None
    cause: str
    mend: str = ""

    @property
    def message(self) -> str:
        return f"{self.cause} {self.mend}".strip()

    @property
    def place(self) -> str:
        line = f":{self.line}" if self.line else ""
        return f"{self.file}{line}: {self.element}" if self.element else f"{self.file}{line}"

    def __str__(self) -> str:
        return f"{self.place}: {self.message}"


class ModelRefused(Invalid):
    """At least one finding is an error, so nothing was deployed."""

    def __init__(self, findings: Sequence[Finding]) -> None:
        super().__init__("\n".join(str(each) for each in findings if each.severity == "error"))
        self.findings = list(findings)


def refusal(file: str, cause: str, mend: str, line: int | None = None) -> ModelRefused:
    """Refuses a file as a whole, rather than one of its elements."""
    return ModelRefused([Finding("error", file, line, None, cause, mend)])
