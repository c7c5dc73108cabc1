"""What the editor's page is told when it saves."""

from io import BytesIO

from amends.engine.access import principals
from amends.engine.door import Door
from amends.engine.operations import drafting
from amends.engine.views import drafts


def test_a_save_into_a_draft_that_was_removed_is_refused_in_words(office, visit):
    door = Door(office.engine, principals.operator("colleague"))
    drafting.create(door, None, "process", "p")
    revision = drafts.show(door, "p").file(None).revision
    drafting.remove(door, "p", "p.bpmn", revision)
    sent = {"revision": revision, "content": (BytesIO(b"<mine/>"), "blob")}
    answer = visit("modeler").post("/processes/drafts/save/p?file=p.bpmn", sent)
    assert answer.status_code == 409
    assert answer.json == {"revision": "", "refusal": "p.bpmn has been removed from the draft."}
