"""Korean numbers, units, dates and times of day."""

import re
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from haru_lib.model.simulator.korean import DATA, expand, groups


class Unit(NamedTuple):
    kind: str
    code: str
    size: float


UNITS: dict[str, list[Unit]] = {}
for _kind, _units in DATA["units"].items():
    for _size, *_names in groups(_units):
        for _name in _names:
            UNITS.setdefault(_name.lower(), []).append(Unit(_kind, _names[0], float(_size)))
DATA["parts"]["UNIT"] = "|".join(UNITS)

DAYS = {"그저께": -2, "엊그제": -2, "그제": -2, "어제": -1, "오늘": 0, "내일": 1, "모레": 2}
_NUMERALS = {word: int(value) for value, *words in groups(DATA["words"]["numerals"]) for word in words}


def number_of(text: str) -> int | float:
    """3만 5천, 삼만오천, 스물다섯, -1,200.5."""
    total = group = digit = 0.0
    for piece in re.findall(expand(r"[\d.]+|NATIVE|\w"), text.replace(",", "")):
        value = float(piece) if piece[0].isdigit() else _NUMERALS.get(piece, 0)
        if piece in "만억":
            total, group, digit = total + (group + digit or 1) * value, 0, 0
        elif piece in "십백천":
            group, digit = group + (digit or 1) * value, 0
        else:
            digit += value
    return tidy((total + group + digit) * (-1 if text.startswith("-") else 1))


def tidy(number: float) -> int | float:
    return int(number) if number == int(number) else round(number, 9)


def day_of(text: str, today: date | None = None) -> date | None:
    """None if it hangs on today's date and that is not known."""
    numbers = [int(number) for number in re.findall(r"\d{1,4}", text)]
    with suppress(ValueError, OverflowError):
        if len(numbers) == 3 and numbers[0] > 999:
            return date(*numbers)
        if today and len(numbers) == 2:
            return date(today.year, *numbers)
        if today and text in DAYS:
            return today + timedelta(DAYS[text])
    return None


def clock_of(text: str) -> str | None:
    """As HH:MM."""
    if not (found := re.search(r"(\d+|[가-힣]{1,2}?) ?[시:](?!간) ?(\d*)", text)):
        return None
    hour, minute = int(number_of(found[1])), 30 if "반" in text else int(found[2] or 0)
    if re.search("오[전후]|저녁|밤|새벽", text):
        hour = hour % 12 + (12 if re.search("오후|저녁|밤(?! ?12)", text) else 0)
    return f"{hour:02}:{minute:02}" if hour < 24 and minute < 60 else None
