"""Marking by hand outside Formgrader's pages: one grader's share of the answers, and a mark from the command line."""

import re
from collections import Counter
from collections.abc import Sequence

from nbgrader import api

from haru_lib.base.text import printable
from haru_lib.grading import GradingError
from haru_lib.grading.assignment import Assignment, Exercise
from haru_lib.grading.assignment.folder import CourseFolder
from haru_lib.grading.gradebook import find_submission, open_gradebook
from haru_lib.grading.outputs import named_for
from haru_lib.grading.reports.rendering import render, write_page
from haru_lib.grading.reports.standing import Standing, in_section, standings


def find_exercises(assignment: Assignment, question: str) -> list[Exercise]:
    """By the id of the cell with the points, the id of its answer, or the number in its title."""
    exact = [it for it in assignment.exercises if it.id == question]
    found = exact or [it for it in assignment.exercises if question in (it.answer_id, _number(it))]
    if not found:
        listed = ", ".join(exercise.id for exercise in assignment.exercises)
        raise GradingError(f"{assignment.name} has no question {question!r}. It has: {listed}")
    return found


def _number(exercise: Exercise) -> str:
    found = re.match(r"\D*?\s(\d+)\b", exercise.title)
    return found[1] if found else ""


def share_out(course: CourseFolder, name: str, questions: Sequence[str], section: str, url: str) -> None:
    """Write a page of the answers to `questions`, or else to the questions that await marking."""
    assignment = Assignment(course, course.assignments([name])[0])
    with open_gradebook(course) as gradebook:
        table, pages = standings(gradebook, assignment), _formgrader_ids(gradebook, assignment)
    table = in_section(table, section) if section else table
    table = [standing for standing in table if standing.result.is_in_formgrader and not standing.exemption]
    unmarked = Counter(exercise for standing in table for exercise in standing.by_hand)
    exercises = [exercise for question in questions for exercise in find_exercises(assignment, question)]
    exercises = exercises or [exercise for exercise in assignment.exercises if unmarked[exercise.id]]
    listed = [(exercise, _unmarked_first(table, exercise)) for exercise in exercises]
    path = course.root / named_for("marking.html", assignment.name, section, *questions)
    values = {"assignment": assignment, "questions": listed, "section": section, "pages": pages}
    write_page(path, render("marking.html", url=url.rstrip("/"), **values))
    course.share()
    print(f"{path}: {len(table)} students, {sum(unmarked[it.id] for it in exercises)} answers still to mark")


def _formgrader_ids(gradebook: api.Gradebook, assignment: Assignment) -> dict[str, str]:
    """Of each student's notebook."""
    query = gradebook.db.query(api.SubmittedAssignment.student_id, api.SubmittedNotebook.id).join(api.SubmittedNotebook)
    return dict(query.join(api.Assignment).filter(api.Assignment.name == assignment.name).all())


def _unmarked_first(table: list[Standing], exercise: Exercise) -> list[Standing]:
    return sorted(table, key=lambda standing: exercise.id not in standing.by_hand)


def mark(course: CourseFolder, name: str, student: str, question: str, score: float | None, comment: str) -> None:
    """As typing it in Formgrader does. With no `score`, the automatic one counts again."""
    assignment = Assignment(course, course.assignments([name])[0])
    exercise, *others = find_exercises(assignment, question)
    if others:
        listed = ", ".join(it.id for it in [exercise, *others])
        raise GradingError(f"that question has several tests; name one: {listed}")
    if score is not None and not 0 <= score <= exercise.points:
        raise GradingError(f"question {question} has {exercise.points:g} points, so it cannot get {score:g}")
    with open_gradebook(course) as gradebook:
        (before,) = standings(gradebook, assignment, [student])
        if not before.result.is_in_formgrader or find_submission(gradebook, assignment.name, student) is None:
            raise GradingError(f"{student} has no graded work in {assignment.name}: {before.explanation}")
        _enter(gradebook, exercise, (assignment.notebook, assignment.name, student), score, comment)
        (after,) = standings(gradebook, assignment, [student])
    was, now = (standing.points.get(exercise.id, 0) for standing in (before, after))
    total = f"no score yet ({after.status})" if after.score is None else f"{after.score:g} of {assignment.max_score:g}"
    print(printable(f"{student} {after.name}, {exercise.title}: {was:g} -> {now:g}. {assignment.name}: {total}."))
    print("`haru report` puts it into the feedback and the reports.")


def _enter(
    gradebook: api.Gradebook, exercise: Exercise, work: tuple[str, str, str], score: float | None, comment: str
) -> None:
    if comment:
        if exercise.is_tested and not exercise.answer_id:
            raise GradingError(f"{exercise.id} has no answer cell to hold a comment")
        entry = gradebook.find_comment(exercise.answer_id or exercise.id, *work)
        if comment not in (entry.manual_comment or ""):
            entry.manual_comment = f"{entry.manual_comment or ''}\n\n{comment}".strip()
    grade = gradebook.find_grade(exercise.id, *work)
    grade.manual_score, grade.needs_manual_grade = score, score is None and grade.auto_score is None
    gradebook.db.commit()
