"""Every change to a case is one of these commands."""

from amends.engine.commands.answers import CompleteJob, ExtendLease, FailJob, ReportJobError
from amends.engine.commands.base import Command
from amends.engine.commands.callbacks import AwaitCallback, FailWithStatus
from amends.engine.commands.callers import on_behalf_of
from amends.engine.commands.cases import (
    CancelCase,
    ResumeCase,
    StartCase,
    Started,
    SuspendCase,
    UndoCase,
    UndoLeftStanding,
)
from amends.engine.commands.claims import ClaimJob, ClaimJobs, ReportAbandoned, Wanted
from amends.engine.commands.corrections import SetVariables
from amends.engine.commands.events import (
    DeliverEvent,
    Receipt,
    RedirectMessage,
    SendMessage,
)
from amends.engine.commands.four_eyes import Proposed
from amends.engine.commands.holds import EndHolds, HoldOpenJobs, LookForRestore, ReleaseCase
from amends.engine.commands.incidents import ResolveIncident, SetRetries
from amends.engine.commands.migrations import CarryOnMigration, MoveStep
from amends.engine.commands.notes import AddComment, AttachFile, RemoveFile, SetStatusLink
from amends.engine.commands.proposals import ConfirmChange, DeclineChange
from amends.engine.commands.signals import SendSignal
from amends.engine.commands.tasks import (
    AssignTask,
    ClaimTask,
    CompleteTask,
    HandOverTask,
    PressButton,
    ReleaseTask,
    ReportTaskError,
    ReturnTask,
    SetFollowUp,
)
from amends.engine.commands.topics import PauseTopic, ResumeTopic
from amends.engine.commands.urgency import MoveDeadline, SetPriority
from amends.engine.runtime.attempts import Outcome, OwnRetries
from amends.engine.runtime.resolution import Action

__all__ = [
    "Action",
    "AddComment",
    "AssignTask",
    "AttachFile",
    "AwaitCallback",
    "CancelCase",
    "CarryOnMigration",
    "ClaimJob",
    "ClaimJobs",
    "ClaimTask",
    "Command",
    "CompleteJob",
    "CompleteTask",
    "ConfirmChange",
    "DeclineChange",
    "DeliverEvent",
    "EndHolds",
    "ExtendLease",
    "FailJob",
    "FailWithStatus",
    "HandOverTask",
    "HoldOpenJobs",
    "LookForRestore",
    "MoveDeadline",
    "MoveStep",
    "Outcome",
    "OwnRetries",
    "PauseTopic",
    "PressButton",
    "Proposed",
    "Receipt",
    "RedirectMessage",
    "ReleaseCase",
    "ReleaseTask",
    "RemoveFile",
    "ReportAbandoned",
    "ReportJobError",
    "ReportTaskError",
    "ResolveIncident",
    "ResumeCase",
    "ResumeTopic",
    "ReturnTask",
    "SendMessage",
    "SendSignal",
    "SetFollowUp",
    "SetPriority",
    "SetRetries",
    "SetStatusLink",
    "SetVariables",
    "StartCase",
    "Started",
    "SuspendCase",
    "UndoCase",
    "UndoLeftStanding",
    "Wanted",
    "on_behalf_of",
]
