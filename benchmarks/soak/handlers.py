"""The node's own handlers. The topic `d` is left to a worker over HTTP."""

from functools import partial

from amends.client import handler
from benchmarks.contenders.with_amends import HANDLERS

globals().update(
    {topic: handler(topic)(partial(do)) for topic, do in HANDLERS.items() if topic != "d"}
)
