"""The system's Chromium, and pages that report what a page of Amends must never do."""

from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import sync_playwright

from tests.support.programs import find_chromium

LOOPBACK = {"127.0.0.1", "::1", "localhost"}
AXE = Path(__file__).parents[1] / "node_modules" / "axe-core" / "axe.min.js"

# Only colours differ in the dark, so only their rules run again.
AUDIT = """async () => {
  const found = [];
  const colours = {runOnly: ["color-contrast", "link-in-text-block"]};
  for (const [theme, rules] of [["light", {}], ["dark", colours]]) {
    document.documentElement.dataset.bsTheme = theme;
    document.getAnimations().forEach((animation) => animation.finish());
    const {violations} = await axe.run({resultTypes: ["violations"], preload: false, ...rules});
    for (const {id, impact, nodes} of violations) {
      if (["serious", "critical"].includes(impact)) {
        found.push(...nodes.map((node) => `${theme}, ${id}: ${node.html.slice(0, 160)}`));
      }
    }
  }
  return found;
}"""


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=find_chromium(), args=["--disable-gpu", "--disable-quic"]
        )
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def watched_page(browser):
    """A page with its own cookies. Fails on an outside request or an uncaught script error."""
    faults = []

    def refuse(route):
        faults.append(f"Outside request: {route.request.url}")
        route.abort()

    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        context.route(lambda url: urlsplit(url).hostname not in LOOPBACK, refuse)
        context.on("weberror", lambda event: faults.append(f"Uncaught error: {event.error}"))
        yield context.new_page()
    if faults:
        raise AssertionError("\n".join(faults))
