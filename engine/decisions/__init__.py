"""DMN decisions. Nothing here needs a database: see `files.load`."""

SUFFIXES = (".dmn", ".dmn11.xml", ".dmn.xml")


def is_decision_file(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)
