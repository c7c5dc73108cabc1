"""As a view of a Django project, behind its middleware."""

import re
import sys
from functools import partial
from typing import Any

from django.conf import settings
from django.db import transaction
from django.http import HttpResponse, StreamingHttpResponse
from django.urls import re_path
from django.views.decorators.csrf import csrf_exempt
from werkzeug.test import run_wsgi_app

from amends.webapp.hosts.people import Mounted


def url_pattern(mounted: Mounted) -> Any:
    def view(request: Any, rest: str = "") -> Any:
        hook = mounted.hook_for(rest)
        serve = partial(mounted.serve, hook(request) if hook else None)
        body, status, headers = run_wsgi_app(serve, _environ(request, rest))
        kind = HttpResponse if "Content-Length" in headers else StreamingHttpResponse
        response = kind(body, status=int(status[:3]))
        for name in dict.fromkeys(headers.keys()):
            if name == "Set-Cookie":
                for cookie in headers.getlist(name):
                    response.cookies.load(cookie)
            else:
                response[name] = ", ".join(headers.getlist(name))
        return response

    # Amends checks forms and tokens itself, and writes on connections of its own.
    exempt = csrf_exempt(view)
    exempt.login_required = False
    for database in settings.DATABASES:
        exempt = transaction.non_atomic_requests(database)(exempt)
    return re_path(rf"^{re.escape(mounted.prefix[1:])}(?P<rest>/.*)?\Z", exempt)


def _environ(request: Any, rest: str) -> dict[str, Any]:
    """Under an ASGI server, `META` has the headers and none of the `wsgi.` keys."""
    return {
        **request.META,
        "SCRIPT_NAME": request.path.removesuffix(rest).encode().decode("latin-1"),
        "PATH_INFO": rest.encode().decode("latin-1"),
        "wsgi.input": request,
        "wsgi.errors": sys.stderr,
        "wsgi.url_scheme": request.scheme,
    }
