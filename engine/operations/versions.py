"""Deploying models, and choosing the version that new cases use."""

from collections.abc import Callable, Iterable
from functools import partial

from amends.engine.access.principals import Permission
from amends.engine.access.visibility import Viewer
from amends.engine.deployment import archives
from amends.engine.deployment.deploying import Deployment, open_for_cases
from amends.engine.deployment.files import File
from amends.engine.door import Door, needs
from amends.engine.errors import Conflict
from amends.engine.findings import Finding
from amends.models.versions import processes


@needs(Permission.DEPLOY)
def deploy(
    door: Door,
    files: Iterable[File],
    *,
    mark_executable: bool = False,
    on_skip: Callable[[str], None] = lambda _: None,
) -> Deployment:
    """Models, forms and zip files: all of them or none. Raises ModelRefused, with all findings.

    `on_skip` is told of each file in a zip that is no model or form.
    """
    unpacked, by = archives.unpack(files), door.by
    for name in unpacked.skipped:
        on_skip(name)
    change = partial(
        door.engine.deploy, unpacked.files, by.name, by.limits, mark_executable=mark_executable
    )
    # Checking large files takes long, so no transaction waits for it unless a key needs one.
    return change() if door.key is None else door.write(lambda _: change(), Deployment)


@needs(Permission.DEPLOY)
def make_current(door: Door, key: str, number: int) -> None:
    """Also revives a retired process. Running cases stay on their versions."""

    def change(viewer: Viewer) -> None:
        process, connection = viewer.model(key, number), viewer.connection
        state = processes.states(connection, [key])[key]
        if state.version_id == process.version_id and not state.retired:
            return  # Or its start timers would count afresh.
        findings: list[Finding] = []
        open_for_cases(
            viewer.database,
            connection,
            "",
            process,
            viewer.settings,
            door.by.name,
            viewer.now,
            findings,
        )
        if findings:
            raise Conflict(f"Version {process.number} cannot be current. {findings[0].message}")

    door.write(change, lock="deployment")
    door.engine.wake()


@needs(Permission.DEPLOY)
def retire(door: Door, key: str) -> None:
    """No case starts any more. Running cases go on, and may still call it."""

    def change(viewer: Viewer) -> None:
        state = processes.states(viewer.connection, [viewer.model(key).key])[key]
        if not state.retired:
            row = processes.CurrentVersion(
                key, state.version_id, viewer.now, door.by.name, retired=True
            )
            viewer.database.dialect.write(viewer.connection, [(processes.MAKE_CURRENT, [row])])
            processes.remove_starts(viewer.connection, key)

    door.write(change, lock="deployment")
