"""The OpenID Connect provider, as the settings file states it. It never holds the secret."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

from msgspec import Meta, Struct

from amends.engine.settings.services import ServiceName, check_url

_Role = Literal["admin", "modeler", "lead", "staff", "auditor", "service"]
_Names = Annotated[tuple[str, ...], Meta(min_length=1)]
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class TrustedService(Struct, frozen=True, forbid_unknown_fields=True):
    subject: str
    """The `sub` of its access tokens."""
    role: _Role | Literal["metrics"] = "service"
    task_list: bool = False
    processes: _Names | None = None
    topics: _Names | None = None


class Oidc(Struct, frozen=True, forbid_unknown_fields=True):
    issuer: str
    client_id: str | None = None
    client_secret_env: str | None = None
    label: str | None = None
    scope: str = "openid profile"
    name_claim: str = "preferred_username"
    roles_claim: str = "roles"
    groups_claim: str = "groups"
    roles: dict[str, _Role] = {}
    """A role at the provider counts only if it is named here: its "admin" is not ours."""
    groups: dict[str, str] | None = None
    audience: str | None = None
    services: dict[ServiceName, TrustedService] = {}

    def __post_init__(self) -> None:
        check_url("issuer", self.issuer)
        address = urlsplit(self.issuer)
        if address.scheme != "https" and address.hostname not in _LOOPBACK:
            raise ValueError("issuer must be an https address")
        if self.client_id is not None and not (self.client_secret_env and self.roles):
            raise ValueError("client_id needs client_secret_env and a table of roles")
        if "openid" not in self.scope.split():
            raise ValueError("scope must include openid")
        if self.services and not self.audience:
            raise ValueError("services need the audience that their tokens are made for")
