"""The lists of tasks that someone can look at, and the filters that an address holds."""

from collections.abc import Callable
from typing import Any

from flask import request, url_for
from flask_babel import gettext as _

from amends.engine.runtime.search import folded
from amends.engine.runtime.specs.tasks import UserTask
from amends.engine.transactions.reader import Reader
from amends.models.db.paging import Page
from amends.models.work import task_lists
from amends.webapp.context import user
from amends.webapp.permissions import Permission, allows
from amends.webapp.visibility import visible_processes

LISTS: dict[str, Callable[..., Page]] = {
    "to_do": task_lists.to_do,
    "mine": task_lists.held,
    "groups": task_lists.of_groups,
    "later": task_lists.put_off,
    "done": task_lists.done,
    "all": task_lists.everyones,
}


def tabs() -> dict[str, str]:
    found: dict[str, str] = {}
    if allows(user(), Permission.WORK):
        found = {
            "to_do": _("To do"),
            "mine": _("Mine"),
            "groups": _("My groups"),
            "later": _("Later"),
            "done": _("Done"),
        }
    return found | ({"all": _("Everyone's")} if allows(user(), Permission.OVERSEE) else {})


def current_tab() -> str:
    return request.args["show"] if request.args.get("show") in tabs() else next(iter(tabs()))


def address(endpoint: str, **values: Any) -> str:
    """The filters travel with a task's page, so that "next" and "back" keep to the list."""
    names = ("show", "q", "kind", "deadline")
    filters: dict[str, Any] = {name: request.args.get(name) or None for name in names}
    return url_for(endpoint, **filters, **values)


def read_filter(reader: Reader) -> task_lists.Filter:
    # An id in a model cannot hold a space.
    process_key, _space, element = request.args.get("kind", "").partition(" ")
    deadline = request.args.get("deadline")
    return task_lists.Filter(
        reader.now,
        user().processes,
        folded(request.args.get("q", "")),
        process_key,
        element,
        deadline if deadline in ("at_risk", "overdue") else None,
    )


def kinds(reader: Reader) -> list[tuple[str, str, dict[str, str]]]:
    """Each process that has tasks: its key, its name, and its tasks by their `kind` argument."""
    found = []
    for row in visible_processes(reader, user()):
        tasks = {
            f"{row.process_key} {each.bpmn_id}": each.label
            for each in reader.version(row.id).elements.values()
            if isinstance(each, UserTask)
        }
        if tasks:
            found.append((row.process_key, row.name, tasks))
    return found
