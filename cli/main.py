"""The `amends` command. Each subcommand's module is imported only when it is called."""

import sys
from typing import Any

import click

from amends.cli.support.imports import import_for_good

COMMANDS = {
    "demo": "Open a living system with sample cases, on a throw-away database.",
    "init": "Write a small working project to start from.",
    "serve": "Serve the pages, and do the background work.",
    "worker": "Do the background work, without the pages.",
    "check": "Check models, without a database.",
    "deploy": "Deploy models.",
    "draft": "List, fill, download or deploy the editor's drafts.",
    "test": "Run scenarios, and the test cases of decisions.",
    "decide": "Evaluate a decision in a DMN file, without a database.",
    "case": "Start, find and steer cases.",
    "task": "List, take and complete tasks.",
    "proposal": "Confirm or decline changes that wait for a second lead.",
    "process": "List and compare versions, make one current, or retire a process.",
    "decision": "List, compare, replay and evaluate decisions, or make a version current.",
    "migration": "Migrate running cases to another version.",
    "incident": "List and resolve incidents.",
    "message": "Send messages to cases.",
    "topic": "Pause and resume the jobs of a topic.",
    "hold": "List and release the cases that are on hold after a restore.",
    "webhook": "List dead letters, and send them again or discard them.",
    "broker": "List what came from a broker and was not taken; send it again or discard it.",
    "user": "Manage accounts.",
    "token": "Manage the tokens of the API.",
    "doctor": "Check that every case's rows agree with its state, and rebuild them.",
    "db": "Look after the database.",
}
"""Each is the `command` of the module with its name, unless `_MODULES` says where it is."""
_MODULES = {
    "case": "case.command",
    **{name: f"serving.{name}" for name in ("demo", "serve", "worker")},
    **{name: f"modeling.{name}" for name in ("decide", "decision", "draft", "init")},
    **{name: f"modeling.{name}" for name in ("check", "deploy", "migration", "process", "test")},
}


class _Amends(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        name = f"amends.cli.{_MODULES.get(cmd_name, cmd_name)}"
        command: click.Command = (sys.modules.get(name) or import_for_good(name)).command
        command.help = command.help or COMMANDS[cmd_name]
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        from amends.cli.support.errors import in_plain_words

        with in_plain_words():
            return super().invoke(ctx)


@click.group(cls=_Amends, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="amends")
def main() -> None:
    """A BPMN process engine for cases that run for days and must be undone cleanly.

    AMENDS_DATABASE_URL names the database (by default the SQLite file amends.db here), and
    AMENDS_SETTINGS the settings file.
    """
