"""Where every student stands: the roster, the gradebook and the results, joined for feedback, report and export."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from nbgrader import api

from haru_lib.base.text import printable
from haru_lib.grading import GradingError
from haru_lib.grading.assignment import Assignment, Exercise
from haru_lib.grading.collecting.attempts import Attempts
from haru_lib.grading.collecting.placing import APART, kept_apart
from haru_lib.grading.collecting.roster import Person, enrolled
from haru_lib.grading.gradebook import graded_students
from haru_lib.grading.notes import (
    AWAITS_MARKING,
    EXCUSED,
    KEPT_APART,
    MARKED_BY_HAND,
    NOT_HANDED_IN,
    SCORED,
    STATUSES,
    WITHDRAWN,
    Note,
)
from haru_lib.grading.reports.lateness import Clock, Timing, spelt
from haru_lib.grading.results import Result
from haru_lib.grading.term import Term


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
    section: str = ""
    timing: Timing = Timing()
    exemption: str = ""  # EXCUSED or WITHDRAWN, if term.toml says so

    @property
    def status(self) -> str:
        if self.exemption and self.result.status in NOT_HANDED_IN:
            return self.exemption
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
    def automatic(self) -> float:
        """What the tests gave, before any mark by hand and any penalty."""
        by_hand = sum(mark.score - (mark.auto or 0) for mark in self.typed.values())
        return round(sum(self.points.values()) - by_hand, 6)

    @property
    def needs_look(self) -> bool:
        return not self.exemption and (self.result.needs_look or bool(self.by_hand) or self.timing.is_marked_late)

    @property
    def explanation(self) -> str:
        parts = [self.result.explanation]
        parts += [f"mark {name} again: {doubt}" for name, doubt in self.doubts.items()]
        unmarked = ", ".join(sorted(self.by_hand - self.doubts.keys()))
        if unmarked and self.result.scored:
            parts.append(f"still to grade by hand: {unmarked}")
        elif unmarked and self.status == MARKED_BY_HAND:
            parts.append(f"no score was typed, so 0 counts, for: {unmarked}")
        return "; ".join(filter(None, [*parts, *self._on_the_term()]))

    def _on_the_term(self) -> Iterator[str]:
        timing = self.timing
        if self.exemption:
            yield f"{self.exemption}, so it does not count"
        if timing.is_extended and timing.deadline:
            yield f"extended to {spelt(timing.deadline)}"
        if self.score is None:
            return
        if timing.days and timing.handed_in and timing.deadline:
            times = f"handed in {spelt(timing.handed_in)}, due {spelt(timing.deadline)}"
            yield f"late penalty of {self.penalty:g} ({times}: day {timing.days}, {timing.percent:g}%)"
        elif self.penalty:
            yield f"late penalty of {self.penalty:g}"
        elif timing.is_marked_late:
            yield "Canvas marks it late, but gives no time, so no penalty; give it with `haru collect FOLDER --at TIME`"
        elif timing.is_unknown:
            yield "no hand-in time, so no late penalty"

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
    people = {person.id: person for person in enrolled(gradebook)}
    students = sorted({*people, *assignment.course.students("submitted", assignment.name)} if only is None else only)
    graded, clock, term = (
        graded_students(gradebook, assignment.name),
        Clock(gradebook, assignment),
        assignment.course.term,
    )
    table = {}
    for student in students:
        person = people.get(student, Person(student))
        standing = table[student] = Standing(
            student, person.name, _current_result(assignment, student, student in graded, person.section)
        )
        standing.section = term.section_of(student, person.section) if term else person.section
        standing.timing = clock.timing(student, standing.section)
        standing.exemption = _exemption(term, assignment.name, student)
    entered = {student: standing for student, standing in table.items() if standing.result.is_in_formgrader}
    _enter_marks(gradebook, assignment, entered)
    for student, standing in entered.items():
        standing.penalty = clock.penalty(student, standing.timing, sum(standing.points.values()), standing.penalty)
    return list(table.values())


def _exemption(term: Term | None, assignment: str, student: str) -> str:
    if term and student in term.withdrawn:
        return WITHDRAWN
    return EXCUSED if term and term.is_excused(assignment, student) else ""


def _enter_marks(gradebook: api.Gradebook, assignment: Assignment, entered: dict[str, Standing]) -> None:
    exercises = {exercise.id: exercise for exercise in assignment.exercises}
    columns = (api.Grade.auto_score, api.Grade.manual_score, api.Grade.extra_credit, api.Grade.needs_manual_grade)
    late = api.SubmittedNotebook.late_submission_penalty
    for student, cell, penalty, *mark in _rows(gradebook, assignment, api.Grade, late, *columns):
        if student in entered and cell in exercises:
            entered[student].enter(exercises[cell], Mark(*mark))
            entered[student].penalty = penalty or 0
    for student, cell, comment in _rows(gradebook, assignment, api.Comment, api.Comment.manual_comment):
        if student in entered and comment:
            entered[student].comments[cell] = comment


def _rows(gradebook: api.Gradebook, assignment: Assignment, kind: Any, *columns: object) -> list[Any]:
    """The student, the cell's grade_id and these columns, for each grade or each comment of the assignment."""
    query = gradebook.db.query(api.SubmittedAssignment.student_id, api.BaseCell.name, *columns).select_from(kind)
    query = query.join(api.BaseCell).join(api.SubmittedNotebook, api.SubmittedNotebook.id == kind.notebook_id)
    query = query.join(api.SubmittedAssignment).join(api.Assignment).filter(api.Assignment.name == assignment.name)
    return list(query.order_by(api.BaseCell.name))


def _current_result(assignment: Assignment, student: str, in_gradebook: bool, section: str = "") -> Result:
    folder = assignment.submitted(student)
    if not folder.is_dir():
        apart = kept_apart(assignment.course, assignment.name, student)
        return Result([Note(KEPT_APART, f"{APART}/{assignment.name}/{it.name}") for it in apart] or [Note("missing")])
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


def in_section(table: list[Standing], section: str) -> list[Standing]:
    if not (found := [standing for standing in table if standing.section == section]):
        known = ", ".join(sorted({standing.section for standing in table} - {""})) or "none"
        raise GradingError(f"nobody is in the section {section!r}. The sections: {known}")
    return found


def status_counts(table: list[Standing]) -> list[tuple[str, int]]:
    counts = Counter(standing.status for standing in table)
    return [(status, counts[status]) for status in STATUSES if counts[status]]


def needing_a_look(table: list[Standing]) -> list[Standing]:
    """Of those who handed something in."""
    return [standing for standing in table if standing.needs_look and standing.status != "missing"]


def without_a_time(table: list[Standing]) -> list[Standing]:
    """Those whose work the late rule cannot judge."""
    handed_in = [standing for standing in table if standing.result.status not in NOT_HANDED_IN]
    return [standing for standing in handed_in if standing.timing.is_unknown and not standing.exemption]


def summary(assignment: Assignment, table: list[Standing], most: int = 15) -> list[str]:
    """Lines for the terminal: how many have each status, and who needs a look."""
    scores = [standing.score for standing in table if standing.score is not None]
    line = f"{assignment.name}: " + ", ".join(f"{count} {status}" for status, count in status_counts(table))
    lines = [line + (f"; mean {sum(scores) / len(scores):.1f} of {assignment.max_score:g}" if scores else "")]
    if untimed := without_a_time(table):
        lines.append(
            f"  {len(untimed)} have no hand-in time, so no late penalty; docs/collecting.md says where to get it"
        )
    flagged = needing_a_look(table)
    for standing in flagged[:most]:
        score = "no score" if standing.score is None else f"{standing.score:g}/{assignment.max_score:g}"
        lines.append(printable(f"  {standing.student}: {standing.status}, {score}: {standing.explanation}"))
    if len(flagged) > most:
        lines.append(f"  and {len(flagged) - most} more, listed in the class report")
    return lines
