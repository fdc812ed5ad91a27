"""From an LMS download to submitted/."""

import json
import os
import re
from collections import Counter, defaultdict
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from haru_lib.base.files import visible_files, write_whole
from haru_lib.grading import GradingError
from haru_lib.grading.assignment import Assignment, grade_id
from haru_lib.grading.assignment.folder import CourseFolder
from haru_lib.grading.collecting.download import Entry, read_download
from haru_lib.grading.collecting.owners import Owners, Unplaced, Upload
from haru_lib.grading.collecting.roster import Person, enrol, enrolled, has_roster
from haru_lib.grading.gradebook import open_gradebook
from haru_lib.grading.repair.intake import RECEIPTS, is_notebook
from haru_lib.grading.repair.matching import Match
from haru_lib.grading.repair.notebook_file import Cell, Unreadable, essence, read_cells
from haru_lib.grading.results import work_digest

_SAME_TIME = 120  # seconds; files that close together were stamped by the download, not by the student
_ORIGIN = ".origin.json"


@dataclass
class Collected:
    placed: Counter[str] = field(default_factory=Counter)  # submissions by assignment
    unchanged: int = 0
    remarks: list[str] = field(default_factory=list)
    unplaced: list[str] = field(default_factory=list)
    missing: dict[str, list[Person]] = field(default_factory=dict)
    assignments: set[str] = field(default_factory=set)  # those that the download held


@dataclass
class _File:
    entry: Entry
    owner: Person
    upload: Upload
    assignment: str = ""
    answered: bool = False
    blank: bool = False


def collect(course: CourseFolder, download: Path, only: str | None = None) -> Collected:
    """`only` names the assignment of the files that do not show it themselves."""
    outcome = Collected()
    assignments = _Assignments(course, outcome.remarks)
    with ExitStack() as cleanup:
        entries = read_download(download, cleanup)
        if not entries:
            raise GradingError(f"{download} has no files")
        gradebook = cleanup.enter_context(open_gradebook(course))
        people = enrolled(gradebook)
        owners = Owners(people, closed=has_roster(gradebook))
        files = []
        for entry in entries:
            try:
                files.append(assignments.identify(_File(entry, owners.find(entry.path), Upload.of(entry.path))))
            except (Unplaced, Unreadable) as error:
                outcome.unplaced.append(f"{entry.path}: {error}")
        default = only or _usual_assignment(files) or assignments.named_in(download.name)
        senders = _place_all(course, files, default, outcome)
        enrol(gradebook, [person for person in senders if person not in people], from_roster=False)
    for name in [default] if default else sorted(outcome.assignments):
        present = set(course.students("submitted", name))
        outcome.missing[name] = [person for person in people if person.id not in present]
    return outcome


def _usual_assignment(files: list[_File]) -> str:
    """An LMS exports one assignment at a time, so a damaged file belongs where nearly all the others do."""
    seen = Counter(file.assignment for file in files if file.assignment)
    for name, count in seen.items():
        if count >= 0.8 * seen.total():
            return name
    return ""


def _place_all(course: CourseFolder, files: list[_File], default: str, outcome: Collected) -> list[Person]:
    """Returns the students whose files they were."""
    groups: dict[tuple[str, str], list[_File]] = defaultdict(list)
    for file in files:
        if name := file.assignment or default:
            groups[file.owner.id, name].append(file)
        else:
            outcome.unplaced.append(f"{file.entry.path}: which assignment is it? Say with --assignment")
    senders = {}
    for (student, name), group in sorted(groups.items()):
        if default and name != default:
            outcome.remarks.append(f"{student}: handed in {name}, not {default}")
        _place(course, student, name, _latest(group, outcome), outcome)
        outcome.assignments.add(name)
        senders[student] = group[0].owner
    return list(senders.values())


class _Assignments:
    """Tells assignments apart by the cells that only one of them has, and failing that by name."""

    def __init__(self, course: CourseFolder, remarks: list[str]) -> None:
        self._names, self._all = course.assignments(), {}
        for name in self._names:
            try:
                self._all[name] = Assignment(course, name)
            except GradingError as error:  # one broken source must not hold up the others
                remarks.append(f"{name} is known by its name alone, since its source cannot be read: {error}")
        marks = {
            name: {mark for cell in a.release.cells for mark in (grade_id(cell), essence(cell.source))}
            for name, a in self._all.items()
        }
        counts = Counter(mark for found in marks.values() for mark in found)
        telling = {mark for mark, count in counts.items() if count == 1} - {""}
        self._owner_of = {mark: name for name, found in marks.items() for mark in found & telling}

    def named_in(self, text: str) -> str:
        """hw3_loops is named by its whole name or by hw3."""
        patterns = {name: rf"(?<![a-z]){re.escape(name.split('_')[0])}(?!\d)" for name in self._names}
        whole = [name for name in self._names if name.lower() in text.lower()]
        found = whole or [name for name, pattern in patterns.items() if re.search(pattern, text, re.IGNORECASE)]
        return found[0] if len(found) == 1 else ""

    def identify(self, file: _File) -> _File:
        file.assignment = self.named_in(file.entry.name) or self.named_in(file.entry.path)
        data = file.entry.read()
        try:
            cells: list[Cell] = read_cells(data)[0] if is_notebook(file.entry.name) else []
            marks = (mark for cell in cells for mark in (cell.grade_id, essence(cell.source)))
            if votes := Counter(self._owner_of[mark] for mark in marks if mark in self._owner_of):
                file.assignment = votes.most_common(1)[0][0]
            if file.assignment in self._all and cells:
                file.answered = bool(Match(self._all[file.assignment], cells).answers)
                file.blank = not file.answered
        except Unreadable:
            pass  # placed all the same, so that grading reports it as unreadable and not as missing
        return file


def _latest(group: list[_File], outcome: Collected) -> list[_File]:
    """The newest notebook. Where their order is unknown all are kept, and grading chooses or flags them."""
    files = [file for file in group if is_notebook(file.entry.name)] or group
    if any(file.answered for file in files):
        files = [file for file in files if not file.blank]
    if not all(file.upload.lms == "moodle" for file in files):  # Moodle exports only the last attempt
        files = _newest(files)
    outcome.remarks += _remarks_on(group, files)
    return files


def _remarks_on(group: list[_File], kept: list[_File]) -> list[str]:
    student, remarks = group[0].owner.id, []
    if left := [file.entry.name for file in group if file not in kept]:
        remarks.append(f"{student}: kept {', '.join(file.entry.name for file in kept)}; left {', '.join(left)}")
    if any(file.upload.late for file in kept):
        remarks.append(f"{student}: Canvas marks it late")
    return remarks


def _newest(files: list[_File]) -> list[_File]:
    """The last upload that holds answers, and any that is not clearly older."""
    answered = [file for file in files if file.answered]
    serial, modified = max((file.upload.serial, file.entry.modified) for file in answered or files)
    return [file for file in files if (file.upload.serial, file.entry.modified) >= (serial, modified - _SAME_TIME)]


def _file_name(file: _File, taken: dict[str, bytes]) -> str:
    """The student's own name for the file, made safe on every OS."""
    name = file.entry.name.removeprefix(file.upload.prefix)
    name = re.sub(r'[<>:"/\\|?*]', "_", name).strip(". ")[-70:].lstrip(". ") or "file"
    reserved = re.match(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)", name) or name in RECEIPTS
    name = f"file.{name}" if reserved or name.lower() == "ipynb" else name
    return f"{len(taken) + 1}-{name}" if name.casefold() in map(str.casefold, taken) else name


def _place(course: CourseFolder, student: str, assignment: str, files: list[_File], outcome: Collected) -> None:
    folder = course.folder("submitted", assignment, student)
    if not folder.resolve().is_relative_to(course.folder("submitted").resolve()):
        outcome.unplaced += [f"{file.entry.path}: {folder} leads outside submitted/" for file in files]
        return
    contents: dict[str, bytes] = {}
    for file in files:
        contents[_file_name(file, contents)] = file.entry.read()
    present = [path for path in visible_files(folder) if path.name not in RECEIPTS]
    if {path.read_bytes() for path in present} == set(contents.values()):
        outcome.unchanged += 1
        return
    if present:
        if max(path.stat().st_mtime for path in present) > max(file.entry.modified for file in files) + _SAME_TIME:
            outcome.unplaced += [
                f"{file.entry.path}: {folder} holds newer work; remove that to use this" for file in files
            ]
            return
        earlier = folder / ".earlier" / work_digest(folder)[:12]  # grading skips hidden folders
        for path in visible_files(folder):
            target = earlier / path.relative_to(folder)
            target.parent.mkdir(parents=True, exist_ok=True)
            path.replace(target)
        outcome.remarks.append(f"{student}: replaced earlier work, which is now in {earlier}")
    for (name, data), file in zip(contents.items(), files, strict=True):
        write_whole(folder / name, data)
        os.utime(folder / name, (file.entry.modified, file.entry.modified))
    origin = {"version": 1, "lms_prefix": files[0].upload.prefix}
    write_whole(folder / _ORIGIN, json.dumps(origin, ensure_ascii=False).encode())
    outcome.placed[assignment] += 1


def lms_prefix(folder: Path) -> str:
    """How the LMS began the name of this submission; it knows a feedback file by the same beginning."""
    try:
        return Upload.of(json.loads((folder / _ORIGIN).read_text(encoding="utf-8"))["lms_prefix"]).prefix
    except (OSError, ValueError, KeyError, TypeError):
        return ""
