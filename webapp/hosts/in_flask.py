"""Under a prefix of a Flask app, whose own hooks and CSRF check do not apply there."""

from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask, request

from amends.webapp.hosts.people import Mounted


def mount(host: Flask, mounted: Mounted) -> None:
    others, prefix = host.wsgi_app, mounted.prefix

    def dispatch(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = environ.get("PATH_INFO", "")
        if not f"{path}/".startswith(f"{prefix}/"):
            return others(environ, start_response)
        ours, person = dict(environ), None
        ours["SCRIPT_NAME"] = environ.get("SCRIPT_NAME", "") + prefix
        ours["PATH_INFO"] = path.removeprefix(prefix)
        if hook := mounted.hook_for(ours["PATH_INFO"]):
            with host.request_context(environ):  # For the host's `session` and `current_user`.
                person = hook(request)
        return mounted.serve(person, ours, start_response)

    host.wsgi_app = dispatch  # type: ignore[method-assign]
