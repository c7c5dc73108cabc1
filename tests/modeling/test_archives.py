from zipfile import ZIP_BZIP2, ZipFile

import pytest

from amends.engine.bpmn import ModelRefused
from amends.engine.deployment import archives
from amends.engine.deployment.files import File
from tests.support.archives import zipped


def test_only_models_and_forms_are_taken():
    names = ["a/", "a/m.BPMN", "a\\f.form", "__MACOSX/a/._m.BPMN", "pom.xml", "inner.zip"]
    unpacked = archives.unpack([zipped(dict.fromkeys(names, b"x")), File("plain.xml", b"y")])
    assert unpacked.files == [
        File("a/m.BPMN", b"x"),
        File("a/f.form", b"x"),
        File("plain.xml", b"y"),
    ]
    assert unpacked.skipped == names[3:]


@pytest.mark.parametrize(
    ("words", "make"),
    [
        ("times its size", lambda: zipped({"a.bpmn": bytes(2**20)})),
        ("32 MB, unpacked", lambda: zipped({"a.bpmn": bytes(archives.MAX_UNPACKED_BYTES + 1)})),
        ("500 files", lambda: zipped({f"{n}.bpmn": b"" for n in range(501)})),
        ("5,000 entries", lambda: zipped({f"{n}.txt": b"" for n in range(5001)})),
        ("holds no", lambda: zipped({"notes.txt": b"x"})),
        ("unusual method", lambda: zipped({"a.bpmn": b"x"}, ZIP_BZIP2)),
        ("cannot be read", lambda: File("all.zip", b"PK")),
    ],
)
def test_an_archive_is_refused_before_it_is_unpacked(words, make, monkeypatch):
    archive = make()
    monkeypatch.setattr(ZipFile, "open", lambda *_: pytest.fail("It was unpacked."))
    with pytest.raises(ModelRefused, match=f"all.zip: .*{words}"):
        archives.unpack([archive])


def test_a_damaged_archive_is_refused_or_read_but_never_crashes():
    whole = zipped({"a.bpmn": b"<definitions/>" * 9}).content
    refused = 0
    for position in range(len(whole)):
        try:
            damaged = whole[:position] + b"\xff" + whole[position + 1 :]
            (file,) = archives.unpack([File("a.zip", damaged)]).files
            assert file.content == b"<definitions/>" * 9
        except ModelRefused:
            refused += 1
    assert refused > 20
