"""Reads and writes YAML so that the key 0815 and the element `no` stay text."""

import re
from collections.abc import Callable, Collection, Mapping
from decimal import Decimal
from typing import Any, TypeVar

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from amends.client.values import encode
from amends.engine.bpmn.properties import nearest

T = TypeVar("T")
Read = Callable[[Node], T]

MAX_VALUES = 1_000_000
"""In one file, counting an alias for all that it stands for."""

_UNQUOTED = "unquoted"
_NULLS = ("", "~", "null", "Null", "NULL")
_BOOLEANS = {"true": True, "false": False}
_LOOSE_BOOLEANS = {"yes": True, "on": True, "no": False, "off": False}
_NUMBER = re.compile(r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,4})?")


class Malformed(Exception):
    def __init__(self, cause: str, node: Node | None = None, line: int | None = None) -> None:
        super().__init__(cause)
        self.line = line if node is None else line_of(node)


class _Loader(yaml.BaseLoader):
    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        if kind is ScalarNode and implicit[0]:
            return _UNQUOTED
        return super().resolve(kind, value, implicit)


def read_document(content: bytes, read: Read[T]) -> T:
    try:
        if (root := yaml.compose(content, _Loader)) is None:
            raise Malformed("The file is empty.")
        if _size(root, {}) > MAX_VALUES:
            raise Malformed(f"The file has more than {MAX_VALUES:,} values.")
        return read(root)
    except yaml.MarkedYAMLError as error:
        cause = ", ".join(filter(None, (error.context, error.problem)))
        if "\N{NO-BREAK SPACE}".encode() in content:
            cause += ". The file has a no-break space, which YAML does not take for a space"
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise Malformed(f"This is not valid YAML: {cause}.", line=line) from None
    except yaml.reader.ReaderError as error:
        cause = f"{error.reason} at position {error.position}"
        raise Malformed(f"This is not YAML in UTF-8: {cause}.") from None
    except RecursionError:
        raise Malformed("The file is nested too deeply.") from None


def write_document(value: Mapping[str, Any]) -> str:
    """Each item of a list at the top gets a line of its own."""
    root = _node(value, 0)
    return str(yaml.serialize(root, Dumper=yaml.BaseDumper, allow_unicode=True, width=2**20))


def _node(value: Any, depth: int) -> Node:
    tag, is_flow = _Loader.DEFAULT_SCALAR_TAG, depth > 1
    if isinstance(value, Mapping):
        pairs = [(_node(name, depth), _node(each, depth + 1)) for name, each in value.items()]
        return MappingNode(_Loader.DEFAULT_MAPPING_TAG, pairs, flow_style=is_flow)
    if isinstance(value, list | tuple):
        items = [_node(each, depth + 1) for each in value]
        return SequenceNode(_Loader.DEFAULT_SEQUENCE_TAG, items, flow_style=is_flow)
    if not isinstance(value, str):
        return ScalarNode(tag, encode(value).decode())
    is_word = value in (*_NULLS, "<<") or value.lower() in _BOOLEANS | _LOOSE_BOOLEANS
    needs_quotes = is_word or _NUMBER.fullmatch(value) or not value.isprintable()
    return ScalarNode(tag, str(value), style='"' if needs_quotes else None)


def _size(node: Node, known: dict[Node, int]) -> int:
    if isinstance(node, ScalarNode):
        return 1
    if node not in known:
        inside = node.value if isinstance(node, SequenceNode) else (v for _, v in node.value)
        known[node] = 1 + sum(_size(each, known) for each in inside)
    return known[node]


def line_of(node: Node) -> int:
    return int(node.start_mark.line) + 1


def _wrong(node: Node, wanted: str) -> Malformed:
    kinds: dict[type, str] = {MappingNode: "a mapping", SequenceNode: "a list"}
    found = kinds.get(type(node)) or (f"{node.value!r:.80}" if node.value else "nothing")
    return Malformed(f"Expected {wanted}, found {found}.", node)


def text(node: Node) -> str:
    if not isinstance(node, ScalarNode) or not node.value:
        raise _wrong(node, "text")
    return str(node.value)


def flag(node: Node) -> bool:
    words = _BOOLEANS | _LOOSE_BOOLEANS
    if not isinstance(node, ScalarNode) or node.value.lower() not in words:
        raise _wrong(node, "true or false")
    return words[node.value.lower()]


def count(node: Node) -> int:
    if not isinstance(node, ScalarNode) or not re.fullmatch("[0-9]{1,18}", node.value):
        raise _wrong(node, "a whole number")
    return int(node.value)


def one_of(choices: Collection[str]) -> Read[str]:
    def read(node: Node) -> str:
        if (word := text(node)) not in choices:
            raise Malformed(f"{word!r:.80} is not valid. {nearest(word, choices)}", node)
        return word

    return read


def list_of(read: Read[T]) -> Read[list[T]]:
    def read_all(node: Node) -> list[T]:
        if not isinstance(node, SequenceNode):
            raise _wrong(node, "a list such as [a, b] or []")
        return [read(item) for item in node.value]

    return read_all


def entries(node: Node) -> dict[str, Node]:
    if not isinstance(node, MappingNode):
        raise _wrong(node, "a mapping such as {name: value}")
    merged: dict[str, Node] = {}
    own: dict[str, Node] = {}
    for key, value in node.value:
        if (key.tag, key.value) == (_UNQUOTED, "<<"):
            for other in value.value if isinstance(value, SequenceNode) else [value]:
                merged = entries(other) | merged
        elif (name := text(key)) in own:
            raise Malformed(f"The key {name!r:.80} is given twice.", key)
        elif node.flow_style and (value.tag, value.value) == (_UNQUOTED, ""):
            cure = "Put a space after a colon, and quote text that has a comma."
            raise Malformed(f"{name!r:.80} has no value. {cure}", key)
        else:
            own[name] = value
    return merged | own


def mapping_of(read: Read[T]) -> Read[dict[str, T]]:
    return lambda node: {name: read(value) for name, value in entries(node).items()}


def record(
    node: Node, fields: Mapping[str, Read[Any]], required: Collection[str] = ()
) -> dict[str, Any]:
    given, found = entries(node), {}
    for name, value in given.items():
        if name not in fields:
            raise Malformed(f"Unknown key {name!r:.80}. {nearest(name, fields)}", value)
        try:
            found[name] = fields[name](value)
        except Malformed as error:
            raise Malformed(f"{name}: {error}", line=error.line) from None
    for name in required:
        if name not in given:
            raise Malformed(f"The key '{name}' is missing.", node)
    return found


def json_value(node: Node) -> Any:
    """Numbers are exact. What JSON has no form for, such as a date or 0815, stays as typed."""
    if isinstance(node, MappingNode):
        return mapping_of(json_value)(node)
    if isinstance(node, SequenceNode):
        return list_of(json_value)(node)
    word: str = node.value
    if node.tag == _Loader.DEFAULT_SCALAR_TAG:
        return word
    if node.tag != _UNQUOTED:
        raise Malformed(f"The tag {node.tag} has no meaning here.", node)
    if word.lower() in _LOOSE_BOOLEANS:
        cure = f'Write {str(flag(node)).lower()}, or "{word}" for the text.'
        raise Malformed(f"{word} could be a boolean or text. {cure}", node)
    if _NUMBER.fullmatch(word):
        return int(word) if re.fullmatch("[-+]?[0-9]{1,999}", word) else Decimal(word)
    return None if word in _NULLS else _BOOLEANS.get(word.lower(), word)
