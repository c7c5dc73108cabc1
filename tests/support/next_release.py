"""A copy of the installed package that plays the next release: a migration, and a case format."""

import shutil
from pathlib import Path

import amends
from amends.engine.runtime import formats
from amends.models.db import releases

REVISION, FORMAT = "9000", formats.NEWEST + 1

_MIGRATION = f"""
import sqlalchemy as sa
from alembic import op

revision, down_revision = "{REVISION}", "{releases.THIS}"

def upgrade():
    for table in ("steps", "history", "cases"):
        op.add_column(table, sa.Column("trial", sa.Text()))
    op.create_index("steps_on_trial", "steps", ["trial"])
"""


def install(folder):
    """Gives what to put on PYTHONPATH."""
    package = folder / "amends"
    shutil.copytree(Path(amends.__file__).parent, package, ignore=shutil.ignore_patterns("vendor"))
    (package / f"migrations/versions/{REVISION}_trial.py").write_text(_MIGRATION)
    with (package / "models/db/releases.py").open("a") as file:
        file.write(f"PREVIOUS = {releases.THIS!r}\n")
    with (package / "engine/runtime/formats.py").open("a") as file:
        file.write(f"FORMATS[{FORMAT}], NEWEST = {REVISION!r}, {FORMAT}\n")
    return str(folder)
