"""The Idempotency-Key of a request, as the front door takes it."""

import hashlib

from flask import request

from amends.client.values import encode
from amends.engine.access.principals import Principal
from amends.engine.door import Key
from amends.engine.views.terms import checked_name

KEY_HEADER = "Idempotency-Key"


def request_key(caller: Principal) -> Key | None:
    if (given := request.headers.get(KEY_HEADER)) is None:
        return None
    key = checked_name(f"The header {KEY_HEADER}", given)
    # The key is stored only as a digest, so it salts the fingerprint of a body with a password.
    fingerprint = hashlib.sha256(encode([key, request.method, request.full_path]))
    if request.mimetype == "multipart/form-data":  # Its boundary differs from try to try.
        for _name, file in request.files.items(multi=True):
            fingerprint.update(encode([file.filename, hashlib.sha256(file.read()).hexdigest()]))
            file.seek(0)
    else:
        fingerprint.update(request.get_data())
    return Key(
        hashlib.sha256(encode([caller.credential, key])).hexdigest(), fingerprint.hexdigest()
    )
