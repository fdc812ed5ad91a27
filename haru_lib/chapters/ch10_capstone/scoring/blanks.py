"""Which of the student's functions were still blank when an agent called them."""

import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from haru_lib.chapters.ch10_capstone.scoring.scenario import Agent
from haru_lib.checks.core import Mistake

SKIPPED = "calls-skipped-exercise"

_NAME = NotImplementedError.__name__


def skipped(function_name: str) -> Mistake:
    return Mistake(
        SKIPPED, f"에이전트가 부르는 {function_name} 함수가 아직 비어 있습니다. 그 문제를 풀고 답 셀을 실행하세요."
    )


@contextmanager
def noting_blanks(agent: Agent, names: list[str]) -> Iterator[None]:
    """Add to `names` each function of the agent's notebook that raises NotImplementedError.

    It is noted where it is raised, since a tool's error becomes a result and an agent may catch its own.
    """

    def note(error: BaseException, *args: object) -> None:
        NotImplementedError.__init__(error, *args)
        names.append(sys._getframe(1).f_code.co_name)

    notebook = getattr(inspect.unwrap(agent), "__globals__", {})
    if _NAME in notebook:  # the student's own
        yield
        return
    notebook[_NAME] = type(_NAME, (NotImplementedError,), {"__init__": note})
    try:
        yield
    finally:
        del notebook[_NAME]
