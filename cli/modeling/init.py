"""amends init"""

from pathlib import Path

import click

from amends.cli.support.output import say
from amends.engine.views.checks import checked_key

_STARTER = Path(__file__).with_name("starter")


@click.command()
@click.argument("name", type=click.Path(file_okay=False, path_type=Path))
def command(name: Path) -> None:
    """Write a small working project into the folder NAME, which also names its process."""
    key = checked_key(name.resolve().name)
    contents = {
        name / str(each.relative_to(_STARTER).with_suffix("")).replace("__key__", key): (
            each.read_text(encoding="utf-8")
        )
        for each in sorted(_STARTER.rglob("*.tmpl"))
    }
    if any(f' id="{key}"' in text for text in contents.values()):
        raise click.ClickException(f"The model has an element {key!r}. Choose another name.")
    for path in contents:
        if path.exists():
            raise click.ClickException(f"{str(path)!r} exists, so nothing was written.")
    try:
        for path, text in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text.replace("__key__", key), encoding="utf-8")
    except OSError as error:
        raise click.ClickException(f"{error.filename}: {error.strerror}.") from None
    say(f"The project is in {name}. Its README.md says what to try, beginning with: amends test .")
