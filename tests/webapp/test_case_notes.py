import hashlib
from io import BytesIO

from amends.engine.commands import CancelCase
from amends.engine.forms.documents import MAX_FILE_BYTES
from amends.models.cases import whole_database
from tests.support.visitor import text_of, tree_of

MARKUP = "<img src=x onerror=alert(1)>"


def attach(visitor, case_id, name, content, **more):
    return visitor.post(f"/cases/{case_id}/notes", {"file": (BytesIO(content), name), **more})


def file_link(visitor, case_id):
    return tree_of(visitor.get(f"/cases/{case_id}")).xpath("//*[@class='attachment']//a/@href")[0]


def test_comments_and_file_names_stay_text_on_every_page(office, visit):
    task, clerk = office.claim_to_approve("1"), visit("clerk")
    clerk.post(f"/cases/{task.case_id}/notes", {"comment": f"First {MARKUP}"})
    attach(clerk, task.case_id, f"{MARKUP}.pdf", b"%PDF", comment="The report")
    for path in (f"/cases/{task.case_id}", f"/tasks/{task.case_id}/{task.step}"):
        response = visit("colleague").get(path)
        for text in (f"First {MARKUP}", f"{MARKUP}.pdf", "The report"):
            assert text in text_of(response)
        assert not tree_of(response).xpath("//*[@onerror]")
    exported = visit("auditor").get(f"/cases/{task.case_id}/export").json
    assert exported["attachments"][0]["sha256"] == hashlib.sha256(b"%PDF").hexdigest()
    assert exported["history"][-2]["details"] == {"comment": f"First {MARKUP}"}


def test_a_file_is_a_download_for_those_who_see_the_case(office, visit):
    case_id, clerk = office.waiting_claim("1").case_id, visit("clerk")
    office.engine.execute(CancelCase(case_id))
    attach(clerk, case_id, "../Prüfung.html", b"<script>alert(1)</script>")
    link = file_link(clerk, case_id)
    with clerk.get(link) as response:
        assert response.data == b"<script>alert(1)</script>"
        assert response.mimetype == "application/octet-stream"
        assert response.headers["X-Content-Type-Options"] == "nosniff"
        disposition = "attachment; filename=Prufung.html; filename*=UTF-8''Pr%C3%BCfung.html"
        assert response.headers["Content-Disposition"] == disposition
    assert visit("agent").get(link).status_code == 404
    assert attach(visit("agent"), case_id, "a", b"a").status_code == 404
    assert visit("colleague").post(f"{link}/remove").status_code == 403
    assert "“Prüfung.html” was removed" in visit("lead").send(f"{link}/remove")
    assert clerk.get(link).status_code == 404


def test_a_file_past_the_limit_is_refused_and_the_comment_kept(office, visit):
    case_id, clerk = office.waiting_claim("1").case_id, visit("clerk")
    with attach(clerk, case_id, "a", bytes(MAX_FILE_BYTES + 1), comment="Mine") as refused:
        refused.request.environ["wsgi.input"].close()
    assert refused.status_code == 422
    assert "larger than 10 MB. Mine" in text_of(refused)
    with attach(clerk, case_id, "a", bytes(MAX_FILE_BYTES)) as accepted:
        accepted.request.environ["wsgi.input"].close()
    with clerk.get(file_link(clerk, case_id)) as response:
        assert len(response.data) == MAX_FILE_BYTES


def test_the_search_minds_neither_capitals_nor_accents(office, visit):
    wanted, clerk = office.waiting_claim("Äb-47", "Jörg von Großmann").case_id, visit("clerk")
    longer = office.waiting_claim("äb-4711").case_id

    def found(text):
        page = tree_of(clerk.get("/cases", query_string={"q": text}))
        return [link.rpartition("/")[2] for link in page.xpath("//a[@class='item']/@href")]

    for text in ("JÖRG", "jorg  von", "grossm", wanted):
        assert found(text) == [wanted]
    assert found("AB-47") == [wanted, longer]
    assert found("%") == found("_") == []


def test_the_status_link_shows_the_status_alone_until_it_is_revoked(office, visit):
    case_id, clerk = office.waiting_claim("K-4711").case_id, visit("clerk")
    make = f"/cases/{case_id}/status-link"
    assert visit("agent").post(make).status_code == 404
    old, link = (tree_of(clerk.post(make)).get_element_by_id("link").value for _ in range(2))
    assert visit().get(old).status_code == 404
    response = visit().get(link)
    assert text_of(response) == "Your case is in progress Started March 4, 2030"
    assert "Set-Cookie" not in response.headers
    assert not any(word in response.text for word in (case_id, "4711", "Ada", "claim", "report"))
    with office.engine.reading() as reader:
        assert link.rpartition("/")[2] not in repr(whole_database.all_rows(reader.connection))
    office.engine.execute(CancelCase(case_id))
    assert "was cancelled" in visit().read(link)
    clerk.post(f"{make}/revoke")
    assert visit().get(link).status_code == 404
