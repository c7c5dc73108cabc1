"""How the work has gone: cases by day, time per step, deadlines missed and undos."""

from math import ceil

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from amends.engine.views import trends
from amends.engine.views.processes import with_visible_cases
from amends.engine.views.terms import Figure
from amends.webapp.context import door
from amends.webapp.rendering import page_number
from amends.webapp.routes import opens

PERIODS = (7, 30, 90, 364)
HEAT_LEVELS = 4
_WEEKS_FROM = 100

blueprint = Blueprint("trends", __name__, url_prefix="/trends")


def period() -> int:
    asked = request.args.get("days", 0, type=int)
    return asked if asked in PERIODS else 30


@blueprint.get("")
@opens(trends.read)
def show() -> ResponseReturnValue:
    key, length = request.args.get("process") or None, period()
    processes = {each.process: each for each in with_visible_cases(door())}
    if key is None and len(processes) == 1:
        [key] = processes
    found = trends.read(door(), key, length)
    width = 1 if length < _WEEKS_FROM else 7
    plain_steps = [step for step in found.steps if not step.is_subprocess]
    slowest = max((step.mean_seconds for step in plain_steps), default=0) or 1
    return render_template(
        "trends.html",
        processes=processes,
        process=processes.get(key or ""),
        length=length,
        trends=found,
        total=trends.total(found.days),
        bars=[trends.total(found.days[n : n + width]) for n in range(0, length, width)],
        by_week=width > 1,
        heat={
            step.element: f"heat-{ceil(HEAT_LEVELS * step.mean_seconds / slowest) or 1}"
            for step in plain_steps
        },
    )


@blueprint.get(f"/<any({', '.join(Figure)}):figure>")
@opens(trends.counted)
def counted(figure: str) -> ResponseReturnValue:
    key, element = (request.args.get(name) or None for name in ("process", "element"))
    page = trends.counted(door(), Figure(figure), key, period(), page_number(), element)
    return render_template("counted.html", figure=figure, page=page, length=period())
