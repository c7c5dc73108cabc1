"""Comparing versions, choosing the current one, and migrating cases between them."""

from typing import Annotated

from msgspec import Meta

from amends.engine.operations import migrations, steering, versions
from amends.engine.views import migrations as progress
from amends.engine.views import processes
from amends.engine.views.terms import Contract, Difference, Proposed
from amends.webapp.api.cases import ONE_CASE
from amends.webapp.api.routing import Routes
from amends.webapp.api.shapes import (
    Decision,
    Input,
    Items,
    Listing,
    Name,
    Number,
    Paging,
    Reason,
    listing,
)
from amends.webapp.context import door

ONE_VERSION = "/processes/<key>/versions/<version:number>"
ONE_MIGRATION = "/migrations/<version:migration_id>"
_MIGRATIONS_LISTED = 100

routes = Routes("versions")


class Since(Input):
    since: Annotated[Number, Meta(description="The version to compare with.")]


class Plan(Input):
    process: Name
    source: Number
    target: Number
    steps: Annotated[
        dict[Name, Name],
        Meta(description="Ids in the target by ids in the source, if they differ."),
    ] = {}
    cases: Annotated[Items[Name] | None, Meta(description="By default, all on the source.")] = None


class NewMigration(Plan, kw_only=True):
    reason: Reason


class Move(Decision):
    to: Annotated[Name, Meta(description="The id of an element.")]
    confirmed: Annotated[bool, Meta(description="Move it in spite of the warning.")] = False


@routes.get(f"{ONE_VERSION}/contract", processes.contract)
def contract(key: str, number: int) -> Contract:
    """See what a version's services must provide."""
    return processes.contract(door(), key, number)


@routes.get(f"{ONE_VERSION}/changes", processes.compare)
def changes(key: str, number: int, query: Since) -> Listing[Difference]:
    """Compare two versions."""
    return Listing(processes.compare(door(), key, query.since, number))


@routes.post(f"{ONE_VERSION}/make-current", versions.make_current)
def make_current(key: str, number: int) -> None:
    """Have new cases use this version. It revives a retired process."""
    versions.make_current(door(), key, number)


@routes.post("/processes/<key>/retire", versions.retire)
def retire(key: str) -> None:
    """Let no new case start. Running cases go on."""
    versions.retire(door(), key)


@routes.post("/migrations/dry-run", migrations.dry_run)
def dry_run(body: Plan) -> migrations.DryRun:
    """See which cases fit another version, and why the others do not. It changes nothing."""
    return migrations.dry_run(door(), _plan(body))


@routes.post("/migrations", migrations.start, status=201)
def migrate(body: NewMigration) -> progress.Migration | Proposed:
    """Start a migration. It goes on in the background."""
    outcome = migrations.start(door(), _plan(body), body.reason)
    return outcome if isinstance(outcome, Proposed) else progress.show(door(), outcome)


@routes.get("/migrations", progress.latest)
def list_migrations() -> Listing[progress.Migration]:
    """List the latest 100 migrations, newest first."""
    return Listing(progress.latest(door(), _MIGRATIONS_LISTED))


@routes.get(ONE_MIGRATION, progress.show)
def migration(migration_id: int) -> progress.Migration:
    """See how far a migration is."""
    return progress.show(door(), migration_id)


@routes.get(f"{ONE_MIGRATION}/left-behind", progress.left_behind)
def left_behind(migration_id: int, query: Paging) -> Listing[progress.LeftBehind]:
    """List the cases that did not fit, each with the cause."""
    return listing(progress.left_behind(door(), migration_id, query.cursor))


@routes.post(f"{ONE_MIGRATION}/stop", migrations.stop)
def stop(migration_id: int) -> None:
    """Stop a migration. The cases that it has moved stay moved."""
    migrations.stop(door(), migration_id)


@routes.post(f"{ONE_CASE}/steps/<serial:step>/move", steering.move)
def move(case_id: str, step: int, body: Move) -> Proposed | None:
    """Withdraw an open step, and go on at another element."""
    return steering.move(door(), case_id, step, body.to, body.reason, confirmed=body.confirmed)


def _plan(body: Plan) -> migrations.Plan:
    return migrations.Plan(body.process, body.source, body.target, body.steps, body.cases)
