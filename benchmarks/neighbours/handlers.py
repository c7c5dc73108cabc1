"""The node's own handlers."""

import time

from amends.client import Job, handler


@handler("slow")
def slow(_job: Job) -> None:
    time.sleep(1)


@handler("quick")
def quick(_job: Job) -> None:
    pass
