import logging
import os
import signal
import subprocess
import threading
from collections import Counter
from datetime import timedelta
from decimal import Decimal

import pytest

from amends.client import ApiError, BusinessError, NotDone, Worker, handler
from amends.client.shapes import NewCase
from amends.engine.views.topics import list_topics
from tests.support.admin import door
from tests.support.diagrams import job, line, many, model
from tests.support.server import AMENDS
from tests.support.waiting import wait_until


def deploy(server, key, *more, **keywords):
    """A process of steps that must never run twice. Its first topic is its key."""
    steps = [job(f"do_{each}", "never", topic=each, **keywords) for each in (key, *more)]
    server.engine.deploy([model(line(*steps), key=key)])


def completes(server, *cases):
    wait_until(lambda: all(server.state(case) == "completed" for case in cases))


def test_jobs_run_together_and_only_on_free_threads(server, client, work):
    deploy(server, "many")
    cases = [each.result.id for each in client.start_cases([NewCase("many")] * 12)]
    held = []

    def count_held():
        held.append(sum(bool(step.worker) for case in cases for step in client.steps(case)))

    together = threading.Barrier(4, count_held, timeout=60)
    work({"many": lambda job: {"place": together.wait()}}, threads=4)
    completes(server, *cases)
    assert held == [4, 4, 4]


def test_each_outcome_of_a_handler(server, client, work, request):
    logging.disable()  # pytest-xdist cannot carry a logged surrogate.
    request.addfinalizer(lambda: logging.disable(logging.NOTSET))
    deploy(server, "outcomes", amends={"retry": "PT0.01S"})
    exact = {"price": Decimal("1234567890123456789.10"), "big": 10**30, "text": "\0 日本"}

    def handle(job):
        match job.business_key:
            case "busy" if job.attempt == 1:
                raise NotDone("Busy", timedelta(milliseconds=1))
            case "crash":
                raise OSError("Broken \ud800")
            case "declined":
                raise BusinessError("DECLINED")
            case "no code":
                raise BusinessError("")
            case "nan":
                return {"x": float("nan")}
            case "no name":
                return {"": 1}
            case "list":
                return [1]
        return {"copy": dict(job.variables)}

    causes = {
        "crash": "OSError: Broken",
        "declined": "DECLINED",
        "no code": "code",
        "nan": "not a number",
        "no name": "name must be",
        "list": "returned a list",
    }
    cases = {key: client.start_case("outcomes", key, exact).id for key in ("fine", "busy", *causes)}
    work({"outcomes": handle})
    completes(server, cases["fine"], cases["busy"])
    assert repr(client.variables(cases["fine"])["copy"]) == repr(exact)
    for key, cause in causes.items():
        [incident] = wait_until(lambda key=key: server.incidents(cases[key]))
        assert cause in incident.cause


def test_a_lease_is_extended_while_its_handler_runs(server, client, work):
    deploy(server, "slow")
    case, lease = client.start_case("slow").id, timedelta(seconds=2)

    def outlast_the_lease(job):
        until = server.engine.clock.now() + 1.5 * lease
        wait_until(lambda: server.engine.clock.now() > until)

    work({"slow": outlast_the_lease}, lease=lease)
    completes(server, case)
    assert server.incidents(case) == []


def test_lost_replies_neither_strand_nor_double_a_job(server, client, work, losing):
    deploy(server, "lost", "lost_too")
    case, calls = client.start_case("lost").id, Counter()
    transport = losing('"topic":"lost"', '"topic":"lost_too"', '"applied":true')
    handlers = dict.fromkeys(["lost", "lost_too"], lambda job: calls.update([job.topic]))
    work(handlers, transport=transport)
    completes(server, case)
    assert (transport.to_lose, server.incidents(case)) == ([], [])
    assert calls == {"lost": 1, "lost_too": 1}


def test_a_job_that_arrives_after_its_lease_is_not_started(server, client, work, losing):
    deploy(server, "late", amends={"retry": "PT0.01S"})
    case, attempts = client.start_case("late").id, []
    transport = losing('"topic":"late"', then=lambda: wait_until(lambda: server.incidents(case)))
    handlers = {"late": lambda job: attempts.append(job.attempt)}
    work(handlers, transport=transport, lease=timedelta(seconds=1.5))
    completes(server, case)
    assert attempts == [2]


def test_an_answer_outlives_a_restart_of_the_server(server, client, work):
    deploy(server, "restart", "afterwards")
    case, calls, is_down = client.start_case("restart").id, [], threading.Event()

    def handle(job):
        calls.append(job.topic)
        if job.topic == "restart":
            server.kill()
            is_down.set()

    work({"restart": handle, "afterwards": handle})
    assert is_down.wait(30)
    server.start()
    completes(server, case)
    assert (calls, server.incidents(case)) == (["restart", "afterwards"], [])


def test_sigterm_lets_running_jobs_finish_and_claims_no_more(server, client, tmp_path):
    deploy(server, "drain")
    first, second = (client.start_case("drain").id for _ in range(2))
    (tmp_path / "draining.py").write_text(
        "import os, time\n"
        "from amends.client import handler\n"
        "@handler('drain')\n"
        "def drain(job):\n"
        f"    os.kill(os.getpid(), {signal.SIGTERM:d})\n"
        "    time.sleep(1.2)\n"
    )
    command = [*AMENDS, "worker", "--url", server.url, "--handlers", "draining", "--threads", "1"]
    environment = os.environ | {"AMENDS_TOKEN": server.token}
    subprocess.run(command, cwd=tmp_path, env=environment, check=True, timeout=120)
    assert server.state(first) == "completed"
    assert [step.worker for step in client.steps(second)] == [None]


def test_a_refused_token_stops_the_worker(server):
    with pytest.raises(ApiError, match="valid token"):
        Worker(server.url, {"any": print}, "amends_wrong").run()


def test_a_worker_keeps_to_its_handlers_terms(server, client, work):
    each = job("each", topic="terms", loop=many(20))
    server.engine.deploy([model(line(each), key="crowd")])
    deploy(server, "beside")
    deploy(server, "rated")
    gate, seen, rated = threading.Event(), [], []

    @handler("terms", concurrency=2, variables=["loopCounter"])
    def limited(job):
        seen.append(list(job.variables))
        gate.wait(60)

    slow = handler("rated", rate=2, per=timedelta(hours=1))(lambda job: rated.append(job.id))
    work({"terms": limited, "beside": lambda job: None, "rated": slow})
    crowd = client.start_case("crowd", variables={"secret": 1}).id
    client.start_cases([NewCase("rated")] * 4)
    wait_until(lambda: len(seen) == len(rated) == 2)
    completes(server, client.start_case("beside").id)
    assert sum(bool(step.worker) for step in client.steps(crowd)) == 2
    gate.set()
    completes(server, crowd)
    assert (seen, len(rated)) == ([["loopCounter"]] * 20, 2)


def test_a_handler_that_hangs_costs_only_its_own_topic(server, client, work):
    deploy(server, "hangs", amends={"timeout": "PT0.3S"})
    deploy(server, "sound")
    gate = threading.Event()

    def abandoned():
        found = {each.topic: each for each in list_topics(door(server.engine))}
        return found["hangs"].abandoned_threads

    handlers = {"hangs": lambda job: {"late": gate.wait(60)}, "sound": lambda job: None}
    work(handlers, threads=1, lease=timedelta(seconds=0.9))
    hung = client.start_case("hangs").id
    wait_until(abandoned)
    completes(server, client.start_case("sound").id)
    gate.set()
    completes(server, hung)
    wait_until(lambda: not abandoned())
