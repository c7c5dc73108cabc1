"""Comparing versions, choosing the current one, and migrating cases between them."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from amends.client.values import decode
from amends.engine.commands import MoveStep
from amends.engine.operations import migrations, versions
from amends.engine.runtime.process import Process
from amends.engine.versions import differences
from amends.engine.versions.contract import Contract, contract_of
from amends.models.db.schema import Record
from amends.models.versions import migration_runs
from amends.webapp.api.cases import ONE_CASE
from amends.webapp.api.routing import Routes
from amends.webapp.api.shapes import Input, Items, Listing, Name, Number, Paging, Reason, listing
from amends.webapp.api.steering import Decision
from amends.webapp.api.writes import write, write_outside_cases
from amends.webapp.context import engine, user
from amends.webapp.permissions import Permission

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


class Migration(Struct):
    id: int
    process: str
    source: int
    target: int
    steps: dict[str, str]
    state: Literal["running", "finished", "stopped"]
    total: int
    moved: int
    left_behind: int
    reason: str
    started_at: datetime
    started_by: str | None
    ended_at: datetime | None
    stopped_by: str | None


class LeftBehind(Struct):
    case_id: str
    business_key: str | None
    cause: str


class Move(Decision):
    to: Annotated[Name, Meta(description="The id of an element.")]
    confirmed: Annotated[bool, Meta(description="Move it in spite of the warning.")] = False


@routes.get(f"{ONE_VERSION}/contract", Permission.SEE_MODELS, keeps_limits=True)
def contract(key: str, number: int) -> Contract:
    """See what a version's services must provide."""
    return contract_of(_version(key, number))


@routes.get(f"{ONE_VERSION}/changes", Permission.SEE_MODELS, keeps_limits=True)
def changes(key: str, number: int, query: Since) -> Listing[differences.Difference]:
    """Compare two versions."""
    old, new = _version(key, query.since), _version(key, number)
    with engine().reading() as reader:
        return listing(differences.compare(reader, old.version_id, new.version_id))


@routes.post(f"{ONE_VERSION}/make-current", Permission.DEPLOY, keeps_limits=True)
def make_current(key: str, number: int) -> None:
    """Have new cases use this version. It revives a retired process."""
    process = _version(key, number)
    write_outside_cases(lambda: versions.make_current(engine(), process, user().name))


@routes.post("/processes/<key>/retire", Permission.DEPLOY, keeps_limits=True)
def retire(key: str) -> None:
    """Let no new case start. Running cases go on."""
    process = _version(key, None)
    write_outside_cases(lambda: versions.retire(engine(), process.key, user().name))


@routes.post("/migrations/dry-run", Permission.STEER, keeps_limits=True)
def dry_run(body: Plan) -> migrations.DryRun:
    """See which cases fit another version, and why the others do not. It changes nothing."""
    return migrations.dry_run(engine(), _plan(body), user().name)


@routes.post("/migrations", Permission.STEER, keeps_limits=True, status=201)
def migrate(body: NewMigration) -> Migration:
    """Start a migration. It goes on in the background."""
    return migration(
        write_outside_cases(
            lambda: migrations.start(engine(), _plan(body), user().name, body.reason), int
        )
    )


@routes.get("/migrations", Permission.OVERSEE, keeps_limits=True)
def list_migrations() -> Listing[Migration]:
    """List the latest 100 migrations, newest first."""
    with engine().reading() as reader:
        rows = migration_runs.latest(reader.connection, user().processes, _MIGRATIONS_LISTED)
    return listing(map(_migration, rows))


@routes.get(ONE_MIGRATION, Permission.OVERSEE, keeps_limits=True)
def migration(migration_id: int) -> Migration:
    """See how far a migration is."""
    with engine().reading() as reader:
        return _migration(migrations.find(reader, migration_id, user().limits))


@routes.get(f"{ONE_MIGRATION}/left-behind", Permission.OVERSEE, keeps_limits=True)
def left_behind(migration_id: int, query: Paging) -> Listing[LeftBehind]:
    """List the cases that did not fit, each with the cause."""
    with engine().reading() as reader:
        migrations.find(reader, migration_id, user().limits)
        page = migration_runs.left_behind(
            reader.connection, migration_id, user().processes, query.cursor
        )
    return listing(
        (LeftBehind(row.case_id, row.business_key, row.cause) for row in page.rows), page
    )


@routes.post(f"{ONE_MIGRATION}/stop", Permission.STEER, keeps_limits=True)
def stop(migration_id: int) -> None:
    """Stop a migration. The cases that it has moved stay moved."""
    write_outside_cases(lambda: migrations.stop(engine(), migration_id, user().name, user().limits))


@routes.post(f"{ONE_CASE}/steps/<serial:step>/move", Permission.STEER, keeps_limits=True)
def move(case_id: str, step: int, body: Move) -> None:
    """Withdraw an open step, and go on at another element."""
    write(MoveStep(case_id, step, body.to, body.reason, user().name, body.confirmed))


def _version(key: str, number: int | None) -> Process:
    with engine().reading() as reader:
        return versions.numbered(reader, key, number, user().limits)


def _plan(body: Plan) -> migrations.Plan:
    versions = body.source, body.target
    return migrations.Plan(body.process, *versions, body.steps, body.cases, user().limits)


def _migration(row: Record) -> Migration:
    named = row._asdict() | {"process": row.process_key, "steps": decode(row.names)}
    return Migration(*(named[field] for field in Migration.__struct_fields__))
