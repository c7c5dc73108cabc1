"""The lists of tasks that someone can look at, and the filters that an address holds."""

from typing import Any

from flask import request, url_for
from flask_babel import gettext as _

from amends.engine.access.principals import Permission
from amends.engine.views import tasks
from amends.webapp.context import door

LISTS: dict[str, tasks.ListName] = {
    "to_do": "to_do",
    "mine": "held",
    "groups": "groups",
    "later": "put_off",
    "all": "all",
}


def tabs() -> dict[str, str]:
    found: dict[str, str] = {}
    if door().by.may(Permission.WORK):
        found = {
            "to_do": _("To do"),
            "mine": _("Mine"),
            "groups": _("My groups"),
            "later": _("Later"),
            "done": _("Done"),
        }
    return found | ({"all": _("Everyone's")} if door().by.oversees else {})


def current_tab() -> str:
    return request.args["show"] if request.args.get("show") in tabs() else next(iter(tabs()))


def address(endpoint: str, **values: Any) -> str:
    """The filters travel with a task's page, so that "next" and "back" keep to the list."""
    names = ("show", "q", "kind", "deadline")
    filters: dict[str, Any] = {name: request.args.get(name) or None for name in names}
    return url_for(endpoint, **filters, **values)


def wanted() -> tasks.Wanted:
    # An id in a model cannot hold a space.
    process, _space, element = request.args.get("kind", "").partition(" ")
    deadline: Any = request.args.get("deadline")
    return tasks.Wanted(
        process=process or None,
        element=element or None,
        deadline=deadline if deadline in ("at_risk", "overdue") else None,
        text=request.args.get("q", ""),
    )
