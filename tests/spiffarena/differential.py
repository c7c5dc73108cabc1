"""Drives SpiffArena's models through stock SpiffWorkflow and Amends with the same answers.

    python -m tests.spiffarena.differential FOLDER

Each is driven several times, with other answers and in another order: see WAYS.

No service is called: a stand-in answers for all. Stock SpiffWorkflow hands scripts to `exec`, so a
model whose code could reach files or the network is left out, and the rest get few builtins.
"""

import builtins
import decimal
import json
import re
import sys
import time
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

import time_machine
from lxml import etree
from SpiffWorkflow import TaskState
from SpiffWorkflow.bpmn import BpmnEvent, BpmnWorkflow
from SpiffWorkflow.bpmn.script_engine import PythonScriptEngine, TaskDataEnvironment
from SpiffWorkflow.exceptions import SpiffWorkflowException
from SpiffWorkflow.spiff.parser import SpiffBpmnParser
from SpiffWorkflow.spiff.specs.event_definitions import MessageEventDefinition

from amends.client.values import BARE_VALUE, decode, encode
from amends.engine.commands import DeliverEvent
from amends.engine.deployment.files import File
from amends.engine.deployment.folders import files_below
from amends.engine.findings import ModelRefused
from amends.engine.testing import Actor, Kit
from amends.engine.testing.databases import throwaway_database
from amends.engine.testing.kit import DEFAULT_START
from amends.models.cases import messages
from amends.models.db import scratch

MOST_MOVES = 25
REACHES_OUT = re.compile(r"\b(import|open|eval|exec|compile|getattr|globals|vars)\b|__")
BUILTINS = (
    *("abs", "all", "any", "bool", "dict", "enumerate", "float", "int", "isinstance", "len"),
    *("list", "max", "min", "range", "round", "set", "sorted", "str", "sum", "zip", "Exception"),
)
# What the models that are written to be called expect from their callers.
START = {
    "decimal_count_check": "12.345",
    "external_data_task_name": "Process Start",
    "get_employee_id": 109,
    "is_bamboo_dept": True,
    "is_bamboo_div": True,
    "get_employee_only_current": True,
    **{f"is_bamboo_{each}": True for each in ("first_name", "last_name", "preferred_name")},
    **{f"is_bamboo_{each}": True for each in ("status_key", "reporting_to", "dept_list")},
    **{f"is_bamboo_{each}": True for each in ("div_list", "dept_enum_list", "div_enum_list")},
    **dict.fromkeys(("xe_convert_from_currency", "xe_convert_to_currency"), "NZD"),
    "xe_amount": "5",
    "xe_decimal_places": 2,
}
OPTIONS = [{"id": 1, "name": "Sales", "archived": "no"}]
SERVICE_RESULTS = {
    "bamboo_list_metadata": [{"name": n, "options": OPTIONS} for n in ("Department", "Division")],
    "bamboo_get_employee": {"id": "109", "payRate": "100.50 USD", "supervisorEid": "7"}
    | {"supervisorEmail": "boss@example.org", "supervisorId": "8"},
    "xe_convert_from": {"from": "NZD", "amount": 5, "to": [{"quotecurrency": "USD", "mid": 3.1}]},
    "resp_XeroCurrencies": {"Currencies": [{"Description": "Euro", "Code": "EUR"}]},
}
PAYLOAD = {"topica_one": "a", "topica_two": "a", "topicb_two": "b", "initial_var_two": 1, "c": 1}


@dataclass(frozen=True)
class Way:
    choice: int = -1
    """Which of a field's choices is taken, counted round."""
    pick: Callable = min
    """Which of the open tasks, or of the awaited messages, comes first."""
    flags: bool = True
    text: str = "8005425277"
    waits_first: bool = False
    """A day passes before the first task is done."""

    @property
    def start(self):
        return {name: self.flags if value is True else value for name, value in START.items()}


WAYS = Way(), Way(0, max, False, "1"), Way(1, max, True, "Ä b", waits_first=True)


@dataclass
class Run:
    ending: str = ""
    cause: str = ""
    moves: list = field(default_factory=list)
    """The tasks that were done and the messages that were sent, in order."""
    steps: Counter = field(default_factory=Counter)
    calls: list = field(default_factory=list)
    variables: dict = field(default_factory=dict)


def as_json(value):
    return decode(json.dumps(value, default=float))


def answer(way, folder, element, variables):
    """What is entered into a task's form, and what the page would add for its locked fields."""
    stated = {each.get("name"): each.get("value") for each in element.iter("{*}property")}
    names = stated.get("formJsonSchemaFilename"), stated.get("formUiSchemaFilename")
    schema, ui = (json.loads((folder / name).read_text()) if name else {} for name in names)

    def chosen(choices):
        return choices[way.choice % len(choices)]

    def value(part):
        if "$ref" in part:
            part = schema["definitions"][part["$ref"].rpartition("/")[2]]
        if "anyOf" in part:
            return chosen(variables[part["anyOf"][0].partition(":")[2]])["value"]
        if part.get("type") == "array":
            return [value(part["items"])]
        text = "2031-02-03" if part.get("format") == "date" else way.text
        text = text.ljust(part.get("minLength", 0), "0") if "pattern" not in part else Way.text
        return chosen(part.get("enum", [text[: part.get("maxLength")]]))

    entered, locked = {}, {}
    for name, part in schema.get("properties", {}).items():
        if ui.get(name, {}).get("ui:readonly"):
            locked[name] = part["default"]
        else:
            entered[name] = value(part)
    return entered, locked


class Corpus:
    def __init__(self, folder):
        self.roots, self.homes = {}, {}
        for path in sorted(folder.rglob("*.bpmn")):
            root = etree.fromstring(path.read_bytes() or b"<empty/>")
            self.roots[path] = root
            self.homes |= {each.get("id"): path for each in root.iter("{*}process")}

    def with_called(self, path):
        found = [path]
        for each in found:
            called = (c.get("calledElement") for c in self.roots[each].iter("{*}callActivity"))
            homes = dict.fromkeys(self.homes[key] for key in called if key in self.homes)
            found += [home for home in homes if home not in found]
        return found

    def element(self, paths, element_id):
        found = (
            (p.parent, e) for p in paths for e in self.roots[p].iter() if e.get("id") == element_id
        )
        return next(found)


def reaches_out(paths):
    skipped = ("documentation", "instructionsForEndUser", "inputJson", "expectedOutputJson")
    tables = [each for model in paths for each in model.parent.glob("*.dmn")]
    for path in paths + tables:
        for each in etree.parse(path).iter(etree.Element):
            code = f"{each.text or ''} {each.get('value', '')}"
            if etree.QName(each).localname not in skipped and REACHES_OUT.search(code):
                return True
    return False


def stock_parser(paths):
    parser = SpiffBpmnParser()
    parser.add_dmn_files(
        [each for folder in {p.parent for p in paths} for each in folder.glob("*.dmn")]
    )
    parser.add_bpmn_files(paths)
    return parser


class StockEngine(PythonScriptEngine):
    def __init__(self, run, case_id, key):
        info = {"process_instance_id": case_id, "process_model_identifier": key}
        offered = {"datetime": datetime, "timedelta": timedelta, "time": time, "decimal": decimal}
        offered |= {"get_toplevel_process_info": lambda: info}
        offered |= {"__builtins__": {name: getattr(builtins, name) for name in BUILTINS}}
        super().__init__(TaskDataEnvironment(offered))
        self._run = run

    def call_service(self, task, operation_name, operation_params):
        parameters = {name: each["value"] for name, each in operation_params.items()}
        self._run.calls.append([operation_name, as_json(parameters)])
        return json.dumps(SERVICE_RESULTS.get(task.task_spec.result_variable, {"ok": True}))


def on_stock(way, corpus, paths, key, case_id):
    run, parser = Run(), stock_parser(paths)
    specs = parser.find_all_specs()
    engine = StockEngine(run, case_id, key)
    with time_machine.travel(DEFAULT_START, tick=False) as clock:
        workflow = BpmnWorkflow(parser.get_spec(key), specs, script_engine=engine)
        workflow.get_next_task(state=TaskState.READY).set_data(**way.start)
        try:
            run.ending = _drive_stock(way, workflow, run, corpus, paths, clock)
        except SpiffWorkflowException as error:
            run.cause = str(error)[:150]
            failed = getattr(error, "task", None)
            run.ending = f"failed at {failed.task_spec.bpmn_id if failed else error}"
        except AttributeError as error:
            run.ending = f"crashed ({error})"
    done = workflow.get_tasks(state=TaskState.COMPLETED)
    run.steps.update(each.task_spec.bpmn_id for each in done if each.task_spec.bpmn_id)
    if workflow.completed:
        run.variables = as_json(workflow.data | workflow.data.pop("data_objects", {}))
        run.variables.pop("data_objects", None)
    return run


def _drive_stock(way, workflow, run, corpus, paths, clock):
    for _ in range(MOST_MOVES):
        workflow.do_engine_steps()
        if workflow.completed:
            return "completed"
        ready = workflow.get_tasks(state=TaskState.READY, manual=True)
        awaited = [
            each.task_spec.event_definition
            for each in workflow.get_tasks(state=TaskState.WAITING)
            if isinstance(getattr(each.task_spec, "event_definition", 0), MessageEventDefinition)
        ]
        if ready and way.waits_first and "a day" not in run.moves:
            ready = awaited = []
        if task := way.pick(ready, key=lambda each: each.task_spec.bpmn_id, default=None):
            entered, locked = answer(way, *corpus.element(paths, task.task_spec.bpmn_id), task.data)
            run.moves.append(task.task_spec.bpmn_id)
            task.set_data(**entered, **locked)
            task.run()
        elif message := way.pick(awaited, key=lambda each: each.name, default=None):
            run.moves.append(message.name)
            workflow.send_event(BpmnEvent(message, dict(PAYLOAD), workflow.correlations))
        elif run.moves[-1:] == ["a day"]:
            return "waits"
        else:
            run.moves.append("a day")
            clock.shift(timedelta(days=1))
            workflow.refresh_timers()
    return "goes on"


def on_amends(way, corpus, paths, key, database):
    """Raises ModelRefused."""
    run = Run()
    beside = [e for folder in {p.parent for p in paths} for e in files_below(folder)]
    beside = [each for each in beside if each.suffix != ".bpmn"]
    scratch.empty(database)
    with Kit(*(File(str(p), p.read_bytes()) for p in paths + beside), database=database) as kit:
        starts = corpus.roots[paths[0]].findall(f"{{*}}process[@id='{key}']/{{*}}startEvent")
        if all(each.find("{*}messageEventDefinition") is not None for each in starts):
            reference = starts[0].find("{*}messageEventDefinition").get("messageRef")
            run.moves.append(corpus.element(paths, reference)[1].get("name"))
            kit.message(run.moves[0], None, PAYLOAD)
        else:
            kit.start(key, None, way.start)
        run.ending = _drive_amends(way, kit, run, corpus, paths)
        run.steps = kit.completed()
        run.variables = decode(encode(dict(kit.variables))) if kit.ended else {}
        return run, kit.first_case


def _drive_amends(way, kit, run, corpus, paths):
    while len(run.moves) < MOST_MOVES:
        if kit.incidents():
            return f"failed at {kit.incidents()[0]}"
        if kit.ended:
            return "completed"
        steps = sorted(kit.steps(), key=lambda each: each.element)
        jobs, tasks = ([each for each in steps if each.kind == kind] for kind in ("job", "task"))
        with kit.engine.reading() as reader:
            awaited = messages.awaited_by(reader.connection, kit.first_case)
        awaited = [each for each in awaited if each.kind == "message"]
        if tasks and way.waits_first and "a day" not in run.moves:
            tasks = awaited = []
        if step := way.pick(jobs[:1] or tasks, key=lambda each: each.element, default=None):
            _do_step(way, kit, run, step, *corpus.element(paths, step.element))
        elif message := way.pick(awaited, key=lambda each: each.name, default=None):
            run.moves.append(message.name)
            kit.execute(DeliverEvent(kit.first_case, message.step, PAYLOAD))
        elif run.moves[-1:] == ["a day"]:
            return "waits"
        else:
            run.moves.append("a day")
            kit.advance("P1D")
    return "goes on"


def _do_step(way, kit, run, step, folder, element):
    if step.kind == "task":
        run.moves.append(step.element)
        entered, _ = answer(way, folder, element, kit.sees(step.element))
        kit.complete(step.element, entered, Actor("tester", does_any_task=True))
        return
    job, result = kit.take(step.element), {}
    if name := job.headers.get("resultVariable"):
        keys = [each.get("id") for each in element.iter("{*}parameter") if each.get("value")]
        run.calls.append([job.topic, {key: job.variables[key] for key in keys}])
        result = {BARE_VALUE: as_json(SERVICE_RESULTS.get(name, {"ok": True}))}
    kit.complete(step.element, result)


def differences(stock, ours):
    if ours.variables and not ours.variables.keys() >= START.keys():  # A message started it.
        stock.variables = {n: v for n, v in stock.variables.items() if n not in START}
    found = [
        f"{aspect}: {getattr(stock, aspect)} at home, {getattr(ours, aspect)} here"
        for aspect in ("ending", "moves", "calls")
        if getattr(stock, aspect) != getattr(ours, aspect)
    ]
    for where, more in (("at home", stock.steps - ours.steps), ("here", ours.steps - stock.steps)):
        found += [f"steps only {where}: {sorted(more.elements())}"] if more else []
    for name in stock.variables | ours.variables if stock.ending == ours.ending else ():
        theirs, own = (each.variables.get(name, "(absent)") for each in (stock, ours))
        found += [f"{name}: {theirs} at home, {own} here"] if theirs != own else []
    return found


def compare(folder, way=WAYS[0]):
    """For each model: its path, a verdict, and the details."""
    corpus = Corpus(folder)
    with throwaway_database() as database, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # SpiffWorkflow warns of older places for extensions.
        for path in corpus.roots:
            yield path.relative_to(folder).as_posix(), *_compare_one(way, corpus, path, database)


def _compare_one(way, corpus, path, database):
    try:
        parser = stock_parser([path])
        key, *_ = [parser.get_spec(each).name for each in parser.get_process_ids()]
    except (SpiffWorkflowException, ValueError, etree.XMLSyntaxError) as error:
        return "not parsed at home", [str(error)[:100]]
    paths = corpus.with_called(path)
    if reaches_out(paths):
        return "left out", ["Its code names what could reach files or the network."]
    try:
        ours, case_id = on_amends(way, corpus, paths, key, database)
    except ModelRefused as refused:
        return "refused", [each.cause for each in refused.findings if each.severity == "error"]
    stock = on_stock(way, corpus, paths, key, case_id)
    if found := differences(stock, ours):
        return "differs", found
    return f"same: {ours.ending.split(' at ')[0]}", [ours.ending, stock.cause]


if __name__ == "__main__":
    for way in WAYS:
        print(way)
        verdicts = Counter()
        for name, verdict, details in compare(Path(sys.argv[1]), way):
            verdicts[verdict] += 1
            if verdict != "same: completed":
                print(f"{name}: {verdict}", *details, sep="\n    ")
        print(*(f"{count:3} {verdict}" for verdict, count in verdicts.most_common()), sep="\n")
