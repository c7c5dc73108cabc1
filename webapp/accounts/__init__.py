"""Accounts: who there is, how they prove it, and what is opened to them."""

from amends.webapp.accounts.directory import (
    change_user,
    create_user,
    find_user,
    list_users,
    set_password,
    signing_key,
)
from amends.webapp.accounts.links import create_first_admin, is_setup_token, setup_path
from amends.webapp.accounts.passwords import MAX_PASSWORD_LENGTH, MIN_PASSWORD_LENGTH
from amends.webapp.accounts.signing_in import authenticate
from amends.webapp.accounts.user import Role, User

__all__ = [
    "MAX_PASSWORD_LENGTH",
    "MIN_PASSWORD_LENGTH",
    "Role",
    "User",
    "authenticate",
    "change_user",
    "create_first_admin",
    "create_user",
    "find_user",
    "is_setup_token",
    "list_users",
    "set_password",
    "setup_path",
    "signing_key",
]
