"""The class list, from a file as a registrar, Excel or an LMS saves it, into nbgrader's gradebook."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from nbgrader import api
from sqlalchemy import Column, MetaData, String, Table, inspect

from haru_lib.base.text import nfc, printable
from haru_lib.grading import GradingError
from haru_lib.grading.collecting import table as tables
from haru_lib.grading.collecting.columns import Columns, blocks_under
from haru_lib.grading.gradebook import IMPORTED_BY_NBGRADER

_NOT_STUDENTS = {"pointspossible", "studenttest", "teststudent"}
_TOTAL = re.compile(r"((합계|총계|소계|총원|인원|수강|전체|총|계|수|명|total|count|students)\d{0,4})+")
STUDENT_ID = re.compile(r"[A-Za-z0-9](?:[A-Za-z0-9_.@-]{0,62}[A-Za-z0-9])?")  # it becomes a folder's name

# Beside nbgrader's tables, and with no foreign key, so that nbgrader can still remove a student.
_SECTIONS = Table(
    "haru_section", MetaData(), Column("student_id", String(128), primary_key=True), Column("section", String(128))
)


@dataclass(frozen=True)
class Person:
    id: str
    last_name: str = ""  # the whole name, unless the file splits it
    first_name: str = ""
    email: str = ""
    lms_id: str = ""
    section: str = ""

    @property
    def name(self) -> str:
        """홍길동, but Ada Lovelace."""
        joined = self.last_name + self.first_name
        return f"{self.first_name} {self.last_name}".strip() if joined.isascii() else joined


def letters(text: str) -> str:
    return re.sub(r"[\W_]", "", nfc(text)).casefold()


@dataclass(frozen=True)
class _Listed:
    """What one row holds under one list's headings."""

    place: str
    values: dict[str, str]  # by role
    filled: list[str]
    spills: bool  # past the last heading

    @property
    def student(self) -> str:
        return _number(self.values["id"])


def read_roster(path: Path) -> tuple[list[Person], list[str]]:
    """The students in the file, and a remark on each row that was left out."""
    chosen, remarks = _tables(path)
    listed = [entry for table in chosen for entry in _listed(table, path) if not _is_no_student(entry)]
    numbered = [entry for entry in listed if re.search(r"\d{6}", entry.student)]
    people: dict[str, Person] = {}
    for entry in listed:
        if _lacks_an_id(entry, among_numbers=2 * len(numbered) >= len(listed)):
            remarks.append(printable(f"{entry.place} has no student id: {', '.join(entry.filled)[:80]}"))
            continue
        person = _person(entry.student, entry.values, f"{path}, {entry.place}")
        earlier = people.setdefault(person.id.casefold(), person)
        people[person.id.casefold()] = _joined(earlier, person, f"{path}, {entry.place}")
        if person.section and earlier.section not in ("", person.section):
            remarks.append(f"{entry.place} lists {person.id} again, in {person.section}; {earlier.section} is kept")
    if not people:
        raise GradingError("; ".join([f"{path} has a header but no students", *remarks[:3]]))
    return list(people.values()), remarks


def _tables(path: Path) -> tuple[list[tables.Table], list[str]]:
    """Every sheet that holds a list, or the text with the separator that fits; and a remark on each other sheet."""
    found = tables.read_tables(path)
    chosen = [table for table in found if _roles(table) and not table.is_hidden]
    if not found or not found[0].sheet:
        chosen = sorted(chosen, key=_roles, reverse=True)[:1]
    for table in chosen or found:
        if table.fault:
            raise GradingError(f"{path}, {table.fault}")
    if not chosen:
        raise GradingError(f"{path}: no column is headed 학번, Student ID, ID number or SIS User ID. Add that heading.")
    return chosen, _remarks_on_sheets([table for table in found if table.sheet and table not in chosen])


def _remarks_on_sheets(others: list[tables.Table]) -> list[str]:
    return [
        f"sheet {table.sheet} {'is hidden' if table.is_hidden else 'has no column headed 학번 or Student ID'}"
        for table in others
        if any(row.filled for row in table.rows)
    ]


def _roles(table: tables.Table) -> int:
    """How many columns its best header names."""
    return max((len(block) for row in table.rows for block in blocks_under(row, [])), default=0)


def _listed(table: tables.Table, path: Path) -> Iterator[_Listed]:
    """Further down, another header may begin another list."""
    blocks: list[Columns] = []
    header = tables.Row(0, [])
    section = table.sheet if re.search(r"(?i)분반|\w ?반$|section", table.sheet) else ""
    for position, row in enumerate(table.rows):
        _refuse_swallowed_rows(table, row, path)
        if _is_header(row, blocks):
            found = blocks_under(row, table.rows[position + 1 :])
            if not blocks or row.line > header.line + 1 or len(found[0]) > len(blocks[0]):  # a header of two rows
                blocks, header = found, row
            continue
        for block in blocks:
            own = [row.text(column) for role, column in block.items() if role != "section"]
            filled = list(filter(None, own)) if len(blocks) > 1 else row.filled
            values = {role: row.text(column) for role, column in block.items()}
            values["section"] = values.get("section") or section
            if filled:
                yield _Listed(table.place(row), values, filled, any(row.cells[len(header.cells) :]))


def _is_header(row: tables.Row, blocks: list[Columns]) -> bool:
    has_an_id = any(re.search(r"\d{4}", row.text(block["id"])) for block in blocks)
    return not has_an_id and bool(blocks_under(row, []))


def _refuse_swallowed_rows(table: tables.Table, row: tables.Row, path: Path) -> None:
    """A quote that is left open is closed by the next one, and the students between become one cell."""
    if not table.separator:
        return
    for cell in row.cells:
        if _looks_like_rows(cell.split("\n")[1:], table.separator, len(row.cells)):
            raise GradingError(f'{path}, line {row.line}: a quote (") is not closed on its line, and hides the next')


def _looks_like_rows(lines: list[str], separator: str, width: int) -> bool:
    """A note may have several lines too, but it has no ids, and fewer separators than a row."""
    for line in lines:
        cells = line.split(separator)
        if any(re.fullmatch(r"[A-Za-z]*\d{5,}", cell.strip(' "')) for cell in cells):
            return True
        if len(cells) > 1 and (len(cells) >= width or line.endswith('"')):
            return True
    return False


def _is_no_student(entry: _Listed) -> bool:
    """Canvas's own rows, or a total. 계 is a surname too, but then a name or an id stands beside it."""
    first, *rest = map(letters, entry.filled)
    is_count = all(re.fullmatch(r"\d{0,4}명?", text) or _TOTAL.fullmatch(text) for text in rest)
    is_named = first == "계" and bool(entry.values.get("first"))
    return first in _NOT_STUDENTS or bool(_TOTAL.fullmatch(first) and is_count and not is_named)


def _lacks_an_id(entry: _Listed, *, among_numbers: bool) -> bool:
    """A footer, a note or a shifted row has something in the id's column too."""
    student = entry.student
    if not student or re.fullmatch(r"\D*[가-힣]\D*", student):
        return True
    if len(entry.filled) == 1 and entry.values.keys() - {"id", "section"} and not STUDENT_ID.fullmatch(student):
        return True
    if not among_numbers:
        return False
    has_a_name = any(re.search(r"[^\W\d]", entry.values.get(role, "")) for role in ("name", "last", "first"))
    is_word = student.isalpha() and (entry.spills or not has_a_name)
    return is_word or bool(re.fullmatch(r"\d{1,3}|\d{4}[-.]\d\d[-.]\d\d", student))


def _joined(earlier: Person, again: Person, where: str) -> Person:
    if earlier.name and again.name and earlier.name != again.name:
        raise GradingError(f"{where}: {again.id} is both {earlier.name} and {again.name}")
    if earlier.lms_id and again.lms_id and earlier.lms_id != again.lms_id:
        raise GradingError(f"{where}: {again.id} has two accounts, {earlier.lms_id} and {again.lms_id}")
    return replace(again, **{field: value for field, value in vars(earlier).items() if value})


def _person(student: str, values: dict[str, str], where: str) -> Person:
    if re.fullmatch(r"\d([.,]\d+E\+?|E\+)\d+", student, re.IGNORECASE):
        raise GradingError(f"{where}: Excel rounded the id to {student}. Format that column as text and save again.")
    if not STUDENT_ID.fullmatch(student):
        raise GradingError(f"{where}: {student!r} cannot be an id; use letters, digits and _ . @ -")
    last, first = values.get("last") or values.get("name", ""), values.get("first", "")
    if not first and last.count(",") == 1:  # Canvas
        last, first = (part.strip() for part in last.split(","))
    return Person(
        student, last, first, values.get("email", ""), _number(values.get("lms", "")), values.get("section", "")
    )


def _number(text: str) -> str:
    """An id as it was before a spreadsheet dressed it up: ="007", '007, 2026001.0, 2,026,001."""
    text = re.sub(r"^=\"(.*)\"$|^'", lambda found: found[1] or "", unicodedata.normalize("NFKC", text))
    text = re.sub(r"^([\d,. ']+?)[.,]00?$", r"\1", text)
    return re.sub(r"\D", "", text) if re.fullmatch(r"\d{1,3}([,. ']\d{3})+", text) else text


def enrol(gradebook: api.Gradebook, people: list[Person], *, from_roster: bool) -> None:
    """Add or update these students. Nobody is removed."""
    known = {student.id: student for student in gradebook.db.query(api.Student)}
    for person in people:
        student = known.get(person.id) or api.Student(id=person.id, last_name="", first_name="")
        if person.name:
            student.last_name, student.first_name = person.last_name, person.first_name
        student.email = person.email or student.email
        if from_roster:  # never NULL, which marks a student who was only met in a download
            student.lms_user_id = person.lms_id or student.lms_user_id or ""
        gradebook.db.add(student)
    if sections := {person.id: person.section for person in people if person.section}:
        _SECTIONS.create(gradebook.db.connection(), checkfirst=True)
        gradebook.db.execute(_SECTIONS.delete().where(_SECTIONS.c.student_id.in_(sections)))
        gradebook.db.execute(_SECTIONS.insert().values(list(sections.items())))
    gradebook.db.commit()


def enrolled(gradebook: api.Gradebook) -> list[Person]:
    student = api.Student
    rows = gradebook.db.query(student.id, student.last_name, student.first_name, student.email, student.lms_user_id)
    sections = sections_of(gradebook)
    return [replace(Person(*(value or "" for value in row)), section=sections.get(row.id, "")) for row in rows]


def sections_of(gradebook: api.Gradebook) -> dict[str, str]:
    """By student, of those who have one."""
    if not inspect(gradebook.db.connection()).has_table(_SECTIONS.name):
        return {}
    return {row.student_id: row.section for row in gradebook.db.execute(_SECTIONS.select())}


def has_roster(gradebook: api.Gradebook) -> bool:
    is_listed = api.Student.lms_user_id.is_not(None) | IMPORTED_BY_NBGRADER
    return gradebook.db.query(api.Student.id).filter(is_listed).first() is not None
