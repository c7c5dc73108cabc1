"""What an ID token says about a person, in the shapes of Entra ID and Keycloak."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from amends.engine.access.accounts import listable
from amends.engine.access.principals import Role
from amends.engine.errors import Forbidden, Invalid
from amends.engine.settings.oidc import Oidc

Claims = Mapping[str, Any]


def name(settings: Oidc, claims: Claims) -> str:
    if not (names := _texts(claims, settings.name_claim)):
        raise Forbidden(f"The identity provider did not send the claim '{settings.name_claim}'.")
    return names[0]


def roles(settings: Oidc, claims: Claims) -> set[Role]:
    given = _texts(claims, settings.roles_claim)
    return {Role(settings.roles[each]) for each in given if each in settings.roles}


def groups(settings: Oidc, claims: Claims) -> set[str]:
    given = _texts(claims, settings.groups_claim)
    if settings.groups is not None:
        return {settings.groups[each] for each in given if each in settings.groups}
    return nameable(each.removeprefix("/") for each in given)  # Keycloak writes a group's path.


def nameable(given: Iterable[str]) -> set[str]:
    """A group that no model could name must not block the sign-in."""
    found = set()
    for each in given:
        with suppress(Invalid):
            found.add(listable("A group's name", each))
    return found


def _texts(claims: Claims, path: str) -> list[str]:
    """A claim by its whole name, or else by a path such as `realm_access.roles`."""
    if path in claims.get("_claim_names", ()):
        # Entra ID does this past 200 groups. Going on would quietly take all of them away.
        raise Forbidden(
            f"The identity provider left out the claim '{path}', as too long. "
            "Have it send only the groups that are assigned to this application."
        )
    value: Any = claims
    for part in [path] if path in claims else path.split("."):
        value = value.get(part) if isinstance(value, Mapping) else None
    return [each for each in (value if isinstance(value, list) else [value]) if type(each) is str]
