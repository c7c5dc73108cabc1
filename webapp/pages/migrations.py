"""Migrating cases to another version, and moving one case to another step."""

from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from flask import Blueprint, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.client.values import decode
from amends.engine.commands import MoveStep
from amends.engine.errors import Conflict, Invalid, NeedsConfirmation
from amends.engine.operations import migrations, versions
from amends.engine.runtime.migration.mapping import is_alike, kind_of, steps_of
from amends.engine.runtime.migration.step_moves import destinations
from amends.engine.runtime.process import Process
from amends.engine.runtime.specs.element import Element
from amends.engine.transactions import inspection
from amends.models.versions import migration_runs, processes, version_cases
from amends.webapp.context import engine, user
from amends.webapp.pages.versions import visible_version
from amends.webapp.permissions import Permission, needs
from amends.webapp.rendering import Submission, page_number, render_live
from amends.webapp.visibility import visible_case

_STEP_FIELD = "step."
_MOST_IN_A_MENU = 50
"""A menu repeats its choices in every row. More are typed, with suggestions that rows share."""

blueprint = Blueprint("migrations", __name__)


class MapRow(NamedTuple):
    step: Element
    waiting: int
    choices: list[Element]
    """Of the same tag. Rows of one kind share the list."""
    kind: int
    same: Element | None
    """The step with its id, if that is alike."""
    chosen: str


@blueprint.route("/processes/versions/<version:version_id>/migrate", methods=["GET", "POST"])
@needs(Permission.STEER)
def plan(version_id: int) -> ResponseReturnValue:
    submission, tried = Submission(), None
    with engine().reading() as reader:
        source, connection = visible_version(reader, version_id), reader.connection
        others = [
            row for row in processes.versions_of(connection, source.key) if row.id != version_id
        ]
        if not others:
            raise Conflict(_("This process has no other version."))
        target = versions.numbered(reader, source.key, request.args.get("to", type=int))
        target = reader.version(others[0].id) if target is source else target
        waiting = version_cases.open_steps(connection, source.key, version_id)
    steps = {
        name.removeprefix(_STEP_FIELD): chosen.strip()
        for name, chosen in request.form.items()
        if name.startswith(_STEP_FIELD) and chosen.strip()
    }
    wanted = migrations.Plan(source.key, source.number, target.number, steps, limits=user().limits)
    if request.method == "POST":
        with submission.trying():
            # Only the mapping that has been tried is started.
            if request.form.get("start") == _fingerprint(steps):
                reason = request.form.get("reason", "")
                return _to(migrations.start(engine(), wanted, user().name, reason))
            tried = migrations.dry_run(engine(), wanted, user().name)
            if "start" in request.form:
                raise Invalid(_("The mapping has changed. Look at the new result, then start."))
    return submission.render(
        "migrations/plan.html",
        source=source,
        target=target,
        others=others,
        rows=_map_rows(source, target, waiting, steps),
        most_in_a_menu=_MOST_IN_A_MENU,
        tried=tried,
        fingerprint=_fingerprint(steps),
    )


@blueprint.get("/processes/migrations/<version:migration_id>")
@needs(Permission.OVERSEE)
def show(migration_id: int) -> ResponseReturnValue:
    with engine().reading() as reader:
        row = migrations.find(reader, migration_id, user().limits)
        return render_live(
            "migrations/show.html",
            row,
            migration=row,
            source=reader.version(row.source_id),
            target=reader.version(row.target_id),
            names=decode(row.names),
            page=migration_runs.left_behind(
                reader.connection, migration_id, user().processes, page_number()
            ),
        )


@blueprint.post("/processes/migrations/<version:migration_id>/stop")
@needs(Permission.STEER)
def stop(migration_id: int) -> ResponseReturnValue:
    migrations.stop(engine(), migration_id, user().name, user().limits)
    return _to(migration_id)


@blueprint.route("/cases/<case:case_id>/move/<serial:step>", methods=["GET", "POST"])
@needs(Permission.STEER)
def move(case_id: str, step: int) -> ResponseReturnValue:
    submission, to, to_confirm = Submission(), request.form.get("to", ""), False
    with engine().reading() as reader:
        case = visible_case(reader, user(), case_id)
        inside = inspection.load(reader, case_id)
        if (token := inside.token(step) if inside.has_had(step) else None) is None:
            raise Conflict(_("This step is already over."))
        choices = destinations(token)
    if request.method == "POST":
        with submission.trying():
            # A confirmation is for the step that was asked about, not for one chosen since.
            confirmed, reason = request.form.get("confirmed") == to, request.form.get("reason", "")
            try:
                engine().execute(MoveStep(case_id, step, to, reason, user().name, confirmed))
            except NeedsConfirmation:
                to_confirm = True
                raise
            return redirect(url_for("cases.show", case_id=case_id), 303)
    return submission.render(
        "migrations/move.html",
        case=case,
        step=token.task_spec,
        choices=choices,
        to=to,
        to_confirm=to_confirm,
    )


def _map_rows(
    source: Process, target: Process, waiting: dict[str, int], chosen: dict[str, str]
) -> list[MapRow]:
    """The steps at which cases wait, and those that the target lacks."""
    by_kind: dict[Hashable, list[Element]] = defaultdict(list)
    for each in steps_of(target):
        by_kind[each.tag, kind_of(each)].append(each)
    numbers: dict[Hashable, int] = {}
    rows = []
    for step in steps_of(source):
        same, kind = target.elements.get(step.name), (step.tag, kind_of(step))
        same = same if same is not None and is_alike(step, same) else None
        if step.name in waiting or same is None:
            rows.append(
                MapRow(
                    step,
                    waiting.get(step.name, 0),
                    by_kind[kind],
                    numbers.setdefault(kind, len(numbers)),
                    same,
                    chosen.get(step.name, "" if same is None else step.name),
                )
            )
    return rows


def _fingerprint(steps: dict[str, str]) -> str:
    return repr(sorted(steps.items()))


def _to(migration_id: int) -> ResponseReturnValue:
    return redirect(url_for("migrations.show", migration_id=migration_id), 303)
