"""From what the kernel replied to outputs that nbgrader scores, and to advice that a student may see."""

import builtins
import re
from dataclasses import replace

import nbformat
from nbgrader.utils import compute_checksum, is_solution

from haru_lib.base.text import printable
from haru_lib.grading.assignment import Assignment, grade_id
from haru_lib.grading.execution.job import Outcome
from haru_lib.grading.notes import Note
from haru_lib.grading.repair.intake import Runnable
from haru_lib.grading.results import Failure, Result

_NOT_ATTEMPTED = Failure("아직 풀지 않은 문제입니다.", attempted=False)
_INCIDENTS = {
    "timed out": "제한 시간 안에 끝나지 않았습니다. 끝나지 않는 반복문이 있는지 확인하세요.",
    "crashed": "실행 도중 커널이 종료되었습니다. 프로세스를 끝내는 코드가 있는지 확인하세요.",
    "out of memory": "메모리를 너무 많이 썼습니다. 끝없이 커지는 리스트가 있는지 확인하세요.",
}
_HIDDEN = "공개된 검사는 통과했지만 다른 입력을 쓰는 비공개 검사에서 틀렸습니다."
_MAX_DETAIL = 3000


def apply_outcomes(assignment: Assignment, runnable: Runnable, outcomes: list[Outcome], result: Result) -> None:
    """Give each cell its outputs, with an error exactly when the cell did not run to its end, and fill `result`."""
    by_id: dict[str, Outcome] = {}
    untouched = set()
    for count, (cell, step, outcome) in enumerate(zip(runnable.cells, runnable.job.steps, outcomes, strict=True), 1):
        errors = [{"output_type": "error", **outcome.error}] if outcome.error else []
        cell.outputs = nbformat.from_dict(outcome.outputs + errors)
        cell.execution_count = count
        by_id[grade_id(cell)] = outcome
        name = grade_id(cell) or f"In [{count}] «{printable(' '.join(cell.source.split())[:40])}»"
        if outcome.incident:
            result.notes.append(Note(outcome.incident, name))
        elif outcome.error and step.role == "given" and grade_id(cell):
            result.notes.append(Note("given failed", f"{name} ({outcome.error['ename']})"))
        if is_solution(cell) and cell.metadata.nbgrader.checksum == compute_checksum(cell):
            untouched.add(name)

    for exercise in assignment.exercises:
        test = by_id.get(exercise.id)
        if test and test.error and exercise.id in assignment.test_steps:
            blank = exercise.answer_id in untouched
            result.failures[exercise.id] = _NOT_ATTEMPTED if blank else _failure(test, by_id.get(exercise.answer_id))


def _failure(test: Outcome, answer: Outcome | None) -> Failure:
    # An answer that could not even be defined is the cause of its test's NameError.
    cause = answer if answer and answer.error and (test.error or {})["ename"] == "NameError" else test
    assert cause.error is not None
    if cause.incident:
        return Failure(_INCIDENTS[cause.incident], misconception=cause.incident.replace(" ", "-"))
    name, message = cause.error["ename"], re.sub(r"\x1b\[[\d;]*m", "", cause.error["evalue"]).strip()
    if name in ("NotAttempted", "NotImplementedError"):
        return _NOT_ATTEMPTED
    if name == "StdinNotImplementedError":
        return Failure("채점할 때는 input()으로 입력을 받을 수 없습니다.", misconception="asks-for-input")
    failure = _advice(name, message, cause)
    return replace(failure, detail=_HIDDEN) if cause.in_hidden else failure


def _advice(name: str, message: str, cause: Outcome) -> Failure:
    if name == "CheckFailed" and message:
        # A check's first line names the mistake without quoting the input, so it is safe even from a hidden test.
        headline, _, detail = message.partition("\n")
        return Failure(headline[:300], detail.strip("\n")[:_MAX_DETAIL], misconception=cause.misconception)
    detail = message[:_MAX_DETAIL]
    if name == "AssertionError":
        return Failure("결과가 기대한 값과 다릅니다.", detail, misconception="wrong-result")
    if cause.in_hidden and not hasattr(builtins, name):  # the name of a class could spell out a hidden input
        return Failure("실행 중에 예상하지 못한 오류가 났습니다.", misconception="raised-an-error")
    return Failure(f"실행 중에 {name} 오류가 났습니다.", detail, misconception=f"raised-{name}")
