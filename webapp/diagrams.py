"""A version's file, as the diagram viewer reads it."""

from flask import Response, abort
from lxml import etree

from amends.engine.writing.reader import Reader
from amends.models import processes


def response(reader: Reader, version_id: int) -> Response:
    """In UTF-8 whatever the file was in, and as plain text, which no browser runs."""
    row = processes.version_with_file(reader.connection, version_id) or abort(404)
    root = etree.fromstring(row.content, etree.XMLParser(resolve_entities=False))
    return Response(etree.tostring(root, encoding="unicode"), mimetype="text/plain")
