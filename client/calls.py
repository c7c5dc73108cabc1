"""The methods of `Client`, `AsyncClient`, `Amends` and `AsyncAmends`, each defined once."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from types import NoneType
from typing import Any, Literal, cast
from urllib.parse import quote

from msgspec.structs import replace

from amends.client import shapes
from amends.client.shapes import NewCase, Page, Proposed, Results, StartedCase
from amends.client.twins import BATCH, Request, batched, paged, single
from amends.client.values import checked_all

Variables = Mapping[str, Any] | None


class Calls:
    """`within` is a database transaction of the caller's, which only the library can join."""

    @single
    def deploy(self, *paths: Path | str) -> Request[shapes.Deployment]:
        files = [(path.name, path.read_bytes()) for path in map(Path, paths)]
        return Request("POST", "/deployments", shapes.Deployment, files=files)

    @single
    def decide(
        self, decision: str, variables: Variables = None, *, version: int | None = None
    ) -> Request[shapes.Evaluated]:
        body = {"variables": checked_all(variables), "version": version}
        return Request("POST", f"/decisions/{_segment(decision)}/evaluate", shapes.Evaluated, body)

    @single
    def start_case(
        self,
        process: str,
        business_key: str | None = None,
        variables: Variables = None,
        *,
        version: int | None = None,
        request_id: str | None = None,
        within: object = None,
    ) -> Request[StartedCase]:
        new = NewCase(process, business_key, checked_all(variables), version, request_id)
        return Request("POST", "/cases", StartedCase, new, within=within)

    @batched
    def start_cases(
        self, cases: Iterable[NewCase], *, within: object = None
    ) -> Iterator[Request[Results[StartedCase]]]:
        """Any number of them. Each is started or refused by itself."""
        waiting = iter([replace(new, variables=checked_all(new.variables)) for new in cases])
        while batch := list(islice(waiting, BATCH)):
            body = {"cases": batch}
            yield Request("POST", "/cases/batch", Results[StartedCase], body, within=within)

    @single
    def case(self, case_id: str) -> Request[shapes.Case]:
        return Request("GET", _case(case_id), shapes.Case)

    @paged
    def cases(
        self,
        process: str | None = None,
        *,
        states: Sequence[shapes.CaseState] = (),
        business_key: str | None = None,
    ) -> Request[Page[shapes.Case]]:
        """Newest first."""
        filters = {"process": process, "state": list(states), "business_key": business_key}
        return Request("GET", "/cases", Page[shapes.Case], params=filters)

    @single
    def variables(self, case_id: str) -> Request[dict[str, Any]]:
        return Request("GET", f"{_case(case_id)}/variables", dict[str, Any])

    @paged
    def steps(self, case_id: str) -> Request[Page[shapes.Step]]:
        """The open ones."""
        return Request("GET", f"{_case(case_id)}/steps", Page[shapes.Step])

    @paged
    def history(self, case_id: str) -> Request[Page[shapes.HistoryEntry]]:
        """Newest first."""
        return Request("GET", f"{_case(case_id)}/history", Page[shapes.HistoryEntry])

    @single
    def set_variables(
        self, case_id: str, variables: Variables, reason: str
    ) -> Request[Proposed | None]:
        body = {"variables": checked_all(variables), "reason": reason}
        return _may_wait("PATCH", f"{_case(case_id)}/variables", body)

    @single
    def suspend(self, case_id: str, reason: str) -> Request[None]:
        return _post(f"{_case(case_id)}/suspend", reason=reason)

    @single
    def resume(self, case_id: str, reason: str) -> Request[None]:
        return _post(f"{_case(case_id)}/resume", reason=reason)

    @single
    def cancel(self, case_id: str, reason: str) -> Request[None]:
        """Stop a case, and leave what it has done as it is."""
        return _post(f"{_case(case_id)}/cancel", reason=reason)

    @single
    def undo(self, case_id: str, reason: str, *, override: bool = False) -> Request[None]:
        """Cancel a case, and undo what it has done."""
        return _post(f"{_case(case_id)}/undo", reason=reason, override=override)

    @single
    def undo_preview(self, case_id: str) -> Request[shapes.UndoPreview]:
        return Request("GET", f"{_case(case_id)}/undo", shapes.UndoPreview)

    @single
    def send_message(
        self,
        name: str,
        key: str | None = None,
        variables: Variables = None,
        *,
        message_id: str | None = None,
        within: object = None,
    ) -> Request[shapes.Receipt]:
        body = {"name": name, "key": key, "variables": checked_all(variables), "id": message_id}
        return Request("POST", "/messages", shapes.Receipt, body, within=within)

    @single
    def send_signal(self, name: str, variables: Variables = None) -> Request[None]:
        return _post("/signals", name=name, variables=checked_all(variables))

    @paged
    def tasks(self) -> Request[Page[shapes.Step]]:
        """Most urgent first."""
        return Request("GET", "/tasks", Page[shapes.Step])

    @single
    def task(self, case_id: str, step: int) -> Request[shapes.OpenTask]:
        return Request("GET", _task(case_id, step), shapes.OpenTask)

    @single
    def claim_task(self, case_id: str, step: int) -> Request[None]:
        return _post(f"{_task(case_id, step)}/claim")

    @single
    def release_task(self, case_id: str, step: int) -> Request[None]:
        return _post(f"{_task(case_id, step)}/release")

    @single
    def complete_task(
        self,
        case_id: str,
        step: int,
        variables: Variables = None,
        *,
        seen: Variables = None,
        within: object = None,
    ) -> Request[None]:
        body = {"variables": checked_all(variables), "seen": dict(seen or {})}
        return _post(f"{_task(case_id, step)}/complete", within, **body)

    @single
    def press_button(
        self, case_id: str, step: int, button: str, *, seen: Variables = None
    ) -> Request[None]:
        return _post(f"{_task(case_id, step)}/press", button=button, seen=dict(seen or {}))

    @paged
    def incidents(
        self, process: str | None = None, *, case_id: str | None = None
    ) -> Request[Page[shapes.Incident]]:
        """The open ones, oldest first."""
        filters = {"process": process, "case_id": case_id}
        return Request("GET", "/incidents", Page[shapes.Incident], params=filters)

    @single
    def resolve(
        self,
        incident: shapes.Incident,
        action: Literal["retry", "done", "skip", "error"],
        reason: str,
        variables: Variables = None,
        *,
        error_code: str | None = None,
        confirmed: bool = False,
    ) -> Request[Proposed | None]:
        path = f"/incidents/{_segment(incident.case_id)}/{incident.number:d}/resolve"
        body = {"action": action, "reason": reason, "variables": checked_all(variables)}
        return _may_wait("POST", path, body | {"error_code": error_code, "confirmed": confirmed})

    @paged
    def proposals(self) -> Request[Page[shapes.Proposal]]:
        """The changes that wait for a second lead, oldest first."""
        return Request("GET", "/proposals", Page[shapes.Proposal])

    @single
    def confirm(self, proposal: str) -> Request[None]:
        return _post(f"/proposals/{_segment(proposal)}/confirm")

    @single
    def decline(self, proposal: str, reason: str | None = None) -> Request[None]:
        return _post(f"/proposals/{_segment(proposal)}/decline", reason=reason)

    @single
    def events(self, after: str = "", limit: int = 100) -> Request[shapes.EventPage]:
        """Pass each page's `cursor` to the next call."""
        return Request("GET", "/events", shapes.EventPage, params={"after": after, "limit": limit})


def _post(path: str, within: object = None, /, **body: Any) -> Request[None]:
    return Request("POST", path, NoneType, body or None, within=within)


def _may_wait(method: str, path: str, body: Any) -> Request[Proposed | None]:
    return Request(method, path, cast("type[Proposed | None]", Proposed | None), body)


def _segment(text: str) -> str:
    return quote(text, safe="").replace(".", "%2E")


def _case(case_id: str) -> str:
    return f"/cases/{_segment(case_id)}"


def _task(case_id: str, step: int) -> str:
    return f"/tasks/{_segment(case_id)}/{step:d}"
