"""What Amends needs of PostgreSQL's settings: it sets what a session can, and refuses the rest."""

from typing import Any

import sqlalchemy as sa

THROWAWAY = "amends.throwaway"
"""A database with this setting `on` holds nothing worth keeping, so it need not be durable."""

_IS_THROWAWAY = f"coalesce(current_setting('{THROWAWAY}', true), '') = 'on'"
# PgBouncer keeps these three for each client, whichever server connection it lends.
_FORMATS = "SET DateStyle = 'ISO, YMD'; SET TimeZone = 'UTC'; SET standard_conforming_strings = on"
_KEEPS_ITS_OWN_DURABILITY = (
    f"SELECT {_IS_THROWAWAY} OR current_setting('synchronous_commit') = 'remote_apply'"
)
_FIXED = f"SELECT current_setting('server_encoding'), current_setting('fsync'), {_IS_THROWAWAY}"


def set_up_session(driver: Any, schema: str, *, is_pooled: bool) -> str:
    """Gives the statements to add to each BEGIN, for what a pooler would not keep."""
    (is_kept,) = driver.execute(_KEEPS_ITS_OWN_DURABILITY).fetchone()
    settings = ["extra_float_digits = 1", *([] if is_kept else ["synchronous_commit = on"])]
    settings.append(f'search_path = "{schema}"')
    for_session = "" if is_pooled else "".join(f"; SET {each}" for each in settings)
    driver.execute(_FORMATS + for_session)
    driver.commit()
    return "".join(f"; SET LOCAL {each}" for each in settings) if is_pooled else ""


def why_unfit(connection: sa.Connection) -> str | None:
    encoding, fsync, is_throwaway = connection.exec_driver_sql(_FIXED).one()
    if encoding != "UTF8":
        return (
            f"The database has the encoding {encoding}, in which names such as Łódź cannot be "
            "stored or compared. Create one with: createdb --encoding=UTF8 --template=template0. "
            "If this one holds data, bring it over with pg_dump and pg_restore."
        )
    if fsync != "on" and not is_throwaway:
        return (
            "The server runs with fsync off, so a power cut could lose what Amends has "
            "acknowledged. Set fsync = on in postgresql.conf, and reload. If its data may be "
            f"lost, as in tests, say so with: ALTER DATABASE NAME SET {THROWAWAY} = on"
        )
    return None
