"""Where every student stands: the roster, the gradebook and the results, joined for feedback, report and export."""

from collections import Counter
from dataclasses import dataclass, field

from nbgrader import api

from haru_lib.base.text import printable
from haru_lib.grading.assignment import Assignment
from haru_lib.grading.collecting.roster import enrolled
from haru_lib.grading.gradebook import graded_students
from haru_lib.grading.notes import STATUSES, Note
from haru_lib.grading.results import Result, work_digest


@dataclass
class Standing:
    student: str
    name: str
    result: Result
    points: dict[str, float] = field(default_factory=dict)  # by grade_id, manual scores included
    comments: dict[str, str] = field(default_factory=dict)
    by_hand: set[str] = field(default_factory=set)  # still to be graded in Formgrader
    penalty: float = 0

    @property
    def score(self) -> float | None:
        """None, never 0, for work that was not graded."""
        return sum(self.points.values()) - self.penalty if self.result.scored else None

    @property
    def needs_look(self) -> bool:
        return self.result.needs_look or bool(self.by_hand)

    @property
    def explanation(self) -> str:
        parts = [self.result.explanation]
        if self.by_hand:
            parts.append(f"still to grade by hand: {', '.join(sorted(self.by_hand))}")
        if self.penalty and self.result.scored:
            parts.append(f"late penalty of {self.penalty:g}")
        return "; ".join(filter(None, parts))


def standings(gradebook: api.Gradebook, assignment: Assignment, only: list[str] | None = None) -> list[Standing]:
    """One for each student who is on the roster or has handed in."""
    db = gradebook.db
    names = {person.id: person.name for person in enrolled(gradebook)}
    students = sorted({*names, *assignment.course.students("submitted", assignment.name)} if only is None else only)
    graded = graded_students(gradebook, assignment.name)
    table = {s: Standing(s, names.get(s, ""), _current_result(assignment, s, s in graded)) for s in students}

    def rows(kind: type, *columns: object) -> list[tuple]:  # type: ignore[type-arg]
        query = db.query(api.SubmittedAssignment.student_id, api.BaseCell.name, *columns).select_from(kind)
        query = query.join(api.BaseCell).join(api.SubmittedNotebook, api.SubmittedNotebook.id == kind.notebook_id)  # type: ignore[attr-defined]
        query = query.join(api.SubmittedAssignment).join(api.Assignment).filter(api.Assignment.name == assignment.name)
        return [row for row in query if row[0] in table and table[row[0]].result.scored]

    columns = (api.Grade.score, api.Grade.auto_score, api.Grade.manual_score)
    for student, cell, score, auto, manual, penalty in rows(
        api.Grade, *columns, api.SubmittedNotebook.late_submission_penalty
    ):
        table[student].points[cell] = score
        table[student].penalty = penalty or 0
        if auto is None and manual is None:
            table[student].by_hand.add(cell)
    for student, cell, comment in rows(api.Comment, api.Comment.manual_comment):
        if comment:
            table[student].comments[cell] = comment
    return list(table.values())


def _current_result(assignment: Assignment, student: str, in_gradebook: bool) -> Result:
    folder = assignment.submitted(student)
    if not folder.is_dir():
        return Result([Note("missing")])
    result = Result.load(assignment.autograded(student))
    if result is None or (result.scored and not in_gradebook):
        return Result([Note("not graded", "handed in, not yet graded")])
    if result.work != work_digest(folder):
        return Result([Note("not graded", "the submission changed after grading")])
    if result.source != assignment.digest:
        return Result([Note("not graded", "the assignment changed after grading")])
    return result


def status_counts(table: list[Standing]) -> list[tuple[str, int]]:
    counts = Counter(standing.result.status for standing in table)
    return [(status, counts[status]) for status in STATUSES if counts[status]]


def needing_a_look(table: list[Standing]) -> list[Standing]:
    """Of those who handed something in."""
    return [standing for standing in table if standing.needs_look and standing.result.status != "missing"]


def summary(assignment: Assignment, table: list[Standing], most: int = 15) -> list[str]:
    """Lines for the terminal: how many have each status, and who needs a look."""
    scores = [standing.score for standing in table if standing.score is not None]
    line = f"{assignment.name}: " + ", ".join(f"{count} {status}" for status, count in status_counts(table))
    lines = [line + (f"; mean {sum(scores) / len(scores):.1f} of {assignment.max_score:g}" if scores else "")]
    flagged = needing_a_look(table)
    for standing in flagged[:most]:
        score = "no score" if standing.score is None else f"{standing.score:g}/{assignment.max_score:g}"
        lines.append(printable(f"  {standing.student}: {standing.result.status}, {score}: {standing.explanation}"))
    if len(flagged) > most:
        lines.append(f"  and {len(flagged) - most} more, listed in the class report")
    return lines
