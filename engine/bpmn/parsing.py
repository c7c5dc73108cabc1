"""From a BPMN file's bytes to its XML tree."""

import re

from lxml import etree

from amends.engine import xml_files
from amends.engine.bpmn.dialects import BPMN

MAX_FILE_BYTES = 10 * 1024 * 1024
_ROOT = re.escape(f"{{{BPMN}}}definitions")


def parse(name: str, content: bytes) -> etree._Element:
    return xml_files.parse(name, content, "BPMN 2.0", _ROOT, MAX_FILE_BYTES)
