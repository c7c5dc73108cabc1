import sqlalchemy as sa

from amends.engine.commands import SetVariables, StartCase
from tests.support.diagrams import line, model, user


def settings_of_saves(node, setting):
    """The values that a PostgreSQL setting has while a new case and a cached one are saved."""
    node.deploy([model(line(user("a")))])
    with node.database.write() as connection:
        connection.exec_driver_sql(
            f"ALTER TABLE history ADD setting text DEFAULT current_setting('{setting}')"
        )
    case = node.execute(StartCase("p")).case_id
    node.execute(SetVariables(case, {"x": 1}))
    with node.database.read() as connection:
        return set(connection.scalars(sa.text("SELECT setting FROM history")))
