"""What term.toml says, and what follows from it for one student and one assignment."""

import math
from datetime import date, datetime, timedelta
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo


def _in_the_terms_zone(time: datetime, info: ValidationInfo) -> datetime:
    if not 2000 <= time.year <= 2200:
        raise ValueError(f"the year {time.year} cannot be meant")
    zone = ZoneInfo((info.context or {})["timezone"])
    return time.astimezone(zone) if time.tzinfo else time.replace(tzinfo=zone)


Time = Annotated[datetime, AfterValidator(_in_the_terms_zone)]
Percent = Annotated[float, Field(ge=0, le=100)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


class Late(_Table):
    percent_per_day: Percent
    grace_minutes: Annotated[float, Field(ge=0, le=100_000)] = 0
    max_days: Annotated[int, Field(ge=0)] | None = None  # later work earns nothing

    def days(self, lateness: timedelta) -> int:
        """Each day that has begun since the deadline, once the grace has run out."""
        if lateness <= timedelta(minutes=self.grace_minutes):
            return 0
        return math.ceil(lateness / timedelta(days=1))

    def percent(self, days: int) -> float:
        """Of the assignment's points."""
        if self.max_days is not None and days > self.max_days:
            return 100
        return min(days * self.percent_per_day, 100)


class SectionDates(_Table):
    due: Time


class AssignmentRules(_Table):
    opens: Time | None = None
    due: Time | None = None
    weight: Annotated[float, Field(ge=0)] | None = None
    droppable: bool = True
    column: str = ""  # its title in the LMS's gradebook, where that is not its name
    sections: dict[str, SectionDates] = {}


class Submissions(_Table):
    counts: Literal["last", "last on time", "first"] = "last"


class Total(_Table):
    drop_lowest: Annotated[int, Field(ge=0)] = 0


class Letters(_Table):
    cutoffs: dict[str, Percent] = {}  # the least total for each letter
    quota: dict[str, Percent] = {}  # the most of the class that gets each letter, best first
    fail_below: Percent = 0
    within: Literal["class", "section"] = "class"
    ties: Literal["down", "up"] = "down"  # for equal totals on both sides of a quota's line


class Term(_Table):
    version: Literal[1]
    timezone: str
    late: Late | None = None
    submissions: Submissions = Submissions()
    total: Total = Total()
    letters: Letters | None = None
    assignments: dict[str, AssignmentRules] = {}
    sections: dict[str, list[str]] = {}  # students by section, over what the roster says
    extensions: dict[str, dict[str, Time]] = {}  # by student, then by assignment
    excused: dict[str, list[str]] = {}  # assignments by student
    withdrawn: dict[str, date] = {}

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    def rules(self, assignment: str) -> AssignmentRules:
        return self.assignments.get(assignment) or AssignmentRules()

    def is_open(self, assignment: str, now: datetime) -> bool:
        opens = self.rules(assignment).opens
        return opens is None or opens <= now

    def section_of(self, student: str, on_the_roster: str = "") -> str:
        return next((name for name, students in self.sections.items() if student in students), on_the_roster)

    def due(self, assignment: str, section: str = "") -> datetime | None:
        """Without any extension."""
        rules = self.rules(assignment)
        return rules.sections[section].due if section in rules.sections else rules.due

    def extension(self, assignment: str, student: str) -> datetime | None:
        return self.extensions.get(student, {}).get(assignment)

    def deadline(self, assignment: str, student: str, section: str = "") -> datetime | None:
        """The student's own. An extension never shortens it."""
        times = [time for time in (self.due(assignment, section), self.extension(assignment, student)) if time]
        return max(times, default=None)

    def is_excused(self, assignment: str, student: str) -> bool:
        return assignment in self.excused.get(student, ())
