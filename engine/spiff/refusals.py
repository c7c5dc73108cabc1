"""Stock methods that cannot be honoured raise, so that no program runs differently unnoticed."""

from collections.abc import Callable
from typing import Any, NoReturn

from SpiffWorkflow.exceptions import WorkflowException


class NotSupported(WorkflowException):
    """Something that stock SpiffWorkflow does and Amends does not. The message says why."""

    def __init__(self, what: str, why: str) -> None:
        super().__init__(f"Amends does not support {what}: {why}")


def refused(what: str, why: str) -> Callable[..., NoReturn]:
    def method(*args: Any, **kwargs: Any) -> NoReturn:
        raise NotSupported(what, why)

    return method


def unreadable(what: str, why: str) -> property:
    """An attribute that the stock constructor sets to an empty value, and that stays unused."""

    def assign(instance: object, value: object) -> None:
        if value:
            raise NotSupported(what, why)

    return property(refused(what, why), assign)
