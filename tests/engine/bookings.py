"""Small models that these tests share, and ways to look at what they did."""

from amends.engine.deployment import File
from amends.engine.runtime.values import decode
from amends.models import history, incidents, steps


def properties(**values):
    listed = "".join(f'<c:property name="amends.{n}" value="{v}"/>' for n, v in values.items())
    return f"<c:properties>{listed}</c:properties>"


def job(name, *, undo=None, inside="", marked="", **values):
    """`undo` gives it the handler undo_NAME, with that value of amends.repeat."""
    xml = (
        f'<serviceTask id="{name}" {marked}><extensionElements>{properties(**values)}{inside}'
        "</extensionElements></serviceTask>"
    )
    if undo:
        xml += (
            f'<boundaryEvent id="{name}_c" attachedToRef="{name}"><compensateEventDefinition/>'
            f'</boundaryEvent><association sourceRef="{name}_c" targetRef="undo_{name}"/>'
            + job(f"undo_{name}", repeat=undo, marked='isForCompensation="true"')
        )
    return xml


def output(name, expression):
    parameter = f'<c:outputParameter name="{name}">{expression}</c:outputParameter>'
    return f"<c:inputOutput>{parameter}</c:inputOutput>"


def task(name):
    return f'<userTask id="{name}"/>'


def receive(name, message):
    return f'<receiveTask id="{name}" messageRef="{message}"/>'


def after(host, duration, name="late", *, interrupting=True):
    return (
        f'<boundaryEvent id="{name}" attachedToRef="{host}" cancelActivity="{interrupting}">'
        f"<timerEventDefinition><timeDuration>{duration}</timeDuration></timerEventDefinition>"
        "</boundaryEvent>"
    )


def on_error(host, name="refused"):
    return (
        f'<boundaryEvent id="{name}" attachedToRef="{host}"><errorEventDefinition/></boundaryEvent>'
    )


THROW = '<intermediateThrowEvent id="throw"><compensateEventDefinition/></intermediateThrowEvent>'


def flows(*paths):
    return "".join(
        f'<sequenceFlow id="{source}-{target}" sourceRef="{source}" targetRef="{target}"/>'
        for path in paths
        for source, target in zip(path.split(), path.split()[1:], strict=False)
    )


def model(*parts, **values):
    xml = (
        '<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" '
        'xmlns:c="http://camunda.org/schema/1.0/bpmn"><message id="report" name="report"/>'
        f'<process id="p" isExecutable="true"><extensionElements>{properties(**values)}'
        f'</extensionElements><startEvent id="start"/>{"".join(parts)}</process></definitions>'
    )
    return File("p.bpmn", xml.encode())


def _read(engine, subject, case_id):
    with engine.database.read() as connection:
        return subject.of_case(connection, case_id)


def open_steps(engine, case_id):
    return _read(engine, steps, case_id)


def open_incidents(engine, case_id):
    return [row for row in _read(engine, incidents, case_id) if row.resolved_at is None]


def entries(engine, case_id, kind):
    return [row for row in _read(engine, history, case_id) if row.kind == kind]


def details(row):
    return decode(row.details)
