"""How late work came, and what that costs. It is worked out for every report, so a changed date needs no new run."""

import logging
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from nbgrader import api
from nbgrader.preprocessors import AssignLatePenalties

from haru_lib.grading.assignment import Assignment
from haru_lib.grading.collecting.origin import is_marked_late
from haru_lib.grading.term.times import handed_in_at


@dataclass(frozen=True)
class Timing:
    """One student's times for one assignment, in the term's zone."""

    handed_in: datetime | None = None
    due: datetime | None = None  # for their section
    deadline: datetime | None = None  # with their extension
    days: int = 0  # late, by the term's rule
    percent: float = 0  # of the assignment's points
    is_needed: bool = False  # the term's rule would apply, if the time were known
    is_marked_late: bool = False  # by Canvas, which does not say how late

    @property
    def is_extended(self) -> bool:
        return self.deadline != self.due

    @property
    def lateness(self) -> timedelta:
        return max(self.handed_in - self.deadline, timedelta()) if self.handed_in and self.deadline else timedelta()

    @property
    def is_unknown(self) -> bool:
        return self.is_needed and self.handed_in is None


class Clock:
    """term.toml's dates and rule where it has them; else the gradebook's dates and nbgrader's plugin."""

    def __init__(self, gradebook: api.Gradebook, assignment: Assignment) -> None:
        self._assignment, self._course = assignment, assignment.course
        self._term = self._course.term
        due = gradebook.db.query(api.Assignment.duedate).filter_by(name=assignment.name).scalar()
        self._due: datetime | None = due and due.replace(tzinfo=UTC).astimezone(self._course.zone)
        extensions = gradebook.db.query(api.SubmittedAssignment.student_id, api.SubmittedAssignment.extension)
        self._extensions = dict(extensions.join(api.Assignment).filter(api.Assignment.name == assignment.name).all())
        penalties = AssignLatePenalties(config=self._course.config)
        self._plugin = penalties.plugin_class(parent=penalties, log=logging.Logger("late", logging.ERROR))

    def timing(self, student: str, section: str) -> Timing:
        handed_in, (due, deadline) = self._handed_in(student), self._dates(student, section)
        timing = Timing(handed_in, due, deadline)
        if not (self._term and self._term.late and deadline):
            return timing
        days = self._term.late.days(timing.lateness)
        marked = handed_in is None and is_marked_late(self._assignment.submitted(student))
        return replace(timing, days=days, percent=self._term.late.percent(days), is_needed=True, is_marked_late=marked)

    def penalty(self, student: str, timing: Timing, score: float, stored: float) -> float:
        """`stored` is the gradebook's, which holds only where no time could have set it."""
        if timing.is_needed:
            penalty = self._assignment.max_score * timing.percent / 100
        elif timing.lateness:
            penalty = self._plugin.late_submission_penalty(student, score, timing.lateness.total_seconds()) or 0
        else:
            penalty = 0 if timing.handed_in else stored
        return round(max(0, min(penalty, score)), 6)

    def _dates(self, student: str, section: str) -> tuple[datetime | None, datetime | None]:
        name = self._assignment.name
        if self._term and (due := self._term.due(name, section)):
            return due, self._term.deadline(name, student, section)
        return self._due, self._due and self._due + (self._extensions.get(student) or timedelta())

    def _handed_in(self, student: str) -> datetime | None:
        try:
            time = handed_in_at(self._assignment.submitted(student), self._course.zone)
        except ValueError:  # the result has a note on it
            return None
        return time and time.astimezone(self._course.zone)


def spelt(time: datetime) -> str:
    """With seconds only if it has them, since they can decide."""
    return f"{time:%Y-%m-%d %H:%M:%S}".removesuffix(":00")
