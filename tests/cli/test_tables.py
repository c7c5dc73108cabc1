import sys

import pytest
from wcwidth import width

from amends.cli.support.output import print_table

ID = "01a2d2f4d364fdb6aca938a73c"
HEADINGS = ("Id", "Key", "Cause")


@pytest.fixture
def printed(capsys, monkeypatch):
    def lines(headings, rows, terminal=None):
        monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal is not None)
        monkeypatch.setenv("COLUMNS", str(terminal or 20))
        print_table(headings, rows)
        return capsys.readouterr().out.splitlines()

    return lines


def test_columns_line_up_and_a_pipe_gets_each_row_on_one_line(printed):
    assert printed(HEADINGS, [("a", "注文", "None"), ("b", None, "two\nlines " + "x" * 99)]) == [
        "Id  Key   Cause",
        "a   注文  None",
        "b         two\\u000alines " + "x" * 99,
    ]


def test_rows_without_headings_are_names_and_values(printed):
    assert printed((), [("a", 1), ("bc", ["x", "y"])]) == ["a   1", "bc  x, y"]


@pytest.mark.parametrize("cause", ["word " * 30, "x" * 150, "注" * 70], ids=lambda c: c[0])
def test_a_terminal_gets_the_widest_column_folded(printed, cause):
    heading, *lines = printed(HEADINGS, [(ID, "K-1", cause)], terminal=60)
    assert lines[0].startswith(f"{ID}  K-1  ")
    assert 55 < max(map(width, lines)) <= 60
    column = heading.index("Cause")
    assert "".join(line[column:] for line in lines).replace(" ", "") == cause.replace(" ", "")


def test_an_id_stays_whole_however_narrow_the_terminal(printed):
    assert any(ID in line for line in printed(HEADINGS, [(ID, "", "It failed.")], terminal=10))
