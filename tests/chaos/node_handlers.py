"""What a node loads with --handlers. Importing it also changes the node as the run asks."""

import os
from datetime import timedelta

from amends.client import handler
from amends.engine.background.runner import JobRunner
from amends.engine.runtime.specs.jobs import JobTask
from tests.chaos.calls import calling

for _topic in os.environ["CHAOS_TOPICS"].split():
    globals()[_topic] = handler(_topic)(calling(int(os.environ["CHAOS_SERVICES_PORT"])))

JobRunner.lease = timedelta(seconds=float(os.environ["CHAOS_LEASE_SECONDS"]))

if os.environ["CHAOS_GUARD_OFF"]:
    JobTask.safe_to_repeat = property(lambda _task: True, lambda _task, _stated: None)
