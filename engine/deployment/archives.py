"""Takes the models and forms out of zip files. Limits are checked before unpacking."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import PurePosixPath
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from amends.engine.bpmn.spiff.files import is_schema_file, schemas_named_in
from amends.engine.decisions import SUFFIXES
from amends.engine.deployment.files import File
from amends.engine.findings import refusal

MAX_FILES = 500
MAX_ENTRIES = 5000
MAX_UNPACKED_BYTES = 32 * 2**20
MAX_RATIO = 200

TESTS = "scenarios/"
"""The folder of a project, and of a draft, that has a folder for each test."""

_WANTED = (".bpmn", ".bpmn2", ".bpmn20.xml", ".bpmn.xml", ".form", *SUFFIXES)
_ENTRY_MARK = b"PK\x01\x02"
_IN_PARTS = "Deploy it in parts."
_AGAIN = "Pack it again, as a plain zip file without a password."


@dataclass
class Unpacked:
    files: list[File] = field(default_factory=list)
    tests: list[File] = field(default_factory=list)
    """Only if they were asked for. Each is named `scenarios/NAME/scenario.yaml`."""
    skipped: list[str] = field(default_factory=list)
    """The names of what archives held besides models and forms."""
    size: int = 0

    def make_room(self, name: str, count: int, size: int) -> None:
        self.size += size
        if len(self.files) + len(self.tests) + count > MAX_FILES:
            raise refusal(name, f"A deployment may have at most {MAX_FILES} files.", _IN_PARTS)
        if self.size > MAX_UNPACKED_BYTES:
            cause = f"A deployment may have at most {MAX_UNPACKED_BYTES // 2**20} MB, unpacked."
            raise refusal(name, cause, _IN_PARTS)


def unpack(files: Iterable[File], *, with_tests: bool = False) -> Unpacked:
    """Files other than archives stay as they are. Raises ModelRefused."""
    unpacked = Unpacked()
    for file in files:
        if file.name.lower().endswith(".zip"):
            try:
                _add_archive(unpacked, file, with_tests)
            except (BadZipFile, EOFError, RuntimeError, ValueError, zlib.error) as error:
                cause = f"This zip file cannot be read: {error!s:.200}."
                raise refusal(file.name, cause, _AGAIN) from None
        else:
            unpacked.make_room(file.name, 1, len(file.content))
            unpacked.files.append(file)
    return unpacked


def _add_archive(unpacked: Unpacked, file: File, with_tests: bool) -> None:
    only_models = "Pack only the models, decisions and forms."
    # Opening an archive reads its whole directory, so the entries are counted first.
    if len(file.content) > MAX_UNPACKED_BYTES or file.content.count(_ENTRY_MARK) > MAX_ENTRIES:
        megabytes = MAX_UNPACKED_BYTES // 2**20
        cause = f"A zip file may have at most {megabytes} MB and {MAX_ENTRIES:,} entries."
        raise refusal(file.name, cause, only_models)
    with ZipFile(BytesIO(file.content)) as archive:
        entries = [each for each in archive.infolist() if not each.filename.endswith("/")]
        wanted = list(filter(_is_wanted, entries))
        if not wanted:
            raise refusal(
                file.name, "This zip file holds no .bpmn, .dmn or .form file.", only_models
            )
        models = _extract(unpacked, file, archive, wanted)
        unpacked.files += models
        if schemas := [each for each in entries if is_schema_file(each.filename)]:
            named = {
                PurePosixPath(model.name).parent / name
                for model in models
                for name in schemas_named_in(model.content)
            }
            schemas = [each for each in schemas if _path(each) in named]
            unpacked.files += _extract(unpacked, file, archive, schemas)
        tests = list(filter(_is_test, entries)) if with_tests else []
        unpacked.tests += [
            File("/".join(PurePosixPath(each.name).parts[-3:]), each.content)
            for each in _extract(unpacked, file, archive, tests)
        ]
        taken = {*wanted, *schemas, *tests}
        unpacked.skipped += [each.filename for each in entries if each not in taken]


def _extract(unpacked: Unpacked, file: File, archive: ZipFile, wanted: list[ZipInfo]) -> list[File]:
    size = sum(each.file_size for each in wanted)
    unpacked.make_room(file.name, len(wanted), size)
    if size > MAX_RATIO * len(file.content):
        cause = f"This zip file unpacks to more than {MAX_RATIO} times its size."
        raise refusal(file.name, cause, "Deploy the files themselves.")
    files = []
    for each in wanted:
        # Only with these methods does reading stop at the size that an entry states.
        if each.flag_bits & 1 or each.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            cause = f"'{each.filename:.200}' is encrypted, or packed by an unusual method."
            raise refusal(file.name, cause, _AGAIN)
        with archive.open(each) as stream:
            files.append(File(str(_path(each)), stream.read(each.file_size)))
    return files


def _path(entry: ZipInfo) -> PurePosixPath:
    return PurePosixPath(entry.filename.replace("\\", "/"))


def _is_wanted(entry: ZipInfo) -> bool:
    return is_deployable(str(_path(entry)))


def _is_test(entry: ZipInfo) -> bool:
    return _path(entry).match(f"{TESTS}*/scenario.yaml") and not _is_hidden(_path(entry))


def _is_hidden(path: PurePosixPath) -> bool:
    return any(part.startswith((".", "__MACOSX")) for part in path.parts)


def is_deployable(name: str) -> bool:
    """Whether a file in a folder or an archive is a model, a decision or a form."""
    path = PurePosixPath(name)
    return path.name.lower().endswith(_WANTED) and not _is_hidden(path)
