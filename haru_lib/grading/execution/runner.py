"""Run a submission so that every pass is earned, and no right answer is lost to the order of its cells."""

import time
from contextlib import ExitStack

from haru_lib.grading.execution.job import Job, Outcome, Step
from haru_lib.grading.execution.judge import judge, names_behind_a_false_pass
from haru_lib.grading.execution.launch import Launcher
from haru_lib.grading.execution.second_chances import give_second_chances
from haru_lib.grading.execution.session import Session

_DECOY_SECONDS = 2  # a wrong answer that takes longer to fail is of no use
_CHEAP_SECONDS = 0.03  # one that fails sooner is not worth bettering
_SEARCH_SECONDS = 0.7  # after which only the last is still tried, if another will do. No student is graded meanwhile


def run(job: Job, launcher: Launcher) -> list[Outcome]:
    """One outcome for each step."""
    with ExitStack() as cleanup:
        session = Session(job, launcher, cleanup)
        test = _rehearse if job.rehearsal else judge
        outcomes = [test(session, step) if step.role == "test" else session.run(step) for step in job.steps]
        if not job.rehearsal:
            give_second_chances(session, outcomes)
            _find_false_passes(session, outcomes)
        return outcomes


def _find_false_passes(session: Session, outcomes: list[Outcome]) -> None:
    """Last of all, so that a run with the student's own checks and data can change no score."""
    for step, outcome in zip(session.job.steps, outcomes, strict=True):
        if step.role == "test" and outcome.error:
            outcome.seemed_to_pass = names_behind_a_false_pass(session, step, outcome)


def _rehearse(session: Session, test: Step) -> Outcome:
    outcome = session.test(test)
    if outcome.error or not session.job.rules.apart:
        return outcome
    outcome.decoy = _cheapest_decoy(session, test)
    if session.job.rules.partial_credit and len(outcome.requirements) > 1:
        starter = session.probe(test, stand_in=test.starter, forgiving=True)
        if starter.error is None:  # or it stopped at the first requirement, and meets none
            outcome.starter_meets = [name for name, advice in starter.requirements.items() if not advice]
    return outcome


def _cheapest_decoy(session: Session, test: Step) -> str:
    """Of the wrong answers that the test judges wrong, rather than trips over. Failing that, the starter."""
    seconds: dict[str, float] = {}
    deadline = time.monotonic() + _SEARCH_SECONDS
    for decoy in test.decoys:
        started = time.monotonic()
        if seconds and started > deadline and decoy != test.decoys[-1]:
            continue
        if _is_a_verdict(session.probe(test, _DECOY_SECONDS, stand_in=decoy)):
            seconds[decoy] = time.monotonic() - started
            if seconds[decoy] < _CHEAP_SECONDS:
                break
    if seconds:
        return min(seconds, key=seconds.__getitem__)
    blank = session.probe(test, _DECOY_SECONDS, stand_in=test.starter) if test.starter else Outcome()
    return test.starter if blank.error and not blank.incident else ""


def _is_a_verdict(outcome: Outcome) -> bool:
    """An answer that raised would fail under a forged check too."""
    return (outcome.error or {}).get("ename") in ("CheckFailed", "AssertionError") and not outcome.raised
