"""From a file's bytes to its XML tree."""

from lxml import etree

from amends.engine.bpmn.dialects import BPMN
from amends.engine.bpmn.findings import ModelRefused, refusal

MAX_FILE_BYTES = 10 * 1024 * 1024
_EXPORT = "Export the model again, as BPMN 2.0 XML."
# Some tools make a namespace of the model's name, spaces and all.
_FORGIVEN = ("WAR_NS_URI",)


def parse(name: str, content: bytes) -> etree._Element:
    if len(content) > MAX_FILE_BYTES:
        cause = f"The file is larger than {MAX_FILE_BYTES // 2**20} MB."
        raise refusal(name, cause, "Remove embedded images, or split the model.")
    parser = etree.XMLParser(
        resolve_entities=False, remove_comments=True, remove_pis=True, recover=True
    )
    try:
        root: etree._Element | None = etree.fromstring(content, parser)
    except etree.XMLSyntaxError as error:
        raise _malformed(name, error.msg, error.lineno) from None
    if root is not None and root.getroottree().docinfo.internalDTD is not None:
        cause = "A model may not have a document type declaration (DOCTYPE)."
        raise refusal(name, cause, "Remove it.")
    for entry in parser.error_log.filter_from_errors():
        if entry.type_name not in _FORGIVEN:
            raise _malformed(name, entry.message, entry.line)
    if root is None or root.tag != f"{{{BPMN}}}definitions":
        raise refusal(name, "This is XML, but not a BPMN 2.0 model.", _EXPORT)
    return root


def _malformed(name: str, cause: str, line: int | None) -> ModelRefused:
    return refusal(name, f"This is not well-formed XML: {cause.strip()}.", _EXPORT, line)
