"""Where a service answers after a 202. The signature admits it, not an account."""

from flask import Blueprint, Flask, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import RequestEntityTooLarge

from amends.engine.engine import Engine
from amends.engine.errors import Rejected
from amends.engine.operations.jobs import CALLBACK_PATH, SIGNATURE_HEADER, Callbacks
from amends.webapp.errors import status_of
from amends.webapp.routes import public


def register(app: Flask, engine: Engine) -> None:
    blueprint, callbacks = Blueprint("callbacks", __name__), Callbacks(engine)

    @blueprint.post(f"{CALLBACK_PATH}/<job_id>")
    @public
    def receive(job_id: str) -> ResponseReturnValue:
        try:
            if not request.is_json:
                return {"error": "Send the body as application/json."}, 415
            signature = request.headers.get(SIGNATURE_HEADER, "")
            return {"applied": callbacks.receive(job_id, signature, request.get_data())}
        except Rejected as rejection:
            return {"error": str(rejection)}, status_of(rejection)
        except RequestEntityTooLarge:
            return {"error": f"A callback holds at most {request.max_content_length:,} bytes."}, 413

    app.extensions["csrf"].exempt(blueprint)
    app.register_blueprint(blueprint)
