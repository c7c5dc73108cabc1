"""Amends inside an application."""

import sqlalchemy as sa

from amends import Amends
from amends.client import Job, handler
from amends.client.shapes import NewCase
from benchmarks.features.site import Site
from benchmarks.soak.load import wait_for_all
from tests.support import diagrams as d
from tests.support.waiting import wait_until

LIBRARY = "library"


def measure(site: Site, times: int) -> None:
    count, url = 100 * times, site.server.database_url
    site.size, application = f"{count} cases", sa.create_engine(url)
    with application.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE bookings (case_id text)")

    @handler("book", transaction=application.begin, concurrency=4)
    def book(connection: sa.Connection, job: Job) -> None:
        connection.execute(sa.text("INSERT INTO bookings VALUES (:id)"), {"id": job.case_id})

    with Amends(url, handlers={"book": book}) as amends:
        amends.deploy(site.saved(d.model(d.line(d.user("ask")))))
        with site.timing("start each", LIBRARY):
            for _ in range(count):
                amends.start_case("p")
        with site.timing("start all `within=`, until they run", LIBRARY):
            with application.begin() as connection:
                amends.start_cases([NewCase("p")] * count, within=connection)
            wait_until(lambda: site.rest("/task/count")["count"] == 2 * count, timeout=600)
        site.median("list all tasks", LIBRARY, lambda: len(list(amends.tasks())) == 2 * count)
        amends.deploy(site.saved(d.model(d.line(d.job("book")), key="booking")))
        with site.timing("a handler with a transaction", LIBRARY):
            amends.start_cases([NewCase("booking")] * count)
            wait_for_all(site.client, "booking")
    with application.begin() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM bookings").scalar() == count
    application.dispose()
