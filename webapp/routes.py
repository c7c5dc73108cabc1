"""Each route names the operation or view that it opens. One that does not is refused to everyone.

The operation checks the caller itself. The gate only asks first, so that a refusal comes before
any complaint about the input.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from amends.engine.access.principals import Permission, Requirement
from amends.engine.door import requirement_of

View = TypeVar("View", bound=Callable[..., Any])


def opens(operation: Callable[..., Any]) -> Callable[[View], View]:
    return _marked(requirement=requirement_of(operation), operation=operation)


def signed_in(view: View) -> View:
    """For a page that everyone with an account may open."""
    return _marked(requirement=Requirement(Permission.USE_PAGES))(view)


def public(view: View) -> View:
    return _marked(is_public=True)(view)


def _marked(**marks: object) -> Callable[[View], View]:
    def mark(view: View) -> View:
        vars(view).update(marks)
        return view

    return mark


def repeatable(view: View) -> View:
    """For a POST that does no harm if it is sent twice, so that its answer need not be kept."""
    return _marked(is_repeatable=True)(view)
