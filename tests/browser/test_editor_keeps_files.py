"""Opening and saving other people's models changes nothing that runs, and keeps what is foreign."""

from collections import Counter
from pathlib import Path

from lxml import etree

from amends import webapp
from amends.engine.bpmn.drawing import DRAWING_NAMESPACES
from amends.engine.views import drafts
from amends.engine.views.terms import ModelRefused
from tests.support.office import TRIP

EVERY = 12
"""To keep the suite short. With 1, it takes all of them."""
MODELER = "static/vendor/camunda-bpmn-js/camunda-platform-modeler.production.min.js"
KNOWN = ("camunda.org/schema/1.0", "XMLSchema-instance", "bpmn.io/schema", *DRAWING_NAMESPACES)

# As editor/draft.js does, it gives nothing where the editor would lock the file.
SAVED = """async (text) => {
  window.modeler ??= new BpmnModeler({container: document.body, disableAdjustOrigin: true});
  const {warnings, error} = await modeler.importXML(text).catch((error) => ({error}));
  if (error || warnings.some(({message}) => /^unparsable content/.test(message))) return null;
  return (await modeler.saveXML({format: true}).catch(() => ({}))).xml;
}"""


def foreign(content):
    def is_foreign(name):
        return name.startswith("{") and not any(each in name for each in KNOWN)

    found = Counter()
    for each in etree.fromstring(content).iter(etree.Element):
        if is_foreign(each.tag):
            found[each.tag, (each.text or "").strip(), *sorted(each.items())] += 1
        else:
            found.update(item for item in each.items() if is_foreign(item[0]))
    return found


def test_public_models_run_alike_after_a_save(shared, page, amends_kit):
    page.add_script_tag(path=Path(webapp.__file__).parent / MODELER)
    faults, saved = [], 0
    paths = sorted((shared / "models").rglob("*.bpmn"))[::EVERY]
    for path in paths:
        before = drafts.DraftFile(path.name, path.read_bytes(), None, None)
        try:
            opened = drafts.editable(before)
        except ModelRefused:
            continue
        text = page.evaluate(SAVED, opened)
        if text is None or drafts.altered(amends_kit.door, before, text.encode()):
            continue  # The editor locks it.
        saved += 1
        if lost := foreign(opened.encode()) - foreign(text.encode()):
            faults.append(f"{path}: {lost!s:.400}")
    assert faults == []
    assert saved >= 0.95 * len(paths)


def test_a_change_to_what_runs_is_noticed(amends_kit):
    file = drafts.DraftFile("trip.bpmn", TRIP.read_bytes(), None, None)
    rewritten = file.content.replace(b' camunda:topic="book-hotel"', b' camunda:topic="inn"', 1)
    assert drafts.altered(amends_kit.door, file, rewritten) == ["book_hotel"]
