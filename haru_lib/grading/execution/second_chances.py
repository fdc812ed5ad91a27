"""A student's kernel held more than a run from the top gives it. Where that could matter, a failed test runs again."""

import builtins
import functools
from dataclasses import replace

from haru_lib.grading import code
from haru_lib.grading.execution import lineage
from haru_lib.grading.execution.job import Outcome, Step
from haru_lib.grading.execution.judge import judge
from haru_lib.grading.execution.session import Session

_RAN_NOTHING_USEFUL = ("NotImplementedError", "SyntaxError", "IndentationError", "TabError")


def give_second_chances(session: Session, outcomes: list[Outcome]) -> None:
    """After the last cell. Each kind is done with before the next, which alters the kernel further."""
    steps = session.job.steps
    for position in _worth_another_run(steps, outcomes):
        first = outcomes[position]
        outcomes[position] = _with_later_cells(session, outcomes, position)
        if outcomes[position].error and (second := _past_errors(session, outcomes, position, first)):
            outcomes[position] = second
    for position in _worth_another_run(steps, outcomes):
        outcomes[position] = _past_syntax_errors(session, outcomes, position)
    for position in _worth_another_run(steps, outcomes):
        outcomes[position] = _with_buried_definitions(session, outcomes[position], position)
    for position in _worth_another_run(steps, outcomes):
        outcomes[position] = _with_earlier_values(session, outcomes[position], position)
    for position in _worth_another_run(steps, outcomes):
        outcomes[position] = _with_builtins_back(session, outcomes[position], position)
    for position in _failed(steps, outcomes) if session.job.prose else []:
        outcomes[position] = _with_prose(session, outcomes[position], position)


def _failed(steps: list[Step], outcomes: list[Outcome]) -> list[int]:
    return [at for at, step in enumerate(steps) if step.role == "test" and outcomes[at].error]


def _worth_another_run(steps: list[Step], outcomes: list[Outcome]) -> list[int]:
    return [at for at in _failed(steps, outcomes) if not outcomes[at].incident and not _has_lost_its_data(steps, at)]


def _with_buried_definitions(session: Session, first: Outcome, position: int) -> Outcome:
    """Even if they fail too, advice on the function is of more use than advice on what took its name."""
    if not (buried := lineage.buried_definitions(session.job.steps, position)):
        return first
    session.run(Step("added", code.past_its_errors("\n".join(buried.values()))))
    second = judge(session, session.job.steps[position])
    is_no_better = not second.beats(first) and second.complaint == first.complaint
    if is_no_better or second.incident or first.beats(second):
        return first
    return replace(second, overwritten=list(buried))


def _with_earlier_values(session: Session, first: Outcome, position: int) -> Outcome:
    """A cell that the student ran after the test, but that stands above it, may have used a helper's name again."""
    steps, best = session.job.steps, first
    traced = [lineage.trace(steps, position, choose) for choose in (lineage.nearest, lineage.original)]
    for statements, names in {it.code: sorted(it.overwritten) for it in traced if it.overwritten}.items():
        session.run(Step("added", code.past_its_errors(statements)))
        second = judge(session, steps[position])
        if second.beats(best):
            best = replace(second, overwritten=names)
        elif second.complaint != first.complaint and not best.overwritten:
            best = replace(best, overwritten=names)
        if best.error is None:
            break
    return best


def _with_builtins_back(session: Session, first: Outcome, position: int) -> Outcome:
    """A definition keeps what a name meant when it ran, as in `default_factory=list` after `list = ...`."""
    steps = session.job.steps
    tested = _tested_names(steps[position])
    answers = [step.code for step in steps[:position] if step.role == "answer" and tested & code.bound_names(step.code)]
    used = set[str]().union(*map(code.global_names, answers))
    if not (shadowed := [name for name in first.rebound if name in used and name in vars(builtins)]):
        return first
    for cell in [*(f"del {name}" for name in shadowed), *answers]:
        session.run(Step("added", code.past_its_errors(cell)))
    second = judge(session, steps[position])
    return replace(second, needed_ours=shadowed) if second.beats(first) else first


def _with_prose(session: Session, first: Outcome, position: int) -> Outcome:
    """The answer's cell holds a draft or a half, and a Markdown cell the rest."""
    steps, pieces = session.job.steps, session.job.prose
    defined = [code.defined_names(piece) | code.bound_names(piece) for piece in pieces]
    wanted = lineage.trace(steps, position, lineage.nearest).names & set[str]().union(*defined)
    if not wanted:
        return first
    if _has_lost_its_data(steps, position):
        return replace(first, in_prose=sorted(wanted))
    reached = code.reached_names("\n".join(wanted), pieces)
    for piece in (piece for piece, names in zip(pieces, defined, strict=True) if names & reached):
        session.run(Step("added", code.past_its_errors(piece)))
    second = judge(session, steps[position])
    return replace(second if second.beats(first) else first, in_prose=sorted(wanted), needed_prose=second.beats(first))


def _with_later_cells(session: Session, outcomes: list[Outcome], position: int) -> Outcome:
    """The student may have run a later cell first."""
    steps, first = session.job.steps, outcomes[position]
    if not (later := _defined_too_late(steps, position)):
        return first
    _run_stopped_answers(session, outcomes[:position])
    second = judge(session, steps[position])
    if second.beats(first) or (first.lacking and not second.lacking):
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
    if second.beats(outcomes[position]) or (outcomes[position].lacking and not second.lacking):
        defined = set[str]().union(*(code.bound_names(steps[at].code) for at in again))
        return replace(second, needed_again=sorted(defined & (lacking or used)))
    return None


def _past_syntax_errors(session: Session, outcomes: list[Outcome], position: int) -> Outcome:
    """A half-typed line keeps its whole cell from running, but the student ran the cell before typing it."""
    steps, first = session.job.steps, outcomes[position]
    stopped = [steps[at].code for at in range(position) if steps[at].is_the_students and outcomes[at].error]
    readable = [code.without_unreadable_blocks(cell) for cell in stopped] if first.lacking else []
    reached = code.reached_names("\n".join(first.lacking), readable)
    if not (cells := [cell for cell in readable if reached & code.bound_names(cell)]):
        return first
    for cell in cells:
        session.run(Step("added", code.past_its_errors(cell)))
    second = judge(session, steps[position])
    if second.error:  # what is left may be half a function, which must earn no share
        return first
    defined = set[str]().union(*map(code.bound_names, cells))
    return replace(second, needed_again=sorted(defined & first.lacking))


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


@functools.lru_cache(maxsize=256)
def _tested_names(test: Step) -> frozenset[str]:
    return frozenset(code.used_names(test.code) | code.used_names(test.hidden))


def _has_lost_its_data(steps: list[Step], position: int) -> bool:
    """A later cell of ours has given one of the test's names another value."""
    tested = _tested_names(steps[position])
    return any(code.defined_names(step.code) & tested for step in steps[position + 1 :] if step.role == "given")


def _used_up_to(steps: list[Step], position: int) -> frozenset[str]:
    """By the test, and by the student's cells above it."""
    above = [code.global_names(step.code) for step in steps[:position] if step.is_the_students]
    return _tested_names(steps[position]).union(*above)


def _defined_too_late(steps: list[Step], position: int) -> list[str]:
    """Of those names, the ones that the student's cells below the test bind, or that are theirs and changed there."""
    theirs = set[str]().union(*(code.bound_names(step.code) for step in steps if step.is_the_students))
    below = [code.changed_names(step.code) for step in steps[position + 1 :] if step.is_the_students]
    return sorted(_used_up_to(steps, position) & theirs & set[str]().union(*below))
