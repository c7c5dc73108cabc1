"""Where a page sends its form as it is being typed."""

import re

from flask import Blueprint, abort, request
from flask.typing import ResponseReturnValue

from amends.engine.operations import staffing
from amends.webapp import forms
from amends.webapp.context import door
from amends.webapp.routes import opens, repeatable

_MAX_PAGE_LENGTH = 400

blueprint = Blueprint("autosave", __name__, url_prefix="/autosave")


@blueprint.post("")
@opens(staffing.autosave)
@repeatable
def save() -> ResponseReturnValue:
    page = request.args.get("page", "")
    if not 0 < len(page) <= _MAX_PAGE_LENGTH:
        abort(400)
    case = re.search("/(?:tasks|cases)/([0-9a-f]{26})/", page)
    staffing.autosave(
        door(),
        page,
        case[1] if case else None,
        {} if "discard" in request.form else forms.touched(),
    )
    return "", 204
