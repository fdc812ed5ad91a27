"""Partial credit: a test's named requirements earn its points one by one."""

from collections.abc import Collection

from haru_lib.grading.execution.job import Outcome
from haru_lib.grading.results import Requirement


def requirements_of(test: Outcome, rehearsed: Outcome, grave: Collection[str]) -> list[Requirement]:
    """Named as the solution's run names them, since a student's kernel could say anything."""
    is_judged = test.error is None or test.all_judged
    found = []
    for name in rehearsed.requirements:
        if advice := test.requirements.get(name):
            found.append(Requirement(name, "failed", advice, test.mistakes.get(name) in grave))
        elif test.error is None or (is_judged and name in test.requirements):
            found.append(Requirement(name, "kept" if name in rehearsed.starter_meets else "met"))
        else:
            found.append(Requirement(name, "not judged"))
    return found


def partial_points(requirements: list[Requirement], points: float) -> float:
    """Equal shares, halved for each grave mistake and rounded down to a tenth.

    What the starter met has a share only if the answer has broken it.
    """
    states = [requirement.state for requirement in requirements if requirement.state != "kept"]
    met = states.count("met")
    if not 0 < met < len(states):
        return 0
    halvings = sum(requirement.is_grave for requirement in requirements)
    earned = points * met / len(states) / 2**halvings
    return int(round(earned * 10, 6)) / 10
