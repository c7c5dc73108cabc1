"""Comments and attachments on a case."""

from io import BytesIO

from flask import Blueprint, Response, redirect, request, send_file, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.commands import AddComment, AttachFile, RemoveFile, notes
from amends.engine.errors import Invalid, NotFound
from amends.models.cases import attachments
from amends.webapp import task_views
from amends.webapp.context import engine, user
from amends.webapp.permissions import Permission, allows, needs
from amends.webapp.rendering import Submission, notify
from amends.webapp.visibility import visible_case

blueprint = Blueprint("notes", __name__, url_prefix="/cases/<case:case_id>")
blueprint.add_app_template_global(lambda: notes, "note_limits")


@blueprint.post("/notes")
@needs(Permission.WORK)
def add(case_id: str) -> ResponseReturnValue:
    me, submission = user(), Submission()
    with engine().reading() as reader:
        case = visible_case(reader, me, case_id)
    text = request.form.get("comment", "").replace("\r\n", "\n").strip()
    with submission.trying():
        if (file := request.files.get("file")) and file.filename:
            content = file.read(notes.MAX_FILE_BYTES + 1)
            engine().execute(AttachFile(case_id, me.name, file.filename, content, text))
        elif text:
            engine().execute(AddComment(case_id, me.name, text))
        else:
            raise Invalid(_("Write a comment, or choose a file."))
        notify(_("It is added to the case."))
        if 0 < (step := request.args.get("step", 0, type=int)) < 10**18:
            return redirect(task_views.address("tasks.show", case_id=case_id, step=step), 303)
        return redirect(url_for("cases.show", case_id=case_id), 303)
    return submission.render("cases/note.html", case=case)


@blueprint.get("/files/<serial:number>")
@needs(Permission.SEE_CASES)
def download(case_id: str, number: int) -> Response:
    with engine().reading() as reader:
        visible_case(reader, user(), case_id)
        if (file := attachments.find(reader.connection, case_id, number)) is None:
            raise NotFound(_("There is no such file."))
    # Whatever it claims to be, a browser saves it and never shows it as a page of ours.
    response = send_file(
        BytesIO(file.content), "application/octet-stream", True, file.name, conditional=False
    )
    response.headers["Cache-Control"] = "no-store"
    return response


@blueprint.post("/files/<serial:number>/remove")
@needs(Permission.WORK)
def remove(case_id: str, number: int) -> ResponseReturnValue:
    me = user()
    with engine().reading() as reader:
        visible_case(reader, me, case_id)
    engine().execute(RemoveFile(case_id, me.name, number, not allows(me, Permission.STEER)))
    notify(_("The file is removed."))
    return redirect(url_for("cases.show", case_id=case_id), 303)
