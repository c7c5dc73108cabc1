"""The one table of who may do what. A route that names no permission is refused to everyone."""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any, TypeVar

from amends.webapp.accounts import Role, User

View = TypeVar("View", bound=Callable[..., Any])


class Permission(Enum):
    PUBLIC = auto()
    USE_PAGES = auto()
    SEE_CASES = auto()
    """Tasks too. Without OVERSEE, only those that `visibility` allows."""
    WORK = auto()
    """Do tasks, start cases and record messages."""
    OVERSEE = auto()
    """Read every case, task, incident, topic and message."""
    STEER = auto()
    """Resolve, correct, assign, suspend, cancel, undo and pause."""
    SEND_DATA = auto()
    """Send messages by name, and variables that no form asks for."""
    DO_JOBS = auto()
    SIGNAL = auto()
    SEE_MODELS = auto()
    DEPLOY = auto()
    SEE_USERS = auto()
    MANAGE_USERS = auto()
    ERASE = auto()


ROLES_WITH: dict[Permission, set[Role]] = {
    Permission.USE_PAGES: {Role.ADMIN, Role.MODELER, Role.LEAD, Role.STAFF, Role.AUDITOR},
    Permission.SEE_CASES: {Role.ADMIN, Role.LEAD, Role.STAFF, Role.AUDITOR, Role.SERVICE},
    Permission.WORK: {Role.ADMIN, Role.LEAD, Role.STAFF, Role.SERVICE},
    Permission.OVERSEE: {Role.ADMIN, Role.LEAD, Role.AUDITOR, Role.SERVICE},
    Permission.STEER: {Role.ADMIN, Role.LEAD},
    Permission.SEND_DATA: {Role.ADMIN, Role.LEAD, Role.SERVICE},
    Permission.DO_JOBS: {Role.ADMIN, Role.SERVICE},
    Permission.SIGNAL: {Role.ADMIN, Role.LEAD, Role.SERVICE},
    Permission.SEE_MODELS: {Role.ADMIN, Role.MODELER, Role.LEAD, Role.AUDITOR, Role.SERVICE},
    Permission.DEPLOY: {Role.ADMIN, Role.MODELER},
    Permission.SEE_USERS: {Role.ADMIN, Role.AUDITOR},
    Permission.MANAGE_USERS: {Role.ADMIN},
    Permission.ERASE: {Role.ADMIN},
}


def allows(user: User | None, permission: Permission | None) -> bool:
    if permission is Permission.PUBLIC:
        return True
    if user is None or permission is None:
        return False
    return not ROLES_WITH[permission].isdisjoint(user.roles)


def needs(permission: Permission, *, keeps_limits: bool = False) -> Callable[[View], View]:
    """A token with limits reaches only a route that says that it keeps to `user().limits`."""

    def declare(view: View) -> View:
        vars(view).update(permission=permission, keeps_limits=keeps_limits)
        return view

    return declare


def keeps_limits(view: Callable[..., Any]) -> bool:
    return getattr(view, "keeps_limits", False)


def permission_of(view: Callable[..., Any]) -> Permission | None:
    return getattr(view, "permission", None)
