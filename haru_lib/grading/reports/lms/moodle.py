"""Moodle's two files, in English or Korean: one assignment's grading worksheet, and the course's exported gradebook."""

import re
from pathlib import Path

from haru_lib.base.text import nfc
from haru_lib.grading import GradingError
from haru_lib.grading.assignment import Assignment
from haru_lib.grading.assignment.folder import CourseFolder
from haru_lib.grading.collecting.collect import lms_prefix
from haru_lib.grading.collecting.naming import user_in
from haru_lib.grading.collecting.roster import Person, letters
from haru_lib.grading.notes import EXCUSED
from haru_lib.grading.reports.lms.columns import fill_scores, find_columns
from haru_lib.grading.reports.lms.download import Directory, Download, Row, number, owners, read_download
from haru_lib.grading.reports.standing import Standing
from haru_lib.grading.reports.term.totals import Tables

_IDENTIFIER = ("Identifier", "식별자")
_GRADE = ("Grade", "성적")
_MODIFIED = ("Last modified (grade)", "마지막 수정됨(성적)")
_IDS = (
    "ID number",
    "ID 번호",
    "학번",
    "Username",
    "사용자명",
    "사용자 아이디",
    "아이디",
    "Email address",
    "이메일 주소",
)
_NAME = ("Full name", "전체 이름", "성명")
_ITEM = re.compile(r"(?:[^:]+: ?)?(.*?) ?\((?:Real|실제|실수|실제 점수)\)", re.DOTALL)  # not a percentage or a letter


def fill_moodle(path: Path, tables: Tables, people: list[Person]) -> Download:
    download = read_download(path, _is_header, "Moodle's grading worksheet or exported gradebook")
    if download.column(*_IDENTIFIER) is None:
        _fill_gradebook(download, tables, people)
    else:
        tables = [_its_assignment(download, tables)]
        _fill_worksheet(download, *tables[0], people)
    for assignment, table in tables:
        if excused := ", ".join(standing.student for standing in table if standing.exemption == EXCUSED):
            download.remarks.append(f"{assignment.name}: this file cannot excuse; exclude it in Moodle for {excused}.")
    return download


def _is_header(cells: set[str]) -> bool:
    return not cells.isdisjoint(map(letters, (*_IDENTIFIER, *_IDS)))


def _directory(people: list[Person], tables: Tables) -> Directory:
    directory = Directory()
    for person in people:
        directory.add(person.id, id=person.id, name=letters(person.last_name + person.first_name))
        directory.add(person.id, id=person.email, name=letters(person.first_name + person.last_name))
    for _, table in tables:
        for standing in table:
            directory.add(standing.student, id=standing.student)
    return directory


def _ids(download: Download, row: Row) -> list[tuple[str, str]]:
    return [("id", download.value(row, heading)) for heading in _IDS]


def _fill_gradebook(download: Download, tables: Tables, people: list[Person]) -> None:
    items = {column: _ITEM.fullmatch(nfc(heading).strip()) for column, heading in enumerate(download.header)}
    titles = {column: found[1] for column, found in items.items() if found}
    columns = find_columns(download, titles, [assignment for assignment, _ in tables])
    directory = _directory(people, tables)
    rows = owners(download, {place: directory.find(_ids(download, row)) for place, row in enumerate(download.rows)})
    for assignment, table in tables:
        if assignment.name in columns:
            fill_scores(download, rows, columns[assignment.name], assignment, table)
    download.remarks.append("This file does not say what each item is out of, so no score was scaled.")


def _participants(course: CourseFolder, name: str) -> dict[str, str]:
    """By student. Moodle numbers them anew for each assignment."""
    prefixes = {it: lms_prefix(course.folder("submitted", name, it)) for it in course.students("submitted", name)}
    return {student: user for student, prefix in prefixes.items() if (user := user_in(prefix, "moodle"))}


def _participant(download: Download, row: Row) -> str:
    return re.sub(r"\D", "", download.value(row, *_IDENTIFIER))


def _its_assignment(download: Download, tables: Tables) -> tuple[Assignment, list[Standing]]:
    listed = {_participant(download, row) for row in download.rows}
    course = tables[0][0].course
    numbers = {name: set(_participants(course, name).values()) for name in course.handed_in()}
    fitting = [name for name in numbers if listed & numbers[name]]
    if len(asked := [pair for pair in tables if pair[0].name in fitting]) == 1:
        return asked[0]
    if len(tables) > 1:
        raise GradingError("a worksheet is for one assignment; name it after the file to write")
    name = tables[0][0].name
    if fitting or numbers[name]:
        whose = f"they handed in {fitting[0]}" if fitting else "none of them handed that in"
        raise GradingError(f"{download.path} is not {name}'s: by its participants' numbers, {whose}")
    return tables[0]


def _fill_worksheet(download: Download, assignment: Assignment, table: list[Standing], people: list[Person]) -> None:
    grade = download.column(*_GRADE)
    if grade is None or download.column(*_MODIFIED) is None:
        raise GradingError(f"Moodle would refuse {download.path}: it needs the columns {_GRADE[0]} and {_MODIFIED[0]}")
    directory = _directory(people, [(assignment, table)])
    for student, participant in _participants(assignment.course, assignment.name).items():
        directory.add(student, participant=participant)
    candidates = {}
    for position, row in enumerate(download.rows):
        candidates[position] = directory.find([("participant", _participant(download, row)), *_ids(download, row)])
    _add_by_name(download, directory, candidates)
    rows = owners(download, candidates)
    fill_scores(download, rows, grade, assignment, table, out_of=_maximum(download, grade), may_exceed=False)
    _warn_of_skipped_rows(download, rows)


def _add_by_name(download: Download, directory: Directory, candidates: dict[int, set[str]]) -> None:
    """A row that no id claims goes by its name, to a student whom no id has placed."""
    placed = set[str]().union(*candidates.values())
    for position, row in enumerate(download.rows):
        if not candidates[position]:
            candidates[position] = directory.find([("name", letters(download.value(row, *_NAME)))]) - placed


def _maximum(download: Download, grade: int) -> str:
    """Some versions head it Grade too."""
    headings = {letters(heading) for heading in ("Maximum grade", "최대 성적", *_GRADE)}
    columns = [column for column, it in enumerate(download.header) if letters(it) in headings and column != grade]
    if download.column("Scale", "척도") is not None or (columns and not number(download.rows[0][columns[0]])):
        raise GradingError(f"{download.path} is graded on a scale or not at all; give the assignment points in Moodle")
    return download.rows[0][columns[0]] if columns else ""


def _warn_of_skipped_rows(download: Download, rows: dict[str, Row]) -> None:
    changeable = {student: download.value(row, "Grade can be changed") for student, row in rows.items()}
    if locked := [student for student, answer in changeable.items() if answer in ("No", "아니오", "아니요")]:
        download.remarks.append(f"Moodle will skip these, whose grades are locked: {', '.join(locked)}.")
    if not all(download.value(row, *_MODIFIED).isascii() for row in rows.values()):
        download.remarks.append(
            "Moodle may misread Korean dates and skip rows that have a grade already: "
            "on the upload form, tick the box that allows updating records."
        )
