"""Made-up submissions from an assignment's answer bank, for the demo and the benchmarks."""

import random

from nbformat import NotebookNode

from haru_lib.grading.assignment.answers import bank_of, fill
from haru_lib.grading.assignment.source import Assignment


class SyntheticClass:
    def __init__(self, assignment: Assignment, seed: int = 0) -> None:
        self._assignment = assignment
        self._random = random.Random(seed)
        self._bank = bank_of(assignment.course.folder("source", assignment.name))

    def notebook(self, right: float, wrong: float = 0) -> tuple[NotebookNode, float]:
        """A notebook with answers right or wrong by these chances, or else blank, and the score that it is due."""
        answers, score = {}, 0.0
        for exercise, reference in self._assignment.reference.items():
            verdict = self._draw(right, wrong)
            choices = [answer for answer in self._bank if (answer.exercise, answer.verdict) == (exercise, verdict)]
            tests = [test for test in self._assignment.exercises if test.answer_id == exercise]
            if verdict == "right":
                answers[exercise] = self._random.choice([*(answer.code for answer in choices), reference])
                score += sum(test.points for test in tests)
            elif choices and len(tests) == 1:  # of several tests it might pass some, and the bank does not say which
                chosen = self._random.choice(choices)
                answers[exercise] = chosen.code
                score += chosen.points if self._assignment.partial_credit else 0
        return fill(self._assignment.release, answers), round(score, 6)

    def _draw(self, right: float, wrong: float) -> str:
        chance = self._random.random()
        if chance < right:
            return "right"
        return "wrong" if chance < right + wrong else "blank"
