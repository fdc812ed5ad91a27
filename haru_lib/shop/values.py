"""Read one cell of a shop file. A parser raises ValueError with advice."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import lru_cache

_YEAR_LAST = re.compile(r"(\d\d?)[-./](\d\d?)[-./](\d{4})(?: .*)?")
_TIME = re.compile(r"[ T]+(?:오전|오후)? ?\d\d?:\d\d.*")
_LAYOUTS = ("%Y %m %d", "%d %b %Y", "%b %d %Y")  # of a date's three words; none lets a month pass for a day
_EXCEL_DAY_ZERO = date(1899, 12, 30)


def text(value: str) -> str:
    return value


def required(value: str) -> str:
    if not value:
        raise ValueError("비어 있으면 안 됩니다")
    return value


def identifier(value: str) -> str:
    return required(value).upper()


def number(value: str) -> int:
    if re.fullmatch(r"\d(\.\d+)?[eE]\+0\d", value) and Decimal(value) % 1 == 0:
        return int(Decimal(value))
    match = re.fullmatch(r"[₩\\]?\s*(\d+|\d{1,3}(?:[,\s]\d{3})+)(?:\.0{1,2})?\s*[원개점]?", value)
    if not match:
        raise ValueError("12900이나 12,900처럼 0 이상의 정수로 적어 주세요")
    return int(re.sub(r"\D", "", match[1]))


@lru_cache(maxsize=4096)  # thousands of orders fall on a few hundred days
def day(value: str) -> str:
    """An ISO date. A numeric one that ends in its year must have been through `put_year_first`."""
    if re.fullmatch(r"[3-6]\d{4}", value):  # a cell that Excel no longer formats as a date
        return (_EXCEL_DAY_ZERO + timedelta(int(value))).isoformat()
    if _YEAR_LAST.fullmatch(value):
        raise ValueError("월과 일 가운데 어느 것이 앞인지 알 수 없습니다. 2026-07-11처럼 연, 월, 일 순서로 적어 주세요")
    spaced = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", _TIME.sub("", value))
    words = re.findall(r"\d+|(?<![A-Za-z])[A-Za-z]{3}", spaced)  # September and Sept are Sep
    for layout in _LAYOUTS:
        with suppress(ValueError):
            return datetime.strptime(" ".join(words), layout).date().isoformat()
    if re.fullmatch(r"\d{4} \d\d? \d\d?", " ".join(words)):
        raise ValueError("달력에 없는 날짜입니다")
    raise ValueError("2026-07-11처럼 연, 월, 일 순서로 적어 주세요")


def optional_day(value: str) -> str:
    return day(value) if value else ""


def put_year_first(values: Iterable[str]) -> dict[str, str]:
    """New spellings for a file's dates such as 7/11/2026, if another such as 7/19/2026 shows which is the month."""
    found = [match for value in values if (match := _YEAR_LAST.fullmatch(value))]
    day_first, month_first = (any(int(match[group]) > 12 for match in found) for group in (1, 2))
    if day_first == month_first:
        return {}
    year_first = r"\3-\2-\1" if day_first else r"\3-\1-\2"
    return {match[0]: match.expand(year_first) for match in found}
