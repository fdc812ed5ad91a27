"""Each student's total, in per cent: the weighted mean of the assignments that count for them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction
from functools import cache, cached_property

from haru_lib.grading.assignment import Assignment
from haru_lib.grading.assignment.folder import CourseFolder
from haru_lib.grading.notes import WITHDRAWN
from haru_lib.grading.reports.standing import Standing

Tables = Sequence[tuple[Assignment, list[Standing]]]


@cache
def _exact(number: float) -> Fraction:
    return Fraction(str(round(number, 6)))


@dataclass
class Item:
    """One student's one assignment."""

    assignment: Assignment
    standing: Standing
    weight: float
    is_dropped: bool = False

    @cached_property
    def is_missing(self) -> bool:
        return self.standing.status == "missing"

    @cached_property
    def score(self) -> float | None:
        """0 for missing work, and None for work that still awaits a score."""
        return 0 if self.is_missing else self.standing.score

    @property
    def applies(self) -> bool:
        return bool(self.weight and not self.standing.exemption)

    @cached_property
    def share(self) -> Fraction:
        """Of its points."""
        return _exact(self.score or 0) / _exact(self.assignment.max_score or 1)

    @property
    def is_still_open(self) -> bool:
        deadline = self.standing.timing.deadline
        return self.is_missing and deadline is not None and deadline > datetime.now(UTC)


@dataclass
class Record:
    """One student's term."""

    student: str
    name: str
    section: str
    items: list[Item] = field(default_factory=list)
    letter: str = ""
    rank: tuple[int, int] | None = None  # under a quota: the place, and of how many
    is_tied_at_the_line: bool = False

    @property
    def has_withdrawn(self) -> bool:
        return any(item.standing.exemption == WITHDRAWN for item in self.items)

    @property
    def counted(self) -> list[Item]:
        return [item for item in self.items if item.applies and not item.is_dropped]

    @property
    def unscored(self) -> list[Item]:
        return [item for item in self.items if item.applies and item.score is None]

    @cached_property
    def total(self) -> float | None:
        """To two places, half up. None while anything awaits a score, and if nothing counts. Drops come first."""
        if self.unscored or not self.counted:
            return None
        percent = 100 * _mean(self.counted)
        return float((Decimal(percent.numerator) / percent.denominator).quantize(Decimal("0.01"), ROUND_HALF_UP))

    @property
    def working(self) -> str:
        """The total as a sum that can be typed into a calculator."""
        if self.total is None:
            return ""
        terms = [f"{item.weight:g} × {item.score:g}/{item.assignment.max_score:g}" for item in self.counted]
        return f"({' + '.join(terms)}) ÷ {sum(item.weight for item in self.counted):g} × 100"


def _mean(items: list[Item]) -> Fraction:
    return sum((_exact(item.weight) * item.share for item in items), Fraction()) / sum(
        _exact(it.weight) for it in items
    )


def weights(course: CourseFolder, assignments: Sequence[Assignment]) -> dict[str, float]:
    """term.toml's; or if it gives none at all, each assignment's points."""
    rules = course.term.assignments if course.term else {}
    given = {name: it.weight for name, it in rules.items() if it.weight is not None}
    if not given:
        return {assignment.name: assignment.max_score for assignment in assignments}
    return {it.name: given.get(it.name, 0) if it.max_score else 0 for it in assignments}


def records(course: CourseFolder, tables: Tables) -> list[Record]:
    """`tables` has the same students for each assignment."""
    weight = weights(course, [assignment for assignment, _ in tables])
    found: dict[str, Record] = {}
    for assignment, table in tables:
        for standing in table:
            record = found.setdefault(standing.student, Record(standing.student, standing.name, standing.section))
            record.items.append(Item(assignment, standing, weight[assignment.name]))
    if course.term:
        fixed = {name for name, rules in course.term.assignments.items() if not rules.droppable}
        for record in found.values():
            _drop_lowest(record, course.term.total.drop_lowest, fixed)
    return list(found.values())


def _drop_lowest(record: Record, most: int, fixed: set[str]) -> None:
    """By share of the points, the heavier of two alike. Never the last one, nor one that lifts the total."""
    if record.unscored:
        return
    droppable = [item for item in record.counted if item.assignment.name not in fixed]
    for item in sorted(droppable, key=lambda item: (item.share, -item.weight))[:most]:
        item.is_dropped = len(record.counted) > 1 and item.share <= _mean(record.counted)
