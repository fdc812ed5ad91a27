"""When each participant handed in, from Moodle's grading worksheet in English or Korean."""

import re
from datetime import datetime

from haru_lib.grading import GradingError
from haru_lib.grading.collecting.table import Row, Table, heading

_IDENTIFIER = {"identifier", "식별자"}
_SUBMITTED = {"lastmodifiedsubmission", "마지막수정됨제출", "최종수정제출"}
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]

# Only forms that cannot be read in two ways, so not 03/05/2027.
_DATES = [
    r"(?P<year>\d{4})\s*[년./-]\s*(?P<month>\d\d?)\s*[월./-]\s*(?P<day>\d\d?)",
    r"(?P<day>\d\d?)일?[ -]*(?P<month>[a-z]{3,}|\d\d?월)[ ,.-]*(?P<year>\d{4})",
    r"(?P<month>[a-z]{3,}|\d\d?월)[ .]*(?P<day>\d\d?)일?[ ,]+(?P<year>\d{4})",
]
_CLOCK = re.compile(r"(?<!\d)(\d\d?):(\d\d)(?::(\d\d))?")
_OTHER_WORDS = r"[ap]\.?m\.?|오[전후]|(mon|tue|wed|thu|fri|sat|sun)[a-z]*|[월화수목금토일](요일)?|년|t|[\s,.()]"


def is_worksheet(tables: list[Table]) -> bool:
    return any(_columns(row) for table in tables for row in table.rows)


def read_worksheet(tables: list[Table], name: str) -> dict[str, datetime]:
    """By the participant's number, which the download's names have too. The times have no zone."""
    for table in tables:
        for position, row in enumerate(table.rows):
            if columns := _columns(row):
                return _times(table, table.rows[position:], columns, name)
    raise GradingError(
        f"{name} is not Moodle's grading worksheet: it lacks the headings Identifier and Last modified (submission), "
        "or 식별자 and 마지막 수정됨(제출)"
    )


def _columns(row: Row) -> tuple[int, int] | None:
    headings = list(map(heading, row.cells))
    who = [column for column, text in enumerate(headings) if text in _IDENTIFIER]
    when = [column for column, text in enumerate(headings) if text in _SUBMITTED]
    return (who[0], when[0]) if who and when else None


def _times(table: Table, rows: list[Row], columns: tuple[int, int], name: str) -> dict[str, datetime]:
    if table.fault:
        raise GradingError(f"{name}, {table.fault}")
    times: dict[str, datetime] = {}
    for row in rows:
        who, when = map(row.text, columns)
        if _columns(row) or when in ("", "-"):
            continue
        where = f"{name}, {table.place(row)}"
        number = re.fullmatch(r"\D*(\d+)", who)
        if not number:
            raise GradingError(f"{where}: {who!r} is not a participant's number")
        try:
            time = _clock(when)
        except ValueError:
            raise GradingError(
                f"{where}: {when!r} is no sure date and time. Use the worksheet as Moodle gave it."
            ) from None
        if times.setdefault(number[1], time) != time:
            raise GradingError(f"{where}: {who} is listed twice, with different times")
    return times


def _clock(text: str) -> datetime:
    """Friday, 5 March 2027, 11:59 PM; the same with Korean words; or 2027년 3월 5일, 금요일, 오후 11:59."""
    text = text.casefold()
    clock = _CLOCK.search(text)
    rest = _CLOCK.sub(" ", text, count=1)
    date = next(filter(None, (re.search(pattern, rest) for pattern in _DATES)), None)
    if not clock or not date or re.sub(_OTHER_WORDS, "", rest.replace(date[0], " ")):
        raise ValueError(text)
    month = date["month"].removesuffix("월")
    hour = int(clock[1])
    if half := re.search(r"(?<![a-z])[ap](?=\.?m)|오[전후]", rest):
        if not 1 <= hour <= 12:
            raise ValueError(text)
        hour = hour % 12 + (12 if half[0] in ("p", "오후") else 0)
    number = int(month) if month.isdecimal() else _MONTHS.index(month[:3]) + 1
    return datetime(int(date["year"]), number, int(date["day"]), hour, int(clock[2]), int(clock[3] or 0))
