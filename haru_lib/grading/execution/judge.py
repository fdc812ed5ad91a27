"""One test of a submission: a pass has to be earned, and a failure has to be the answer's own."""

from dataclasses import replace

from haru_lib.grading import code
from haru_lib.grading.execution import tables
from haru_lib.grading.execution.job import Outcome, Step
from haru_lib.grading.execution.session import Session
from haru_lib.grading.execution.surroundings import LABELS

_TAMPERED = "검사가 도는 동안 코드가 검사를 바꾸거나 검사의 변수를 읽었습니다."


def judge(session: Session, test: Step) -> Outcome:
    outcome = _judge(session, test, ())
    if outcome.error is None or outcome.incident or not (spoilt := _spoilt_names(session, outcome)):
        return outcome
    second = _judge(session, test, spoilt)  # the experiment that changed them may have been run after the test
    if second.beats(outcome):
        return replace(second, needed_ours=list(spoilt))
    # An exception that the changed name caused would hide the answer's own mistake. A note tells of the name.
    shows_more = outcome.raised and not (second.raised or second.incident or outcome.beats(second))
    return second if shows_more else outcome


def names_behind_a_false_pass(session: Session, test: Step, failed: Outcome) -> list[str]:
    """Our names that the notebook has changed, if the student saw the test pass because of that."""
    used = code.global_names(test.code)
    changed = sorted(name for name in failed.rebound if name in used or tables.is_label(name))
    if not changed or failed.in_hidden or failed.incident or not session.job.rules.apart:
        return []
    as_they_saw_it = session.probe(replace(test, hidden=""), apart=False)
    return [] if as_they_saw_it.error else changed


def _judge(session: Session, test: Step, lent: tuple[str, ...]) -> Outcome:
    """First as the student left things, since only then can a forgery be proved. Then, if need be, without that."""
    outcome = session.test(test, lent=lent)
    forged = outcome.error is None and _passes_a_wrong_answer(session, test, lent)
    if (replaced := outcome.replaced) and not outcome.incident:
        outcome = _without_their_changes(session, test, lent)
    if session.job.rules.partial_credit and _may_earn_a_part(outcome):
        outcome = _with_every_requirement(session, test, outcome, lent)
    return replace(outcome, forged=forged, replaced=replaced)


def _with_every_requirement(session: Session, test: Step, failed: Outcome, lent: tuple[str, ...]) -> Outcome:
    """The checks go on past a failure. If the first requirement then fails too, the student must see why it is 0."""
    whole = session.test(test, restored=True, forgiving=True, lent=lent)
    advice = list(whole.requirements.values())
    if whole.replaced or not any(advice) or (whole.error and not advice[0]):
        return failed
    return replace(failed, requirements=whole.requirements, mistakes=whole.mistakes, all_judged=whole.error is None)


def _spoilt_names(session: Session, outcome: Outcome) -> tuple[str, ...]:
    """Our names and builtins that the notebook has changed, and that the student's own code reads. Settings too."""
    read = set[str]().union(*(code.global_names(step.code) for step in session.job.steps if step.is_the_students))
    return tuple(name for name in outcome.rebound if name in read or name in LABELS)


def _passes_a_wrong_answer(session: Session, test: Step, lent: tuple[str, ...]) -> bool:
    """Twice, since an accusation must not rest on a race. An error or a time-out proves nothing."""
    if not test.decoys:
        return False
    return all(session.probe(test, stand_in=test.decoys[0], lent=lent).error is None for _ in range(2))


def _without_their_changes(session: Session, test: Step, lent: tuple[str, ...]) -> Outcome:
    outcome = session.test(test, restored=True, lent=lent)
    if outcome.error is None and outcome.replaced:  # the answer itself makes them, each time that it is called
        error = {"ename": "CheckFailed", "evalue": _TAMPERED, "traceback": [_TAMPERED]}
        return replace(outcome, error=error, misconception="changes-the-check", requirements={})
    return outcome


def _may_earn_a_part(outcome: Outcome) -> bool:
    """A requirement has failed, and not the first, without which no other counts."""
    advice = list(outcome.requirements.values())
    return bool(outcome.error and not outcome.incident and any(advice[1:]) and not advice[0])
