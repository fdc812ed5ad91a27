"""The word tables, just enough grammar, and numbers and dates."""

import re
import tomllib
import unicodedata
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path
from typing import Any, NamedTuple

MAX_CHARS = 1000  # of one message
NIEUN, RIEUL, _MIEUM, _BIEUP, _SSANGSIOT = 4, 8, 16, 17, 20

DATA: dict[str, dict[str, Any]] = {}
for _name in ("language.toml", "shop/vocabulary.toml"):
    for _title, _table in tomllib.loads((Path(__file__).parent / _name).read_text(encoding="utf-8")).items():
        DATA.setdefault(_title, {}).update(_table)


def expand(pattern: str) -> str:
    return re.sub("[A-Z]{3,}", lambda name: f"(?:{expand(DATA['parts'][name[0]])})", pattern)


def patterns(title: str) -> dict[str, re.Pattern[str]]:
    return {name: re.compile(expand(pattern)) for name, pattern in DATA[title].items()}


def groups(text: str) -> list[list[str]]:
    return [group.split() for group in re.split("[,\n]", text.strip())]


def final(syllable: str) -> int:
    """The index of a syllable's last consonant; 0 for none."""
    return (ord(syllable) - ord("가")) % 28 if "가" <= syllable <= "힣" else 0


def _conjugations(stem: str) -> list[str]:
    if final(stem[-1]):
        return [stem]
    polite, *closed = (stem[:-1] + chr(ord(stem[-1]) + it) for it in (_BIEUP, NIEUN, RIEUL, _MIEUM, _SSANGSIOT))
    return [stem, polite + "니", *closed]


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
WORDS = {kind: set(words.split()) for kind, words in DATA["words"].items()}
STEMS = {form for stem in WORDS["stems"] for form in _conjugations(stem)}
FORMS = patterns("forms")


def normalise(text: str) -> str:
    return unicodedata.normalize("NFC", re.sub("[！-～]", lambda wide: chr(ord(wide[0]) - 0xFEE0), text)).strip()


def squash(text: str) -> str:
    return "".join(text.lower().split())


def is_verb(word: str) -> bool:
    plain = word.removesuffix("요")
    is_known = any(plain[:cut] in STEMS and FORMS["ending"].fullmatch(plain[cut:]) for cut in range(1, 5))
    looks_so = is_known or FORMS["verb"].fullmatch(plain) or _SSANGSIOT in map(final, plain)
    return bool(looks_so) and not FORMS["whole"].fullmatch(word)


def split_particle(word: str) -> tuple[str, str]:
    for cut in range(1, len(word)):
        noun, tail = word[:cut], word[cut:]
        clashes = tail[0] in ("는를가와랑야예" if final(noun[-1]) else "은을이과으") and tail != "이고"
        if FORMS["tail"].fullmatch(tail) and not clashes and not FORMS["whole"].fullmatch(word[: cut + 1]):
            return noun, tail
    return word, ""


def particle(word: str, pair: str) -> str:
    """`pair` is such as "은/는": after a consonant, after a vowel."""
    last = next((char for char in reversed(word) if char.isalnum()), " ").lower()
    sound = final(dict(zip("013678lmnr", "영일삼육칠팔엘엠엔알", strict=True)).get(last, last))
    after_consonant, after_vowel = pair.split("/")
    return word + (after_vowel if not sound or (sound == RIEUL and after_vowel == "로") else after_consonant)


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
    if not (found := re.search(r"(\d+|[가-힣]{1,2}?) ?[시:](?!간) ?(\d*)", text)):
        return None
    hour, minute = int(number_of(found[1])), 30 if "반" in text else int(found[2] or 0)
    if re.search("오[전후]|저녁|밤|새벽", text):
        hour = hour % 12 + (12 if re.search("오후|저녁|밤(?! ?12)", text) else 0)
    return f"{hour:02}:{minute:02}" if hour < 24 and minute < 60 else None
