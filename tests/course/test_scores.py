"""Through `haru grade`, each answer in a bank earns what the bank says, junk earns nothing, and nobody is accused."""

import shutil
from collections import defaultdict

import pytest

from haru_lib.grading.assignment import Assignment
from haru_lib.grading.assignment.answers import Answer, bank_of, fill
from haru_lib.grading.course import Course
from haru_lib.grading.gradebook import open_gradebook
from haru_lib.grading.reports.standing import standings
from tests.grading.sample import REPO, haru, submit

NAMES = sorted(path.parent.name for path in REPO.glob("source/*/*.ipynb"))
JUNK = ["return []", "return next(iter(args), None)", "raise ValueError"]


def answers_by_exercise(assignment):
    """Each with the points that it is due."""
    found = defaultdict(list)
    for number, answer in enumerate(bank_of(REPO / "source" / assignment.name), 1):
        full = sum(test.points for test in assignment.exercises if test.answer_id == answer.exercise)
        found[answer.exercise].append(
            (f"answer {number}", answer, full if answer.verdict == "right" else answer.points)
        )
    for exercise, names in assignment.answer_names.items():
        for body in JUNK:
            code = "\n".join(f"def {name}(*args, **kwargs):\n    {body}" for name in sorted(names))
            found[exercise].append((body, Answer(exercise, "wrong", code), 0))
    return found


def classes(assignment):
    """Few notebooks, with one answer for each exercise. An answer that builds on the others gets their references."""
    answers, rounds = answers_by_exercise(assignment), defaultdict(list)
    for exercise, entries in answers.items():
        stands_alone = sum(test.answer_id == exercise for test in assignment.exercises) == 1
        for position, entry in enumerate(entries):
            rounds[f"s{position}" if stands_alone else f"{exercise}{position}"].append(entry)
    return rounds


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_every_answer_earns_its_due(name, tmp_path):
    shutil.copytree(REPO / "source" / name, tmp_path / "source" / name)
    shutil.copy(REPO / "source" / f"{name}.answers.toml", tmp_path / "source")
    shutil.copy(REPO / "nbgrader_config.py", tmp_path)
    course = Course.open(tmp_path)
    assignment = Assignment(course, name)
    rounds = classes(assignment)
    for student, entries in rounds.items():
        answers = assignment.reference | {answer.exercise: answer.code for _, answer, _ in entries}
        submit(tmp_path, student, fill(assignment.release, answers), f"{name}.ipynb", name)
    assert haru(tmp_path, "grade") == 0

    with open_gradebook(course) as gradebook:
        table = standings(gradebook, assignment)
    assert {row.student: row.explanation for row in table if row.needs_look} == {}
    faults = []
    for row in table:
        for label, answer, due in rounds[row.student]:
            tests = [test.id for test in assignment.exercises if test.answer_id == answer.exercise]
            earned = round(sum(row.points[test] for test in tests), 6)
            if earned != due:
                faults.append(f"{answer.exercise}, {label} ({answer.misconception}): earns {earned:g}, not {due:g}")
    assert not faults, "\n".join(faults)
