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
    message: str

    def __str__(self) -> str:
        line = f":{self.line}" if self.line else ""
        element = f" {self.element}:" if self.element else ""
        return f"{self.file}{line}:{element} {self.message}"


class ModelRefused(Invalid):
    """At least one finding is an error, so nothing was deployed."""

    def __init__(self, findings: Sequence[Finding]) -> None:
        super().__init__("\n".join(str(each) for each in findings if each.severity == "error"))
        self.findings = list(findings)
