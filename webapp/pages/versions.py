"""The versions of a process: each one, two side by side, and which of them is current."""

from io import BytesIO

from flask import Blueprint, abort, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.errors import NotFound
from amends.engine.operations import versions
from amends.engine.runtime.process import Process
from amends.engine.transactions.reader import Reader
from amends.engine.versions import differences
from amends.engine.versions.contract import contract_of
from amends.models.versions import migration_runs, processes, version_cases, version_forms
from amends.webapp.context import engine, user
from amends.webapp.permissions import Permission, needs
from amends.webapp.presenting import diagrams
from amends.webapp.rendering import Submission, notify
from amends.webapp.visibility import within_limit

_MIGRATIONS_SHOWN = 10
_MARKS = {"added": "done", "removed": "failed", "changed": "current"}

blueprint = Blueprint("versions", __name__, url_prefix="/processes/versions/<version:version_id>")


@blueprint.get("")
@needs(Permission.SEE_MODELS)
def show(version_id: int) -> ResponseReturnValue:
    with engine().reading() as reader:
        process, connection = visible_version(reader, version_id), reader.connection
        return render_template(
            "versions/show.html",
            process=process,
            state=processes.states(connection, [process.key])[process.key],
            versions=processes.versions_of(connection, process.key),
            running=version_cases.counts(connection, process.key),
            form_files=[row.file_name for row in version_forms.of_version(connection, version_id)],
            contract=contract_of(process),
            migrations=migration_runs.latest(connection, [process.key], _MIGRATIONS_SHOWN),
        )


@blueprint.get("/diagram")
@needs(Permission.SEE_MODELS)
def diagram(version_id: int) -> ResponseReturnValue:
    with engine().reading() as reader:
        return diagrams.response(reader, visible_version(reader, version_id).version_id)


@blueprint.get("/file")
@needs(Permission.SEE_MODELS)
def download(version_id: int) -> ResponseReturnValue:
    """The model, or with `?form=NAME` one of its forms."""
    with engine().reading() as reader:
        process = visible_version(reader, version_id)
        if (name := request.args.get("form")) is None:
            name = f"{process.key}-{process.number}.bpmn"
            row = processes.version_with_file(reader.connection, version_id)
        else:
            forms = version_forms.of_version(reader.connection, version_id)
            row = next((each for each in forms if each.file_name == name), None)
    content, name = (row or abort(404)).content, " ".join(name.split())
    return send_file(BytesIO(content), "application/octet-stream", True, name)


@blueprint.get("/changes")
@needs(Permission.SEE_MODELS)
def compare(version_id: int) -> ResponseReturnValue:
    """`?old` and `?new` are version numbers. By default, this one against the one before."""
    with engine().reading() as reader:
        shown = visible_version(reader, version_id)
        old, new = (
            versions.numbered(reader, shown.key, request.args.get(name, default, type=int))
            for name, default in (("old", max(shown.number - 1, 1)), ("new", shown.number))
        )
        found = differences.compare(reader, old.version_id, new.version_id)
        versions = processes.versions_of(reader.connection, shown.key)
    return render_template(
        "versions/compare.html",
        old=old,
        new=new,
        versions=versions,
        differences=found,
        tones=_MARKS,
        marks={each.element: _MARKS[each.change] for each in found},
    )


@blueprint.route("/<any(current, retire):choice>", methods=["GET", "POST"])
@needs(Permission.DEPLOY)
def decide(version_id: int, choice: str) -> ResponseReturnValue:
    submission = Submission()
    with engine().reading() as reader:
        process = visible_version(reader, version_id)
    if request.method == "POST":
        with submission.trying():
            if choice == "retire":
                versions.retire(engine(), process.key, user().name)
            else:
                versions.make_current(engine(), process, user().name)
                notify(_("New cases now use version %(number)s.", number=process.number))
            return redirect(url_for("versions.show", version_id=version_id), 303)
    return submission.render("versions/decide.html", process=process, choice=choice)


def visible_version(reader: Reader, version_id: int) -> Process:
    process = reader.version(version_id)
    if not within_limit(user(), process.key):
        raise NotFound(f"There is no version with the id {version_id}.")
    return process
