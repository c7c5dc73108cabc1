"""`amends serve --reload`: deploys models that change, and starts anew when Python files do."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import cache_from_source, find_spec
from pathlib import Path

import click
from watchfiles import DefaultFilter, watch

from amends.cli.modeling import model_files
from amends.cli.support.environment import door_of
from amends.cli.support.output import printable, say
from amends.engine.engine import Engine
from amends.engine.errors import Rejected
from amends.engine.operations import versions
from amends.engine.views.checks import is_deployable
from amends.engine.views.terms import ModelRefused, Verdict

_LOOK_MILLISECONDS = 200


class Reloader:
    """The process replaces itself, so it keeps its id and leaves no child behind."""

    def __init__(self, modules: Sequence[str], models: Sequence[Path], port: int) -> None:
        self._models, self._port = models or [Path()], port
        named = os.environ.get("AMENDS_SETTINGS")
        self._settings = Path(named).resolve() if named else None
        self._stopped = threading.Event()
        self._must_restart = False
        places = [Path(), *self._models, *_homes_of(modules), *filter(None, [self._settings])]
        # An editor saves by replacing the file, so it is the folder that must be watched.
        folders = {(each if each.is_dir() else each.parent).resolve() for each in places}
        self._changes = watch(
            *filter(Path.exists, folders),
            watch_filter=DefaultFilter(),
            stop_event=self._stopped,
            rust_timeout=_LOOK_MILLISECONDS,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        next(self._changes)  # From here on, no change is missed.

    def run(self, serve: Callable[[], None]) -> None:
        try:
            serve()
        except (click.ClickException, Rejected) as error:
            say(printable(f"Error: {error}", lines=True), err=True)
            say("Amends starts again when a Python file or the settings change.", err=True)
            self._wait_for_code(on_models=lambda: None)
        if self._must_restart:
            say("The code has changed, so Amends starts again.")
            os.execv(sys.executable, [sys.executable, *self._arguments()])

    @contextmanager
    def following(self, engine: Engine) -> Iterator[Callable[[], None]]:
        """Deploys the models. Call what it gives once the server can be stopped by a signal."""

        def follow() -> None:
            self._wait_for_code(on_models=lambda: self._deploy(engine))
            if self._must_restart:
                os.kill(os.getpid(), signal.SIGTERM)

        self._deploy(engine)
        thread = threading.Thread(target=follow, name="amends-reloader")
        try:
            yield thread.start
        finally:
            if thread.ident is not None:
                self._stopped.set()
                thread.join()

    def _wait_for_code(self, on_models: Callable[[], None]) -> None:
        for changes in self._changes:
            paths = {Path(name) for _, name in changes}
            code = [path for path in paths if path.suffix == ".py"]
            for path in code:
                # Python trusts its cache if the size is the same, and the time to the second.
                Path(cache_from_source(str(path))).unlink(missing_ok=True)
            if code or self._settings in paths:
                self._must_restart = True
                return
            if any(map(_may_be_deployed, paths)):
                on_models()

    def _deploy(self, engine: Engine) -> None:
        """A model that is refused leaves the last good version in force."""
        try:
            deployment = versions.deploy(door_of(engine), model_files.read(self._models))
        except ModelRefused as refused:
            model_files.print_verdict(Verdict.of(refused.findings), as_json=False, err=True)
        except (click.ClickException, OSError, Rejected) as error:
            say(printable(f"No model was deployed: {error}"), err=True)
        else:
            model_files.print_deployment(deployment)

    def _arguments(self) -> list[str]:
        """The port is named, since `--port 0` would choose another."""
        arguments, port = sys.orig_argv[1:], ["--port", str(self._port)]
        return arguments if arguments[-2:] == port else arguments + port


def _may_be_deployed(path: Path) -> bool:
    return is_deployable(path.name) or (path.suffix == ".json" and any(path.parent.glob("*.bpmn")))


def _homes_of(modules: Sequence[str]) -> Iterator[Path]:
    """Where the handlers are installed. It imports none of them, as they may be broken."""
    for package in {name.partition(".")[0] for name in modules}:
        if package.isidentifier() and (spec := find_spec(package)):
            yield from map(Path, spec.submodule_search_locations or filter(None, [spec.origin]))
