"""Answers on their way to the server, each encoded by itself so that none can spoil another."""

from collections import deque
from dataclasses import dataclass

from msgspec import Raw
from msgspec.structs import replace

from amends.client import answers
from amends.client.handlers import Job
from amends.client.values import checked_all, encode

_MAX_ANSWERS = 500
_MAX_ANSWER_BYTES = 31 * 1024 * 1024
_BATCH_BYTES = 512 * 1024
_LONGEST_TEXT = 2000


@dataclass(slots=True)
class Letter:
    answer: answers.Answer | answers.Extension
    content: Raw
    admits: Job | None = None
    """A job that is to run only if this extension of its lease is granted."""

    @property
    def is_final(self) -> bool:
        return not isinstance(self.answer, answers.Extension)


def extension(job_id: str, seconds: float, admits: Job | None = None) -> Letter:
    answer = answers.Extension(job_id, seconds)
    return Letter(answer, Raw(encode(answer)), admits)


def sealed(answer: answers.Answer) -> Letter:
    try:
        if isinstance(answer, answers.Failure):
            answer = replace(answer, cause=_sendable(answer.cause), error=None)
        else:
            answer = replace(answer, variables=checked_all(answer.variables))
        if isinstance(answer, answers.Refusal):
            answer.message = _sendable(answer.message)
        if len(content := encode(answer)) > _MAX_ANSWER_BYTES:
            raise ValueError(f"It is larger than {_MAX_ANSWER_BYTES // 2**20} MB.")
    except Exception as error:  # A handler's own Mapping may raise anything.
        return sealed(answers.unusable(answer.job_id, answers.text_of(error)))
    return Letter(answer, Raw(content))


def _sendable(text: str) -> str:
    return text[:_LONGEST_TEXT].encode(errors="replace").decode()


def take_batch(letters: deque[Letter]) -> list[Letter]:
    batch: list[Letter] = []
    size = 0
    while letters and len(batch) < _MAX_ANSWERS:
        size += len(letters[0].content)
        if batch and size > _BATCH_BYTES:
            break
        batch.append(letters.popleft())
    return batch
