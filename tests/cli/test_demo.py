import shutil
import subprocess
import sys
from base64 import b64encode
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from amends.cli.serving import demo_cases
from amends.engine.testing.databases import throwaway_database
from amends.models.cases import whole_database
from amends.models.work import overview
from tests.support.waiting import wait_until

CHECKOUT = Path(__file__).resolve().parents[2]
UV = sys.executable, "-m", "uv"


def test_where_the_demos_cases_stand():
    now = datetime.now(UTC)
    with throwaway_database() as database:
        demo_cases.populate(database, now)
        with database.read() as connection:
            steps = overview.step_counts(connection, now)
            states = Counter(row.state for row in whole_database.case_states(connection))
            done = {
                r.element: r.times
                for r in whole_database.entry_counts(connection, "step_completed")
            }
    assert {row.element: (row.waiting, row.at_risk, row.overdue, row.failed) for row in steps} == {
        "wait_for_report": (37, 5, 0, 0),
        "approve_claim": (3, 0, 0, 0),
        "second_approval": (1, 0, 0, 0),
        "pay_claim": (1, 0, 0, 1),
        "record_decision": (1, 0, 0, 0),
    }
    assert states == {"active": 43, "completed": 8}
    assert (done["claim_paid"], done["trip_booked"], done["trip_cancelled"]) == (4, 1, 1)


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, tmp_path_factory):
    """The folder of programs of a new environment, with only what Amends declares."""
    folder = tmp_path_factory.mktemp("installed")
    source, dist, venv = (folder / name for name in ("source", "dist", "venv"))
    shutil.copytree(CHECKOUT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "dist"))
    shutil.copy(CHECKOUT / ".gitignore", source)
    if request.param == "wheel":
        run(*UV, "build", "--wheel", "--python", sys.executable, "--out-dir", dist, source)
        (package,) = dist.glob("*.whl")
    else:
        git = "git", "-C", source, "-c", "user.name=Test", "-c", "user.email=test@localhost"
        for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]):
            run(*git, *arguments)
        package = f"git+{source.as_uri()}"
    run(*UV, "venv", "--python", sys.executable, venv)
    run(*UV, "pip", "install", "--python", venv, package)
    shutil.rmtree(source)
    return venv / "bin"


def test_the_installed_demo_runs_without_outside_requests(installed, launch, page, monkeypatch):
    monkeypatch.setenv("AMENDS_DATABASE_URL", "sqlite:///real.db")
    monkeypatch.delenv("PYTHONPATH", raising=False)
    demo = launch("demo", "--port", 0, "--no-browser", program=[installed / "amends"])
    missing = []
    page.on("response", lambda answer: answer.status < 400 or missing.append(answer.url))
    page.goto(demo.url)
    page.locator("button[value=lead]").click()
    expect(page.locator("main")).to_contain_text("37")
    for path in ("tasks", "incidents", "processes", "cases?q=T-102"):
        page.goto(f"{demo.url}/{path}")
    page.get_by_role("link", name="T-102").click()
    expect(page.locator("[data-element-id=undo_bookings]").first).to_be_visible(timeout=30_000)
    assert missing == []

    demo.process.terminate()
    assert demo.process.wait(60) == 0
    assert not Path("real.db").exists()
    assert list(Path().glob("amends-*")) == []


@pytest.mark.parametrize("installed", ["wheel"], indirect=True)
def test_the_installed_shop(installed, launch, postgres, postgres_url, page, monkeypatch):
    (wheel,) = installed.parents[1].glob("dist/*.whl")
    run(*UV, "pip", "install", "--python", installed.parent, f"{wheel}[shop]")
    postgres.execute(f"ALTER DATABASE {postgres_url.rpartition('/')[2]} SET search_path = public")
    monkeypatch.setenv("AMENDS_DATABASE_URL", postgres_url)
    monkeypatch.setenv("SHOP_PASSWORD", "secret")
    monkeypatch.delenv("PYTHONPATH", raising=False)
    url = launch("amends.samples.shop.app:app", "--port", 0, program=[installed / "uvicorn"]).url

    with httpx.Client(base_url=url) as shop:

        def place(item, status):
            order = shop.post("/orders", json={"item": item}).json()
            return comes_to(order, status)

        def comes_to(order, status):
            wait_until(lambda: shop.get(f"/orders/{order['number']}").json()["status"] == status)
            return order

        piano, lamp = place("piano", "reserved"), place("lamp", "reserved")
        sold_out = place("piano", "out of stock")
        assert shop.post(f"/orders/{sold_out['number']}/payment").status_code == 409
        assert shop.post(f"/orders/{lamp['number']}/payment").json()["status"] == "paid"
        assert shop.get("/amends/tasks", follow_redirects=True).status_code == 401

        missing = []
        page.on("response", lambda answer: answer.status < 400 or missing.append(answer.url))
        manager = {"Authorization": f"Basic {b64encode(b'manager:secret').decode()}"}
        page.set_extra_http_headers(manager)
        wait_until(lambda: "Pack the parcel" in shop.get("/amends/tasks", headers=manager).text)
        page.goto(f"{url}/amends/tasks")
        page.get_by_role("link", name="Pack the parcel").click()
        page.get_by_role("button", name="Complete", exact=True).click()
        comes_to(lamp, "shipped")
        page.goto(f"{url}/amends/cases/{piano['case_id']}")
        expect(page.locator("[data-element-id=payment]").first).to_be_visible(timeout=30_000)
        assert missing == []

        run(installed / "amends", "case", "cancel", piano["case_id"], "--undo", "--reason", "Why")
        comes_to(piano, "cancelled")
        assert [shop.get(f"/items/{name}").json() for name in ("piano", "lamp")] == [1, 99]
