"""A typed client for /api/v1."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, Literal, Self, TypeVar, cast
from urllib.parse import quote

from msgspec.structs import replace

from amends.client import shapes
from amends.client.connection import Connection, Token, new_key
from amends.client.shapes import NewCase, Page, Proposed, Result, Results, StartedCase
from amends.client.values import checked_all

T = TypeVar("T")
Variables = Mapping[str, Any] | None
_BATCH = 250


class Client:
    """Safe to share between threads. A call that gets no answer is sent again for up to
    `retry_seconds`, and a write takes effect once. Other keywords go to `httpx.Client`."""

    def __init__(
        self, url: str, token: Token | None = None, *, retry_seconds: float = 30, **options: Any
    ) -> None:
        self._connection = Connection(url, token, options)
        self._retry_seconds = retry_seconds

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def request(self, method: str, path: str, shape: type[T], body: Any = None, **more: Any) -> T:
        """Any route, by its path under /api/v1. The answer is read as `shape`."""
        key = "" if method == "GET" else new_key()
        sent = method, path, shape, body, key
        return cast("T", self._connection.insist(self._retry_seconds, *sent, **more))

    def deploy(self, *paths: Path | str) -> shapes.Deployment:
        files = [("files", (path.name, path.read_bytes())) for path in map(Path, paths)]
        return self.request("POST", "/deployments", shapes.Deployment, files=files)

    def decide(
        self, decision: str, variables: Variables = None, *, version: int | None = None
    ) -> shapes.Evaluated:
        body = {"variables": checked_all(variables), "version": version}
        path = f"/decisions/{_segment(decision)}/evaluate"
        return self.request("POST", path, shapes.Evaluated, body)

    def start_case(
        self,
        process: str,
        business_key: str | None = None,
        variables: Variables = None,
        *,
        version: int | None = None,
        request_id: str | None = None,
    ) -> StartedCase:
        new = NewCase(process, business_key, checked_all(variables), version, request_id)
        return self.request("POST", "/cases", StartedCase, new)

    def start_cases(self, cases: Iterable[NewCase]) -> list[Result[StartedCase]]:
        """Any number of them. Each is started or refused by itself."""
        waiting = iter([replace(new, variables=checked_all(new.variables)) for new in cases])
        results = []
        while batch := list(islice(waiting, _BATCH)):
            body = {"cases": batch}
            results += self.request("POST", "/cases/batch", Results[StartedCase], body).results
        return results

    def case(self, case_id: str) -> shapes.Case:
        return self.request("GET", _case(case_id), shapes.Case)

    def cases(
        self,
        process: str | None = None,
        *,
        states: Sequence[shapes.CaseState] = (),
        business_key: str | None = None,
    ) -> Iterator[shapes.Case]:
        """Newest first."""
        filters = {"process": process, "state": list(states), "business_key": business_key}
        return self._all("/cases", Page[shapes.Case], **filters)

    def variables(self, case_id: str) -> dict[str, Any]:
        return self.request("GET", f"{_case(case_id)}/variables", dict[str, Any])

    def steps(self, case_id: str) -> Iterator[shapes.Step]:
        """The open ones."""
        return self._all(f"{_case(case_id)}/steps", Page[shapes.Step])

    def history(self, case_id: str) -> Iterator[shapes.HistoryEntry]:
        """Newest first."""
        return self._all(f"{_case(case_id)}/history", Page[shapes.HistoryEntry])

    def set_variables(self, case_id: str, variables: Variables, reason: str) -> Proposed | None:
        body = {"variables": checked_all(variables), "reason": reason}
        return self._may_wait("PATCH", f"{_case(case_id)}/variables", body)

    def suspend(self, case_id: str, reason: str) -> None:
        self._post(f"{_case(case_id)}/suspend", reason=reason)

    def resume(self, case_id: str, reason: str) -> None:
        self._post(f"{_case(case_id)}/resume", reason=reason)

    def cancel(self, case_id: str, reason: str) -> None:
        """Stop a case, and leave what it has done as it is."""
        self._post(f"{_case(case_id)}/cancel", reason=reason)

    def undo(self, case_id: str, reason: str, *, override: bool = False) -> None:
        """Cancel a case, and undo what it has done."""
        self._post(f"{_case(case_id)}/undo", reason=reason, override=override)

    def undo_preview(self, case_id: str) -> shapes.UndoPreview:
        return self.request("GET", f"{_case(case_id)}/undo", shapes.UndoPreview)

    def send_message(
        self,
        name: str,
        key: str | None = None,
        variables: Variables = None,
        *,
        message_id: str | None = None,
    ) -> shapes.Receipt:
        body = {"name": name, "key": key, "variables": checked_all(variables), "id": message_id}
        return self.request("POST", "/messages", shapes.Receipt, body)

    def send_signal(self, name: str, variables: Variables = None) -> None:
        self._post("/signals", name=name, variables=checked_all(variables))

    def tasks(self) -> Iterator[shapes.Step]:
        """Most urgent first."""
        return self._all("/tasks", Page[shapes.Step])

    def task(self, case_id: str, step: int) -> shapes.OpenTask:
        return self.request("GET", _task(case_id, step), shapes.OpenTask)

    def claim_task(self, case_id: str, step: int) -> None:
        self._post(f"{_task(case_id, step)}/claim")

    def release_task(self, case_id: str, step: int) -> None:
        self._post(f"{_task(case_id, step)}/release")

    def complete_task(
        self, case_id: str, step: int, variables: Variables = None, *, seen: Variables = None
    ) -> None:
        body = {"variables": checked_all(variables), "seen": dict(seen or {})}
        self._post(f"{_task(case_id, step)}/complete", **body)

    def press_button(self, case_id: str, step: int, button: str, *, seen: Variables = None) -> None:
        self._post(f"{_task(case_id, step)}/press", button=button, seen=dict(seen or {}))

    def incidents(
        self, process: str | None = None, *, case_id: str | None = None
    ) -> Iterator[shapes.Incident]:
        """The open ones, oldest first."""
        return self._all("/incidents", Page[shapes.Incident], process=process, case_id=case_id)

    def resolve(
        self,
        incident: shapes.Incident,
        action: Literal["retry", "done", "skip", "error"],
        reason: str,
        variables: Variables = None,
        *,
        error_code: str | None = None,
        confirmed: bool = False,
    ) -> Proposed | None:
        path = f"/incidents/{_segment(incident.case_id)}/{incident.number:d}/resolve"
        body = {"action": action, "reason": reason, "variables": checked_all(variables)}
        return self._may_wait(
            "POST", path, body | {"error_code": error_code, "confirmed": confirmed}
        )

    def proposals(self) -> Iterator[shapes.Proposal]:
        """The changes that wait for a second lead, oldest first."""
        return self._all("/proposals", Page[shapes.Proposal])

    def confirm(self, proposal: str) -> None:
        self._post(f"/proposals/{_segment(proposal)}/confirm")

    def decline(self, proposal: str, reason: str | None = None) -> None:
        self._post(f"/proposals/{_segment(proposal)}/decline", reason=reason)

    def events(self, after: str = "", limit: int = 100) -> shapes.EventPage:
        """Pass each page's `cursor` to the next call."""
        params = {"after": after, "limit": limit}
        return self.request("GET", "/events", shapes.EventPage, params=params)

    def _post(self, path: str, **body: Any) -> None:
        self.request("POST", path, object, body or None)

    def _may_wait(self, method: str, path: str, body: Any) -> Proposed | None:
        return self.request(method, path, cast("type[Proposed]", Proposed | None), body)

    def _all(self, path: str, shape: type[Page[T]], **filters: Any) -> Iterator[T]:
        params = {name: value for name, value in filters.items() if value is not None}
        after: str | None = ""
        while after is not None:
            window = {"after": after, "limit": _BATCH}
            page = self.request("GET", path, shape, params=params | window)
            yield from page.items
            after = page.next


def _segment(text: str) -> str:
    return quote(text, safe="").replace(".", "%2E")


def _case(case_id: str) -> str:
    return f"/cases/{_segment(case_id)}"


def _task(case_id: str, step: int) -> str:
    return f"/tasks/{_segment(case_id)}/{step:d}"
