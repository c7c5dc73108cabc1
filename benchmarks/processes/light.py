"""Handlers that only return a variable."""

from functools import partial

from amends.client import handler
from benchmarks.contenders import STEPS
from benchmarks.contenders.with_amends import do_step

globals().update({topic: handler(topic)(partial(do_step)) for topic in STEPS["straight"]})
