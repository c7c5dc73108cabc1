"""Keeps what someone types into a form, for them alone, until they send it."""

import json
from datetime import datetime
from typing import NamedTuple

from flask import request

from amends.models.cases import case_lists
from amends.models.people import drafts
from amends.webapp.context import engine, user


class Draft(NamedTuple):
    texts: dict[str, str]
    at: datetime


def find() -> Draft | None:
    """The draft of the page that is asked for."""
    with engine().database.read() as connection:
        row = drafts.find(connection, user().name, request.path)
    return None if row is None else Draft(json.loads(row.texts), row.at)


def save(page: str, case_id: str | None, texts: dict[str, str]) -> None:
    database = engine().database
    row = drafts.DraftRow(user().name, page, case_id, json.dumps(texts), engine().clock.now())
    with database.write() as connection:
        if case_id and case_lists.head(connection, case_id) is None:
            return  # The page was left open while its case was erased.
        drafts.make_room(connection, row.name, page)
        database.dialect.write(connection, [(drafts.SAVE, [row])])


def forget(page: str) -> None:
    database = engine().database
    with database.write() as connection:
        database.dialect.write(connection, [(drafts.REMOVE, [drafts.DraftKey(user().name, page)])])
