"""The class list, from a CSV as Excel, Moodle or Canvas saves it, into nbgrader's gradebook."""

import csv
import io
import re
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path

from nbgrader import api
from sqlalchemy import Column, MetaData, String, Table, inspect

from haru_lib.base.files import MB
from haru_lib.base.text import NotText, nfc, read_text
from haru_lib.grading import GradingError

MAX_MB = 10
_HEADER_WITHIN = 30  # rows; a registrar's sheet has a title above it

# Headings without case, spaces and punctuation, the likeliest first.
_HEADINGS = {
    "id": "학번 학생번호 studentid studentnumber studentno idnumber id번호 sisuserid sisloginid "
    "username 사용자명 아이디 id",
    "name": "성명 학생명 학생이름 fullname studentname name student 학생 전체이름 이름",
    "last": "성 lastname surname familyname",
    "first": "firstname givenname 이름",
    "email": "이메일 이메일주소 전자우편 메일 email emailaddress",
    "lms": "lmsuserid id",
    "section": "분반 분반명 수강분반 수강반 반 section sections 섹션 group groups 그룹 모둠",
}
_NOT_STUDENTS = {"pointspossible", "studenttest", "teststudent", "합계", "총계", "계", "total"}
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


def read_roster(path: Path) -> tuple[list[Person], list[str]]:
    """The students in the file, and a remark on each row that was left out."""
    rows, header_at, columns = _table(path)
    people: dict[str, Person] = {}
    remarks = []
    for line, row in rows[header_at + 1 :]:
        values = {role: _value(row, column) for role, column in columns.items()}
        filled = list(filter(None, row))
        if not filled or row == rows[header_at][1] or letters(filled[0]) in _NOT_STUDENTS:
            continue
        student = _number(values["id"])
        is_footnote = len(filled) == 1 and len(columns) > 1 and not STUDENT_ID.fullmatch(student)
        if not student or is_footnote:
            remarks.append(f"line {line} has no student id: {', '.join(filled)[:80]}")
            continue
        person = _person(student, values, f"{path}, line {line}")
        earlier = people.setdefault(student.casefold(), person)
        if earlier.name != person.name:
            raise GradingError(f"{path}, line {line}: {student} is both {earlier.name} and {person.name}")
    if not people:
        raise GradingError(f"{path} has a header but no students")
    return list(people.values()), remarks


def _value(row: list[str], column: int) -> str:
    return row[column] if column < len(row) else ""


def _person(student: str, values: dict[str, str], where: str) -> Person:
    if re.fullmatch(r"\d[.,]\d+E\+?\d+", student, re.IGNORECASE):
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


def _table(path: Path) -> tuple[list[tuple[int, list[str]]], int, dict[str, int]]:
    """The rows with their line numbers, the header's position, and the column of each role."""
    if path.stat().st_size > MAX_MB * MB:
        raise GradingError(f"{path} is over the limit of {MAX_MB} MB for a roster")
    if path.read_bytes().startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise GradingError(f"{path} is an Excel workbook or a zip. In Excel, save it as CSV.")
    try:
        text = read_text(path).replace("\ufeff", "").replace("\u200b", "").rstrip("\x1a\0")
    except NotText:
        raise GradingError(f"{path} is not text in UTF-8, UTF-16 or CP949. In Excel, save it as CSV UTF-8.") from None
    found = []
    for separator in ",\t;|":
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
        try:
            rows = [(reader.line_num, [" ".join(value.split()) for value in row]) for row in reader]
        except csv.Error as error:
            raise GradingError(f"{path}, line {reader.line_num}: {error}") from error
        for position, (_, row) in enumerate(rows[:_HEADER_WITHIN]):
            if columns := _columns(row, [later for _, later in rows[position + 1 :]]):
                found.append((rows, position, columns))
    if not found:
        raise GradingError(f"{path}: no column is headed 학번, Student ID, ID number or SIS User ID. Add that heading.")
    return max(found, key=lambda table: len(table[2]))


def _columns(header: list[str], body: list[list[str]]) -> dict[str, int]:
    # 학번(ID) and 성명(한글) are common.
    headings = [letters(re.sub(r"\(.*\)", "", heading)) for heading in header]
    columns = {}
    for role, names in _HEADINGS.items():
        matching = [headings.index(name) for name in names.split() if name in headings]
        if matching:
            columns[role] = _first_filled(matching, body)
    if "name" in columns and "last" not in columns:  # 이름 is then the whole name
        columns.pop("first", None)
    if columns.get("lms") == columns.get("id") and not any(name.startswith("sis") for name in headings):
        columns.pop("lms", None)
    return columns if "id" in columns else {}


def _first_filled(columns: list[int], body: list[list[str]]) -> int:
    """An LMS exports columns that the school leaves empty."""
    for column in columns:
        if any(_value(row, column) for row in body):
            return column
    return columns[0]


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
    sections = _sections(gradebook)
    return [replace(Person(*(value or "" for value in row)), section=sections.get(row.id, "")) for row in rows]


def _sections(gradebook: api.Gradebook) -> dict[str, str]:
    if not inspect(gradebook.db.connection()).has_table(_SECTIONS.name):
        return {}
    return {row.student_id: row.section for row in gradebook.db.execute(_SECTIONS.select())}


def has_roster(gradebook: api.Gradebook) -> bool:
    return gradebook.db.query(api.Student.id).filter(api.Student.lms_user_id.is_not(None)).first() is not None
