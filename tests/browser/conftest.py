import threading

import pytest
from playwright.sync_api import expect
from werkzeug.serving import make_server

from tests.support.office import open_office

expect.set_options(timeout=30_000)


@pytest.fixture
def office(postgres_url):
    with open_office(postgres_url, demo=True) as office:
        yield office


@pytest.fixture
def become(office, page):
    """Signs the page in as one of the demo's users. Fails on anything that the CSP blocked."""
    server = make_server("127.0.0.1", 0, office.app, threaded=True)
    thread = threading.Thread(target=server.serve_forever, args=[0.02])
    thread.start()
    logged = []
    page.on("console", lambda message: logged.append(message.text))

    def sign_in(name):
        page.goto(f"http://127.0.0.1:{server.port}/sign-in")
        page.locator(f"main button[value={name}]").click()
        expect(page.get_by_role("button", name=name, exact=True)).to_be_visible()

    yield sign_in
    page.close()
    server.shutdown()
    thread.join()
    assert not [text for text in logged if "Content Security Policy" in text]
