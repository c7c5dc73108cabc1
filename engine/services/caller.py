"""Does the HTTP steps of one service."""

import httpx

from amends.client import NotDone
from amends.engine.commands import Command, FailJob, Outcome
from amends.engine.commands.claims import HttpJob
from amends.engine.engine import Engine
from amends.engine.outbound import NoReply, Outbound
from amends.engine.services.callbacks import ADDRESS_HEADER, SIGNATURE_HEADER, Callbacks
from amends.engine.services.credentials import credentials_for
from amends.engine.services.hiding import hiding
from amends.engine.services.replies import answer_to
from amends.engine.services.requests import body_of, headers_of


class Caller:
    def __init__(self, engine: Engine, name: str) -> None:
        """Raises Invalid if the service's secret is missing."""
        self._name, self._clock = name, engine.clock
        self._service = service = engine.settings.services[name]
        self.outbound = Outbound(service.seconds, service.max_response_bytes, use_proxy=False)
        self._credentials = credentials_for(name, service, self.outbound, engine.clock)
        self._callbacks = Callbacks(engine)

    def call(self, job: HttpJob) -> Command[bool]:
        try:
            token = self._credentials.token()
            request = self._request(job, token)
        except Exception as error:  # Whatever it is, the request has not left.
            cause = error if isinstance(error, NotDone) else f"{type(error).__name__}: {error}"
            hidden = hiding(self._credentials.secrets())(str(cause))
            return FailJob(
                job.id, Outcome.NOT_DONE, f"Nothing was sent to '{self._name}'. {hidden}"
            )
        signature = request.headers.get(SIGNATURE_HEADER, "")
        hide = hiding([token, signature, *self._credentials.secrets()])
        try:
            reply = self.outbound.send(request, may_reuse=job.call.safe_to_repeat)
        except NoReply as silence:
            outcome = Outcome.UNKNOWN if silence.was_sent else Outcome.NOT_DONE
            what = "did not answer" if silence.was_sent else "could not be reached"
            return FailJob(
                job.id, outcome, f"The service '{self._name}' {what}: {hide(str(silence))}."
            )
        if reply.status == httpx.codes.UNAUTHORIZED:
            self._credentials.refused(token)
        reply.flaw = reply.flaw and hide(reply.flaw)
        return answer_to(job, reply, hide, self._clock.now(), can_call_back=bool(signature))

    def _request(self, job: HttpJob, token: str) -> httpx.Request:
        call, body = job.call, None
        headers = headers_of(job)
        if token:
            headers["Authorization"] = f"Bearer {token}"
        if address := self._callbacks.address(job.id):
            headers[ADDRESS_HEADER] = address
            headers[SIGNATURE_HEADER] = self._callbacks.sign(job.id, token)
        if call.method != "GET" and (call.inputs or call.method != "DELETE"):
            headers["Content-Type"] = "application/json"
            body = body_of(job)
        url = self._service.url.rstrip("/") + call.path
        return httpx.Request(call.method, url, headers=headers, content=body)
