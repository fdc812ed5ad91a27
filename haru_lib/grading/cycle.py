"""What the instructor's commands do and print."""

import functools
import logging
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from nbgrader.converters import Autograde

from haru_lib.base.files import visible_files
from haru_lib.base.text import nfc, printable
from haru_lib.grading import GradingError
from haru_lib.grading.collecting.collect import Stated, collect
from haru_lib.grading.collecting.roster import enrol, enrolled, read_roster
from haru_lib.grading.course import Course
from haru_lib.grading.execution.job import Setup
from haru_lib.grading.execution.pool import Pool
from haru_lib.grading.gradebook import open_gradebook
from haru_lib.grading.nbgrader_glue.batch import Batch
from haru_lib.grading.outputs import REPORT as REPORT  # this and the next were released here
from haru_lib.grading.outputs import check_term, write_pages
from haru_lib.grading.outputs import export as export
from haru_lib.grading.repair.intake import is_notebook


def import_roster(course: Course, path: Path, section: str | None = None) -> None:
    people, remarks = read_roster(path)
    if section:
        people = [replace(person, section=nfc(section).strip()) for person in people]
    with open_gradebook(course) as gradebook:
        before = {person.id: person.name for person in enrolled(gradebook)}
        enrol(gradebook, people, from_roster=True)
    course.share()
    listed = {person.id for person in people}
    new = len(listed - before.keys())
    print(printable(f"{len(people)} students read, {new} of them new; the first is {people[0].id} {people[0].name}"))
    sections = Counter(person.section for person in people)
    if any(sections):
        print("Sections:", printable(", ".join(f"{name or 'none'} ({count})" for name, count in sections.items())))
    _list("Left out", remarks, most=None)
    renamed = [person for person in people if person.name and before.get(person.id, "") not in ("", person.name)]
    _list("Renamed", [printable(f"{person.id}: {before[person.id]} to {person.name}") for person in renamed])
    _list("In the gradebook but not in this file, and kept", sorted(before.keys() - listed))


def collect_download(
    course: Course, download: Path, assignment: str | None = None, stated: Stated | None = None
) -> bool:
    """False if any file could not be placed."""
    outcome = collect(course, download, course.assignments([assignment])[0] if assignment else None, stated)
    course.share()
    placed = [f"{count} placed in {name}" for name, count in sorted(outcome.placed.items())] or ["0 placed"]
    timed = f", {outcome.timed} given a hand-in time" if outcome.timed else ""
    print(f"{', '.join(placed)}{timed}, {outcome.unchanged} unchanged, {len(outcome.unplaced)} not placed")
    _list("Remarks", outcome.remarks)
    if untimed := list(dict.fromkeys(outcome.without_time)):
        who = ", ".join(untimed) if len(untimed) <= 5 else f"{len(untimed)} students"
        print(f"No hand-in time for {who}, so lateness is unknown. {outcome.why_no_time}")
    for name, people in outcome.missing.items():
        _list(f"Nothing handed in for {name}", [f"{person.id} {person.name}" for person in people])
    _list("Not placed", outcome.unplaced, most=None)
    if outcome.apart:
        print("To accept all that was kept apart, collect this download again with --accept.")
    if len(outcome.unplaced) > outcome.apart:
        print("To place one yourself: haru collect FILE --student ID, or copy it to submitted/STUDENT_ID/ASSIGNMENT/.")
    return not outcome.unplaced


def grade(course: Course, wanted: Sequence[str] = (), *, force: bool = False, scheduler: str | None = None) -> None:
    handed_in = course.handed_in()
    graded_before = [name for name in course.assignments() if course.students("autograded", name)]
    touched = sorted({*handed_in, *graded_before})
    names = [name for name in course.assignments(wanted) if name in touched]
    _list("Not in submitted/STUDENT/ASSIGNMENT/, so not graded", _strays(course, handed_in))
    if not names:
        raise GradingError(
            f"nothing to grade: no {course.folder('submitted', wanted[0] if wanted else 'ASSIGNMENT', 'STUDENT')}. "
            "`haru collect` fills submitted/ from an LMS download."
        )
    check_term(course)  # before the long part
    converter = Autograde(coursedir=course.directory, config=course.config)
    converter.force = force or converter.force
    try:
        Batch(converter, _console(), _cluster(scheduler) if scheduler else None).grade(names)
        write_pages(course, touched, names)
    finally:
        course.share()


def _strays(course: Course, assignments: list[str]) -> list[str]:
    folders = {course.folder("submitted", name, s) for name in assignments for s in course.students("submitted", name)}
    notebooks = [path for path in visible_files(course.folder("submitted")) if is_notebook(path.name)]
    return [printable(str(path)) for path in notebooks if folders.isdisjoint(path.parents)]


def _list(title: str, lines: list[str], most: int | None = 20) -> None:
    if lines:
        print(f"{title} ({len(lines)}):", *(f"  {line}" for line in lines[:most]), sep="\n")
    if most and len(lines) > most:
        print(f"  and {len(lines) - most} more")


def _console() -> logging.Logger:
    log = logging.Logger("haru", logging.INFO)
    log.addHandler(logging.StreamHandler(sys.stderr))
    return log


def _cluster(address: str) -> Callable[[Setup], Pool]:
    try:
        from haru_lib.grading.execution.cluster import ClusterPool
    except ImportError as error:
        raise GradingError("--scheduler needs Dask: run `haru add cluster`") from error
    return functools.partial(ClusterPool, address=address)
