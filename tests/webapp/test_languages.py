import html
import re
from io import BytesIO
from pathlib import Path

import pytest

from amends.engine.commands import CancelCase, ClaimJob, SuspendCase
from amends.engine.errors import Conflict
from amends.engine.languages import translate
from scripts.translations import CATALOGUES, forms, marked_strings, read
from tests.support import diagrams as d
from tests.support import tour
from tests.support.office import CLAIM
from tests.support.visitor import tree_of

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def placeholders(text):
    return set(re.findall(r"%(?:\(\w+\))?.?", text))


def test_every_marked_string_is_translated_with_its_placeholders():
    marked = [message for message in marked_strings() if message.id]
    catalogues = {path.parts[-3]: read(path) for path in CATALOGUES}
    assert "de" in catalogues
    faults = []
    for language, catalogue in catalogues.items():
        for message in marked:
            found = catalogue.get(message.id, message.context)
            if found is None or found.fuzzy or not all(forms(found.string)):
                faults.append(f"{language} lacks {message.id!r}: run `make translations`")
                continue
            english = forms(message.id)
            for index, text in enumerate(forms(found.string)):
                if placeholders(text) != placeholders(english[min(index, len(english) - 1)]):
                    faults.append(f"{language} has other placeholders in {text!r}")
    assert faults == []


@on_sqlite
def test_the_engine_refuses_people_in_their_language_and_programs_in_english(office, visit):
    task, lead = office.claim_to_approve("4711"), visit("lead", "de-DE")
    assert "Geben Sie eine Begründung an." in lead.send(f"/cases/{task.case_id}/suspend")
    office.engine.execute(SuspendCase(task.case_id, "lead", "A query"))
    again = lead.send(f"/cases/{task.case_id}/suspend", {"reason": "Rückfrage"})
    assert "Dieser Vorgang ist angehalten und kann daher nicht angehalten werden." in again
    with pytest.raises(Conflict, match="This case is suspended, so it cannot be suspended"):
        office.engine.execute(SuspendCase(task.case_id, "lead", "A query"))


@on_sqlite
def test_an_incident_is_explained_in_german(office, visit):
    failed = office.unanswered_payment("4711")
    page = visit("lead", "de").read(f"/incidents/{failed.case_id}/{failed.incident}")
    assert "„Pay the claim“ wurde am 4. März, 09:00 gesendet" in page


@on_sqlite
@pytest.mark.parametrize(
    ("name", "sentence"),
    [
        ("Auf das Gutachten warten", "2 warten auf das Gutachten"),
        ("Warten auf das Gutachten", "2 warten auf das Gutachten"),
        ("Auf Lager buchen", "2 stehen bei „Auf Lager buchen“"),
        ("Wait for the report", "2 stehen bei „Wait for the report“"),
    ],
)
def test_the_overview_makes_german_sentences_of_step_names(office, visit, name, sentence):
    office.engine.deploy([d.model([d.start(), d.user("step", name=name)], key="p")])
    office.start("p")
    office.start("p")
    assert sentence in visit("lead", "de").read("/overview")


@on_sqlite
@pytest.mark.parametrize(
    ("is_sent", "entry"),
    [(False, "“Ship” was withdrawn"), (True, "“Ship” was stopped after it was sent, so it may")],
)
def test_the_history_tells_a_job_in_doubt_from_one_never_sent(office, visit, is_sent, entry):
    office.engine.deploy([d.model([d.start(), d.job("ship", name="Ship")], key="p")])
    job = office.step_at(office.start("p"), "ship")
    if is_sent:
        office.engine.execute(ClaimJob(job.case_id, job.step, "warehouse"))
    office.engine.execute(CancelCase(job.case_id, "lead", "Not wanted"))
    assert entry in visit("lead").read(f"/cases/{job.case_id}")


def texts_of(response):
    page = tree_of(response)
    found = page.xpath("//body//text()[not(ancestor::script or ancestor::code)]")
    found += page.xpath("//@aria-label | //@placeholder | //@title")
    return {" ".join(each.split()) for each in found}


@on_sqlite
def test_no_page_has_a_sentence_that_is_the_same_in_english_and_german(office, visit):
    pages, readers = (
        tour.addresses(office.app, tour.fill(office)),
        [visit("admin", "en"), visit("admin", "de")],
    )
    # What a model, a service or a person wrote stays as it is.
    sources = [*CLAIM.parent.parent.rglob("*.*"), *Path(tour.__file__).parent.rglob("*.*")]
    texts = (
        each.read_text() for each in sources if each.suffix in (".bpmn", ".form", ".dmn", ".py")
    )
    given = " ".join(html.unescape(" ".join(texts)).split())
    english = set()
    for _endpoint, path in pages:
        same = set.intersection(*(texts_of(reader.get(path)) for reader in readers))
        pieces = {piece.strip() for text in same for piece in re.split("[·,:→(/]", text)}
        english |= {
            (path, each)
            for each in pieces
            if re.search(r"\b(the|is|of|to|a|not|and) ", each) and each not in given
        }
    assert {each for _path, each in english} == {"Isle of Man", "Port of Spain"}


@on_sqlite
def test_findings_misfits_and_plain_refusals_are_german(office, visit):
    broken = d.model([d.start(), d.job("pay", amends={"retri": "3"})])
    files = {"files": (BytesIO(broken.content), "p.bpmn")}
    page = visit("modeler", "de").send("/processes/upload", files)
    assert "Es gibt keine Eigenschaft „amends.retri“. Meinten Sie" in page
    assert translate(
        "It stands at 'Pay', which version 2 does not have. Map it to another step.", "de"
    ) == (
        "Er steht bei „Pay“, das es in Version 2 nicht gibt. "
        "Ordnen Sie es einem anderen Schritt zu."
    )


@on_sqlite
def test_the_chosen_language_decides_how_numbers_are_written(office, visit):
    task, clerk = office.claim_to_approve("4711", damage="12250.50"), visit("clerk", "en-US")
    clerk.post("/display", {"language": "de"})
    assert "12.000,50" in clerk.read(f"/tasks/{task.case_id}/{task.step}")
