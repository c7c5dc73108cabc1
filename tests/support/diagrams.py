"""Writes BPMN models in a few lines.

A scope is a list of paths, and a path is a list of elements with a flow from each to the next.
An id in a path stands for the element that is defined elsewhere in the scope:

    model(
        [start(), job("book", undo="unbook"), user("check"), xor("ok"), otherwise, end()],
        ["ok", when("${refused}"), throw("undo", compensation())],
        [boundary("late", "check", timer("P2D")), user("remind")],
    )

The keywords of an element are those of `element`.
"""

from dataclasses import dataclass, field
from itertools import count
from xml.sax.saxutils import escape, quoteattr

from amends.engine.deployment.files import File

CAMUNDA = "http://camunda.org/schema/1.0/bpmn"
SPIFF = "http://spiffworkflow.org/bpmn/schema/1.0/core"
ZEEBE = "http://camunda.org/schema/zeebe/1.0"


@dataclass(frozen=True)
class Xml:
    """With the declarations that it needs at the top of the file."""

    text: str
    declared: tuple[str, ...] = ()


@dataclass
class Element:
    tag: str
    id: str | None
    attributes: dict
    content: list[Xml]
    beside: list = field(default_factory=list)
    """Elements and XML that it brings into its scope."""


@dataclass(frozen=True)
class Guard:
    condition: str | None


def when(condition):
    """Between two elements of a path: the condition of that flow."""
    return Guard(condition)


otherwise = Guard(None)
"""Between two elements of a path: that flow is the default."""


def tag(name, content="", /, **attributes):
    written = "".join(
        f" {key}={quoteattr(str(value).lower() if isinstance(value, bool) else str(value))}"
        for key, value in attributes.items()
        if value is not None
    )
    return f"<{name}{written}>{content}</{name}>"


def element(
    kind,
    element_id,
    *content,
    name=None,
    amends=None,
    inputs=None,
    outputs=None,
    loop=None,
    undo=None,
    extensions="",
    attributes=None,
    **options,
):
    """`amends` holds properties without their prefix, `undo` is a handler or the id for a job that
    is one, `extensions` is XML, and any other keyword is a `camunda:` attribute."""
    extended = _properties(amends) + _mappings(inputs, outputs) + extensions
    parts = [Xml(tag("extensionElements", extended))] if extended else []
    parts += [Xml(part) if isinstance(part, str) else part for part in (*content, loop) if part]
    built = Element(
        kind, element_id, {"name": name, **(attributes or {}), **_camunda(options)}, parts
    )
    if undo is not None:
        handler = job(undo) if isinstance(undo, str) else undo
        handler.attributes["isForCompensation"] = True
        link = tag(
            "association",
            id=f"{element_id}_link",
            sourceRef=f"{element_id}_undone",
            targetRef=handler.id,
        )
        built.beside = [
            boundary(f"{element_id}_undone", element_id, compensation()),
            handler,
            Xml(link),
        ]
    return built


def model(*paths, key="p", **keywords):
    """A file with one process."""
    return file(process(key, *paths, **keywords), name=f"{key}.bpmn")


def file(*parts, name="model.bpmn", namespace=CAMUNDA):
    """Of processes and other XML. `namespace` is what the prefix `camunda:` stands for."""
    whole = _join([Xml(part) if isinstance(part, str) else _write(part) for part in parts])
    zeebe = f'xmlns:zeebe="{ZEEBE}" ' if "<zeebe:" in whole.text + "".join(whole.declared) else ""
    if "<spiff:" in whole.text + "".join(whole.declared):
        zeebe += f'xmlns:spiff="{SPIFF}" '
    text = (
        '<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" '
        f'xmlns:camunda="{namespace}" {zeebe}targetNamespace="tests">\n'
        f"{''.join(dict.fromkeys(whole.declared))}{whole.text}</definitions>"
    )
    return File(name, text.encode())


def process(key, *paths, **keywords):
    return _with(element("process", key, _scope(key, paths), **keywords), isExecutable=True)


def line(*elements):
    """A path from a plain start event to a plain end event."""
    return [start(), *elements, end()]


def user(element_id, **keywords):
    return element("userTask", element_id, **keywords)


def job(element_id, repeat="safe", amends=None, **keywords):
    """Its topic is its element_id, unless `topic` says otherwise."""
    return element(
        "serviceTask", element_id, amends={"repeat": repeat, **(amends or {})}, **keywords
    )


def inline(element_id, expression, result=None, **keywords):
    return element(
        "serviceTask", element_id, expression=expression, resultVariable=result, **keywords
    )


def script(element_id, code, language="python", **keywords):
    body = tag("script", escape(code))
    return _with(element("scriptTask", element_id, body, **keywords), scriptFormat=language)


def receive(element_id, message_name=None, **keywords):
    if message_name is None:
        return element("receiveTask", element_id, **keywords)
    declared = Xml("", message(message_name).declared)
    task = element("receiveTask", element_id, declared, **keywords)
    return _with(task, messageRef=_reference("message", message_name))


def call(element_id, called, **keywords):
    return _with(element("callActivity", element_id, **keywords), calledElement=called)


def sub(element_id, *paths, **keywords):
    return element("subProcess", element_id, _scope(element_id, paths), **keywords)


def transaction(element_id, *paths, **keywords):
    return element("transaction", element_id, _scope(element_id, paths), **keywords)


def event_sub(element_id, trigger, *path, interrupting=True, **keywords):
    first = _with(start(f"{element_id}_start", trigger), isInterrupting=interrupting)
    return _with(sub(element_id, [first, *path], **keywords), triggeredByEvent=True)


def start(element_id=None, trigger=None, **keywords):
    return element("startEvent", element_id, trigger, **keywords)


def end(element_id=None, trigger=None, **keywords):
    return element("endEvent", element_id, trigger, **keywords)


def catch(element_id, trigger, **keywords):
    return element("intermediateCatchEvent", element_id, trigger, **keywords)


def throw(element_id, trigger=None, **keywords):
    return element("intermediateThrowEvent", element_id, trigger, **keywords)


def boundary(element_id, host, trigger, *, interrupting=True, **keywords):
    event = element("boundaryEvent", element_id, trigger, **keywords)
    return _with(event, attachedToRef=host, cancelActivity=interrupting)


def xor(element_id):
    return element("exclusiveGateway", element_id)


def parallel(element_id):
    return element("parallelGateway", element_id)


def inclusive(element_id):
    return element("inclusiveGateway", element_id)


def first_of(element_id):
    return element("eventBasedGateway", element_id)


def timer(duration=None, *, date=None, cycle=None):
    forms = {"timeDuration": duration, "timeDate": date, "timeCycle": cycle}
    given = "".join(tag(form, escape(text)) for form, text in forms.items() if text)
    return Xml(tag("timerEventDefinition", given))


def message(name, **options):
    return _declared("message", name, "name", options)


def signal(name, **options):
    return _declared("signal", name, "name", options)


def error(code=None, **options):
    return _declared("error", code, "errorCode", options)


def escalation(code=None, **options):
    return _declared("escalation", code, "escalationCode", options)


def condition(text, **options):
    body = tag("condition", escape(text))
    return Xml(tag("conditionalEventDefinition", body, **_camunda(options)))


def compensation(activity=None, *, waits=None):
    return Xml(tag("compensateEventDefinition", activityRef=activity, waitForCompletion=waits))


def link(name):
    return Xml(tag("linkEventDefinition", name=name))


cancel = Xml(tag("cancelEventDefinition"))
terminate = Xml(tag("terminateEventDefinition"))


def many(over, item=None, *, sequential=False, until=None, collect=None):
    """Multi-instance, `over` a number or a collection. `collect` is (output item, collection)."""
    body = tag("loopCardinality", over) if isinstance(over, int) else ""
    if collect:
        body += tag("loopDataOutputRef", collect[1]) + tag("outputDataItem", name=collect[0])
    if until:
        body += tag("completionCondition", escape(until))
    options = {"collection": None if isinstance(over, int) else over, "elementVariable": item}
    return tag(
        "multiInstanceLoopCharacteristics", body, isSequential=sequential, **_camunda(options)
    )


def repeat(condition=None, *, maximum=None, test_before=False):
    body = tag("loopCondition", escape(condition)) if condition else ""
    return tag("standardLoopCharacteristics", body, loopMaximum=maximum, testBefore=test_before)


def _scope(scope_id, paths):
    """An element or a piece of XML may stand in the place of a path."""
    numbers = count(1)
    elements, others, defaults = [], [], {}

    def place(item):
        if isinstance(item, str):
            return item
        item.id = item.id or f"{scope_id}_{item.tag}{next(numbers)}"
        elements.append(item)
        for extra in item.beside:
            others.append(extra) if isinstance(extra, Xml) else place(extra)
        return item.id

    for path in paths:
        if isinstance(path, str):
            others.append(Xml(path))
            continue
        source, guard = None, None
        for item in path if isinstance(path, list) else [path]:
            if isinstance(item, Guard):
                guard = item
                continue
            target = place(item)
            if source is not None:
                flow, body = f"{scope_id}_flow{next(numbers)}", ""
                if guard is otherwise:
                    defaults[source] = flow
                elif guard is not None:
                    body = tag("conditionExpression", escape(guard.condition))
                text = tag("sequenceFlow", body, id=flow, sourceRef=source, targetRef=target)
                others.append(Xml(text))
            source, guard = target, None
    written = [_write(each, default=defaults.get(each.id)) for each in elements]
    return _join(written + others, "\n")


def _write(item, **more):
    inner = _join(item.content)
    return Xml(tag(item.tag, inner.text, id=item.id, **(more | item.attributes)), inner.declared)


def _join(parts, separator=""):
    declared = tuple(each for part in parts for each in part.declared)
    return Xml(separator.join(part.text for part in parts), declared)


def _with(item, **attributes):
    item.attributes.update(attributes)
    return item


def _camunda(options):
    return {f"camunda:{name}": value for name, value in options.items()}


def _reference(kind, name):
    return f"{kind}_{name.encode().hex()}"


def _declared(kind, name, attribute, options):
    reference = name and _reference(kind, name)
    definition = tag(f"{kind}EventDefinition", **{f"{kind}Ref": reference}, **_camunda(options))
    return Xml(definition, (tag(kind, id=reference, **{attribute: name}),) if name else ())


def _properties(values):
    entries = "".join(
        tag("camunda:property", name=f"amends.{name}", value=value)
        for name, value in (values or {}).items()
        if value is not None
    )
    return tag("camunda:properties", entries) if entries else ""


def _mappings(inputs, outputs):
    entries = "".join(
        tag(f"camunda:{direction}Parameter", escape(text), name=name)
        for direction, values in (("input", inputs), ("output", outputs))
        for name, text in (values or {}).items()
    )
    return tag("camunda:inputOutput", entries) if entries else ""


def ad_hoc(element_id, *paths, until=None, **keywords):
    ending = until and tag("completionCondition", escape(until))
    return element("adHocSubProcess", element_id, _scope(element_id, paths), ending, **keywords)
