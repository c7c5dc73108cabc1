"""Whoever asks, and the one table of what each role may do."""

from collections.abc import Collection
from enum import Enum, StrEnum, auto
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from amends.engine.actors import NO_LIMITS, Actor, Limits
from amends.engine.errors import Forbidden, Phrase


class Role(StrEnum):
    ADMIN = "admin"
    MODELER = "modeler"
    LEAD = "lead"
    STAFF = "staff"
    AUDITOR = "auditor"
    SERVICE = "service"
    METRICS = "metrics"


ACCOUNT_ROLES = tuple(role for role in Role if role is not Role.METRICS)


class Permission(Enum):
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
    """Send messages and signals by name, and variables that no form asks for."""
    DO_JOBS = auto()
    SEE_MODELS = auto()
    DEPLOY = auto()
    SEE_USERS = auto()
    MANAGE_USERS = auto()
    ERASE = auto()
    IMPORT = auto()
    """Make cases that begin in the middle of their process."""
    READ_METRICS = auto()
    REPAIR = auto()
    """Check and rebuild stored rows, and carry a migration on. No role has it."""


_PEOPLE = {Role.ADMIN, Role.MODELER, Role.LEAD, Role.STAFF, Role.AUDITOR}
_OVERSEERS = {Role.ADMIN, Role.LEAD, Role.AUDITOR, Role.SERVICE}
ROLES_WITH: dict[Permission, set[Role]] = {
    Permission.USE_PAGES: _PEOPLE,
    Permission.SEE_CASES: _OVERSEERS | {Role.STAFF},
    Permission.WORK: {Role.ADMIN, Role.LEAD, Role.STAFF, Role.SERVICE},
    Permission.OVERSEE: _OVERSEERS,
    Permission.STEER: {Role.ADMIN, Role.LEAD},
    Permission.SEND_DATA: {Role.ADMIN, Role.LEAD, Role.SERVICE},
    Permission.DO_JOBS: {Role.ADMIN, Role.SERVICE},
    Permission.SEE_MODELS: _OVERSEERS | {Role.MODELER},
    Permission.DEPLOY: {Role.ADMIN, Role.MODELER},
    Permission.SEE_USERS: {Role.ADMIN, Role.AUDITOR},
    Permission.MANAGE_USERS: {Role.ADMIN},
    Permission.ERASE: {Role.ADMIN},
    Permission.IMPORT: {Role.ADMIN},
    Permission.READ_METRICS: _OVERSEERS | {Role.METRICS},
    Permission.REPAIR: set(),
}


class Account(Struct, frozen=True):
    name: str
    roles: tuple[Role, ...]
    groups: tuple[str, ...]
    disabled: bool
    has_password: bool
    is_external: Annotated[bool, Meta(description="It signs in through the identity provider.")]
    processes: Annotated[tuple[str, ...] | None, Meta(description="Its limit. Null is none.")]

    @property
    def uses_pages(self) -> bool:
        return not _PEOPLE.isdisjoint(self.roles)

    @property
    def does_tasks(self) -> bool:
        return not (self.disabled or WORKING_ROLES.isdisjoint(self.roles))


class Principal(Actor, frozen=True, kw_only=True):
    """A person, a token, the command line or the test kit."""

    permissions: frozenset[Permission]
    account: Account | None = None
    """Of a person, also when a token acts as them."""
    credential: str = ""
    """Tells one token from another, and is no secret."""

    @property
    def processes(self) -> frozenset[str] | None:
        return self.limits.processes

    def may(self, permission: Permission) -> bool:
        return permission in self.permissions


class Requirement(NamedTuple):
    """What an operation or a view asks of a principal, before it looks at any case."""

    permission: Permission
    unlimited: bool = False
    """It concerns everything, so nobody with a limit to topics or processes may do it."""

    def check(self, by: Principal) -> None:
        if not by.may(self.permission):
            raise Forbidden(Phrase("Your roles do not allow this."))
        if self.unlimited and by.limits != NO_LIMITS:
            by.limits.check_all_processes()
            raise Forbidden("This concerns every topic, and this token is limited to some.")


def of_account(account: Account) -> Principal:
    return of_token(account.name, account.roles, NO_LIMITS, account=account)


def of_token(
    name: str,
    roles: Collection[Role],
    limits: Limits,
    *,
    credential: str = "",
    account: Account | None = None,
    made_by: str | None = None,
    names_people: bool = False,
) -> Principal:
    """One that acts as an account gets only what both its own role and the account allow."""
    permissions = _permissions_of(roles)
    if account is not None:
        permissions &= _permissions_of(account.roles)
        if Role.SERVICE not in account.roles:
            permissions -= {Permission.DO_JOBS}  # Or a person could answer in a service's place.
        if account.processes is not None:
            processes = frozenset(filter(limits.has_process, account.processes))
            limits = Limits(limits.topics, processes)
    is_service = Permission.DO_JOBS in permissions and Permission.STEER not in permissions
    return Principal(
        account.name if account else name,
        frozenset(account.groups if account else ()),
        does_any_task=account is None and Role.ADMIN in roles,
        limits=limits,
        oversees=Permission.OVERSEE in permissions,
        made_by=None if account else made_by,
        names_people=names_people and account is None,
        four_eyes=None if is_service else "bound",
        permissions=permissions,
        account=account,
        credential=credential,
    )


def operator(name: str) -> Principal:
    """Whoever has the database itself, as the command line does. They may do everything."""
    everything = frozenset(Permission)
    return Principal(
        name, does_any_task=True, oversees=True, four_eyes="exempt", permissions=everything
    )


def _permissions_of(roles: Collection[Role]) -> frozenset[Permission]:
    return frozenset(each for each, holders in ROLES_WITH.items() if not holders.isdisjoint(roles))


WORKING_ROLES = ROLES_WITH[Permission.WORK] & _PEOPLE
