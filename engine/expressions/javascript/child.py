"""The process that runs scripts: a line of JSON comes in for each, and one goes back.

QuickJS has no files, network or environment. Each script gets a new interpreter.
"""

import json
import signal
import sys
from pathlib import Path

import quickjs

_PRELUDE = Path(__file__).with_name("prelude.js").read_text(encoding="utf-8")
_GRACE_SECONDS = 0.5


def serve(seconds: float, megabytes: int) -> None:
    for request in sys.stdin.buffer:
        if sys.platform != "win32":
            # QuickJS does not look at its limit inside a regular expression or a built-in's loop.
            # This signal ends the process, also when its parent has gone.
            signal.setitimer(signal.ITIMER_PROF, seconds + _GRACE_SECONDS)
        context = quickjs.Context()
        context.set_memory_limit(megabytes * 2**20)
        context.set_time_limit(seconds)
        try:
            answer = context.eval(_PRELUDE)(request.decode())
        except Exception as error:  # A limit was reached, which a script cannot catch.
            answer = json.dumps({"error": str(error).partition("\n")[0]})
        sys.stdout.buffer.write(answer.encode(errors="replace") + b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve(float(sys.argv[1]), int(sys.argv[2]))
