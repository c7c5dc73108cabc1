"""The files that a parser was given, built by the same code as a deployment."""

import hashlib
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from functools import cache, lru_cache

from amends.engine.deployment import checking, decisions
from amends.engine.deployment.files import File
from amends.engine.findings import Finding
from amends.engine.runtime.process import Process
from amends.engine.runtime.specs.decisions import Decision
from amends.engine.runtime.specs.subprocesses import CallActivity
from amends.engine.settings import Settings
from amends.engine.spiff.specs import complete_specs

_ONLY_VERSION = 1


class Models:
    def __init__(self, files: tuple[File, ...]) -> None:
        self._files = tuple(dict.fromkeys(files))
        self._checked = checked = checking.check(
            files, Settings(), datetime.now(UTC), any_service=True
        )
        self.findings = checked.findings
        self.files_for = cache(self._files_for)
        self.processes = {key: process for key, (_, process) in checked.sources.items()}
        self.decisions = {
            key: Decision(_ONLY_VERSION, model.elements[key], model)
            for key, model in checked.decisions.sources.items()
        }
        for key, process in self.processes.items():
            # Saved tokens name it, so it must not depend on which other files there are.
            process.version_id = int.from_bytes(hashlib.sha256(key.encode()).digest()[:6])
            process.number = _ONLY_VERSION
            process.deployed_with = dict.fromkeys(self.processes, _ONLY_VERSION)
            process.decisions_deployed_with = dict.fromkeys(self.decisions, _ONLY_VERSION)
            process.spec.models, process.spec.file = self, checked.sources[key][0].name
        for model in self._model_files(self.processes):
            complete_specs(model, (p for file, p in checked.sources.values() if file == model))

    def _files_for(self, keys: frozenset[str]) -> tuple[File, ...]:
        """The models of these processes, with their forms, and the decisions if any is called."""
        models = self._model_files(keys)
        processes = [p for file, p in self._checked.sources.values() if file in models]
        used = {each for process in processes for each in checking.forms_of(process).values()}
        if any(decisions.calls_of(process, {}) for process in processes):
            used |= {model.source.content for model in self._checked.decisions.models}
        return tuple(each for each in self._files if each in models or each.content in used)

    def errors_for(self, keys: Collection[str]) -> list[Finding]:
        """A fault in the model of another process does not count."""
        others = {each.name for each in self._model_files(self.processes) - self._model_files(keys)}
        others -= {each.name for each in self._model_files(keys)}
        return [f for f in self.findings if f.severity == "error" and f.file not in others]

    def _model_files(self, keys: Iterable[str]) -> set[File]:
        return {self._checked.sources[key][0] for key in keys if key in self.processes}


@lru_cache(maxsize=32)
def models_of(files: tuple[File, ...]) -> Models:
    """Every restored workflow brings its files along, and they are built only once."""
    return Models(files)


def calls_of(process: Process) -> list[CallActivity]:
    return [each for each in process.elements.values() if isinstance(each, CallActivity)]
