"""Choosing the version of a decision that cases use. Decisions are deployed as models are."""

from amends.engine.access.decisions import visible_version
from amends.engine.access.principals import Permission
from amends.engine.access.visibility import Viewer
from amends.engine.deployment.decisions import check_limits
from amends.engine.door import Door, needs
from amends.models.versions import decisions


@needs(Permission.DEPLOY)
def make_current(door: Door, key: str, number: int) -> None:
    """Running cases use it too, from their next call that is bound to the latest version."""

    def change(viewer: Viewer) -> None:
        row = visible_version(viewer, key, number)
        check_limits(viewer.connection, door.by.limits, [key])
        if not row.is_current:
            current = decisions.CurrentVersion(key, row.id, viewer.now, door.by.name)
            viewer.database.dialect.write(viewer.connection, [(decisions.MAKE_CURRENT, [current])])

    door.write(change, lock="deployment")
