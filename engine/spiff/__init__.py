"""SpiffWorkflow's parser, workflow and serializer, on the runtime of Amends, in memory."""

from amends.engine.spiff.parser import AmendsParser
from amends.engine.spiff.refusals import NotSupported
from amends.engine.spiff.serializer import AmendsSerializer
from amends.engine.spiff.tasks import AmendsTask
from amends.engine.spiff.workflow import AmendsWorkflow

__all__ = ["AmendsParser", "AmendsSerializer", "AmendsTask", "AmendsWorkflow", "NotSupported"]
