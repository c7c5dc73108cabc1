"""What is stored in place of a secret."""

import hashlib
import secrets
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from amends.engine.errors import Invalid, Phrase

MIN_PASSWORD_LENGTH = 12
MAX_PASSWORD_LENGTH = 1024
_hasher = PasswordHasher()


def password_columns(password: str) -> dict[str, str | None]:
    """A new password ends the account's sessions, and its reset link."""
    if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
        raise Invalid(
            Phrase(
                "A password must have %(least)s to %(most)s characters.",
                least=MIN_PASSWORD_LENGTH,
                most=MAX_PASSWORD_LENGTH,
            )
        )
    return {"password_hash": _hasher.hash(password), **signed_out()}


def signed_out() -> dict[str, str | None]:
    return {"stamp": secrets.token_hex(16), "reset_digest": None}


def matches(password_hash: str | None, password: str) -> bool:
    """Takes as long without a hash as with one."""
    try:
        return _hasher.verify(password_hash or _hash_of_nothing(), password)
    except VerificationError:
        return False


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


@cache
def _hash_of_nothing() -> str:
    return _hasher.hash(secrets.token_hex(32))
