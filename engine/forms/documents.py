"""Files that come with a form. The case gets the file, and the field's variable a reference."""

import base64
import hashlib
import mimetypes
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

MAX_FILE_MB = 10
MAX_FILE_BYTES = MAX_FILE_MB * 2**20
MAX_FILES = 100


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes

    @cached_property
    def reference(self) -> dict[str, Any]:
        """In the shape of a Camunda 8 document, which is what models and forms read."""
        name, digest = PureWindowsPath(self.name).name, hashlib.sha256(self.content).hexdigest()
        kind = mimetypes.types_map.get(PurePosixPath(name).suffix.lower())
        return {
            "camunda.document.type": "camunda",
            "storeId": "amends",
            "documentId": digest,
            "contentHash": digest,
            "metadata": {
                "fileName": name,
                "contentType": kind or "application/octet-stream",
                "size": len(self.content),
            },
        }


def as_upload(item: Any) -> Upload | None:
    """A program sends a file as `{"fileName": …, "content": …}`, in base64."""
    match item:
        case Upload():
            return item
        case {"fileName": str(name), "content": str(content)} if len(item) == 2:
            with suppress(ValueError):
                return Upload(name, base64.b64decode("".join(content.split()), validate=True))
    return None


def name_of(reference: Any) -> str | None:
    match reference:
        case {"documentId": _, "metadata": {"fileName": str(name)}}:
            return name
    return None


def is_accepted(reference: dict[str, Any], accept: str) -> bool:
    """As HTML's `accept`: endings such as `.pdf`, and types such as `image/*`."""
    name, kind = reference["metadata"]["fileName"].lower(), reference["metadata"]["contentType"]
    allowed = [each.strip() for each in accept.lower().split(",") if each.strip()]
    return not allowed or any(
        name.endswith(each) if each[0] == "." else each in (kind, f"{kind.split('/')[0]}/*", "*/*")
        for each in allowed
    )
