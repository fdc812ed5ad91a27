"""The instructor's downloaded CSV: its rows as they are, whose each one is, and how a score is written into it."""

import csv
import io
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from haru_lib.base.files import MB
from haru_lib.base.text import NotText, decode, printable
from haru_lib.grading import GradingError
from haru_lib.grading.collecting.roster import letters

MAX_MB = 10
_HEADER_WITHIN = 30  # rows

Row = list[str]


@dataclass
class Download:
    path: Path
    header: Row
    rows: list[Row]
    separator: str
    newline: str
    encoding: str
    remarks: list[str] = field(default_factory=list)
    filled: int = 0

    def column(self, *headings: str) -> int | None:
        """The first with one of these headings, whatever its case and spacing."""
        known = [letters(heading) for heading in self.header]
        return next((known.index(letters(it)) for it in headings if letters(it) in known), None)

    def value(self, row: Row, *headings: str) -> str:
        column = self.column(*headings)
        return "" if column is None else row[column].strip()

    def fill(self, row: Row, column: int, value: str) -> None:
        row[column] = value
        self.filled += 1

    def to_bytes(self) -> bytes:
        text = io.StringIO()
        csv.writer(text, delimiter=self.separator, lineterminator=self.newline).writerows([self.header, *self.rows])
        return text.getvalue().encode(self.encoding)


def read_download(path: Path, is_header: Callable[[set[str]], bool], expected: str) -> Download:
    """`is_header` gets a row's cells without case and spacing. Importers take only UTF-8, with commas or semicolons."""
    text, encoding = _text(path)
    for separator in ",;\t|":
        try:
            rows = [row for row in csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True) if row]
        except csv.Error:
            continue
        for position, row in enumerate(rows[:_HEADER_WITHIN]):
            if is_header(set(map(letters, row))):
                newline = "\r\n" if "\r\n" in text else "\n"
                form = (";" if separator == ";" else ",", newline, "utf-8" if encoding == "UTF-8" else "utf-8-sig")
                download = Download(path, row, _as_wide(path, rows[position + 1 :], len(row)), *form)
                if position:
                    download.remarks.append("The rows above the headings are left out: the importer would refuse them.")
                return download
    raise GradingError(f"{path} is not {expected}, or has an unclosed quote. Download it again, and give it unchanged.")


def _text(path: Path) -> tuple[str, str]:
    if path.stat().st_size > MAX_MB * MB:
        raise GradingError(f"{path} is over the limit of {MAX_MB} MB")
    data = path.read_bytes()
    if data.startswith((b"PK", b"\xd0\xcf")):
        raise GradingError(f"{path} is a workbook, which the LMS does not import; download the CSV")
    try:
        return decode(data)
    except NotText as error:
        raise GradingError(f"{path} is {error}") from None


def _as_wide(path: Path, rows: list[Row], width: int) -> list[Row]:
    """A short row would reach the importer as empty cells, which erase grades."""
    for row in rows:
        if len(row) < width or any(row[width:]):
            raise GradingError(f"{path}: the row of {printable(row[0])} has {len(row)} cells, and the headings {width}")
    return rows


def number(text: str) -> float | None:
    """18.5, or 18,5 as some languages write it."""
    found = re.fullmatch(r"(\d+)(?:[.,](\d+))?", text.strip())
    return float(f"{found[1]}.{found[2] or 0}") if found else None


def written(score: float, like: str) -> str:
    """To two places, with the decimal sign of the number `like`."""
    text = f"{round(score + 1e-9, 2):g}"
    return text.replace(".", ",") if "," in like else text


class Directory:
    """Students by each thing that an LMS may know them by. What two students share names neither."""

    def __init__(self) -> None:
        self._students: dict[tuple[str, str], set[str]] = defaultdict(set)

    def add(self, student: str, **known: str) -> None:
        for kind, value in known.items():
            if value:
                self._students[kind, value.casefold()].add(student)

    def find(self, clues: Iterable[tuple[str, str]]) -> set[str]:
        found = [self._students.get((kind, value.casefold()), set()) for kind, value in clues]
        return {student for students in found if len(students) == 1 for student in students}


def owners(download: Download, candidates: Mapping[int, set[str]]) -> dict[str, Row]:
    """Each student's row, from the students whom each row's ids name. A doubtful row is left as it is."""
    counts = Counter(student for students in candidates.values() for student in students)
    rows, doubtful = {}, set()
    for position, students in candidates.items():
        if len(students) == 1 and counts[min(students)] == 1:
            rows[min(students)] = download.rows[position]
        else:
            doubtful |= students
    if doubtful:
        download.remarks.append(f"Not filled in, since their ids point to several rows: {', '.join(sorted(doubtful))}.")
    if not rows:
        raise GradingError(f"no row of {download.path} is a student of this course; `haru roster` imports their ids")
    return rows
