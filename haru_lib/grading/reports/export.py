"""Grades with one row for each student and assignment."""

from collections.abc import Sequence
from pathlib import Path

from nbgrader import api

from haru_lib.grading.assignment import Assignment
from haru_lib.grading.assignment.folder import CourseFolder
from haru_lib.grading.collecting.roster import enrolled
from haru_lib.grading.gradebook import find_submission
from haru_lib.grading.reports.spreadsheet import write_csv, write_table
from haru_lib.grading.reports.standing import Standing, standings

COLUMNS = ("assignment", "student_id", "score", "max_score", "status", "name", "notes")
NBGRADER_COLUMNS = (
    *("assignment", "duedate", "timestamp", "student_id", "last_name", "first_name", "email"),
    *("raw_score", "late_submission_penalty", "score", "max_score", "status"),
)

Table = list[tuple[Assignment, Standing]]


def grade_table(course: CourseFolder, gradebook: api.Gradebook, names: Sequence[str] = ()) -> Table:
    """Every student in the assignments named, or by default in those that anyone has handed in."""
    chosen = course.assignments(names) if names else course.handed_in()
    assignments = [Assignment(course, name) for name in chosen]
    return [(assignment, standing) for assignment in assignments for standing in standings(gradebook, assignment)]


def write_grades(path: Path, table: Table) -> None:
    rows = [(a.name, s.student, s.score, a.max_score, s.status, s.name, s.record) for a, s in table]
    write_table(path, {"Grades": [COLUMNS, *rows]})


def write_nbgrader_grades(path: Path, table: Table, gradebook: api.Gradebook) -> None:
    """The columns of nbgrader's own export, with a status and with no 0 for work that was not graded."""
    people = {person.id: (person.last_name, person.first_name, person.email) for person in enrolled(gradebook)}
    due = dict(gradebook.db.query(api.Assignment.name, api.Assignment.duedate).all())
    rows: list[Sequence[object]] = [NBGRADER_COLUMNS]
    for a, s in table:
        submission = find_submission(gradebook, a.name, s.student)
        numbers = [*_scores(s), str(float(a.max_score))]
        who = (s.student, *people.get(s.student, ("", "", "")))
        rows.append((a.name, due.get(a.name), submission and submission.timestamp, *who, *numbers, s.status))
    write_csv(path, rows, "utf-8")


def _scores(standing: Standing) -> list[str]:
    """The raw score, the penalty and the score, spelt as nbgrader does."""
    if standing.score is None:
        return ["", "", ""]
    return [str(float(number)) for number in (standing.score + standing.penalty, standing.penalty, standing.score)]
