"""An application that kills itself just before or just after a commit.

For each line URL PROCESS WHAT WHEN it forks one, so that the engine is loaded only once.
"""

import os
import signal
import sys
import threading
from contextlib import contextmanager

import psycopg

import amends.library.node  # noqa: F401
from amends import Amends, handler


def live(url, process, what, when):
    @contextmanager
    def fatal_transaction():
        connection = psycopg.connect(url)
        yield connection
        if when == "after":
            connection.commit()
        os.kill(os.getpid(), signal.SIGKILL)

    @handler("book", transaction=fatal_transaction)
    def book(connection, job):
        connection.execute("INSERT INTO notes VALUES (%s)", [job.business_key])
        return {"booked_by": job.attempt}

    signal.alarm(120)
    if what == "start":
        with fatal_transaction() as connection:
            connection.execute("INSERT INTO notes VALUES (%s)", [when])
            Amends(url, background=False).start_case(process, when, within=connection)
    else:
        Amends(url, handlers={"book": book}).start_case(process, when)
        threading.Event().wait()


for line in sys.stdin:
    if (child := os.fork()) == 0:
        live(*line.split())
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
