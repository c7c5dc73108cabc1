"""The topics of jobs, and pausing one."""

from amends.engine.operations import jobs
from amends.engine.views.topics import Topic, TopicChange, changes, list_topics
from amends.webapp.api.routing import Routes
from amends.webapp.api.shapes import Input, Listing, Name, Paging, Reason, listing
from amends.webapp.context import door

routes = Routes("topics")


class TopicName(Input):
    topic: Name


class NewPause(TopicName):
    reason: Reason


class Resumption(TopicName):
    reason: Reason | None = None


@routes.get("/topics", list_topics)
def index() -> Listing[Topic]:
    """List the topics, with the number of jobs in each, and whether a worker is missing."""
    return Listing(list_topics(door()))


@routes.post("/topics/pause", jobs.pause_topic)
def pause(body: NewPause) -> None:
    """Pause a topic. Its jobs wait, and use up no attempts."""
    jobs.pause_topic(door(), body.topic, body.reason)


@routes.post("/topics/resume", jobs.resume_topic)
def resume(body: Resumption) -> None:
    """Resume a topic."""
    jobs.resume_topic(door(), body.topic, body.reason)


@routes.get("/topics/history", changes)
def history(query: Paging) -> Listing[TopicChange]:
    """List who has paused and resumed which topic, and why. Newest first."""
    return listing(changes(door(), query.cursor))
