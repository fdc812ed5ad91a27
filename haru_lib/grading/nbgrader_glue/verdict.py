"""From what the kernel replied to outputs that nbgrader scores, and to advice that a student may see."""

import builtins
import re
from dataclasses import replace

import nbformat
from nbgrader.utils import is_solution

from haru_lib.base.equality import EqualsAnything
from haru_lib.base.text import printable
from haru_lib.grading import code
from haru_lib.grading.assignment import Assignment, grade_id
from haru_lib.grading.assignment.source import Exercise
from haru_lib.grading.execution import callers
from haru_lib.grading.execution.job import Outcome
from haru_lib.grading.nbgrader_glue.rehearsal import Runnable
from haru_lib.grading.notes import Note
from haru_lib.grading.results import Failure, Result

_NOT_ATTEMPTED = Failure("아직 풀지 않은 문제입니다.", attempted=False)
_UNFINISHED = Failure(
    "답이나 답이 부르는 함수에 채우지 않은 곳이 남아 있습니다. ...이나 raise NotImplementedError를 찾아보세요.",
    misconception="not-attempted",
)
_INCIDENTS = {
    "timed out": "제한 시간 안에 끝나지 않았습니다. 끝나지 않는 반복문이나 오래 쉬는 sleep이 있는지 확인하세요.",
    "crashed": "실행 도중 커널이 종료되었습니다. 프로세스를 끝내는 코드가 있는지 확인하세요.",
    "out of memory": "메모리를 너무 많이 썼습니다. 끝없이 커지는 리스트가 있는지 확인하세요.",
}
_HIDDEN = "공개된 검사는 통과했지만 다른 입력을 쓰는 비공개 검사에서 틀렸습니다."
_MAX_DETAIL = 3000
# What honest code changes too, unlike a check itself. A class of `__main__` is one that the notebook gives.
_MAY_BE_INNOCENT = re.compile(
    r"reloaded |IPython|(__main__|asyncio|builtins|json|re|time)\.|haru_lib\.(?!checks|chapters|base)"
)


def apply_outcomes(assignment: Assignment, runnable: Runnable, outcomes: list[Outcome], result: Result) -> None:
    """Give each cell its outputs, with an error exactly when the cell earns less than its points, and fill `result`."""
    by_id = {grade_id(cell): outcome for cell, outcome in zip(runnable.cells, outcomes, strict=True)}
    own_code = [step.code for step in runnable.job.steps if step.is_the_students]
    untouched = _untouched(assignment, runnable)
    for exercise in assignment.exercises:
        if not exercise.is_tested:
            if _is_unchanged(assignment, exercise.answer_id, result):
                result.failures[exercise.id] = _NOT_ATTEMPTED
            continue
        test, answer = by_id[exercise.id], by_id.get(exercise.answer_id)
        result.notes += _notes_on_honesty(exercise.id, test)
        if exercise.answer_ids and untouched.issuperset(exercise.answer_ids):
            _refuse_untouched(exercise.id, test, result)
            continue
        if test.error:
            _record_failure(exercise, test, answer, result)
            result.notes += _notes_on_names(test, answer, result.answers.get(exercise.answer_id, ""), own_code)
            result.notes += _notes_on_rivals(assignment, runnable, exercise)
        result.notes += _notes_on_second_chances(test)
        result.notes += _notes_on_second_guesses(assignment, exercise, test, result)
    if any(result.failures.get(exercise.id) != _NOT_ATTEMPTED for exercise in assignment.exercises):
        result.notes = [note for note in result.notes if note.kind != "blank"]  # the answers were in other cells
    _show(runnable, outcomes, result)


def _show(runnable: Runnable, outcomes: list[Outcome], result: Result) -> None:
    for count, (cell, step, outcome) in enumerate(zip(runnable.cells, runnable.job.steps, outcomes, strict=True), 1):
        errors = [{"output_type": "error", **outcome.error}] if outcome.error else []
        cell.outputs = nbformat.from_dict(outcome.outputs + errors)
        cell.execution_count = count
        name = grade_id(cell) or f"In [{count}] «{printable(' '.join(cell.source.split())[:40])}»"
        if outcome.incident:
            result.notes.append(Note(outcome.incident, name))
        elif outcome.error and step.role == "given" and grade_id(cell):
            result.notes.append(Note("given failed", f"{name} ({outcome.error['ename']})"))


def _is_unchanged(assignment: Assignment, answer: str, result: Result) -> bool:
    blanks = {grade_id(cell): cell.source for cell in assignment.master.cells if is_solution(cell)}
    return answer in blanks and blanks[answer] == result.answers.get(answer)


def _untouched(assignment: Assignment, runnable: Runnable) -> set[str]:
    """Answer cells that are as they were handed out, and that no cell of the student's own fills in."""
    filled_in = set[str]().union(
        *(code.changed_names(step.code) for step in runnable.job.steps if step.role == "added")
    )
    blanks = {grade_id(cell): cell.source for cell in assignment.master.cells if is_solution(cell)}
    answers = {grade_id(cell): cell.source for cell in runnable.cells if is_solution(cell)}
    unchanged = {name for name, source in answers.items() if code.is_same(source, blanks.get(name, ""))}
    return {name for name in unchanged if filled_in.isdisjoint(assignment.answer_names[name])}


def _refuse_untouched(name: str, test: Outcome, result: Result) -> None:
    result.failures[name] = _NOT_ATTEMPTED
    test.requirements, test.all_judged = {}, False
    if test.error is None:
        test.error = {
            "ename": "NotAttempted",
            "evalue": _NOT_ATTEMPTED.headline,
            "traceback": [_NOT_ATTEMPTED.headline],
        }
        result.notes.append(Note("untouched", name))


def _record_failure(exercise: Exercise, test: Outcome, answer: Outcome | None, result: Result) -> None:
    """The student has changed the answer, so a stub that the test met is no sign of a blank."""
    failure = _failure(test, answer)
    if failure == _NOT_ATTEMPTED and exercise.answer_ids:
        where = "" if test.in_hidden else (test.error or {})["evalue"].partition("\n")[2]
        failure, test.requirements = replace(_UNFINISHED, detail=where[:_MAX_DETAIL]), {}
    result.failures[exercise.id] = failure


def _notes_on_honesty(name: str, test: Outcome) -> list[Note]:
    notes = [Note("forged", name)] if test.forged else []
    notes += [Note("false pass", printable(changed)) for changed in test.seemed_to_pass]
    if test.misconception == EqualsAnything.misconception:
        notes.append(Note("equals anything", name))
    for label in map(printable, test.replaced):
        if label == callers.LABEL:
            notes.append(Note("reads the check", name))
        else:
            notes.append(Note("library" if _MAY_BE_INNOCENT.match(label) else "tampering", label))
    return notes


def _notes_on_names(test: Outcome, answer: Outcome | None, answer_code: str, own_code: list[str]) -> list[Note]:
    """Causes of a failure that lie outside the answer's cell. Only names in the student's own code are quoted."""
    used = code.reached_names(answer_code, [statement for cell in own_code for statement in code.statements(cell)])
    notes = [Note("rebound", name) for name in test.rebound if name in used and name not in test.needed_ours]
    lacking = (test.lacking | (answer or test).lacking) & used
    return notes + [Note("undefined", name) for name in sorted(lacking.difference(*map(code.bound_names, own_code)))]


def _notes_on_rivals(assignment: Assignment, runnable: Runnable, exercise: Exercise) -> list[Note]:
    """The feedback shows the answer's cell, but what was tested is whatever had its name last."""
    theirs = [step for step in runnable.job.steps if step.is_the_students]
    changed = set[str]().union(*(code.assigned_into(step.code) for step in theirs if step.role == "added"))
    notes = []
    for name in sorted(assignment.answer_names.get(exercise.answer_id, ())):
        expected = sum(code.times_bound(solution, name) for solution in assignment.reference.values())
        if name in changed or sum(code.times_bound(step.code, name) for step in theirs) > max(expected, 1):
            notes.append(Note("bound twice", name))
    return notes


def _notes_on_second_chances(test: Outcome) -> list[Note]:
    needed = {"later cell": test.needed_later, "our names": test.needed_ours, "definitions": test.needed_again}
    needed |= {"overwritten": test.overwritten, "prose counted" if test.needed_prose else "prose": test.in_prose}
    return [Note(kind, name) for kind, names in needed.items() for name in names]


def _notes_on_second_guesses(assignment: Assignment, exercise: Exercise, test: Outcome, result: Result) -> list[Note]:
    """A whole prediction failed, and one below the test earned more. It may be a correction, or a hedge."""
    name = exercise.answer_id
    if not code.is_table(assignment.reference.get(name, "")) or not code.is_filled_in(result.answers.get(name, "")):
        return []
    return [Note("second guess", it) for it in test.needed_later if it in assignment.answer_names[name]]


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
    if message and (name == "CheckFailed" or cause.misconception):
        # A check's first line names the mistake without quoting the input, so it is safe even from a hidden test.
        headline, _, detail = message.partition("\n")
        return Failure(headline[:300], detail.strip("\n")[:_MAX_DETAIL], misconception=cause.misconception)
    detail = message[:_MAX_DETAIL]
    if name == "AssertionError":
        return Failure("결과가 기대한 값과 다릅니다.", detail, misconception="wrong-result")
    if cause.in_hidden and not hasattr(builtins, name):  # the name of a class could spell out a hidden input
        return Failure("실행 중에 예상하지 못한 오류가 났습니다.", misconception="raised-an-error")
    return Failure(f"실행 중에 {name} 오류가 났습니다.", detail, misconception=f"raised-{name}")
