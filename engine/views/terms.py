"""Types and limits of the engine that appear in views and operations, for interfaces to use."""

from amends.engine.access.groups import Grant, Group
from amends.engine.access.passwords import MAX_PASSWORD_LENGTH, MIN_PASSWORD_LENGTH
from amends.engine.commands import Proposed, Receipt, Started
from amends.engine.commands.notes import MAX_COMMENT_LENGTH
from amends.engine.commands.urgency import MAX_PRIORITY
from amends.engine.deployment.checking import Verdict
from amends.engine.deployment.deploying import Deployment
from amends.engine.deployment.files import File
from amends.engine.expressions import to_text
from amends.engine.expressions.standalone import Standalone
from amends.engine.findings import Finding, ModelRefused
from amends.engine.forms.documents import MAX_FILE_BYTES, MAX_FILE_MB
from amends.engine.languages import translate
from amends.engine.runtime.effects import Happened, StepKind
from amends.engine.runtime.incidents import MAX_CAUSE_LENGTH
from amends.engine.runtime.lifecycle import OPEN_STATES
from amends.engine.runtime.names import (
    MAX_NAME_LENGTH,
    attempt_id,
    checked_name,
    split_attempt_id,
    step_id,
)
from amends.engine.runtime.resolution import Action
from amends.engine.runtime.seen import Change, Changed
from amends.engine.runtime.state import UnknownFormat
from amends.engine.runtime.values import types_of
from amends.engine.runtime.work import CaseState, IncidentKind
from amends.engine.transactions.batch import BrokenCase
from amends.engine.versions.contract import Contract
from amends.engine.versions.differences import Difference
from amends.models.db.filters import Criterion
from amends.models.feed.daily_figures import Figure
from amends.models.work.queries import Order

__all__ = [
    "MAX_CAUSE_LENGTH",
    "MAX_COMMENT_LENGTH",
    "MAX_FILE_BYTES",
    "MAX_FILE_MB",
    "MAX_NAME_LENGTH",
    "MAX_PASSWORD_LENGTH",
    "MAX_PRIORITY",
    "MIN_PASSWORD_LENGTH",
    "OPEN_STATES",
    "Action",
    "BrokenCase",
    "CaseState",
    "Change",
    "Changed",
    "Contract",
    "Criterion",
    "Deployment",
    "Difference",
    "Figure",
    "File",
    "Finding",
    "Grant",
    "Group",
    "Happened",
    "IncidentKind",
    "ModelRefused",
    "Order",
    "Proposed",
    "Receipt",
    "Standalone",
    "Started",
    "StepKind",
    "UnknownFormat",
    "Verdict",
    "attempt_id",
    "checked_name",
    "split_attempt_id",
    "step_id",
    "to_text",
    "translate",
    "types_of",
]
