"""An application that kills itself just before or just after a commit: URL PROCESS WHAT WHEN."""

import os
import signal
import sys
import threading
from contextlib import contextmanager

import psycopg

from amends import Amends, handler

url, process, what, when = sys.argv[1:]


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


if what == "start":
    with fatal_transaction() as connection:
        connection.execute("INSERT INTO notes VALUES (%s)", [when])
        Amends(url, background=False).start_case(process, when, within=connection)
else:
    Amends(url, handlers={"book": book}).start_case(process, when)
    threading.Event().wait()
