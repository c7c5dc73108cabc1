import pytest
from playwright.sync_api import expect

from tests.support.office import open_office
from tests.support.serving import serving

expect.set_options(timeout=30_000)


@pytest.fixture
def office(postgres_url):
    with open_office(postgres_url, demo=True) as office:
        yield office


@pytest.fixture
def become(office, page):
    """Signs the page in as one of the demo's users. Fails on anything that the CSP blocked."""
    logged = []
    page.on("console", lambda message: logged.append(message.text))

    def sign_in(name):
        page.goto(f"{address}/sign-in")
        page.locator(f"main button[value={name}]").click()
        expect(page.get_by_role("button", name=name, exact=True)).to_be_visible()

    with serving(office.app) as address:
        yield sign_in
        page.close()
    assert not [text for text in logged if "Content Security Policy" in text]
