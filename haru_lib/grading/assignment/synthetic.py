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
        answers, solved = {}, set()
        for exercise, reference in self._assignment.reference.items():
            verdict = self._draw(right, wrong)
            choices = [answer.code for answer in self._bank if (answer.exercise, answer.verdict) == (exercise, verdict)]
            if verdict == "wrong" and sum(test.answer_id == exercise for test in self._assignment.exercises) > 1:
                choices = []  # it might pass some of the tests, and the bank does not say which
            if verdict == "right":
                choices.append(reference)
                solved.add(exercise)
            if choices:
                answers[exercise] = self._random.choice(choices)
        score = sum(exercise.points for exercise in self._assignment.exercises if exercise.answer_id in solved)
        return fill(self._assignment.release, answers), score

    def _draw(self, right: float, wrong: float) -> str:
        chance = self._random.random()
        if chance < right:
            return "right"
        return "wrong" if chance < right + wrong else "blank"
