"""Sets up accounts and tokens, as the command line would."""

from amends.engine.access import accounts as stored
from amends.engine.access import principals
from amends.engine.door import Door
from amends.engine.operations import accounts, signing_in, tokens


def door(engine, name="operator"):
    return Door(engine, principals.operator(name))


def door_of(engine, name):
    """As the person with this account."""
    return Door(engine, principals.of_account(find_user(engine, name)))


def create_user(engine, name, roles, **more):
    return accounts.create(door(engine), name, roles, **more)


def change_user(engine, name, password=None, **changes):
    return accounts.change(door(engine), name, accounts.AccountChange(**changes), password)[0]


def find_user(engine, name):
    with engine.database.read() as connection:
        return stored.find(connection, name)


def create_token(engine, name, role, **more):
    return tokens.create(door(engine), name, role, **more)


def sign_in(client, engine, name):
    """Gives a Flask test client a session, with no password."""
    with client.session_transaction() as session:
        session["secret"] = signing_in.start_session(engine, name)
