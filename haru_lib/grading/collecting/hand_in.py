"""Hand-in times that come by themselves: from Moodle's worksheet, or from the instructor."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

from haru_lib.base.text import printable
from haru_lib.grading import GradingError
from haru_lib.grading.assignment.folder import CourseFolder
from haru_lib.grading.collecting.attempts import Attempt, Attempts
from haru_lib.grading.collecting.naming import serial_of, user_in
from haru_lib.grading.collecting.placing import Collected, which_counts
from haru_lib.grading.collecting.roster import sections_of
from haru_lib.grading.collecting.table import read_tables
from haru_lib.grading.collecting.worksheet import read_worksheet
from haru_lib.grading.gradebook import open_gradebook
from haru_lib.grading.term.times import read_time

BY_HAND = 'To state one: haru collect submitted/STUDENT_ID/ASSIGNMENT --at "2027-03-30 21:10"'
NO_ZONE = 'its times name no zone, and none is guessed. Write term.toml with timezone = "Asia/Seoul", or yours'


def stated_time(course: CourseFolder, text: str) -> datetime:
    try:
        time = read_time(text.strip(), course.zone)
        has_no_zone = read_time(text.strip(), UTC) != read_time(text.strip(), timezone(timedelta(hours=1)))
    except ValueError as error:
        raise GradingError(f'--at {text!r} is no sure time: {error}. Write it as "2027-03-30 21:10".') from None
    if has_no_zone and not course.term:
        raise GradingError(f'without term.toml the zone of --at is unknown. Add it, as in "{text.strip()} +09:00".')
    return time


def state_time(course: CourseFolder, assignment: str, student: str, time: datetime, number: int | None) -> Collected:
    """Of the attempt with this `number`, from 1; or of the last, if that is the one that counts."""
    attempts = Attempts(course, assignment, student, _sections(course).get(student, ""))
    known = attempts.all()
    if not known:
        raise GradingError(f"{attempts.folder} holds no work")
    if number is None and known[-1].folder == attempts.folder:
        number = len(known)
    if number is None or number > len(known):
        listed = [f"{place}: {_described(attempts, attempt)}" for place, attempt in enumerate(known, 1)]
        raise GradingError(printable(f"which attempt has that time? Say with --attempt. {'; '.join(listed)}"))
    attempt = known[number - 1]
    shelf = attempts.set_time(attempt, time, replace(attempt.origin, by_hand=True))
    return Collected(timed=1, remarks=[which_counts(attempts, [shelf] if shelf else [])] if len(known) > 1 else [])


def _described(attempts: Attempts, attempt: Attempt) -> str:
    facts = [attempt.files[0].name]
    if attempt.time:
        facts.append(f"{attempt.time.astimezone(attempts.course.zone):%Y-%m-%d %H:%M}")
    if attempt.origin.late:
        facts.append("marked late")
    if attempt.folder == attempts.folder:
        facts.append("it counts")
    return ", ".join(facts)


def _sections(course: CourseFolder) -> dict[str, str]:
    with open_gradebook(course) as gradebook:
        return sections_of(gradebook)


def times_from_worksheet(course: CourseFolder, assignments: list[str], path: Path) -> Collected:
    """Give work that was collected before its times."""
    clocks = read_worksheet(read_tables(path), str(path))
    if not course.term:
        raise GradingError(f"{path}: {NO_ZONE}.")
    sections, outcome, met = _sections(course), Collected(why_no_time=BY_HAND), set[str]()
    for name in assignments:
        everyone = [Attempts(course, name, it, sections.get(it, "")) for it in course.students("submitted", name)]
        numbers = {_participant(attempt) for attempts in everyone for attempt in attempts.all()}
        if not numbers.isdisjoint(clocks):
            met |= numbers
            for attempts in everyone:
                _give_time(attempts, clocks, outcome)
            outcome.without_time += [attempts.student for attempts in everyone if attempts.lacks_a_time()]
    if not met:
        raise GradingError(f"{path} has a time for no work in submitted/. Collect its assignment's download first.")
    outcome.remarks += [f"participant {it} handed in work that was not collected" for it in sorted(clocks.keys() - met)]
    return outcome


def _participant(attempt: Attempt) -> str:
    """Moodle's number for this student in this assignment."""
    return user_in(attempt.origin.lms_prefix, "moodle")


def _give_time(attempts: Attempts, clocks: dict[str, datetime], outcome: Collected) -> None:
    listed = [attempt for attempt in attempts.all() if _participant(attempt) in clocks]
    if not listed:
        return
    clock = clocks[_participant(listed[-1])]
    serial, time = serial_of(clock), clock.replace(tzinfo=attempts.course.zone)
    attempt = next((attempt for attempt in listed if attempt.origin.serial == serial), listed[-1])
    if attempt.time == time or (attempt.time and attempt.origin.by_hand):
        outcome.unchanged += 1
    elif attempt.origin.serial not in (0, serial):
        outcome.unplaced.append(f"{attempts.student}: the work was handed in at another time; collect a new download")
    else:
        outcome.timed += 1
        if shelf := attempts.set_time(attempt, time, replace(attempt.origin, serial=serial)):
            outcome.remarks.append(which_counts(attempts, [shelf]))
