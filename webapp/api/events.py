"""The event feed."""

from typing import Annotated

from msgspec import Meta

from amends.engine.views import events
from amends.engine.views.events import MAX_PAGE
from amends.webapp.api.routing import Routes
from amends.webapp.api.shapes import Input, Name
from amends.webapp.context import door

routes = Routes("events")


class FeedPosition(Input):
    after: Annotated[str, Meta(description="A `cursor`, or `now`. By default, the beginning.")] = ""
    limit: Annotated[int, Meta(ge=1, le=MAX_PAGE)] = 100
    variable: list[Name] = []
    free_text: Annotated[bool, Meta(description="Also give causes and reasons.")] = False


@routes.get("/events", events.read)
def index(query: FeedPosition) -> events.EventPage:
    """Read the events after a cursor, as CloudEvents. Each `variable` named is included."""
    return events.read(
        door(),
        query.after or None,
        query.limit,
        events.Disclosure(tuple(query.variable), query.free_text),
    )
