import pytest

from amends.engine.decisions.files import load


@pytest.fixture
def loaded(tmp_path):
    """Writes the files into one folder, and loads the first."""

    def loaded(*files):
        for each in files:
            (tmp_path / each.name).write_bytes(each.content)
        return load(tmp_path / files[0].name)

    return loaded
