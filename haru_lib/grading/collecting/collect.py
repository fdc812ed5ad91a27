"""From an LMS download to submitted/."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from haru_lib.grading import GradingError
from haru_lib.grading.assignment.folder import CourseFolder
from haru_lib.grading.collecting.attempts import EARLIER
from haru_lib.grading.collecting.download import Entry, read_download
from haru_lib.grading.collecting.files import Assignments, File
from haru_lib.grading.collecting.hand_in import BY_HAND, NO_ZONE, state_time, stated_time, times_from_worksheet
from haru_lib.grading.collecting.naming import Upload, nbgraders_names, read_names
from haru_lib.grading.collecting.origin import Origin
from haru_lib.grading.collecting.owners import Owners, Unplaced
from haru_lib.grading.collecting.placing import Collected, Placing
from haru_lib.grading.collecting.roster import STUDENT_ID, Person, enrol, enrolled, has_roster
from haru_lib.grading.collecting.table import read_tables, tables_in
from haru_lib.grading.collecting.worksheet import is_worksheet, read_worksheet
from haru_lib.grading.gradebook import open_gradebook
from haru_lib.grading.repair.intake import is_notebook
from haru_lib.grading.repair.notebook_file import Unreadable
from haru_lib.grading.term.slips import did_you_mean

_TABLES = (".csv", ".tsv", ".xlsx", ".xls")


@dataclass(frozen=True)
class Stated:
    """What the instructor says of a download."""

    student: str | None = None  # all of it is this student's
    at: str | None = None  # and was handed in then
    worksheet: Path | None = None
    accept: bool = False  # an old assignment's notebooks are meant
    attempt: int | None = None  # of work that is collected already, the one that `at` is about


def collect(course: CourseFolder, download: Path, only: str | None = None, stated: Stated | None = None) -> Collected:
    """`only` names the assignment of the files that do not show it themselves."""
    stated = stated or Stated()
    if download.is_file() and download.suffix.lower() in _TABLES and stated == Stated():
        return times_from_worksheet(course, [only] if only else course.handed_in(), download)
    if stated.at and (submission := _submission_at(course, download)):
        return state_time(course, *submission, stated_time(course, stated.at), stated.attempt)
    if stated.attempt:
        raise GradingError("--attempt goes with --at and a folder of submitted/")
    return _collect_files(course, download, only, stated)


def _submission_at(course: CourseFolder, path: Path) -> tuple[str, str] | None:
    """The assignment and the student, if this is a folder of submitted/."""
    for name in course.handed_in():
        for student in course.students("submitted", name):
            if course.folder("submitted", name, student).resolve() == path.resolve():
                return name, student
    return None


def _collect_files(course: CourseFolder, download: Path, only: str | None, stated: Stated) -> Collected:
    outcome = Collected()
    placing = Placing(course, outcome, by_hand=bool(stated.student or stated.at), accept=stated.accept)
    placing.at = stated_time(course, stated.at) if stated.at else None
    assignments = Assignments(course, outcome.remarks)
    with ExitStack() as cleanup:
        entries = read_download(download, cleanup)
        if not entries:
            raise GradingError(f"{download} has no files")
        gradebook = cleanup.enter_context(open_gradebook(course))
        people, closed = enrolled(gradebook), has_roster(gradebook)
        paths = [entry.path for entry in entries]
        uploads = nbgraders_names(paths, download.resolve().name, course.assignments()) or read_names(paths, people)
        entries, placing.clocks = _take_worksheet(entries, uploads, stated.worksheet)
        outcome.why_no_time = _why_no_time(course, uploads, placing.clocks)
        owners = Owners(people, closed=closed)
        owners.survey(uploads)
        if stated.student:
            files = _all_of(_student(stated.student, people, closed), entries, uploads, owners, outcome)
        else:
            files = _with_owners(_without_cover_notes(entries, uploads), uploads, owners, outcome)
        if stated.at and len({file.owner.id for file in files}) > 1:
            raise GradingError(f"--at is the time of one student's work, and {download} holds several students'")
        files, default = _with_assignments(files, assignments, only, download.name, outcome)
        placing.expected = only or _announced(files, assignments, download.name, default)
        senders = placing.place_all(files)
        enrol(gradebook, [person for person in senders if person not in people], from_roster=False)
    if not placing.by_hand:
        _note_missing(course, default, people, outcome)
    return outcome


def _note_missing(course: CourseFolder, default: str, people: list[Person], outcome: Collected) -> None:
    for name in [default] if default else sorted(outcome.assignments):
        present = set(course.students("submitted", name))
        outcome.missing[name] = [person for person in people if person.id not in present]


def _take_worksheet(
    entries: list[Entry], uploads: dict[str, Upload], given: Path | None
) -> tuple[list[Entry], dict[str, datetime]]:
    """The other files, and the times of the worksheet that was given or lies beside the students' folders."""
    numbers = {upload.user for upload in uploads.values() if upload.lms == "moodle"}
    others, found = [], []
    for entry in entries:
        clocks = _as_worksheet(entry) if numbers and not uploads[entry.path].lms else None
        if clocks is None:
            others.append(entry)
        elif numbers & clocks.keys():
            found.append(clocks)
    if given:
        found = [read_worksheet(read_tables(given), str(given))]
        if numbers.isdisjoint(found[0]):
            raise GradingError(f"{given} has a time for nobody in this download; is it another assignment's?")
    times: dict[str, datetime] = {}
    for clocks in found:
        if any(times.setdefault(number, time) != time for number, time in clocks.items()):
            raise GradingError("the download holds worksheets that disagree; name the right one with --worksheet")
    return others, times


def _as_worksheet(entry: Entry) -> dict[str, datetime] | None:
    if not entry.name.lower().endswith(_TABLES):
        return None
    try:
        tables = tables_in(entry.read(), entry.path)
    except (GradingError, Unreadable):
        return None  # it is reported as a file without an owner
    return read_worksheet(tables, entry.path) if is_worksheet(tables) else None


def _why_no_time(course: CourseFolder, uploads: dict[str, Upload], clocks: dict[str, datetime]) -> str:
    systems = {upload.lms for upload in uploads.values()}
    if not course.term and (clocks or "blackboard" in systems):
        return f"{'The worksheet' if clocks else 'Blackboard'} gives them, but {NO_ZONE}, and collect again"
    if "moodle" in systems and not clocks:
        return "Moodle's grading worksheet has them: haru collect WORKSHEET.csv"
    return BY_HAND


def _without_cover_notes(entries: list[Entry], uploads: dict[str, Upload]) -> list[Entry]:
    """Blackboard adds a .txt to each attempt. Alone, it shows that something other than a file was handed in."""
    with_files = {upload.prefix for upload in uploads.values() if upload.lms == "blackboard"}
    return [entry for entry in entries if f"{entry.name.removesuffix('.txt')}_" not in with_files]


def _with_owners(entries: list[Entry], uploads: dict[str, Upload], owners: Owners, outcome: Collected) -> list[File]:
    files = []
    for entry in entries:
        try:
            files.append(File(entry, owners.find(entry.path, uploads[entry.path]), uploads[entry.path]))
        except Unplaced as error:
            outcome.unplaced.append(f"{entry.path}: {error}")
    return files


def _student(given: str, people: list[Person], closed: bool) -> Person:
    for person in people:
        if person.id.casefold() == given.casefold():
            return person
    if closed:
        raise GradingError(f"{given} is not on the roster{did_you_mean(given, [person.id for person in people])}")
    if not STUDENT_ID.fullmatch(given):
        raise GradingError(f"{given!r} cannot be an id; use letters, digits and _ . @ -")
    return Person(given)


def _all_of(
    student: Person, entries: list[Entry], uploads: dict[str, Upload], owners: Owners, outcome: Collected
) -> list[File]:
    """The student chose these names, so none of them gives a time."""
    apparent = {file.owner.id for file in _with_owners(entries, uploads, owners, Collected())}
    accounts = {upload.user for upload in uploads.values()} - {""}
    if len(apparent) > 1 or len(accounts) > 1:
        raise GradingError("--student is for one student's work, and these files are several students'")
    outcome.remarks += [f"{student.id}: the file's name points to {other}" for other in apparent - {student.id}]
    moodle = {path: upload for path, upload in uploads.items() if upload.lms == "moodle"}  # for the worksheet
    return [File(entry, student, moodle.get(entry.path, Upload())) for entry in entries]


def _with_assignments(
    files: list[File], assignments: Assignments, only: str | None, download: str, outcome: Collected
) -> tuple[list[File], str]:
    """The files whose assignment is known, and the assignment of those that did not show it."""
    readable = []
    for file in files:
        try:
            readable.append(assignments.identify(file))
        except Unreadable as error:
            outcome.unplaced.append(f"{file.entry.path}: {error}")
    default = only or _usual_assignment(readable) or assignments.named_in(download)
    for file in readable:
        file.assignment = file.assignment or default or _of_the_same_upload(file, readable)
        if not file.assignment:
            outcome.unplaced.append(f"{file.entry.path}: which assignment is it? Say with --assignment")
    return [file for file in readable if file.assignment], default


def _of_the_same_upload(file: File, files: list[File]) -> str:
    beside = {other.assignment for other in files if other.upload.prefix == file.upload.prefix} - {""}
    return beside.pop() if file.upload.prefix and len(beside) == 1 else ""


def _usual_assignment(files: list[File]) -> str:
    """An LMS exports one assignment at a time, so a damaged file belongs where nearly all the others do."""
    seen = Counter(file.assignment for file in files if file.assignment)
    for name, count in seen.items():
        if count >= 0.8 * seen.total():
            return name
    return ""


def _announced(files: list[File], assignments: Assignments, download: str, default: str) -> str:
    """The assignment that the instructor's own naming gives: Blackboard's title, or the download's name."""
    titles = {file.upload.box for file in files if file.upload.lms == "blackboard"}
    if len(titles) == 1 and (named := assignments.named_in(titles.pop())):
        return named
    return default if is_notebook(download) else assignments.named_in(download) or default


def lms_prefix(folder: Path) -> str:
    """How the LMS began the name of the student's last upload, whichever attempt counts. It knows feedback by that."""
    origins = [Origin.load(attempt) for attempt in (folder, *(folder / EARLIER).glob("[!.]*/"))]
    uploaded = [origin for origin in origins if origin.lms_prefix]
    last = max(uploaded, key=lambda origin: (Upload.of(origin.lms_prefix).serial, origin.order or 0), default=Origin())
    return Upload.of(last.lms_prefix).prefix
