from io import BytesIO

from tests.support import diagrams as d
from tests.support.archives import zipped


def test_a_zip_file_is_checked_marked_and_deployed(admin):
    content = d.model(d.line(d.job("print"))).content.replace(b'"true"', b'"false"')
    archive = zipped({"p.bpmn": content, "notes.txt": b""})

    def send(path, **options):
        return admin.post(path, data={"files": (BytesIO(archive.content), archive.name)}, **options)

    checked = send("/deployments/check")
    assert (checked["would_deploy"], checked["skipped"]) == (False, ["notes.txt"])
    assert [each["element"] for each in checked["findings"]] == ["p", "print"]
    assert send("/deployments", status=422)["findings"] == checked["findings"][:1]

    admin.claim("print")
    assert send("/deployments/check?mark_executable=true")["findings"] == []
    assert send("/deployments?mark_executable=true")["processes"][0]["is_new"]
