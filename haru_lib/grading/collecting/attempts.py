"""A student's attempts at one assignment. The one that counts is in the submission's folder, the others in .earlier/.

Each has its own timestamp.txt, so that another can come to count when a deadline changes.
"""

import contextlib
import hashlib
import os
import shutil
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from haru_lib.base.files import visible_files, write_whole
from haru_lib.grading import GradingError
from haru_lib.grading.assignment.folder import CourseFolder
from haru_lib.grading.collecting.origin import ORIGIN, Origin
from haru_lib.grading.repair.intake import RECEIPTS, is_notebook
from haru_lib.grading.term.times import TIMESTAMP, handed_in_at, stamp

EARLIER = ".earlier"  # grading skips hidden folders
SAME_TIME = 120  # seconds; files that close together were stamped by the download, not by the student


@dataclass(frozen=True)
class Attempt:
    folder: Path
    time: datetime | None
    origin: Origin

    @property
    def files(self) -> list[Path]:
        return _work_in(self.folder)

    @property
    def modified(self) -> float:
        """It may order attempts, and is never taken for the time of handing in."""
        return max(path.stat().st_mtime for path in self.files)

    def holds(self, files: Mapping[str, bytes]) -> bool:
        return _contents({path.name: path.read_bytes() for path in self.files}) == _contents(files)


@dataclass(frozen=True)
class Incoming:
    files: Mapping[str, bytes]  # by path within the submission; a timestamp.txt among them is dropped
    time: datetime | None = None
    origin: Origin = Origin()
    modified: Mapping[str, float] = field(default_factory=dict)  # by the same paths


@dataclass(frozen=True)
class Filed:
    change: Literal["new", "timed", "none"]  # timed: it was there already, and its time is new
    folder: Path  # where it lies
    counts: bool
    looks_older: bool = False  # than what was there, by its files' dates alone
    replaced: Path | None = None  # where the attempt that counted before lies


def file_attempt(
    course: CourseFolder, assignment: str, student: str, files: Mapping[str, bytes], time: datetime, section: str = ""
) -> Filed:
    """Keep this attempt, unless it is known, and put the one that counts in place. `section` is the roster's."""
    return Attempts(course, assignment, student, section).add(Incoming(files, time))


class Attempts:
    def __init__(self, course: CourseFolder, assignment: str, student: str, section: str = "") -> None:
        self.course, self.assignment, self.student, self.section = course, assignment, student, section
        self.folder = course.folder("submitted", assignment, student)

    def all(self) -> list[Attempt]:
        """Oldest first: by their times, or the LMS's order, where they have one; otherwise as they were collected."""
        folders = [*sorted((self.folder / EARLIER).glob("[!.]*/")), self.folder]
        attempts = sorted((self._read(folder) for folder in folders if _work_in(folder)), key=self._arrival)
        attempts = _sorted_where_known(attempts, lambda attempt: attempt.origin.serial)
        return _sorted_where_known(attempts, lambda attempt: attempt.time)

    def _read(self, folder: Path) -> Attempt:
        time = None
        with contextlib.suppress(ValueError):  # grading reports it
            time = handed_in_at(folder, self.course.zone)
        return Attempt(folder, time, Origin.load(folder))

    def lacks_a_time(self) -> bool:
        """Of the attempt that is in place."""
        return self._read(self.folder).time is None

    def _arrival(self, attempt: Attempt) -> tuple[float, float]:
        if attempt.origin.order is not None:
            return attempt.origin.order, 0
        return 0 if attempt.folder == self.folder else -0.5, attempt.modified

    @property
    def rule(self) -> str:
        return self.course.term.submissions.counts if self.course.term else "last"

    @property
    def deadline(self) -> datetime | None:
        term = self.course.term
        if term is None:
            return None
        return term.deadline(self.assignment, self.student, term.section_of(self.student, self.section))

    def counting(self) -> Attempt | None:
        """Never a blank over a filled one."""
        attempts = self.all()
        attempts = [attempt for attempt in attempts if not attempt.origin.blank] or attempts
        if not attempts:
            return None
        if self.rule == "last on time":
            return next((attempt for attempt in reversed(attempts) if not self._is_late(attempt)), attempts[0])
        return attempts[0] if self.rule == "first" else attempts[-1]

    def _is_late(self, attempt: Attempt) -> bool:
        """Only if that is known. Canvas's mark knows nothing of an extension in term.toml."""
        term, deadline = self.course.term, self.deadline
        if term is None:
            return False
        if attempt.time is None or deadline is None:
            return attempt.origin.late and not term.extension(self.assignment, self.student)
        return term.late.days(attempt.time - deadline) > 0 if term.late else attempt.time > deadline

    def waiting(self) -> Attempt | None:
        """The attempt that has come to count and is not in place yet. For most work this costs one look at the disk."""
        if not (self.folder / EARLIER).is_dir():
            return None
        counting = self.counting()
        return counting if counting and counting.folder != self.folder else None

    def settle(self) -> Path | None:
        """Put the attempt that counts in place. Returns where the one that was there has gone."""
        waiting = self.waiting()
        if waiting is None:
            return None
        shelf = self._new_shelf() if _work_in(self.folder) else None
        if shelf:
            origin = Origin.load(self.folder)
            replace(origin, order=origin.order or 0).save(self.folder)
            _move(self.folder, shelf)
        replace(waiting.origin, order=self._order_of(waiting)).save(waiting.folder)
        _move(waiting.folder, self.folder)
        shutil.rmtree(waiting.folder)
        with contextlib.suppress(OSError):  # it is not empty
            (self.folder / EARLIER).rmdir()
        return shelf

    def _order_of(self, attempt: Attempt) -> int:
        return -1 if attempt.origin.order is None else attempt.origin.order

    def _new_shelf(self) -> Path:
        return self.folder / EARLIER / uuid.uuid4().hex[:12]

    def add(self, new: Incoming) -> Filed:
        if not self.folder.resolve().is_relative_to(self.course.folder("submitted").resolve()):
            raise GradingError(f"{self.folder} leads outside submitted/")
        known = self.all()
        looks_older = bool(known) and _looks_older(new, known[-1])
        orders = [attempt.origin.order or 0 for attempt in known] or [0]
        order = min(orders) - 2 if looks_older else max(orders) + 1
        change: Literal["new", "timed", "none"]
        if same := _same_attempt(new, known, looks_older):
            folder = same.folder
            is_expected = same is known[-1] or known[-1].origin.by_hand  # the LMS never hears of emailed work
            looks_older = looks_older and not is_expected
            change = "timed" if _update(same, new, order) else "none"
        else:
            folder, change = self._new_shelf(), "new"
            _write(folder, replace(new, origin=replace(new.origin, order=order)))
        replaced = self.settle()
        if folder == self.folder and replaced:
            return Filed(change, replaced, False, looks_older)
        counts = folder == self.folder or not folder.exists()
        return Filed(change, self.folder if counts else folder, counts, looks_older, replaced)

    def set_time(self, attempt: Attempt, time: datetime, origin: Origin) -> Path | None:
        """Returns what `settle` does."""
        origin.save(attempt.folder)
        stamp(attempt.folder, time)
        return self.settle()


def _work_in(folder: Path) -> list[Path]:
    return [path for path in visible_files(folder) if path.name not in RECEIPTS]


def _contents(files: Mapping[str, bytes]) -> set[bytes]:
    """Of the notebooks, since nothing else is graded, whatever their names."""
    names = list(filter(is_notebook, files)) or files.keys() - set(RECEIPTS)
    return {hashlib.sha256(files[name]).digest() for name in names}


def _sorted_where_known(attempts: list[Attempt], key: Callable[[Attempt], Any]) -> list[Attempt]:
    """Those without the key keep their places."""
    ranked = iter(sorted(filter(key, attempts), key=key))
    return [next(ranked) if key(attempt) else attempt for attempt in attempts]


def _looks_older(new: Incoming, last: Attempt) -> bool:
    """The same upload with other contents is older too, if the instructor has mended it since."""
    pairs = ((new.time, last.time), (new.origin.serial, last.origin.serial))
    is_ordered = any(ours and theirs and ours != theirs for ours, theirs in pairs)
    if is_ordered or new.origin.by_hand or not new.modified:
        return False
    return last.modified > max(new.modified.values()) + SAME_TIME


def _same_attempt(new: Incoming, known: list[Attempt], looks_older: bool) -> Attempt | None:
    """The same work is another attempt only if it was handed in again."""
    twins = [attempt for attempt in reversed(known) if attempt.holds(new.files)]
    if not twins or new.origin.by_hand:
        return next(iter(twins), None)
    if new.time or new.origin.serial:
        return _with_the_same_time(new, twins)
    last = known[-1]
    is_taken_back = last is not twins[0] and last.origin.lms_prefix == new.origin.lms_prefix
    return None if is_taken_back and not looks_older and not last.origin.by_hand else twins[0]


def _with_the_same_time(new: Incoming, twins: list[Attempt]) -> Attempt | None:
    """Or else one whose time only the instructor, or nobody, has given."""
    for twin in twins:
        if (new.time and new.time == twin.time) or (new.origin.serial and new.origin.serial == twin.origin.serial):
            return twin
    unordered = [twin for twin in twins if not twin.origin.serial]
    return next((twin for twin in unordered if twin.origin.by_hand or not (twin.time and new.time)), None)


def _update(same: Attempt, new: Incoming, last_order: int) -> bool:
    """Add what is known of it this time. True if that is a time; the instructor's own is never overruled."""
    origin = same.origin
    if new.origin.by_hand:
        origin = replace(origin, by_hand=True, order=last_order)
    elif new.origin.lms_prefix or new.origin.serial:
        serial = new.origin.serial or origin.serial
        origin = replace(new.origin, serial=serial, by_hand=origin.by_hand, order=origin.order)
    if origin != same.origin:
        origin.save(same.folder)
    is_stated = same.origin.by_hand and same.time and not new.origin.by_hand
    if new.time is None or new.time == same.time or is_stated:
        return False
    stamp(same.folder, new.time)
    return True


def _write(folder: Path, new: Incoming) -> None:
    """The work comes last, since a folder without it is no attempt."""
    for name in new.files:
        if not (folder / name).resolve().is_relative_to(folder.resolve()):
            raise GradingError(f"{name!r} leads outside the submission's folder")
    new.origin.save(folder)
    if new.time:
        stamp(folder, new.time)
    for name, data in new.files.items():
        if name.casefold() != TIMESTAMP and not name.startswith("."):
            write_whole(folder / name, data)
            if name in new.modified:
                os.utime(folder / name, (new.modified[name], new.modified[name]))


def _move(source: Path, target: Path) -> None:
    """Its time is copied first and removed last, so that Ctrl-C never parts work from its time."""
    for name in (ORIGIN, *RECEIPTS):
        if (source / name).is_file():
            write_whole(target / name, (source / name).read_bytes())
        else:
            (target / name).unlink(missing_ok=True)
    for path in _work_in(source):
        moved = target / path.relative_to(source)
        moved.parent.mkdir(parents=True, exist_ok=True)
        path.replace(moved)
