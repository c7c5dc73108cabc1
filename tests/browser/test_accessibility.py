"""axe-core finds nothing serious or critical, in the light or in the dark."""

import pytest

from amends.engine.engine import Engine
from amends.engine.operations import passwords
from amends.engine.testing.databases import throwaway_database
from amends.webapp import create_app
from tests.support import tour
from tests.support.browser import AUDIT, AXE
from tests.support.serving import serving

IS_DRAWN = """() => [
  ...document.querySelectorAll(".drawing:not(.is-missing), .camunda-form, #api, #findings"),
].every((holder) => holder.querySelector(".djs-shape, .fjs-form-field, .opblock, li"))"""


@pytest.fixture
def audit(node, page):
    page.add_init_script(path=AXE)

    def audit(addresses, status=200):
        faults = []
        for address in addresses:
            assert page.goto(address).status == status, address
            page.wait_for_function(IS_DRAWN)
            faults += [f"{address}: {fault}" for fault in page.evaluate(AUDIT)]
        if faults:
            pytest.fail("\n".join(faults), pytrace=False)

    return audit


@pytest.fixture
def site(page, become):
    become("admin")
    return page.evaluate("location.origin")


def test_the_pages_of_an_empty_office(office, site, audit):
    audit(site + path for _endpoint, path in tour.addresses(office.app, {}))


def test_every_page_of_a_busy_office(office, site, audit):
    pages = tour.addresses(office.app, tour.fill(office))
    left_out = {rule.endpoint for rule in tour.page_rules(office.app)} - dict(pages).keys()
    assert left_out == {"sessions.setup"}, "Give the new page its arguments in support/tour.py."
    audit(site + path for _endpoint, path in pages)


def test_the_api_reference(site, audit):
    audit([f"{site}/api/v1/docs"])


def test_the_pages_before_there_is_an_account(audit):
    with (
        throwaway_database() as database,
        Engine(database) as engine,
        serving(create_app(engine)) as site,
    ):
        audit([site + passwords.make_setup_link(engine), f"{site}/sign-in"])
        audit([f"{site}/nowhere"], status=404)
