"""Comments and attachments on a case."""

from flask import Blueprint, Response, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.errors import Invalid
from amends.engine.operations import notes, staffing
from amends.engine.views import cases, people, terms
from amends.engine.views.terms import File
from amends.webapp.context import door
from amends.webapp.pages import task_lists
from amends.webapp.rendering import Submission, as_download, notify, to_case
from amends.webapp.routes import opens

blueprint = Blueprint("notes", __name__, url_prefix="/cases/<case:case_id>")
blueprint.add_app_template_global(lambda: terms, "note_limits")


@blueprint.app_template_global()
def autosaved_comment(case_id: str) -> str:
    saved = people.autosaved(door(), url_for("notes.add", case_id=case_id))
    return saved.texts.get("comment", "") if saved else ""


@blueprint.post("/notes")
@opens(notes.comment)
def add(case_id: str) -> ResponseReturnValue:
    submission, text = Submission(), request.form.get("comment", "").replace("\r\n", "\n").strip()
    with submission.trying():
        if (file := request.files.get("file")) and file.filename:
            notes.attach(
                door(), case_id, File(file.filename, file.read(terms.MAX_FILE_BYTES + 1)), text
            )
        elif text:
            notes.comment(door(), case_id, text)
        else:
            raise Invalid(_("Write a comment, or choose a file."))
        staffing.autosave(door(), url_for(".add", case_id=case_id), None, {})
        notify(_("It is added to the case."))
        if 0 < (step := request.args.get("step", 0, type=int)) < 10**18:
            return redirect(task_lists.address("tasks.show", case_id=case_id, step=step), 303)
        return to_case(case_id)
    return submission.render("cases/note.html", case=cases.show(door(), case_id))


@blueprint.get("/files/<serial:number>")
@opens(cases.file)
def download(case_id: str, number: int) -> Response:
    return as_download(cases.file(door(), case_id, number))


@blueprint.post("/files/<serial:number>/remove")
@opens(notes.remove_file)
def remove(case_id: str, number: int) -> ResponseReturnValue:
    notes.remove_file(door(), case_id, number)
    notify(_("The file is removed."))
    return to_case(case_id)
