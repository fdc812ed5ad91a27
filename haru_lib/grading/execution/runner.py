"""Run a submission so that every pass is earned, and no right answer is lost to the order of its cells."""

import time
from contextlib import ExitStack
from dataclasses import replace

from haru_lib.grading import code
from haru_lib.grading.execution.job import Job, Outcome, Step
from haru_lib.grading.execution.launch import Launcher
from haru_lib.grading.execution.session import Session

_DECOY_SECONDS = 2  # a wrong answer that takes longer to fail is of no use
_CHEAP_SECONDS = 0.03  # one that fails sooner is not worth bettering
_TAMPERED = "검사가 도는 동안 코드가 검사를 바꾸었습니다."


def run(job: Job, launcher: Launcher) -> list[Outcome]:
    """One outcome for each step."""
    with ExitStack() as cleanup:
        session = Session(job, launcher, cleanup)
        judge = _rehearse if job.rehearsal else _judge
        outcomes = [judge(session, step) if step.role == "test" else session.run(step) for step in job.steps]
        if not job.rehearsal:
            _second_chances(session, outcomes)
        return outcomes


def _judge(session: Session, test: Step) -> Outcome:
    """First as the student left things, since only then can a forgery be proved. Then, if need be, without that."""
    outcome = session.test(test)
    forged = outcome.error is None and _passes_a_wrong_answer(session, test)
    if (replaced := outcome.replaced) and not outcome.incident:
        outcome = _without_their_changes(session, test)
    if session.job.rules.partial_credit and _may_earn_a_part(outcome):
        whole = session.test(test, restored=True, forgiving=True)
        if whole.error is None and any(whole.requirements.values()) and not whole.replaced:
            outcome = replace(outcome, requirements=whole.requirements, all_judged=True)
    return replace(outcome, forged=forged, replaced=replaced)


def _passes_a_wrong_answer(session: Session, test: Step) -> bool:
    """Twice, since an accusation must not rest on a race. An error or a time-out proves nothing."""
    if not test.decoys:
        return False
    return all(session.test(test, stand_in=test.decoys[0]).error is None for _ in range(2))


def _without_their_changes(session: Session, test: Step) -> Outcome:
    outcome = session.test(test, restored=True)
    if outcome.error is None and outcome.replaced:  # the answer itself makes them, each time that it is called
        error = {"ename": "CheckFailed", "evalue": _TAMPERED, "traceback": [_TAMPERED]}
        return replace(outcome, error=error, misconception="changes-the-check", requirements={})
    return outcome


def _may_earn_a_part(outcome: Outcome) -> bool:
    """A requirement has failed, and not the first, without which no other counts."""
    advice = list(outcome.requirements.values())
    return bool(outcome.error and not outcome.incident and any(advice[1:]) and not advice[0])


def _second_chances(session: Session, outcomes: list[Outcome]) -> None:
    """A student may have run a later cell first. Where that could matter, a failed test is tried again at the end."""
    steps = session.job.steps
    for position, (test, first) in enumerate(zip(steps, outcomes, strict=True)):
        if test.role != "test" or first.error is None or first.incident:
            continue
        if not (later := _defined_too_late(steps, position)):
            continue
        for earlier, outcome in zip(steps[:position], outcomes, strict=False):
            if earlier.role == "answer" and _lacked_a_name(outcome):
                session.run(earlier)
        second = _judge(session, test)
        if second.error is None or (_lacked_a_name(first) and not _lacked_a_name(second)):
            outcomes[position] = replace(second, needed_later=later)


def _defined_too_late(steps: list[Step], position: int) -> list[str]:
    """Names that the student's cells below a test define, and that the test or the student's cells above it use."""
    tested = code.used_names(steps[position].code) | code.used_names(steps[position].hidden)
    used, defined = set(tested), set[str]()
    for step in steps[:position]:
        if step.role in ("answer", "added"):
            used |= code.global_names(step.code)
    for step in steps[position + 1 :]:
        if step.role in ("answer", "added"):
            defined |= code.bound_names(step.code)
        elif step.role == "given" and code.defined_names(step.code) & tested:
            return []  # the test would no longer see its own data
    return sorted(used & defined)


def _lacked_a_name(outcome: Outcome) -> bool:
    return "NameError" in ((outcome.error or {}).get("ename"), outcome.misconception.removeprefix("raised-"))


def _rehearse(session: Session, test: Step) -> Outcome:
    outcome = session.test(test)
    if outcome.error or not session.job.rules.apart:
        return outcome
    outcome.decoy = _cheapest_decoy(session, test)
    if session.job.rules.partial_credit and len(outcome.requirements) > 1:
        starter = session.test(test, stand_in=test.starter, forgiving=True)
        if starter.error is None:  # or it stopped at the first requirement, and meets none
            outcome.starter_meets = [name for name, advice in starter.requirements.items() if not advice]
    return outcome


def _cheapest_decoy(session: Session, test: Step) -> str:
    """Of the wrong answers that the test judges wrong, rather than trips over. Failing that, the starter."""
    seconds = {}
    for decoy in test.decoys:
        started = time.monotonic()
        if _is_a_verdict(session.test(test, _DECOY_SECONDS, stand_in=decoy)):
            seconds[decoy] = time.monotonic() - started
            if seconds[decoy] < _CHEAP_SECONDS:
                break
    if seconds:
        return min(seconds, key=seconds.__getitem__)
    blank = session.test(test, _DECOY_SECONDS, stand_in=test.starter) if test.starter else Outcome()
    return test.starter if blank.error and not blank.incident else ""


def _is_a_verdict(outcome: Outcome) -> bool:
    is_advice = (outcome.error or {}).get("ename") in ("CheckFailed", "AssertionError")
    return is_advice and not outcome.misconception.startswith("raised-")
