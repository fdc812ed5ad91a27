"""A table as people save it, CSV or .xlsx, as rows of text with their line numbers."""

import csv
import io
import re
import warnings
import zipfile
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from haru_lib.base.files import MB
from haru_lib.base.text import NotText, decode, nfc, printable
from haru_lib.grading import GradingError

if TYPE_CHECKING:
    from openpyxl.worksheet.worksheet import Worksheet

MAX_MB = 10
MAX_UNPACKED_MB = 20
MAX_CELLS = 500_000

_SAVE_AS = "Open it in Excel and save it as .xlsx or as CSV UTF-8"
_END = "\ue000"  # a line of our own after the last, which an open quote swallows
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\u200b\ufeff]")
_SPANS = re.compile(rb"<(?:\w+:)?(?:mergeCell|hyperlink)\s[^<>]*?\bref\s*=\s*[\"']([^\"']*)")


class Row(NamedTuple):
    line: int  # where it begins
    cells: list[str]

    def text(self, column: int) -> str:
        return " ".join(self.cells[column].split()) if column < len(self.cells) else ""

    @property
    def filled(self) -> list[str]:
        return [" ".join(cell.split()) for cell in self.cells if cell.strip()]


@dataclass(frozen=True)
class Table:
    """One sheet of a workbook, or a text file as read with one separator."""

    rows: list[Row]
    sheet: str = ""
    is_hidden: bool = False
    separator: str = ""
    fault: str = ""  # why rows are lost, if this is the right separator

    def place(self, row: Row) -> str:
        return f"sheet {self.sheet}, row {row.line}" if self.sheet else f"line {row.line}"


def heading(text: str) -> str:
    """Without case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", text).casefold()


def read_tables(path: Path) -> list[Table]:
    """Each sheet, or the text with each separator. Only the caller knows which headings make one the right one."""
    with path.open("rb") as file:
        return tables_in(file.read(MAX_MB * MB + 1), str(path))


def tables_in(data: bytes, name: str) -> list[Table]:
    if len(data) > MAX_MB * MB:
        raise GradingError(f"{name} is over the limit of {MAX_MB} MB for a table")
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise GradingError(f"{name} is an old .xls workbook, or has a password. {_SAVE_AS}, with no password.")
    if data.startswith(b"PK\x03\x04"):
        return _sheets(data, name)
    try:
        text = _plain(decode(data)[0])
    except NotText:
        raise GradingError(f"{name} is not text in UTF-8, UTF-16 or CP949. {_SAVE_AS}.") from None
    if re.match(r"(?is)\s*<.*?<(table|workbook)\b", text):  # what many registrars' sites call .xls
        raise GradingError(f"{name} is a web page or XML, whatever its name says. {_SAVE_AS}.")
    return [_separated(text, separator) for separator in ",\t;|"]


def _plain(text: str) -> str:
    return _INVISIBLE.sub("", nfc(text))


def _separated(text: str, separator: str) -> Table:
    reader = csv.reader(io.StringIO(f"{text}\n{_END}", newline=None), delimiter=separator, skipinitialspace=True)
    rows, line = [], 1
    try:
        for cells in reader:
            rows.append(Row(line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        return Table(rows, separator=separator, fault=f'line {line}: {error}; is a quote (") never closed?')
    last = rows.pop()
    fault = "" if last.cells == [_END] else f'line {last.line}: a quote (") is never closed'
    return Table(rows, separator=separator, fault=fault)


def _sheets(data: bytes, name: str) -> list[Table]:
    import openpyxl  # slow to load

    try:
        _check_unpacked_size(data, name)
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which we do not read
            sheets = openpyxl.load_workbook(io.BytesIO(data), data_only=True, keep_links=False).worksheets
    except GradingError:
        raise
    except Exception as error:  # the zip, the XML and openpyxl each have errors of their own
        raise GradingError(
            f"{name} is no .xlsx workbook, or is damaged. In Excel, save it as CSV UTF-8 or .xlsx."
        ) from error
    _check_cells(sum(sheet.max_row * sheet.max_column for sheet in sheets), name)
    return [Table(_rows(sheet), printable(sheet.title), sheet.sheet_state != "visible") for sheet in sheets]


def _check_unpacked_size(data: bytes, name: str) -> None:
    """Before openpyxl sees it, which makes an object for every cell of a merged range."""
    from openpyxl.worksheet.cell_range import CellRange

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = archive.infolist()
        if sum(part.file_size for part in parts) > MAX_UNPACKED_MB * MB:
            raise GradingError(f"{name} is over the limit of {MAX_UNPACKED_MB} MB unpacked. Save the list as CSV.")
        cells = 0
        for part in parts:
            with archive.open(part) as file:
                for span in _SPANS.findall(file.read(part.file_size)):
                    size = CellRange(span.decode()).size
                    cells += size["rows"] * size["columns"]
        _check_cells(cells, name)


def _check_cells(count: int, name: str) -> None:
    if count > MAX_CELLS:
        raise GradingError(f"{name} is over the limit of {MAX_CELLS:,} cells. Save the list as CSV.")


def _rows(sheet: "Worksheet") -> list[Row]:
    grid = [[_shown(cell.value, cell.number_format) for cell in cells] for cells in sheet.iter_rows()]
    for merged in sheet.merged_cells.ranges:  # a cell that is merged downwards holds for each of its rows
        for cells in grid[merged.min_row : merged.max_row]:
            cells[merged.min_col - 1] = grid[merged.min_row - 1][merged.min_col - 1]
    return [Row(line, cells) for line, cells in enumerate(grid, 1)]


def _shown(value: object, number_format: str) -> str:
    """A whole number has the zeros and hyphens that its format shows, as in 0012-3456."""
    if value is None:
        return ""
    if isinstance(value, datetime):
        return value.isoformat(" ")
    if isinstance(value, bool) or not isinstance(value, int | float) or value % 1:
        return _plain(str(value))
    if value >= 1e15:  # Excel has kept only 15 digits
        return f"{value:E}"
    pattern = re.sub(r'_.|[\\" ]', "", number_format.partition(";")[0])
    if not re.fullmatch(r"0[0-]*", pattern):
        return str(int(value))
    digits = list(str(int(value)).zfill(pattern.count("0")))
    shown = [digits.pop() if mark == "0" else mark for mark in reversed(pattern)]
    return "".join([*digits, *reversed(shown)])
