"""The engine behind an `Amends`, in one process."""

import asyncio
import threading
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from flask import Flask
from sqlalchemy.exc import OperationalError

from amends import migrations
from amends.client import Unreachable
from amends.client.twins import Request
from amends.engine.access.principals import operator
from amends.engine.background import Background
from amends.engine.door import Door
from amends.engine.engine import Engine
from amends.engine.telemetry.exporting import exporting
from amends.engine.telemetry.logs import log_incidents
from amends.library.options import Options
from amends.models.db import joining
from amends.models.db.database import Database
from amends.models.db.joining import Step
from amends.webapp import create_app
from amends.webapp.api import direct


class Node:
    def __init__(self, options: Options) -> None:
        self._options = options
        database = Database(options.url, options.schema)
        try:
            migrations.prepare_beside_an_application(database)
        except BaseException as error:
            database.close()
            if isinstance(error, OperationalError):
                raise Unreachable(str(error.orig), may_have_arrived=False) from error
            raise
        self.engine = Engine(database, settings=options.settings)
        self.engine.writer.watchers += (log_incidents,)
        self._opened = ExitStack()
        self._opened.enter_context(self.engine)
        self._opened.enter_context(exporting(self.engine))
        self._door = Door(self.engine, operator(options.name))
        self._lock = threading.Lock()
        self._background: Background | None = None
        self._app: Flask | None = None

    def run_background(self, loop: asyncio.AbstractEventLoop | None) -> None:
        """Async handlers run on `loop`, if one is given."""
        with self._lock:
            if self._background is None:
                handlers, threads = self._options.handlers, self._options.threads
                self._background = Background(self.engine, handlers, threads=threads, loop=loop)
                self._background.start()

    def answer(self, request: Request[Any]) -> bytes:
        """As JSON. A transaction to join must be one that blocks."""
        if request.within is None:
            return direct.call(self._door, request)
        answer, promised = self.promise(request)
        joining.run(request.within, promised)
        return answer

    def promise(self, request: Request[Any]) -> tuple[bytes, list[Step]]:
        """The answer, and what is to run in the caller's transaction."""
        steps: list[Step] = []
        return direct.call(replace(self._door, promised=steps), request), steps

    def app(self) -> Flask:
        with self._lock:
            self._app = self._app or create_app(self.engine)
            return self._app

    def stop_background(self) -> None:
        with self._lock:
            background, self._background = self._background, None
        if background is not None:
            background.stop()

    def close(self) -> None:
        if self._app is not None:
            self._app.extensions["amends.polls"].close()
        self._opened.close()
