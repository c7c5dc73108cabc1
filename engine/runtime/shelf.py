"""Keeps settled jobs out of their case's row, where they would slow every save.

A job that a person has marked done, or skipped, is remembered only because its worker may yet
answer. Each is saved in a row of its own, which only such an answer reads.
"""

from amends.engine.runtime import doubts, state
from amends.engine.runtime.case import Case
from amends.engine.runtime.effects import Effects, PartKey
from amends.engine.runtime.token import Token
from amends.engine.runtime.work import JobWork


def is_shelf(part: int) -> bool:
    """Its number is the job's id, negative so as not to clash with an instance's."""
    return part < 0


def put_away(case: Case, effects: Effects) -> None:
    for step, was_shelved in case.remnants.items():
        token = case.tasks.get(step)
        if token and _is_settled(token):
            effects.parts.append(state.serialize_alone(token, -step))
            case.remove(token)
            case.has_shelf = True
        elif was_shelved:
            effects.parts_gone.append(PartKey(case.id, -step))
    case.remnants.clear()


def take_down(case: Case, step: int) -> Token | None:
    if case.has_shelf and step not in case.remnants and (row := case.host.part(case.id, -step)):
        state.restore_part(case, row)
        case.remnants[step] = True
        return case.tasks[step]
    return None


def _is_settled(token: Token) -> bool:
    return doubts.is_remnant(token) and not (token.incident or token.work_as(JobWork).unsettled)
