"""Steps for a person: user, manual and plain tasks, with their instructions, form and owners."""

import re
import textwrap
from contextlib import suppress
from dataclasses import dataclass

from amends.engine.bpmn.activities import user_task
from amends.engine.bpmn.nodes import Node
from amends.engine.bpmn.properties import Properties
from amends.engine.bpmn.spiff.extensions import extension, text
from amends.engine.bpmn.spiff.forms import read_form
from amends.engine.expressions import Context, ExpressionError
from amends.engine.expressions.jinja.compiler import check_template, compile_template
from amends.engine.runtime.specs.scope import ScopeSpec
from amends.engine.runtime.specs.tasks import UserTask

_INITIATOR = re.compile(r"process.?initiator", re.IGNORECASE)
_GROUP = "group:"


@dataclass(frozen=True)
class _LaneOwners:
    """Those whom the variable `lane_owners` lists for a lane, or else the group of its name."""

    lane: str
    gives_groups: bool
    is_literal = False

    @property
    def source(self) -> str:
        return f"lane_owners[{self.lane!r}]"

    def evaluate(self, context: Context) -> list[str]:
        owners = [_GROUP + self.lane]
        with suppress(KeyError, TypeError):
            owners = context.lookup("lane_owners")[self.lane]
        if not (isinstance(owners, list) and all(isinstance(each, str) for each in owners)):
            raise ExpressionError(f"{self.source} is not a list of names")
        wanted = (each for each in owners if each.startswith(_GROUP) == self.gives_groups)
        return [each.removeprefix(_GROUP) for each in wanted]


def human_task(scope: ScopeSpec, name: str, node: Node, properties: Properties) -> UserTask:
    task = user_task(scope, name, node, properties)
    if node.kind == "userTask":
        task.form = read_form(node) or task.form
    if instructions := textwrap.dedent(extension(node, "instructionsForEndUser") or "").strip():
        node.parse(check_template, instructions, "The instructions")
        task.instructions = compile_template(instructions)
    if text(node, "allowGuest") == "true":
        node.warn(
            "Amends opens no task to the public, so this guest task is an ordinary one.",
            "Put it in the lane of those who are to do it.",
        )
    if not (task.assignee or task.candidate_users or task.candidate_groups):
        lane = _lane_of(node)
        if lane is None or _INITIATOR.match(lane):
            task.is_for_initiator = True
        else:
            task.usual_group = lane
            task.candidate_users = _LaneOwners(lane, gives_groups=False)
            task.candidate_groups = _LaneOwners(lane, gives_groups=True)
    return task


def _lane_of(node: Node) -> str | None:
    """Its own innermost lane, or else that of the subprocess around it."""
    around: Node | None = node
    while around is not None:
        if lane := node.document.lanes.get(around.id):
            return lane
        around = around.parent
    return None
