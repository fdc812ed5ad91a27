"""Write rows for a spreadsheet program, so that text stays text there."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from haru_lib.base.files import write_whole
from haru_lib.base.text import printable
from haru_lib.grading import GradingError

Rows = Iterable[Sequence[object]]

_WIDEST = 60  # characters


def write_table(path: Path, sheets: Mapping[str, Rows]) -> None:
    """A workbook if the name ends in .xlsx; else the first of the sheets as a CSV."""
    if path.suffix.lower() == ".xlsx":
        save(path, _workbook(sheets))
    else:
        write_csv(path, next(iter(sheets.values())), "utf-8-sig")  # without the mark, Korean Excel assumes CP949


def write_csv(path: Path, rows: Rows, encoding: str) -> None:
    text = io.StringIO()
    csv.writer(text).writerows([_field(value) for value in row] for row in rows)
    save(path, text.getvalue().encode(encoding, errors="replace"))


def save(path: Path, data: bytes) -> None:
    try:
        write_whole(path, data)
    except PermissionError as error:
        raise GradingError(f"cannot write {path}; if it is open in Excel, close it") from error


def _field(value: object) -> object:
    if isinstance(value, float):
        return f"{value:g}"
    if isinstance(value, str) and value.lstrip().startswith((*"=+-@＝＋－＠",)):
        return f"'{value}"  # or a spreadsheet would run it as a formula
    return value


def _workbook(sheets: Mapping[str, Rows]) -> bytes:
    from openpyxl import Workbook  # slow to load, and most commands write none
    from openpyxl.styles import Font

    workbook = Workbook()
    workbook.remove(workbook.worksheets[0])
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append([printable(value) or None if isinstance(value, str) else value for value in row])
        for column in sheet.columns:
            column[0].font = Font(bold=True)
            widest = max(len(str(cell.value or "").encode("cp949", errors="replace")) for cell in column)
            sheet.column_dimensions[column[0].column_letter].width = min(widest + 2, _WIDEST)
            for cell in column:
                if isinstance(cell.value, str):
                    cell.data_type = "s"  # openpyxl takes =... for a formula
        sheet.freeze_panes = "C2"
    packed = io.BytesIO()
    workbook.save(packed)
    return packed.getvalue()
