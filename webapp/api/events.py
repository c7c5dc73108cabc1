"""The event feed."""

from typing import Annotated

from msgspec import Meta

from amends.engine.feed import MAX_PAGE, Disclosure, EventPage, read_events
from amends.webapp.api.routing import Routes
from amends.webapp.api.shapes import Input, Name
from amends.webapp.context import engine, user
from amends.webapp.permissions import Permission

routes = Routes("events")


class FeedPosition(Input):
    after: Annotated[str, Meta(description="A `cursor`, or `now`. By default, the beginning.")] = ""
    limit: Annotated[int, Meta(ge=1, le=MAX_PAGE)] = 100
    variable: list[Name] = []
    free_text: Annotated[bool, Meta(description="Also give causes and reasons.")] = False


@routes.get("/events", Permission.OVERSEE, keeps_limits=True)
def index(query: FeedPosition) -> EventPage:
    """Read the events after a cursor, as CloudEvents. Each `variable` named is included."""
    disclosure = Disclosure(tuple(query.variable), query.free_text)
    page, limits = (
        read_events(engine(), query.after or None, query.limit, disclosure),
        user().limits,
    )
    page.events = [event for event in page.events if limits.has_process(event.data.process)]
    return page
