"""Turns traces on if the environment asks for them, and only then loads OpenTelemetry."""

import logging
import os
from contextlib import AbstractContextManager, nullcontext

from amends.engine.engine import Engine


def exporting(engine: Engine) -> AbstractContextManager[None]:
    if not any(os.environ.get(f"OTEL_EXPORTER_OTLP_{kind}ENDPOINT") for kind in ("", "TRACES_")):
        return nullcontext()
    try:
        from amends.engine.telemetry.traces import tracing
    except ImportError:
        # Not an error: a platform may set this variable for all its programs.
        logging.getLogger("amends.engine").warning("Traces need Amends with its extra `traces`.")
        return nullcontext()
    return tracing(engine)
