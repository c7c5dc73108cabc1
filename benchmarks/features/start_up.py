"""What is paid before any work is done."""

import subprocess
import sys
from importlib.resources import files

import psutil

from benchmarks.features.site import CLIENT, COMMAND, Site
from tests.support import diagrams as d


def measure(site: Site, _times: int) -> None:
    amends, server = site.amends, site.server
    claim = files("amends.samples") / "claim" / "claim.bpmn"
    site.client.deploy(site.saved(d.model(d.line(d.user("ask")))))
    site.median("`--help`", COMMAND, lambda: "Commands:" in amends("--help"))
    site.median("`check` a sample", COMMAND, lambda: "would deploy" in amends("check", claim))
    site.median("`case start`", COMMAND, lambda: amends("case", "start", "p").strip().isalnum())
    site.median("`case list`", COMMAND, lambda: "ask" in amends("case", "list"))
    site.median("`user list`", COMMAND, lambda: "lead" in amends("user", "list"))
    site.median("import, for handlers", CLIENT, lambda: imports("handler"))
    site.median("import, for calls", CLIENT, lambda: imports("Client"))

    def restart() -> bool:
        server.kill()
        server.start()
        return bool(site.api("/processes")["items"])

    site.median("`serve`, until it answers", COMMAND, restart)
    megabytes = psutil.Process(server.process.pid).memory_info().rss / 2**20
    site.figures.append(("`serve`, idle", COMMAND, "", f"{megabytes:.0f} MB"))


def imports(name: str) -> bool:
    code = f"from amends.client import {name}"
    return subprocess.run([sys.executable, "-P", "-c", code], check=False).returncode == 0
