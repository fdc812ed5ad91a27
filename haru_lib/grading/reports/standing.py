"""Where every student stands: the roster, the gradebook and the results, joined for feedback, report and export."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from nbgrader import api

from haru_lib.base.text import printable
from haru_lib.grading.assignment import Assignment, Exercise
from haru_lib.grading.collecting.attempts import Attempts
from haru_lib.grading.collecting.roster import enrolled, sections_of
from haru_lib.grading.gradebook import graded_students
from haru_lib.grading.notes import AWAITS_MARKING, MARKED_BY_HAND, SCORED, STATUSES, Note
from haru_lib.grading.results import Result


@dataclass(frozen=True)
class Mark:
    """One row of the gradebook."""

    auto: float | None
    manual: float | None
    extra: float | None
    is_unresolved: bool  # nbgrader's "needs manual grade"

    @property
    def typed(self) -> float | None:
        if self.manual is None and not self.extra:
            return None
        return (self.manual or 0) + (self.extra or 0)

    @property
    def score(self) -> float:
        return ((self.auto or 0) if self.manual is None else self.manual) + (self.extra or 0)


@dataclass
class Standing:
    student: str
    name: str
    result: Result
    points: dict[str, float] = field(default_factory=dict)  # by grade_id, manual scores included
    comments: dict[str, str] = field(default_factory=dict)
    by_hand: set[str] = field(default_factory=set)  # still to be marked in Formgrader, or to be marked again
    penalty: float = 0
    typed: dict[str, Mark] = field(default_factory=dict)  # the marks that were typed there and hold
    doubts: dict[str, str] = field(default_factory=dict)  # and why the others may not

    @property
    def status(self) -> str:
        if self.result.scored:
            return AWAITS_MARKING if self.by_hand else self.result.status
        return MARKED_BY_HAND if self.typed and not self.doubts else self.result.status

    @property
    def score(self) -> float | None:
        """None, never 0 and never a part, for work that is not graded to the end."""
        if self.status not in (*SCORED, MARKED_BY_HAND):
            return None
        return round(sum(self.points.values()) - self.penalty, 6)

    @property
    def needs_look(self) -> bool:
        return self.result.needs_look or bool(self.by_hand)

    @property
    def explanation(self) -> str:
        parts = [self.result.explanation]
        parts += [f"mark {name} again: {doubt}" for name, doubt in self.doubts.items()]
        unmarked = ", ".join(sorted(self.by_hand - self.doubts.keys()))
        if unmarked and self.result.scored:
            parts.append(f"still to grade by hand: {unmarked}")
        elif unmarked and self.status == MARKED_BY_HAND:
            parts.append(f"no score was typed, so 0 counts, for: {unmarked}")
        if self.penalty and self.score is not None:
            parts.append(f"late penalty of {self.penalty:g}")
        return "; ".join(filter(None, parts))

    @property
    def record(self) -> str:
        """The explanation, with everything that the instructor typed."""
        parts = [self.explanation]
        for name, mark in self.typed.items():
            automatic = "" if mark.auto is None else f" (automatic: {mark.auto:g})"
            parts.append(f"{name} set by hand to {mark.score:g}{automatic}")
        parts += [f"comment on {name}: {' '.join(comment.split())}" for name, comment in self.comments.items()]
        return "; ".join(filter(None, parts))

    def has_full_marks(self, exercise: Exercise) -> bool:
        if not exercise.points:
            return exercise.id not in self.result.failures
        return self.points.get(exercise.id, 0) >= exercise.points

    def enter(self, exercise: Exercise, mark: Mark) -> None:
        self.points[exercise.id] = mark.score
        if doubt := self._doubt(exercise, mark):
            self.doubts[exercise.id] = doubt
        elif mark.typed is not None:
            self.typed[exercise.id] = mark
        if doubt or (mark.auto is None and mark.manual is None):
            self.by_hand.add(exercise.id)

    def _doubt(self, exercise: Exercise, mark: Mark) -> str:
        if mark.manual is not None and not 0 <= mark.manual <= exercise.points:
            return f"it has {mark.manual:g} of {exercise.points:g} points"
        doubt = self.result.doubts.get(exercise.id)
        if doubt and mark.typed is not None and doubt.stands(mark.typed, mark.is_unresolved):
            return f"{mark.typed:g} was typed, but {doubt.cause}"
        return ""


def standings(gradebook: api.Gradebook, assignment: Assignment, only: list[str] | None = None) -> list[Standing]:
    """One for each student who is on the roster or has handed in."""
    names, sections = {person.id: person.name for person in enrolled(gradebook)}, sections_of(gradebook)
    students = sorted({*names, *assignment.course.students("submitted", assignment.name)} if only is None else only)
    graded = graded_students(gradebook, assignment.name)
    table = {
        s: Standing(s, names.get(s, ""), _current_result(assignment, s, s in graded, sections.get(s, "")))
        for s in students
    }
    entered = {student: standing for student, standing in table.items() if standing.result.is_in_formgrader}
    exercises = {exercise.id: exercise for exercise in assignment.exercises}

    columns = (api.Grade.auto_score, api.Grade.manual_score, api.Grade.extra_credit, api.Grade.needs_manual_grade)
    late = api.SubmittedNotebook.late_submission_penalty
    for student, cell, penalty, *mark in _rows(gradebook, assignment, api.Grade, late, *columns):
        if student in entered and cell in exercises:
            entered[student].enter(exercises[cell], Mark(*mark))
            entered[student].penalty = penalty or 0
    for standing in entered.values():
        standing.penalty = min(standing.penalty, max(sum(standing.points.values()), 0))  # no score goes below 0
    for student, cell, comment in _rows(gradebook, assignment, api.Comment, api.Comment.manual_comment):
        if student in entered and comment:
            entered[student].comments[cell] = comment
    return list(table.values())


def _rows(gradebook: api.Gradebook, assignment: Assignment, kind: Any, *columns: object) -> list[Any]:
    """The student, the cell's grade_id and these columns, for each grade or each comment of the assignment."""
    query = gradebook.db.query(api.SubmittedAssignment.student_id, api.BaseCell.name, *columns).select_from(kind)
    query = query.join(api.BaseCell).join(api.SubmittedNotebook, api.SubmittedNotebook.id == kind.notebook_id)
    query = query.join(api.SubmittedAssignment).join(api.Assignment).filter(api.Assignment.name == assignment.name)
    return list(query.order_by(api.BaseCell.name))


def _current_result(assignment: Assignment, student: str, in_gradebook: bool, section: str = "") -> Result:
    folder = assignment.submitted(student)
    if not folder.is_dir():
        return Result([Note("missing")])
    result = Result.load(assignment.autograded(student))
    if result is None or (result.scored and not in_gradebook):
        return Result([Note("not graded", "handed in, not yet graded")])
    if Attempts(assignment.course, assignment.name, student, section).waiting():
        return Result([Note("not graded", "another attempt has come to count")])
    if not result.is_of(folder, assignment.autograded(student)):
        return Result([Note("not graded", "the submission changed after grading")])
    if result.source != assignment.digest:
        return Result([Note("not graded", "the assignment changed after grading")])
    return result


def status_counts(table: list[Standing]) -> list[tuple[str, int]]:
    counts = Counter(standing.status for standing in table)
    return [(status, counts[status]) for status in STATUSES if counts[status]]


def needing_a_look(table: list[Standing]) -> list[Standing]:
    """Of those who handed something in."""
    return [standing for standing in table if standing.needs_look and standing.status != "missing"]


def summary(assignment: Assignment, table: list[Standing], most: int = 15) -> list[str]:
    """Lines for the terminal: how many have each status, and who needs a look."""
    scores = [standing.score for standing in table if standing.score is not None]
    line = f"{assignment.name}: " + ", ".join(f"{count} {status}" for status, count in status_counts(table))
    lines = [line + (f"; mean {sum(scores) / len(scores):.1f} of {assignment.max_score:g}" if scores else "")]
    flagged = needing_a_look(table)
    for standing in flagged[:most]:
        score = "no score" if standing.score is None else f"{standing.score:g}/{assignment.max_score:g}"
        lines.append(printable(f"  {standing.student}: {standing.status}, {score}: {standing.explanation}"))
    if len(flagged) > most:
        lines.append(f"  and {len(flagged) - most} more, listed in the class report")
    return lines
