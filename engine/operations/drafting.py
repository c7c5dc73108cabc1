"""Changing drafts. No change replaces a file that its author has not seen."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import PurePosixPath

from amends.engine.access.principals import Permission
from amends.engine.access.visibility import Viewer
from amends.engine.deployment import archives
from amends.engine.deployment.blanks import Kind, blank
from amends.engine.deployment.deploying import Deployment
from amends.engine.deployment.files import File
from amends.engine.door import Door, needs
from amends.engine.errors import Conflict, Invalid, NeedsConfirmation, Phrase
from amends.engine.operations import versions
from amends.engine.runtime.names import checked_name
from amends.engine.views import drafts, uploads
from amends.engine.views.drafts import DraftFile
from amends.models.versions import draft_files

MAX_FILES = 200
MAX_BYTES = 16 * 2**20
"""Of all the files of one draft."""

Changes = Mapping[str, bytes | None]
"""By file name. None removes the file."""


@needs(Permission.DEPLOY)
def create(door: Door, draft: str | None, kind: Kind, key: str) -> tuple[str, str]:
    """A blank file, by default in a draft of its own. Gives the names of both."""
    file, name = blank(kind, key), draft or key

    def changes(held: Mapping[str, DraftFile]) -> Changes:
        if file.name in held:
            raise Conflict(Phrase("There is a draft of %(name)s already.", name=file.name))
        return {file.name: file.content}

    change(door, name, changes)
    return name, file.name


@needs(Permission.DEPLOY)
def add(door: Door, draft: str | None, files: Iterable[File], *, replace: bool = False) -> str:
    """Models, forms, and zip files with their tests. By default, to the first process's draft."""
    unpacked = archives.unpack(files, with_tests=True)
    models = [File(_file_name(each.name), each.content) for each in unpacked.files]
    tests = [File(checked_name("A file's name", f.name), f.content) for f in unpacked.tests]
    contents = {each.name: each.content for each in (*models, *tests)}
    if not contents:
        raise Invalid(Phrase("Choose a file."))
    for file in (*models, *tests):
        if contents[file.name] != file.content:
            raise Invalid(Phrase("Two files have the name %(name)s.", name=file.name))
    if draft is None:
        checked, _ = uploads.checked_here(door, models, mark_executable=True)
        stem = PurePosixPath(models[0].name).stem
        draft = next(iter([*checked.sources, *checked.decisions.sources]), stem)

    def changes(held: Mapping[str, DraftFile]) -> Changes:
        for name in () if replace else contents.keys() & held.keys():
            if held[name].content != contents[name]:
                raise NeedsConfirmation(
                    Phrase(
                        "The draft '%(draft)s' has a different %(name)s, saved by %(who)s.",
                        draft=draft,
                        name=name,
                        who=held[name].saved_by,
                    )
                )
        return contents

    change(door, draft, changes)
    return draft


@needs(Permission.DEPLOY)
def save(door: Door, draft: str, file: File, revision: str) -> str:
    """`revision` is that of the content which was edited. Gives the new one."""
    if file.name.startswith(drafts.TESTS):
        raise Invalid(Phrase("%(name)s is no model, decision or form.", name=file.name[:255]))

    def changes(held: Mapping[str, DraftFile]) -> Changes:
        if file.name not in held or held[file.name].content != file.content:
            _check_seen(held, file.name, revision)
        return {file.name: file.content}

    change(door, draft, changes)
    return drafts.revision_of(file.content)


@needs(Permission.DEPLOY)
def remove(door: Door, draft: str, name: str, revision: str) -> None:
    """A model or a test. With its last file, the draft is gone."""

    def changes(held: Mapping[str, DraftFile]) -> Changes:
        _check_seen(held, name, revision)
        return {name: None}

    change(door, draft, changes)


@needs(Permission.DEPLOY)
def deploy(door: Door, name: str, revision: str | None = None) -> Deployment:
    """With the `revision` that was previewed, it is refused if the draft has changed since."""
    draft = drafts.show(door, name)
    if revision not in (None, draft.revision):
        raise Conflict(Phrase("The draft has changed since this preview. Look at it again."))
    return versions.deploy(door, draft.files)


def change(door: Door, draft: str, changes: Callable[[Mapping[str, DraftFile]], Changes]) -> None:
    """`changes` gets the draft's files under a lock, and says what becomes of them."""
    draft = checked_name("A draft's name", draft)

    def write(viewer: Viewer) -> None:
        before = drafts.stored(viewer, door, draft)
        held = {each.name: each for each in (*before.models, *before.tests)}
        wanted = changes(held)
        contents = {name: each.content for name, each in held.items()}
        sizes = [len(each) for each in {**contents, **wanted}.values() if each is not None]
        if len(sizes) > MAX_FILES or sum(sizes) > MAX_BYTES:
            raise Invalid(
                Phrase(
                    "A draft may have at most %(files)s files and %(size)s MB.",
                    files=MAX_FILES,
                    size=MAX_BYTES // 2**20,
                )
            )
        saved = [
            draft_files.FileRow(draft, name, content, viewer.now, door.by.name)
            for name, content in wanted.items()
            if content is not None and content != contents.get(name)
        ]
        drafts.check_contents(viewer, door, {each.name: each.content for each in saved})
        gone = [draft_files.FileKey(draft, name) for name in wanted if wanted[name] is None]
        viewer.database.dialect.write(
            viewer.connection, [(draft_files.SAVE, saved), (draft_files.REMOVE, gone)]
        )

    door.write(write, lock=f"draft.{draft}")


def _check_seen(held: Mapping[str, DraftFile], name: str, revision: str) -> None:
    if name not in held:
        raise Conflict(Phrase("%(name)s has been removed from the draft.", name=name[:255]))
    if held[name].revision != revision:
        who = held[name].saved_by
        raise Conflict(
            Phrase("%(who)s has changed %(name)s since you opened it.", who=who, name=name)
        )


def _file_name(path: str) -> str:
    name = checked_name("A file's name", PurePosixPath(path.replace("\\", "/")).name)
    if not (archives.is_deployable(name) or name.lower().endswith((".xml", ".json"))):
        raise Invalid(Phrase("%(name)s is no model, decision or form.", name=name))
    return name
