"""A version's file, as the diagram viewer reads it."""

from functools import lru_cache

from flask import Response, abort
from lxml import etree

from amends.engine.bpmn.drawing import draw
from amends.engine.bpmn.nodes import Document
from amends.engine.bpmn.parsing import parse
from amends.engine.transactions.reader import Reader
from amends.models.versions import processes


def response(reader: Reader, version_id: int) -> Response:
    """As plain text, which no browser runs."""
    return Response(_drawn(_content(reader, version_id)), mimetype="text/plain")


def as_text(reader: Reader, version_id: int) -> str:
    """With nothing added for the viewer."""
    return etree.tostring(parse("", _content(reader, version_id)), encoding="unicode")


def _content(reader: Reader, version_id: int) -> bytes:
    row = processes.version_with_file(reader.connection, version_id) or abort(404)
    return bytes(row.content)


@lru_cache(maxsize=8)
def _drawn(content: bytes) -> str:
    return draw(Document("", content)).xml
