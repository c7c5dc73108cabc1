"""Every change to a case is one of these commands."""

from amends.engine.commands.answers import CompleteJob, ExtendLease, FailJob, ReportJobError
from amends.engine.commands.base import Command
from amends.engine.commands.callbacks import AwaitCallback
from amends.engine.commands.cases import (
    CancelCase,
    ResumeCase,
    SetVariables,
    StartCase,
    Started,
    SuspendCase,
    UndoCase,
    UndoLeftStanding,
)
from amends.engine.commands.claims import ClaimJob, ClaimJobs, Wanted
from amends.engine.commands.events import (
    DeliverEvent,
    Receipt,
    RedirectMessage,
    SendMessage,
    SendSignal,
)
from amends.engine.commands.incidents import ResolveIncident, SetRetries
from amends.engine.commands.limited import within
from amends.engine.commands.migrations import CarryOnMigration, MoveStep
from amends.engine.commands.notes import AddComment, AttachFile, RemoveFile, SetStatusLink
from amends.engine.commands.tasks import (
    AssignTask,
    ClaimTask,
    CompleteTask,
    HandOverTask,
    ReleaseTask,
    ReportTaskError,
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
    "DeliverEvent",
    "ExtendLease",
    "FailJob",
    "HandOverTask",
    "MoveDeadline",
    "MoveStep",
    "Outcome",
    "OwnRetries",
    "PauseTopic",
    "Receipt",
    "RedirectMessage",
    "ReleaseTask",
    "RemoveFile",
    "ReportJobError",
    "ReportTaskError",
    "ResolveIncident",
    "ResumeCase",
    "ResumeTopic",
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
    "within",
]
