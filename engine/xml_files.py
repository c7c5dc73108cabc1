"""From a file's bytes to its XML tree."""

import re

from lxml import etree

from amends.engine.findings import ModelRefused, refusal

# Some tools make a namespace of the model's name, spaces and all.
_FORGIVEN = ("WAR_NS_URI",)


def parse(
    name: str, content: bytes, standard: str, root_tag: str, max_bytes: int
) -> etree._Element:
    """`root_tag` is a pattern for the root's namespace and name, as `{namespace}name`."""
    export = f"Export the model again, as {standard} XML."
    if len(content) > max_bytes:
        cause = f"The file is larger than {max_bytes // 2**20} MB."
        raise refusal(name, cause, "Remove embedded images, or split the model.")
    parser = etree.XMLParser(
        resolve_entities=False, remove_comments=True, remove_pis=True, recover=True
    )
    try:
        root: etree._Element | None = etree.fromstring(content, parser)
    except etree.XMLSyntaxError as error:
        raise _malformed(name, error.msg, export, error.lineno) from None
    if root is not None and root.getroottree().docinfo.internalDTD is not None:
        cause = "A model may not have a document type declaration (DOCTYPE)."
        raise refusal(name, cause, "Remove it.")
    for entry in parser.error_log.filter_from_errors():
        if entry.type_name not in _FORGIVEN:
            raise _malformed(name, entry.message, export, entry.line)
    if root is None or not re.fullmatch(root_tag, root.tag):
        raise refusal(name, f"This is XML, but not a {standard} model.", export)
    return root


def _malformed(name: str, cause: str, mend: str, line: int | None) -> ModelRefused:
    return refusal(name, f"This is not well-formed XML: {cause.strip()}.", mend, line)
