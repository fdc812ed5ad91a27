"""When work was handed in: timestamp.txt, in the submission's folder. Its time is never guessed."""

import re
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from dateutil import parser

from haru_lib.base.files import write_whole
from haru_lib.base.text import read_text

TIMESTAMP = "timestamp.txt"

_MAX_BYTES = 200
_AS_STAMPED = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{6} UTC")
_ABBREVIATIONS = {"KST": 9 * 3600, "JST": 9 * 3600}  # most others, such as CST, stand for several zones
_FILLERS = (datetime(1901, 1, 1, 1, 1), datetime(1902, 2, 2, 2, 2))


def handed_in_at(folder: Path, zone: tzinfo = UTC) -> datetime | None:
    """None without the file, and ValueError if it holds no sure time. A time without a zone is in `zone`."""
    path = folder / TIMESTAMP
    if not path.is_file():
        return None
    if path.stat().st_size > _MAX_BYTES:
        raise ValueError("it is too long")
    return read_time(read_text(path).strip(), zone)


def stamp(folder: Path, time: datetime) -> None:
    """As nbgrader's exchange writes it."""
    write_whole(folder / TIMESTAMP, f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S.%f} UTC".encode())


def read_time(text: str, zone: tzinfo) -> datetime:
    """nbgrader's own reader takes `23:59 KST` and `23:59 +09:00` for UTC."""
    if _AS_STAMPED.fullmatch(text):  # a term has thousands, and dateutil is slow
        return datetime.fromisoformat(text.replace(" UTC", "Z"))
    if not text[:4].isdecimal():
        raise ValueError("it does not begin with the year")
    rest, _, last = text.rpartition(" ")
    try:
        if "/" in last:
            text, zone = rest, ZoneInfo(last)
        text = re.sub(r"(UTC|GMT)(?=[+-])", "", text)  # dateutil would take UTC+9 for nine hours behind
        time, other = (parser.parse(text, default=filler, tzinfos=_offset) for filler in _FILLERS)
    except (OverflowError, ZoneInfoNotFoundError) as error:
        raise ValueError(str(error)) from None
    if time != other:
        raise ValueError("it lacks the day or the time of day")
    return (time if time.tzinfo else time.replace(tzinfo=zone)).astimezone(UTC)


def _offset(name: str | None, seconds: int | None) -> int | None:
    if seconds is not None or name is None:
        return seconds
    if name not in _ABBREVIATIONS:
        raise ValueError(f"{name} names no one zone; write an offset, such as +09:00")
    return _ABBREVIATIONS[name]
