"""A student's kernel held more than a run from the top gives it. Where that could matter, a failed test runs again."""

from dataclasses import replace

from haru_lib.grading import code
from haru_lib.grading.execution.job import Outcome, Step
from haru_lib.grading.execution.judge import judge
from haru_lib.grading.execution.session import Session

_RAN_NOTHING_USEFUL = ("NotImplementedError", "SyntaxError", "IndentationError", "TabError")


def give_second_chances(session: Session, outcomes: list[Outcome]) -> None:
    """After the last cell."""
    for position, step in enumerate(session.job.steps):
        first = outcomes[position]
        if step.role != "test" or first.error is None or first.incident:
            continue
        if _has_lost_its_data(session.job.steps, position):
            continue
        outcomes[position] = _with_later_cells(session, outcomes, position)
        if outcomes[position].error and (second := _past_errors(session, outcomes, position, first)):
            outcomes[position] = second


def _with_later_cells(session: Session, outcomes: list[Outcome], position: int) -> Outcome:
    """The student may have run a later cell first."""
    steps, first = session.job.steps, outcomes[position]
    if not (later := _defined_too_late(steps, position)):
        return first
    _run_stopped_answers(session, outcomes[:position])
    second = judge(session, steps[position])
    if second.error is None or (first.lacking and not second.lacking):
        return replace(second, needed_later=later)
    return first


def _past_errors(session: Session, outcomes: list[Outcome], position: int, first: Outcome) -> Outcome | None:
    """A line may fail only here, as `input()` does, and cut its cell short. Or a later cell has used a name again."""
    steps = session.job.steps
    used = _used_up_to(steps, position)
    stopped = {at for at in range(position) if steps[at].is_the_students and _was_cut_short(outcomes[at])}
    stopped = {at for at in stopped if used & code.bound_names(steps[at].code)}
    lacking = first.lacking.union(*(outcomes[at].lacking for at in stopped))
    if not (again := sorted(stopped | _nearest_definitions(steps, position, lacking))):
        return None
    for at in sorted(again, key=lambda at: steps[at].role == "answer"):  # helpers first
        cell = code.definitions(steps[at].code) if outcomes[at].incident else steps[at].code
        session.run(Step("added", code.past_its_errors(cell)))
    second = judge(session, steps[position])
    if second.error is None or (outcomes[position].lacking and not second.lacking):
        defined = set[str]().union(*(code.bound_names(steps[at].code) for at in again))
        return replace(second, needed_again=sorted(defined & (lacking or used)))
    return None


def _was_cut_short(outcome: Outcome) -> bool:
    """Not by a stub, nor by an error that kept the whole cell from running."""
    return bool(outcome.error and outcome.error["ename"] not in _RAN_NOTHING_USEFUL and not outcome.incident)


def _run_stopped_answers(session: Session, outcomes: list[Outcome]) -> None:
    for step, outcome in zip(session.job.steps, outcomes, strict=False):
        if step.role == "answer" and outcome.lacking:
            session.run(step)


def _nearest_definitions(steps: list[Step], position: int, names: set[str]) -> set[int]:
    """For each name, the student's last cell above the test that binds it, or else the first below."""
    found, wanted = set(), set(names)
    for at in [*reversed(range(position)), *range(position + 1, len(steps))]:
        if steps[at].is_the_students and (bound := wanted & code.bound_names(steps[at].code)):
            found.add(at)
            wanted -= bound
    return found


def _tested_names(test: Step) -> set[str]:
    return code.used_names(test.code) | code.used_names(test.hidden)


def _has_lost_its_data(steps: list[Step], position: int) -> bool:
    """A later cell of ours has given one of the test's names another value."""
    tested = _tested_names(steps[position])
    return any(code.defined_names(step.code) & tested for step in steps[position + 1 :] if step.role == "given")


def _used_up_to(steps: list[Step], position: int) -> set[str]:
    """By the test, and by the student's cells above it."""
    above = [code.global_names(step.code) for step in steps[:position] if step.is_the_students]
    return _tested_names(steps[position]).union(*above)


def _defined_too_late(steps: list[Step], position: int) -> list[str]:
    """Of those names, the ones that the student's cells below the test bind, or that are theirs and changed there."""
    theirs = set[str]().union(*(code.bound_names(step.code) for step in steps if step.is_the_students))
    below = [code.changed_names(step.code) for step in steps[position + 1 :] if step.is_the_students]
    return sorted(_used_up_to(steps, position) & theirs & set[str]().union(*below))
