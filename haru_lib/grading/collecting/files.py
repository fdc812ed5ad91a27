"""One file of a download: which assignment it is, whether it holds answers, and which of a student's files to keep."""

import re
from collections import Counter
from dataclasses import dataclass

from haru_lib.grading import GradingError
from haru_lib.grading.assignment import Assignment, grade_id
from haru_lib.grading.assignment.folder import CourseFolder
from haru_lib.grading.collecting.attempts import SAME_TIME
from haru_lib.grading.collecting.download import Entry
from haru_lib.grading.collecting.naming import Upload
from haru_lib.grading.collecting.roster import Person
from haru_lib.grading.repair.intake import RECEIPTS, is_notebook
from haru_lib.grading.repair.matching import Match
from haru_lib.grading.repair.notebook_file import Cell, Unreadable, essence, read_cells


@dataclass
class File:
    entry: Entry
    owner: Person
    upload: Upload
    assignment: str = ""
    answered: bool = False
    blank: bool = False


class Assignments:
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

    def identify(self, file: File) -> File:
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
        if file.upload.lms == "nbgrader":
            file.assignment = file.upload.box
        return file


def worth_keeping(group: list[File]) -> list[File]:
    """The newest notebook. Where their order is unknown all are kept, and grading chooses or flags them."""
    files = [file for file in group if is_notebook(file.entry.name)] or group
    if any(file.answered for file in files):
        files = [file for file in files if not file.blank]
    if all(file.upload.lms in ("moodle", "blackboard", "nbgrader") for file in files):  # they are of one attempt
        return files
    return _newest(files)


def _newest(files: list[File]) -> list[File]:
    """The last upload that holds answers, and any that is not clearly older."""
    answered = [file for file in files if file.answered]
    serial, modified = max((file.upload.serial, file.entry.modified) for file in answered or files)
    return [file for file in files if (file.upload.serial, file.entry.modified) >= (serial, modified - SAME_TIME)]


def file_name(file: File, taken: dict[str, bytes]) -> str:
    """The student's own name for the file, made safe on every OS."""
    name = file.entry.name.removeprefix(file.upload.prefix)
    name = re.sub(r'[<>:"/\\|?*]', "_", name).strip(". ")[-70:].lstrip(". ") or "file"
    reserved = re.match(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)", name) or name.casefold() in RECEIPTS
    name = f"file.{name}" if reserved or name.lower() == "ipynb" else name
    return f"{len(taken) + 1}-{name}" if name.casefold() in map(str.casefold, taken) else name
