"""Every relative link, picture and anchor in the Markdown files leads somewhere."""

import re
from collections import Counter
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[1]
MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("samples/**/*.md"), *ROOT.glob("deploy/**/*.md"), *MANUAL]


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub names headings: lower case, no punctuation, and a number after a repeated one."""
    titles = (
        "".join(piece.content for piece in inline.children)
        for opening, inline in zip(tokens(page), tokens(page)[1:], strict=False)
        if opening.type == "heading_open"
    )
    counts = Counter(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles)
    return {f"{name}-{n}" if n else name for name, count in counts.items() for n in range(count)}


def links(page):
    """The file and the anchor of each relative link."""
    for token in tokens(page):
        for piece in token.children or []:
            address = urlsplit(piece.attrs.get("href") or piece.attrs.get("src") or "")
            if not address.scheme and (address.path or address.fragment):
                target = page.parent / unquote(address.path) if address.path else page
                yield target.resolve(), unquote(address.fragment)


def test_every_link_resolves():
    broken = [
        f"{page.relative_to(ROOT)}: {target}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    assert set(MANUAL) - {target for target, _ in links(index)} == {index}
