"""The topics of jobs, and pausing one."""

from amends.engine.commands import PauseTopic, ResumeTopic
from amends.webapp.api.routing import Routes
from amends.webapp.api.shapes import Input, Listing, Name, Reason, listing
from amends.webapp.api.writes import write
from amends.webapp.context import engine, user
from amends.webapp.oversight.health import Topic, topic_states
from amends.webapp.permissions import Permission

routes = Routes("topics")


class TopicName(Input):
    topic: Name


class NewPause(TopicName):
    reason: Reason


@routes.get("/topics", Permission.OVERSEE, keeps_limits=True)
def index() -> Listing[Topic]:
    """List the topics, with the number of jobs in each, and whether a worker is missing."""
    with engine().reading() as reader:
        found = topic_states(reader, user())
    return listing(each for each in found if user().limits.has_topic(each.topic))


@routes.post("/topics/pause", Permission.STEER, keeps_limits=True)
def pause(body: NewPause) -> None:
    """Pause a topic. Its jobs wait, and use up no attempts."""
    write(PauseTopic(body.topic, body.reason, user().name))


@routes.post("/topics/resume", Permission.STEER, keeps_limits=True)
def resume(body: TopicName) -> None:
    """Resume a topic."""
    write(ResumeTopic(body.topic))
