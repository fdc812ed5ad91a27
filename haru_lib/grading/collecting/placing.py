"""From the files of one download, each with its student, to attempts in submitted/."""

import glob
import hashlib
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from haru_lib.base.files import write_whole
from haru_lib.base.text import decode
from haru_lib.grading.assignment.folder import CourseFolder
from haru_lib.grading.collecting.attempts import Attempts, Filed, Incoming
from haru_lib.grading.collecting.files import File, file_name, worth_keeping
from haru_lib.grading.collecting.naming import Upload, serial_of
from haru_lib.grading.collecting.origin import Origin
from haru_lib.grading.collecting.roster import Person
from haru_lib.grading.repair.intake import RECEIPTS, is_notebook
from haru_lib.grading.term.times import TIMESTAMP, read_time

APART = ".apart"  # in submitted/
_MARK_LENGTH = 8


@dataclass
class Collected:
    placed: Counter[str] = field(default_factory=Counter)  # submissions by assignment
    unchanged: int = 0
    timed: int = 0  # submissions that were there already, and got their time
    remarks: list[str] = field(default_factory=list)
    unplaced: list[str] = field(default_factory=list)
    apart: int = 0  # of the unplaced
    missing: dict[str, list[Person]] = field(default_factory=dict)
    assignments: set[str] = field(default_factory=set)  # those that the download held
    without_time: list[str] = field(default_factory=list)  # students
    why_no_time: str = ""


@dataclass
class Placing:
    course: CourseFolder
    outcome: Collected
    expected: str = ""  # the assignment that the download is for, if that is known
    clocks: dict[str, datetime] = field(default_factory=dict)  # from Moodle's worksheet
    at: datetime | None = None
    by_hand: bool = False
    accept: bool = False

    def place_all(self, files: list[File]) -> list[Person]:
        """Returns the students whose files they were."""
        groups: dict[tuple[str, str], list[File]] = defaultdict(list)
        for file in files:
            groups[file.owner.id, file.assignment].append(file)
        latest = self._latest({name for _, name in groups})
        senders: dict[str, Person] = {}
        for (student, name), group in sorted(groups.items()):
            if self.expected and name != self.expected:
                self.outcome.remarks.append(f"{student}: handed in {name}, not {self.expected}")
            if len({file.upload.user for file in group} - {""}) > 1:
                self._refuse(group, f"files of different accounts in the LMS point to {student}")
                continue
            is_stray = name != (self.expected or latest) and group[0].upload.lms != "nbgrader"
            self._place(Attempts(self.course, name, student, group[0].owner.section), group, is_stray)
            self.outcome.assignments.add(name)
            senders[student] = group[0].owner
        return list(senders.values())

    def _latest(self, assignments: set[str]) -> str:
        """By their due times if all have one, or else by their names."""
        dues = {name: self.course.term and self.course.term.due(name) for name in assignments}
        dated = [(due, name) for name, due in dues.items() if due]
        return max(dated)[1] if dated and len(dated) == len(dues) else max(assignments, default="")

    def _refuse(self, files: list[File], cause: str) -> None:
        self.outcome.unplaced += [f"{file.entry.path}: {cause}" for file in files]

    def _place(self, attempts: Attempts, group: list[File], is_stray: bool) -> None:
        if not attempts.folder.resolve().is_relative_to(self.course.folder("submitted").resolve()):
            return self._refuse(group, f"{attempts.folder} leads outside submitted/")
        had_work, results = bool(attempts.all()), []
        closed = self._is_closed(attempts, group[0], is_stray)
        for files in _by_attempt(group):
            new = self._incoming(attempts, files)
            if not closed:
                results.append(attempts.add(new))
                self._say_if_older(attempts, files, results[-1])
            elif any(attempt.holds(new.files) for attempt in attempts.all()):
                self.outcome.unchanged += 1
            else:
                self._keep_apart(attempts, files, new)
        if results:
            self._tell(attempts, results, had_work)

    def _is_closed(self, attempts: Attempts, file: File, is_stray: bool) -> bool:
        """Whether this looks like an old notebook, handed in by mistake for a later assignment."""
        if self.accept or self.by_hand:
            return False
        known = attempts.all()
        is_graded = self.course.folder("autograded", attempts.assignment, attempts.student).is_dir()
        is_over = bool(attempts.deadline and attempts.deadline < datetime.now(UTC))
        if is_stray:
            return bool(known or self.course.students("autograded", attempts.assignment) or (self.expected and is_over))
        boxes = {attempt.origin.box for attempt in known} - {""}
        is_elsewhere = bool(boxes) and _box(file) not in {*boxes, ""}
        return is_elsewhere and (is_graded or is_over)

    def _keep_apart(self, attempts: Attempts, files: list[File], new: Incoming) -> None:
        mark = hashlib.sha256(b"".join(new.files.values())).hexdigest()[:_MARK_LENGTH]
        folder = self.course.folder("submitted") / APART / attempts.assignment / f"{attempts.student}-{mark}"
        for name, data in new.files.items():
            write_whole(folder / name, data)
        self.outcome.apart += 1
        self.outcome.unplaced.append(
            f"{files[0].entry.path}: it is a notebook of {attempts.assignment} among work for another assignment, "
            f"and may be an old one, so it is kept apart. To accept it: {self._command(attempts, folder, new.time)}"
        )

    def _command(self, attempts: Attempts, folder: Path, time: datetime | None) -> str:
        at = f' --at "{time.astimezone(self.course.zone):%Y-%m-%d %H:%M:%S %z}"' if time else ""
        return f'haru collect "{folder}" --student {attempts.student} --assignment {attempts.assignment}{at}'

    def _incoming(self, attempts: Attempts, group: list[File]) -> Incoming:
        receipts = {file.entry.name: file.entry.read() for file in group if _is_receipt(file)}
        work = [file for file in group if not _is_receipt(file)]
        kept = worth_keeping(work)
        self.outcome.remarks += _remarks_on(work, kept)
        contents: dict[str, bytes] = {}
        modified = {}
        for file in kept:
            name = file_name(file, contents)
            contents[name], modified[name] = file.entry.read(), file.entry.modified
        upload = max((file.upload for file in kept), key=lambda upload: upload.serial)
        new = Incoming(contents | receipts, self.at, self._origin(attempts.assignment, kept, upload), modified)
        if TIMESTAMP in receipts:
            return replace(new, time=self.at or self._time_in(receipts[TIMESTAMP], attempts.student))
        clock = self.clocks.get(upload.user) if upload.lms == "moodle" else upload.clock
        return self._with_clock(attempts, new, clock) if clock else new

    def _origin(self, assignment: str, kept: list[File], upload: Upload) -> Origin:
        is_at_home = self.expected in ("", assignment)  # or the LMS's numbers are another assignment's
        return Origin(
            lms_prefix=kept[0].upload.prefix if is_at_home and upload.lms in ("moodle", "canvas") else "",
            box=_box(kept[0]) if is_at_home else "",
            serial=upload.serial,
            late=upload.late,
            blank=all(file.blank or not is_notebook(file.entry.name) for file in kept) and not self.by_hand,
            by_hand=self.by_hand,
        )

    def _time_in(self, receipt: bytes, student: str) -> datetime | None:
        try:
            return read_time(decode(receipt[:200])[0].strip(), self.course.zone)
        except ValueError as error:
            self.outcome.remarks.append(f"{student}: {TIMESTAMP} holds no sure time: {error}")
            return None

    def _with_clock(self, attempts: Attempts, new: Incoming, clock: datetime) -> Incoming:
        serial = serial_of(clock)
        then = [attempt for attempt in attempts.all() if attempt.origin.serial == serial]
        if new.origin.lms_prefix and then and not any(attempt.holds(new.files) for attempt in then):
            self.outcome.remarks.append(
                f"{attempts.student}: other work has the worksheet's time, so this gets none; download it again"
            )
            return new
        time = clock.replace(tzinfo=self.course.zone) if self.course.term else None
        return replace(new, time=new.time or time, origin=replace(new.origin, serial=serial))

    def _say_if_older(self, attempts: Attempts, files: list[File], filed: Filed) -> None:
        if _is_refused(filed):
            command = self._command(attempts, filed.folder, None)
            self._refuse(files[:1], f"{attempts.folder} holds newer work. To use this all the same: {command}")

    def _tell(self, attempts: Attempts, results: list[Filed], had_work: bool) -> None:
        outcome, known = self.outcome, attempts.all()
        changes = {filed.change for filed in results if not _is_refused(filed)}
        replaced = [filed.replaced for filed in results if filed.replaced]
        if "new" in changes or replaced:
            outcome.placed[attempts.assignment] += 1
            if len(known) > 1:
                outcome.remarks.append(which_counts(attempts, replaced if had_work else []))
        elif "timed" in changes:
            outcome.timed += 1
        elif changes:
            outcome.unchanged += 1
        if attempts.lacks_a_time():
            outcome.without_time.append(attempts.student)


def kept_apart(course: CourseFolder, assignment: str, student: str) -> list[Path]:
    """The folders of this student's work that collecting did not accept."""
    pattern = f"{glob.escape(student)}-{'?' * _MARK_LENGTH}/"
    return sorted((course.folder("submitted") / APART / assignment).glob(pattern))


def _is_refused(filed: Filed) -> bool:
    return filed.looks_older and not filed.counts


def _box(file: File) -> str:
    return f"{file.upload.lms} {file.upload.box}" if file.upload.lms in ("moodle", "blackboard") else ""


def _is_receipt(file: File) -> bool:
    """nbgrader's own. A student's file of the same name is just a file."""
    return file.upload.lms == "nbgrader" and file.entry.path.removeprefix(file.upload.prefix) in RECEIPTS


def _by_attempt(group: list[File]) -> list[list[File]]:
    """Oldest first. Only Blackboard and the exchange hold more than the last."""
    attempts: dict[str, list[File]] = defaultdict(list)
    for file in group:
        attempts[file.upload.prefix.rstrip("_") if file.upload.lms in ("blackboard", "nbgrader") else ""].append(file)
    return [files for _, files in sorted(attempts.items()) if not all(map(_is_receipt, files))]


def _remarks_on(group: list[File], kept: list[File]) -> list[str]:
    student, remarks = group[0].owner.id, []
    if left := [file.entry.name for file in group if file not in kept]:
        remarks.append(f"{student}: kept {', '.join(file.entry.name for file in kept)}; left {', '.join(left)}")
    if any(file.upload.late for file in kept):
        remarks.append(f"{student}: Canvas marks it late")
    return remarks


def which_counts(attempts: Attempts, replaced: list[Path]) -> str:
    known = attempts.all()
    position = [attempt.folder for attempt in known].index(attempts.folder) + 1
    remark = f'{attempts.student}: attempt {position} of {len(known)} counts, by the rule "{attempts.rule}"'
    if any(attempt.origin.blank for attempt in known):
        remark += ", and never a blank over a filled one"
    if attempts.rule == "last on time" and not all(attempt.time for attempt in known):
        remark += "; not all have a time, so check it"
    return f"{remark}; it replaced earlier work, which is now in {replaced[0]}" if replaced else remark
