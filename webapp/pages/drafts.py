"""Where a page sends its form as it is being typed."""

import re

from flask import Blueprint, abort, request
from flask.typing import ResponseReturnValue

from amends.webapp import drafts
from amends.webapp.permissions import Permission, needs

_MAX_PAGE_LENGTH = 400

blueprint = Blueprint("drafts", __name__, url_prefix="/drafts")


@blueprint.post("")
@needs(Permission.WORK)
def save() -> ResponseReturnValue:
    page, texts = request.args.get("page", ""), request.form.to_dict()
    if not 0 < len(page) <= _MAX_PAGE_LENGTH:
        abort(400)
    texts.pop("csrf_token", None)
    if "discard" in texts:
        drafts.forget(page)
    else:
        case = re.match("/(?:tasks|cases)/([0-9a-f]{26})/", page)
        drafts.save(page, case[1] if case else None, texts)
    return "", 204
