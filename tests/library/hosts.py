"""Three applications with Amends under /flow. Each knows a person by the cookie `user`."""

import socket
import threading
from contextlib import contextmanager

from amends import Person
from tests.support.serving import serving
from tests.support.waiting import wait_until

PEOPLE = {}
urlpatterns = []


@contextmanager
def in_flask(amends):
    from flask import Flask
    from flask_wtf import CSRFProtect

    app = Flask(__name__)
    app.secret_key = "the host's"
    CSRFProtect(app)
    app.get("/flowers")(lambda: "the host's")
    amends.mount_flask(
        app, "/flow", sign_in=lambda r: PEOPLE.get(r.cookies.get("user")), sign_in_url="/login"
    )
    with serving(app) as address:
        yield address


@contextmanager
def in_fastapi(amends):
    from fastapi import FastAPI

    async def who(request) -> Person | None:
        return PEOPLE.get(request.cookies.get("user"))

    app = FastAPI()
    app.get("/flowers")(lambda: "the host's")
    amends.mount_fastapi(app, "/flow/", sign_in=who, sign_in_url="/login")
    with _uvicorn(app) as address:
        yield address


@contextmanager
def in_django(amends):
    from django.core.wsgi import get_wsgi_application

    _set_up_django(amends)
    with serving(get_wsgi_application()) as address:
        yield address


@contextmanager
def in_async_django(amends):
    from django.core.asgi import get_asgi_application

    _set_up_django(amends)
    with _uvicorn(get_asgi_application()) as address:
        yield address


def _set_up_django(amends):
    from django.conf import settings
    from django.http import HttpResponse
    from django.urls import clear_url_caches, path

    if not settings.configured:
        middleware = ["common.CommonMiddleware", "csrf.CsrfViewMiddleware"]
        settings.configure(
            ROOT_URLCONF=__name__,
            SECRET_KEY="the host's",
            ALLOWED_HOSTS=["127.0.0.1"],
            LOGGING_CONFIG=None,
            MIDDLEWARE=[f"django.middleware.{each}" for each in middleware],
        )
    urlpatterns[:] = [
        amends.django_path(
            "flow", sign_in=lambda r: PEOPLE.get(r.COOKIES.get("user")), sign_in_url="/login"
        ),
        path("flowers", lambda request: HttpResponse("the host's")),
    ]
    clear_url_caches()


@contextmanager
def _uvicorn(app):
    import uvicorn

    server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off", ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listening:
        thread = threading.Thread(target=server.run, args=[[listening]])
        thread.start()
        try:
            wait_until(lambda: server.started)
            yield f"http://127.0.0.1:{listening.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
