"""CSV that would start other cases than its author meant is refused."""

import pytest

from amends.engine.errors import Invalid
from amends.engine.forms.fields import Field, Form
from amends.engine.forms.sheets import Spelling, read_sheet

FORM = Form(
    (
        Field("payee", "Name", "string"),
        Field("payer", "Name", "string"),
        Field("account", "Account", "string"),
        Field("town", "Town", "enum", choices={"main": "Frankfurt", "oder": "Frankfurt"}),
    )
)


def values(text):
    return [row.values for row in read_sheet(text.encode(), FORM, Spelling())]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Name\nAda", "could be payee or payer"),
        ("town\nFrankfurt", "could be main or oder"),
        ("payee,account\nAda,4.00638E+12", "rounded"),
        ("key;payee\n4,00638E+12;Ada", "rounded"),
        ("payee,account\nAda,#N/A", "error, not a value"),
        ("payee,account\n#BEZUG!,1", "error, not a value"),
        ("payee,account\nAda,1\npayee,account\nBo,2", "Line 3 repeats the header"),
        ("id,payee\n7,Ada\n7,Bo", "also that of line 2"),
        ("payee,account\nAda,1\nGrand Total,1", "totals"),
        ("payee,account\nAda,1\nZwischensumme:,1", "totals"),
    ],
)
def test_a_doubtful_sheet_is_refused(text, cause):
    with pytest.raises(Invalid, match=cause):
        values(text)


def test_what_only_resembles_it_is_read():
    assert values("Payee,ACCOUNT,town\nTotal Care Ltd,#12,Oder\nAda,1E5,main") == [
        {"payee": "Total Care Ltd", "account": "#12", "town": "oder"},
        {"payee": "Ada", "account": "1E5", "town": "main"},
    ]
