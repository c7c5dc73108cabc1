"""The editor's drafts."""

from flask import Response
from msgspec import Struct

from amends.engine.operations import drafting
from amends.engine.trials import saved_tests
from amends.engine.views import drafts
from amends.engine.views.terms import Deployment
from amends.webapp.api.processes import sent_files
from amends.webapp.api.routing import Routes
from amends.webapp.api.shapes import Listing
from amends.webapp.context import door
from amends.webapp.rendering import as_download

routes = Routes("drafts")


class Replacing(Struct, forbid_unknown_fields=True):
    replace: bool = False
    """Replace the draft's files that have the same names and other content."""


@routes.get("/drafts", drafts.every_one)
def index() -> Listing[drafts.Summary]:
    """List the drafts, the one that was saved last first."""
    return Listing(drafts.every_one(door()))


@routes.post("/drafts/<key>/files", drafting.add, status=204, takes_files=True)
def add(key: str, query: Replacing) -> None:
    """Put models, decisions, forms and zip files into a draft, which need not exist yet."""
    drafting.add(door(), key, sent_files(), replace=query.replace)


@routes.get("/drafts/<key>/archive", saved_tests.archive)
def archive(key: str) -> Response:
    """Download a draft with its saved tests, as a zip file."""
    return as_download(saved_tests.archive(door(), key))


@routes.post("/drafts/<key>/deploy", drafting.deploy, status=201)
def deploy(key: str) -> Deployment:
    """Deploy a draft as it is now. Its saved tests are not run."""
    return drafting.deploy(door(), key)
