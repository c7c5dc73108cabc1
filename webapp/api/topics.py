"""The topics of jobs, pausing one, and declaring one safe to repeat."""

from typing import Annotated

from msgspec import Meta

from amends.engine.operations import jobs, repeating
from amends.engine.views.topics import Topic, TopicChange, changes, list_topics
from amends.webapp.api.routing import Routes
from amends.webapp.api.shapes import Input, Listing, Name, Paging, Reason, listing
from amends.webapp.context import door

routes = Routes("topics")


class TopicName(Input):
    topic: Name


class TopicAndReason(TopicName):
    reason: Reason


class Declaration(TopicAndReason):
    retry: Annotated[bool, Meta(description="Also retry the incidents that it explains.")] = False


class Resumption(TopicName):
    reason: Reason | None = None


@routes.get("/topics", list_topics)
def index() -> Listing[Topic]:
    """List the topics, with the number of jobs in each, and whether a worker is missing."""
    return Listing(list_topics(door()))


@routes.post("/topics/pause", jobs.pause_topic)
def pause(body: TopicAndReason) -> None:
    """Pause a topic. Its jobs wait, and use up no attempts."""
    jobs.pause_topic(door(), body.topic, body.reason)


@routes.post("/topics/resume", jobs.resume_topic)
def resume(body: Resumption) -> None:
    """Resume a topic."""
    jobs.resume_topic(door(), body.topic, body.reason)


@routes.post("/topics/declare-safe", repeating.declare_safe)
def declare_safe(body: Declaration) -> repeating.Declared:
    """Let a topic's jobs be repeated after a failure, where their model does not say."""
    return repeating.declare_safe(door(), body.topic, body.reason, retry=body.retry)


@routes.post("/topics/withdraw-safe", repeating.withdraw_safe)
def withdraw_safe(body: TopicAndReason) -> None:
    """Withdraw the declaration that a topic is safe to repeat."""
    repeating.withdraw_safe(door(), body.topic, body.reason)


@routes.get("/topics/history", changes)
def history(query: Paging) -> Listing[TopicChange]:
    """List who has paused, resumed or declared which topic, and why. Newest first."""
    return listing(changes(door(), query.cursor))
