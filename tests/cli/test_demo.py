import shutil
import subprocess
import sys
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import pytest
from playwright.sync_api import expect

from amends.cli.serving import demo_cases
from amends.engine.testing.databases import throwaway_database
from amends.models.cases import whole_database
from amends.models.work import overview

CHECKOUT = Path(__file__).resolve().parents[2]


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


@pytest.fixture(params=["wheel", "git"])
def installed(request, folder):
    """The folder of programs of a new environment, with only what Amends declares."""
    uv, source = (sys.executable, "-m", "uv"), folder / "source"
    shutil.copytree(CHECKOUT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "dist"))
    shutil.copy(CHECKOUT / ".gitignore", source)
    if request.param == "wheel":
        run(*uv, "build", "--wheel", "--python", sys.executable, "--out-dir", "dist", source)
        (package,) = Path("dist").glob("*.whl")
    else:
        git = "git", "-C", source, "-c", "user.name=Test", "-c", "user.email=test@localhost"
        for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]):
            run(*git, *arguments)
        package = f"git+{source.as_uri()}"
    run(*uv, "venv", "--python", sys.executable, "venv")
    run(*uv, "pip", "install", "--python", "venv", package)
    shutil.rmtree(source)
    return folder / "venv" / "bin"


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
