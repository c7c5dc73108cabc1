"""A model's Markdown as HTML. It can hold no HTML of its own, and loads no image."""

import re
from functools import cache
from typing import TYPE_CHECKING

from markupsafe import Markup

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_core import StateCore

_ESCAPED = re.compile(r"&#(\d{1,3});")


def to_html(text: str) -> Markup:
    return Markup(_parser().render(text))


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # Few pages need it.

    parser = MarkdownIt("js-default").disable("image")
    parser.core.ruler.push("fit_into_page", _fit_into_page)
    return parser


def _fit_into_page(state: "StateCore") -> None:
    for token in (each for block in state.tokens for each in (block, *(block.children or ()))):
        if token.type in ("heading_open", "heading_close"):
            token.tag = "h2" if token.tag in ("h1", "h2") else "h3"
        elif token.type == "link_open":
            token.attrs |= {"target": "_blank", "rel": "noopener noreferrer"}
        elif token.type == "table_open":
            token.attrSet("class", "table table-sm")
        elif style := token.attrs.pop("style", None):  # The page allows no inline style.
            side = str(style).removeprefix("text-align:")
            token.attrSet("class", {"right": "text-end", "center": "text-center"}.get(side, ""))
        elif token.type in ("code_inline", "code_block", "fence"):
            # A variable's punctuation comes as entities, which Markdown does not read in code.
            token.content = _ESCAPED.sub(lambda found: chr(int(found[1])), token.content)
