"""Finds the marked strings, and keeps the catalogues in step with them: `make translations`."""

from pathlib import Path

from babel.messages import Catalog, extract, mofile, pofile

ROOT = Path(__file__).resolve().parents[1]
CATALOGUES = sorted(ROOT.glob("webapp/translations/*/LC_MESSAGES/messages.po"))

_FOLDERS = ("engine", "webapp")
_METHODS = [("**.py", "python"), ("**.html", "jinja2.ext:babel_extract")]
_OPTIONS = {"**.html": {"silent": "false"}}
_KEYWORDS = extract.DEFAULT_KEYWORDS | {"Phrase": None}


def marked_strings() -> Catalog:
    # The wheel's build loads this file too, where neither of these can be imported.
    from amends.engine.views.terms import IncidentKind
    from scripts import sentences

    marked = Catalog()
    for folder in _FOLDERS:
        found = extract.extract_from_dir(
            ROOT / folder, _METHODS, _OPTIONS, _KEYWORDS, comment_tags=["TRANSLATORS:"]
        )
        for file, _line, text, comments, context in found:
            marked.add(text, None, [(f"{folder}/{file}", 0)], (), comments, context=context)
    for file, template in sentences.in_engine(ROOT):
        marked.add(template, None, [(file.as_posix(), 0)], context="sentence")
    for kind in IncidentKind:
        marked.add(kind.replace("_", " "), None, [("engine/alerts/team.py", 0)], context="incident")
    return marked


def read(path: Path) -> Catalog:
    with path.open("rb") as file:
        return pofile.read_po(file, abort_invalid=True)


def update_catalogues() -> None:
    marked = marked_strings()
    for path in CATALOGUES:
        catalogue = read(path)
        catalogue.update(marked, no_fuzzy_matching=True, update_creation_date=False)
        with path.open("wb") as file:
            pofile.write_po(file, catalogue, width=100, ignore_obsolete=True, include_lineno=False)
        missing = sum(not all(forms(each.string)) for each in catalogue if each.id)
        print(f"{path.relative_to(ROOT)}: {missing} to translate")


def compile_catalogues() -> None:
    for path in CATALOGUES:
        with path.with_suffix(".mo").open("wb") as file:
            mofile.write_mo(file, read(path))


def forms(text: str | tuple[str, ...] | list[str] | None) -> tuple[str, ...]:
    """The singular and the plural, or the one text."""
    return tuple(text) if isinstance(text, tuple | list) else (text or "",)


if __name__ == "__main__":
    update_catalogues()
    compile_catalogues()
