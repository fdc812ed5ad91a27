"""The final sheet: one row for each student."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

from nbgrader import api

from haru_lib.grading import GradingError
from haru_lib.grading.assignment import Assignment
from haru_lib.grading.assignment.folder import CourseFolder
from haru_lib.grading.collecting.roster import enrolled
from haru_lib.grading.notes import KEPT_APART, WITHDRAWN
from haru_lib.grading.reports.lateness import spelt
from haru_lib.grading.reports.standing import in_section, standings
from haru_lib.grading.reports.term.letters import give_letters
from haru_lib.grading.reports.term.totals import Item, Record, Tables, records, weights

Row = Sequence[object]


@dataclass
class Sheet:
    course: CourseFolder
    tables: Tables  # of the assignments that anyone has handed in
    records: list[Record]
    to_come: list[str]  # assignments with a weight that are not among them

    @classmethod
    def of(cls, course: CourseFolder, tables: Tables) -> "Sheet":
        found, term = records(course, tables), course.term
        present = {assignment.name for assignment, _ in tables}
        weighted = [name for name, rules in term.assignments.items() if rules.weight] if term else []
        if term and term.letters:
            give_letters(found, term.letters)
        return cls(course, tables, found, [name for name in weighted if name not in present])

    def of_section(self, section: str) -> "Sheet":
        """Totals and letters stay those of the whole class."""
        tables = [(assignment, in_section(table, section)) for assignment, table in self.tables]
        return replace(self, tables=tables, records=[it for it in self.records if it.section == section])

    @property
    def assignments(self) -> list[Assignment]:
        return [assignment for assignment, _ in self.tables]

    @property
    def weights(self) -> dict[str, float]:
        return weights(self.course, self.assignments)

    def status(self, record: Record) -> str:
        if record.has_withdrawn:
            return WITHDRAWN
        if record.total is None:
            return "incomplete"
        if _has_a_late_mark(record) or any(item.standing.status == "ambiguous" for item in record.counted):
            return "provisional"
        return "so far" if self.to_come or any(item.is_still_open for item in record.items if item.applies) else "final"

    def rows(self) -> list[Row]:
        names = [assignment.name for assignment in self.assignments]
        rows: list[Row] = [("student_id", "name", "section", *names, "total", "letter", "status", "working", "notes")]
        for it in self.records:
            outcome = (it.total, it.letter, self.status(it), it.working, "; ".join(self.notes(it)))
            rows.append((it.student, it.name, it.section, *map(_cell, it.items), *outcome))
        return rows

    def key(self) -> list[Row]:
        """What each column is out of, and what it weighs."""
        rows: list[Row] = [("assignment", "title", "max_score", "weight", "due")]
        for it in self.assignments:
            due = self.course.term and self.course.term.due(it.name)
            rows.append((it.name, it.title, it.max_score, self.weights[it.name], spelt(due) if due else ""))
        return rows

    def notes(self, record: Record) -> Iterator[str]:
        if record.has_withdrawn and self.course.term:
            yield f"withdrew on {self.course.term.withdrawn[record.student]}"
            return
        for item in record.items:
            if facts := ", ".join(_facts(item)):
                yield f"{item.assignment.name}: {facts}"
        if record.is_tied_at_the_line:
            yield "tied with others across a quota's line"

    def remarks(self) -> Iterator[str]:
        """What the instructor should know before the sheet is taken for final."""
        if self.to_come:
            yield f"Totals are so far: not counted yet are {', '.join(self.to_come)}."
        if unweighted := [name for name, weight in self.weights.items() if not weight]:
            yield f"No weight, so not counted: {', '.join(unweighted)}."
        if untimed := sum(_is_untimed(item) for record in self.records for item in record.items):
            yield f"Submissions with no hand-in time, and so no late penalty: {untimed}."
        groups: dict[str, Callable[[Record], object]] = {
            "No total until you run `haru grade`": lambda it: "not graded" in _awaited(it),
            "No total until you accept or delete work in submitted/.apart/": lambda it: KEPT_APART in _awaited(it),
            "No total until you have marked their work": lambda it: _awaited(it) - {"not graded", KEPT_APART},
            "No letter under the quota until everyone has a total": self._awaits_a_letter,
            "Marked late by Canvas, and not penalised until you give the time": _has_a_late_mark,
            "Tied across a quota's line (see letters.ties)": attrgetter("is_tied_at_the_line"),
        }
        for remark, applies in groups.items():
            if students := [record.student for record in filter(applies, self.records)]:
                yield f"{remark}: {_some(students)}."

    def _awaits_a_letter(self, record: Record) -> bool:
        return bool(self.course.term and self.course.term.letters and record.total is not None and not record.letter)


def read_sheet(course: CourseFolder, gradebook: api.Gradebook, wanted: Sequence[str] = ()) -> Sheet:
    """Of the assignments that anyone has handed in, or those of them that are `wanted`."""
    handed_in = course.handed_in()
    names = [name for name in course.assignments(wanted) if name in handed_in]
    if not names:
        raise GradingError(f"nobody has handed in {', '.join(wanted)}" if wanted else "submitted/ is empty")
    students = sorted({*course.senders(), *(person.id for person in enrolled(gradebook))})
    assignments = [Assignment(course, name) for name in sorted(names, key=lambda name: _due(course, name))]
    return Sheet.of(course, [(it, standings(gradebook, it, students)) for it in assignments])


def _due(course: CourseFolder, name: str) -> float:
    due = course.term and course.term.due(name)
    return due.timestamp() if due else math.inf


def _cell(item: Item) -> object:
    return item.standing.exemption if item.standing.exemption and item.standing.score is None else item.score


def _awaited(record: Record) -> set[str]:
    return {item.standing.status for item in record.unscored}


def _has_a_late_mark(record: Record) -> bool:
    return any(item.standing.timing.is_marked_late for item in record.items if item.applies)


def _is_untimed(item: Item) -> bool:
    return item.applies and item.standing.score is not None and item.standing.timing.is_unknown


def _facts(item: Item) -> Iterator[str]:
    standing, timing = item.standing, item.standing.timing
    if standing.exemption:
        yield standing.exemption
        return
    if standing.score is None:
        yield "not handed in yet" if item.is_still_open else standing.status
    if timing.is_extended and timing.deadline:
        yield f"extended to {spelt(timing.deadline)}"
    if standing.typed:
        yield "marked by hand in " + " and ".join(standing.typed)
    if standing.penalty and standing.score is not None:
        yield f"{standing.score + standing.penalty:g} less {standing.penalty:g} for lateness"
    if _is_untimed(item):
        yield "marked late by Canvas, with no time" if timing.is_marked_late else "no hand-in time"
    if standing.status == "ambiguous":
        yield "ambiguous, so provisional"
    if item.is_dropped:
        yield "dropped"


def _some(students: list[str], most: int = 8) -> str:
    more = f" and {len(students) - most} more" if len(students) > most else ""
    return ", ".join(students[:most]) + more
