"""Every change to a case is one of these commands."""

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
from amends.engine.commands.events import (
    DeliverEvent,
    Receipt,
    RedirectMessage,
    SendMessage,
    SendSignal,
)
from amends.engine.commands.incidents import ResolveIncident
from amends.engine.commands.jobs import (
    ClaimJob,
    ClaimJobs,
    CompleteJob,
    ExtendLease,
    FailJob,
    PauseTopic,
    ReportJobError,
    ResumeTopic,
)
from amends.engine.commands.tasks import (
    AssignTask,
    ClaimTask,
    CompleteTask,
    ReleaseTask,
    ReportTaskError,
)
from amends.engine.runtime.attempts import Outcome
from amends.engine.runtime.resolution import Action

__all__ = [
    "Action",
    "AssignTask",
    "AwaitCallback",
    "CancelCase",
    "ClaimJob",
    "ClaimJobs",
    "ClaimTask",
    "Command",
    "CompleteJob",
    "CompleteTask",
    "DeliverEvent",
    "ExtendLease",
    "FailJob",
    "Outcome",
    "PauseTopic",
    "Receipt",
    "RedirectMessage",
    "ReleaseTask",
    "ReportJobError",
    "ReportTaskError",
    "ResolveIncident",
    "ResumeCase",
    "ResumeTopic",
    "SendMessage",
    "SendSignal",
    "SetVariables",
    "StartCase",
    "Started",
    "SuspendCase",
    "UndoCase",
    "UndoLeftStanding",
]
