import base64
from datetime import UTC, datetime

import pytest

from amends.engine.bpmn.form_files import read_form_files
from amends.engine.errors import Invalid
from amends.engine.expressions.standalone import Standalone
from amends.engine.forms.entries import accept, accept_corrections
from tests.support.review import EXPENSES, form_file, repeating

NOW = datetime(2030, 3, 4, tzinfo=UTC)
TAXI, HOTEL = {"id": 1, "what": "Taxi", "cost": 20}, {"id": 2, "what": "Hotel", "cost": 90}


def form_of(file):
    return read_form_files([(file.name, file.content)])[0]


def send(sent, file=EXPENSES, **held):
    return accept(form_of(file), sent, Standalone(held, NOW))


def upload(name, content=b"1"):
    return {"fileName": name, "content": base64.b64encode(content).decode()}


def test_a_row_keeps_its_other_entries_when_one_above_it_goes():
    sent = [{"id": 2, "cost": 95}, {"what": "Train", "cost": 200, "why": "Far"}]
    written = send({"items": sent}, items=[TAXI, HOTEL]).variables
    assert written["items"] == [HOTEL | {"cost": 95}, sent[1]]
    assert written["total"] == 295


def test_a_list_that_is_left_out_or_sent_back_stays():
    for sent in ({}, {"items": [TAXI, HOTEL]}, {"items": [{}, {}]}):
        assert send(sent, items=[TAXI, HOTEL]).variables["items"] == [TAXI, HOTEL]


@pytest.mark.parametrize(
    ("items", "fault"),
    [
        ([{"id": 2, "cost": -1}], r"items\.0\.cost: The least is 0"),
        ([{"id": 2, "cost": 101}], r"items\.0\.why: Fill this in"),
        ([{"id": 2, "why": "Hidden"}], "no such field"),
        ([{"id": 3, "what": "Forged", "cost": 1}], "no such field"),
        ([HOTEL, HOTEL], "no such field"),
        ([{"cost": 1}], "which rows are kept"),
        ([0, 1], "a map for each row"),
        ("all", "a map for each row"),
        ([{}] * 100_000, "2000 fields"),
    ],
    ids=range(9),
)
def test_each_row_is_held_to_the_form(items, fault):
    with pytest.raises(Invalid, match=fault):
        send({"items": items}, items=[TAXI, HOTEL])


def test_rows_are_counted():
    cell = {"type": "number", "key": "n"}
    fixed = form_file(repeating("a", cell, allowAddRemove=False, defaultRepetitions=2))
    assert send({}, fixed).variables == {"a": [{"n": None}, {"n": None}]}
    with pytest.raises(Invalid, match="cannot be added or removed"):
        send({"a": [{}]}, fixed)
    bounded = form_file(repeating("a", cell, validate={"minLength": 1, "maxLength": 2}))
    for count, fault in ((0, "at least 1"), (3, "at most 2")):
        with pytest.raises(Invalid, match=fault):
            send({"a": [{}] * count}, bounded)


def test_a_hidden_list_is_not_written():
    file = form_file(repeating("a", {"type": "number", "key": "n"}, conditional={"hide": "=true"}))
    assert send({}, file, a=[{"n": 1}]).variables == {}
    with pytest.raises(Invalid, match="no such field"):
        send({"a": []}, file, a=[{"n": 1}])


def test_a_nested_row_knows_its_parent_and_its_place():
    code = {"type": "expression", "key": "code", "expression": "=[parent.name, this.n, i, unit]"}
    inner = repeating("box.parts", {"type": "number", "key": "n"}, code)
    file = form_file(repeating("kits", {"type": "textfield", "key": "name"}, inner))
    sent = [{"name": "A", "box": {"parts": []}}, {"name": "B", "box": {"parts": [{"n": 5}]}}]
    kits = send({"kits": sent}, file, unit="kg").variables["kits"]
    assert kits[0] == sent[0]
    assert kits[1]["box"]["parts"] == [{"n": 5, "code": ["B", 5, [2, 1], "kg"]}]


def test_a_correction_of_a_list_is_held_to_its_cells():
    fields = {each.id: [each] for each in form_of(EXPENSES).fields}
    context = Standalone({"items": [TAXI]}, NOW)
    assert accept_corrections(fields, {"items": [HOTEL]}, context) == {"items": [HOTEL]}
    with pytest.raises(Invalid, match="The least is 0"):
        accept_corrections(fields, {"items": [HOTEL | {"cost": -1}]}, context)


def test_a_file_becomes_a_reference_which_may_be_sent_back():
    variables, [file] = send({"items": [], "bills": [upload("C:\\scans\\Bill.PDF")]})
    [bill] = variables["bills"]
    assert file.content == b"1"
    assert bill["metadata"] == {"fileName": "Bill.PDF", "contentType": "application/pdf", "size": 1}
    assert send({"bills": [bill]}, items=[], bills=[bill]) == (variables, [])
    with pytest.raises(Invalid, match="content in base64"):
        send({"bills": [bill]}, items=[])


@pytest.mark.parametrize(
    ("files", "fault"),
    [
        ([upload("a.exe")], "of this kind"),
        ([upload("a.pdf", b"")], "must not be empty"),
        ([upload("a.pdf"), upload("b.pdf")], "at most 1"),
        ([{"fileName": "a.pdf", "content": "?"}], "content in base64"),
        ([], "Choose a file"),
    ],
)
def test_files_must_fit(files, fault):
    picker = {"type": "filepicker", "key": "a", "accept": ".pdf", "validate": {"required": True}}
    with pytest.raises(Invalid, match=fault):
        send({"a": files}, form_file(picker))
