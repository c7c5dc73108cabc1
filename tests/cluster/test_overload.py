import threading
from contextlib import contextmanager

import pytest

from amends.engine.actors import Actor, Limits
from amends.engine.commands import Command, CompleteJob, StartCase, on_behalf_of
from amends.engine.errors import Overloaded
from amends.engine.writing import writer
from tests.support.api import open_site
from tests.support.waiting import wait_until


class Stall(Command, frozen=True):
    reached: threading.Event
    released: threading.Event

    def prepare(self, batch):
        self.reached.set()
        return lambda: self.released.wait(60)


@contextmanager
def stalled(engine):
    stall = Stall(threading.Event(), threading.Event())
    engine.submit(stall)
    assert stall.reached.wait(60)
    try:
        yield
    finally:
        stall.released.set()


@pytest.mark.parametrize(("limit", "value"), [("MAX_WAITING", 5), ("LONGEST_WAIT_SECONDS", 0)])
def test_a_node_that_is_behind_refuses_new_work_and_takes_answers(
    tmp_path, monkeypatch, limit, value
):
    with open_site(f"sqlite:///{tmp_path / 'amends.db'}") as site:
        admin, engine = site.caller("admin"), site.engine
        admin.start("order")
        [job] = admin.claim("reserve")
        with monkeypatch.context() as patch, stalled(engine):
            patch.setattr(writer, limit, value)
            waiting = engine.writer.submit([StartCase("review")] * 5)
            with pytest.raises(Overloaded):
                engine.submit(StartCase("review"))
            with admin.send("POST", "/cases", {"process": "review"}, key="k") as refused:
                assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
            limited = Limits(topics=frozenset({"reserve"}))
            answer = engine.submit(
                on_behalf_of(Actor("worker", limits=limited), CompleteJob(job["id"]))
            )
        assert answer.result()
        assert all(each.result().is_new for each in waiting)
        assert admin.post("/cases", {"process": "review"}, key="k")["is_new"]
        assert site.rows()["cases"].total() == 7


def test_a_node_whose_commit_hangs_is_alive_but_not_ready(tmp_path, monkeypatch):
    with open_site(f"sqlite:///{tmp_path / 'amends.db'}") as site:
        client = site.app.test_client()
        monkeypatch.setattr(writer, "LONGEST_WAIT_SECONDS", 0)
        with stalled(site.engine):
            assert [client.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
        wait_until(lambda: client.get("/readyz").status_code == 200)
