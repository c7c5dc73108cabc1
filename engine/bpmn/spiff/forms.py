"""Finds the JSON Schema form of a user task, and reads it into the one form model."""

from dataclasses import replace
from json import detect_encoding
from pathlib import PurePosixPath
from typing import Any

import msgspec

from amends.client.values import decode, encode
from amends.engine.bpmn import data
from amends.engine.bpmn.form_files import MAX_FORM_BYTES, read_form_files
from amends.engine.bpmn.nodes import Node
from amends.engine.bpmn.spiff import files
from amends.engine.bpmn.spiff.extensions import extension, text
from amends.engine.expressions import ExpressionError
from amends.engine.findings import ModelRefused
from amends.engine.forms.fields import Form, FormFile
from amends.engine.forms.json_schema.components import translate

_MEND = "Correct the schema, or use a Camunda Form."


def read_form(node: Node) -> Form | None:
    stated = extension(node, "properties") or {}
    name, ui_name = (stated.get(each, "").strip() for each in files.SCHEMA_PROPERTIES)
    variable = data.variable_name(node, text(node, "variableName"), "The form's variable")
    if not name:
        if variable:
            node.refuse("It has a variable for its form, but no form.", "Choose a JSON schema.")
        return None
    content, ui = files.schema(node, name), files.schema(node, ui_name) if ui_name else b""
    if content is None or ui is None:
        return None
    name = PurePosixPath(name).name
    try:
        components, additions = translate(
            _json(name, content), _json(ui_name, ui or b"{}"), variable
        )
        (form,) = read_form_files([(name, encode(components))])
        return replace(additions.added_to(form), file=FormFile(name, content, components))
    except ModelRefused as refused:
        for each in refused.findings:
            node.refuse(f"The form {name}, {each.element or 'as a whole'}: {each.cause}", _MEND)
    except (ValueError, ExpressionError) as error:
        node.refuse(f"The form {name} cannot be shown: {error}.", _MEND)
    except RecursionError:
        node.refuse(f"The form {name} is nested too deeply, or refers to itself.", _MEND)
    except (TypeError, AttributeError, KeyError, ArithmeticError) as error:
        node.refuse(f"The form {name} has a keyword with the wrong kind of value: {error}.", _MEND)
    return None


def _json(name: str, content: bytes) -> dict[str, Any]:
    if len(content) > MAX_FORM_BYTES:
        raise ValueError(f"{name} is larger than 1 MB")
    try:
        written = content.decode(detect_encoding(content))
        return msgspec.convert(decode(written), dict[str, Any])
    except (msgspec.DecodeError, UnicodeError) as error:
        hint = "; Jinja can only put a variable into a text" if b"{%" in content else ""
        raise ValueError(f"{name} is not a JSON object: {error}{hint}") from None
