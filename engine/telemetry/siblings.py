"""The figures of the nodes that share a port, of which a scrape reaches only one."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import Metric
from prometheus_client.parser import text_string_to_metric_families

_EVERY_SECONDS = 1


class Siblings:
    """Each node keeps its figures in a file of one folder, and reads those of all."""

    def __init__(self, folder: Path, number: int, own: CollectorRegistry) -> None:
        self._file, self._own = folder / f"{number}.prom", own
        self._writing = threading.Lock()

    @contextmanager
    def sharing(self) -> Iterator[None]:
        def share() -> None:
            while not stopped.wait(_EVERY_SECONDS):
                self._write()

        stopped, thread = threading.Event(), threading.Thread(target=share, name="amends-metrics")
        self._write()
        thread.start()
        try:
            yield
        finally:
            stopped.set()
            thread.join()

    def collect(self) -> Iterator[Metric]:
        """Its own figures come from the file too, so no later scrape shows a lower count."""
        self._write()
        merged: dict[str, Metric] = {}
        for file in sorted(self._file.parent.glob("*.prom")):
            for family in text_string_to_metric_families(file.read_text(encoding="utf-8")):
                samples, family.samples = family.samples, []
                merged.setdefault(family.name, family).samples += [
                    each._replace(labels=each.labels | {"node_number": file.stem})
                    for each in samples
                ]
        yield from merged.values()

    def _write(self) -> None:
        with self._writing, suppress(OSError):  # A full disk must not stop the node.
            draft = self._file.with_suffix(".new")
            draft.write_bytes(generate_latest(self._own))
            draft.replace(self._file)
