"""Decisions: their versions, evaluating one, and replaying what cases have asked of it."""

from typing import Annotated

from flask import Response
from msgspec import Meta

from amends.engine.operations import decisions as choosing
from amends.engine.views import decision_replays, decisions
from amends.engine.views.decision_replays import DEFAULT_REPLAYED, MOST_REPLAYED, Replay
from amends.engine.views.terms import Difference
from amends.webapp.api.processes import sent_files
from amends.webapp.api.routing import Routes
from amends.webapp.api.shapes import Input, Listing, Number, Variables
from amends.webapp.api.versions import Since
from amends.webapp.context import door
from amends.webapp.rendering import as_download

ONE_VERSION = "/decisions/<key>/versions/<version:number>"

routes = Routes("decisions")


class Question(Input):
    variables: Variables = {}
    version: Annotated[Number | None, Meta(description="By default, the current one.")] = None


class Latest(Input):
    last: Annotated[int, Meta(ge=1, le=MOST_REPLAYED)] = DEFAULT_REPLAYED


@routes.get("/decisions", decisions.current)
def index() -> Listing[decisions.DecisionVersion]:
    """List the decisions, each in its current version."""
    return Listing(decisions.current(door()))


@routes.post("/decisions/<key>/evaluate", decisions.evaluate)
def evaluate(key: str, body: Question) -> decisions.Evaluated:
    """Evaluate a decision outside any case. Nothing is recorded."""
    return decisions.evaluate(door(), key, body.variables, body.version)


@routes.get("/decisions/<key>/versions", decisions.versions)
def versions(key: str) -> Listing[decisions.DecisionVersion]:
    """List a decision's versions, newest first."""
    return Listing(decisions.versions(door(), key))


@routes.get(f"{ONE_VERSION}/file", decisions.files)
def file(key: str, number: int) -> Response:
    """Download a version's file, as it was deployed."""
    return as_download(decisions.files(door(), key, number)[0])


@routes.get(f"{ONE_VERSION}/changes", decisions.compare)
def changes(key: str, number: int, query: Since) -> Listing[Difference]:
    """Compare two versions of a decision."""
    return Listing(decisions.compare(door(), key, query.since, number))


@routes.post(f"{ONE_VERSION}/make-current", choosing.make_current)
def make_current(key: str, number: int) -> None:
    """Have cases use this version of a decision, running ones too."""
    choosing.make_current(door(), key, number)


@routes.post("/decisions/<key>/replay", decision_replays.of_files, takes_files=True)
def replay_files(key: str, query: Latest) -> Replay:
    """See which of the latest real evaluations these files would change. It deploys nothing."""
    return decision_replays.of_files(door(), key, sent_files(), query.last)


@routes.get(f"{ONE_VERSION}/replay", decision_replays.of_version)
def replay_version(key: str, number: int, query: Latest) -> Replay:
    """See which of the latest real evaluations this version would change."""
    return decision_replays.of_version(door(), key, number, query.last)
