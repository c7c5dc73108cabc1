from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

from amends.engine.deployment.files import File


def zipped(entries, method=ZIP_DEFLATED):
    packed = BytesIO()
    with ZipFile(packed, "w", method) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return File("all.zip", packed.getvalue())
