"""A student's kernel held more than a run from the top gives it. Where that could matter, a failed test runs again."""

from dataclasses import replace

from haru_lib.grading import code
from haru_lib.grading.execution.job import Outcome, Step
from haru_lib.grading.execution.judge import judge
from haru_lib.grading.execution.session import Session


def give_second_chances(session: Session, outcomes: list[Outcome]) -> None:
    """After the last cell."""
    for position, step in enumerate(session.job.steps):
        first = outcomes[position]
        if step.role != "test" or first.error is None or first.incident:
            continue
        if _has_lost_its_data(session.job.steps, position):
            continue
        outcomes[position] = _with_later_cells(session, outcomes, position)
        if outcomes[position].error and (second := _with_definitions_alone(session, outcomes, position, first)):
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


def _with_definitions_alone(session: Session, outcomes: list[Outcome], position: int, first: Outcome) -> Outcome | None:
    """A line above a definition may fail only here, as `input()` does. Or a later cell has used its name again."""
    steps = session.job.steps
    lacking = set[str]().union(first.lacking, *(it.lacking for it in _answers(steps, outcomes[:position])))
    if not first.lacking or not (cells := _nearest_definitions(steps, position, lacking)):
        return None
    for definitions in cells:
        session.run(Step("added", definitions))
    _run_stopped_answers(session, outcomes[:position])
    second = judge(session, steps[position])
    if second.error is None or (outcomes[position].lacking and not second.lacking):
        defined = set[str]().union(*map(code.bound_names, cells))
        return replace(second, needed_again=sorted(lacking & defined))
    return None


def _answers(steps: list[Step], outcomes: list[Outcome]) -> list[Outcome]:
    return [outcome for step, outcome in zip(steps, outcomes, strict=False) if step.role == "answer"]


def _run_stopped_answers(session: Session, outcomes: list[Outcome]) -> None:
    for step, outcome in zip(session.job.steps, outcomes, strict=False):
        if step.role == "answer" and outcome.lacking:
            session.run(step)


def _nearest_definitions(steps: list[Step], position: int, names: set[str]) -> list[str]:
    """For each name, those of the student's last cell above the test that defines it, or else of the first below."""
    outwards = [*reversed(steps[:position]), *steps[position + 1 :]]
    found, wanted = [], set(names)
    for definitions in (code.definitions(step.code) for step in outwards if step.is_the_students):
        if wanted & code.bound_names(definitions):
            found.append(definitions)
            wanted -= code.bound_names(definitions)
    return found[::-1]


def _tested_names(test: Step) -> set[str]:
    return code.used_names(test.code) | code.used_names(test.hidden)


def _has_lost_its_data(steps: list[Step], position: int) -> bool:
    """A later cell of ours has given one of the test's names another value."""
    tested = _tested_names(steps[position])
    return any(code.defined_names(step.code) & tested for step in steps[position + 1 :] if step.role == "given")


def _defined_too_late(steps: list[Step], position: int) -> list[str]:
    """Names that the student's cells below a test define, and that the test or the student's cells above it use."""
    above = [code.global_names(step.code) for step in steps[:position] if step.is_the_students]
    below = [code.bound_names(step.code) for step in steps[position + 1 :] if step.is_the_students]
    return sorted(_tested_names(steps[position]).union(*above) & set[str]().union(*below))
