"""What shows only over several weeks: who is falling behind, which mistakes last, and what to teach again."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import mean

from haru_lib.grading.assignment import Exercise
from haru_lib.grading.reports.standing import Standing
from haru_lib.grading.reports.term.totals import Item, Record, Tables
from haru_lib.grading.results import Failure

LOW_TOTAL = 60  # per cent
RECENT = 2  # assignments
FALL = 25  # percentage points
_MOST_ROWS = 8
_SAYS_NOTHING = ("raised-", "wrong-result", "request-differs", "timed-out", "crashed", "out-of-memory")


def signs_of_falling_behind(record: Record) -> Iterator[str]:
    """Dropped assignments count here, and those that are still open or unmarked do not."""
    items = [item for item in record.items if item.applies and item.score is not None and not item.is_still_open]
    if not items:
        return
    if items[-1].is_missing or sum(item.is_missing for item in items) > 1:
        yield f"missing {', '.join(item.assignment.name for item in items if item.is_missing)}"
    if _percent(items) < LOW_TOTAL:
        yield f"averages {_percent(items):.0f}%"
    earlier, recent = items[:-RECENT], items[-RECENT:]
    if earlier and _percent(earlier) - _percent(recent) >= FALL:
        yield f"fell from {_percent(earlier):.0f}% to {_percent(recent):.0f}% in the last {RECENT}"


def _percent(items: list[Item]) -> float:
    return float(100 * mean(item.share for item in items))


@dataclass
class Lasting:
    """A misconception that some student has shown in more than one assignment."""

    failure: Failure
    weeks: dict[str, list[str]] = field(default_factory=dict)  # the assignments, by student

    @property
    def students(self) -> list[str]:
        return [student for student, names in self.weeks.items() if len(names) > 1]

    @property
    def counts(self) -> Counter[str]:
        """Of everyone who showed it, by assignment."""
        return Counter(name for names in self.weeks.values() for name in names)


def lasting_misconceptions(records: list[Record]) -> list[Lasting]:
    found: dict[str, Lasting] = {}
    for record in records:
        for item in record.items:
            for name, failure in _mistakes(item).items():
                lasting = found.setdefault(name, Lasting(failure))
                lasting.weeks.setdefault(record.student, []).append(item.assignment.name)
    ranked = sorted(found.values(), key=lambda lasting: -len(lasting.students))
    return [lasting for lasting in ranked[:_MOST_ROWS] if lasting.students]


def _mistakes(item: Item) -> dict[str, Failure]:
    standing, found = item.standing, {}
    for exercise in item.assignment.exercises:
        failure = standing.result.failures.get(exercise.id)
        if standing.exemption or not failure or standing.has_full_marks(exercise):
            continue
        if failure.misconception and not failure.misconception.startswith(_SAYS_NOTHING):
            found[failure.misconception] = failure
    return found


@dataclass
class Topic:
    """A section of a lesson, and how the class did in the exercises that name it."""

    chapter: int
    heading: str
    exercises: list[str] = field(default_factory=list)
    lost: dict[str, float] = field(default_factory=lambda: defaultdict(float))  # points, by section of the class
    possible: dict[str, float] = field(default_factory=lambda: defaultdict(float))

    def percent_lost(self, section: str | None = None) -> float | None:
        sections = list(self.possible) if section is None else [section]
        possible = sum(self.possible.get(name, 0) for name in sections)
        return 100 * sum(self.lost.get(name, 0) for name in sections) / possible if possible else None

    def count(self, exercise: Exercise, table: list[Standing]) -> None:
        for standing in table:
            if standing.result.scored and not standing.exemption and exercise.id not in standing.by_hand:
                self.lost[standing.section] += max(exercise.points - standing.points.get(exercise.id, 0), 0)
                self.possible[standing.section] += exercise.points


def to_teach_again(tables: Tables) -> list[Topic]:
    """Where most points were lost, among those who handed in."""
    topics: dict[tuple[int, str], Topic] = {}
    for assignment, table in tables:
        for exercise in assignment.exercises:
            for named in assignment.rereading.get(exercise.id, []):
                topic = topics.setdefault(named, Topic(*named))
                topic.exercises.append(f"{assignment.name}: {exercise.title}")
                topic.count(exercise, table)
    ranked = sorted(topics.values(), key=lambda topic: -(topic.percent_lost() or 0))
    return [topic for topic in ranked[:_MOST_ROWS] if topic.percent_lost()]
