"""Read term.toml. A slip is refused with its key and its line."""

import contextlib
import json
import re
import tomllib
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from haru_lib.base.text import NotText, printable, read_text
from haru_lib.grading import GradingError
from haru_lib.grading.term import rules
from haru_lib.grading.term.rules import Term
from haru_lib.grading.term.slips import Key, Slip, contradictions, did_you_mean, unknown_assignments

TERM_FILE = "term.toml"
VERSION = 1
MAX_BYTES = 200_000

_KEYS = {name for it in vars(rules).values() if isinstance(it, type(BaseModel)) for name in it.model_fields}
_ADVICE = {
    "datetime_type": "write a date with its time and no quotes, such as 2027-03-30T23:59:00",
    "date_type": "write a date with no quotes, such as 2027-04-10",
    "float_type": "write a number, with no quotes and no unit",
    "int_type": "write a whole number, with no quotes",
    "string_type": 'write it in quotes, such as "20260003"',
    "missing": "it is required",
}


def read_term(root: Path, assignments: Collection[str]) -> Term | None:
    """None for a course without the file."""
    path = root / TERM_FILE
    if not path.exists():
        if disguised := next(root.glob(f"{TERM_FILE}.txt"), None):  # Notepad adds that
            raise GradingError(f"rename {disguised} to {TERM_FILE}")
        return None
    document = _document(path)
    refuse(root, _slips_at_the_top(document))
    try:
        term = Term.model_validate(document, context={"timezone": document["timezone"]})
    except ValidationError as error:
        errors = sorted(error.errors(), key=lambda it: it["type"] == "missing")  # a misspelt key is also a missing one
        raise _refusal(root, _slip(errors[0])) from None
    refuse(root, unknown_assignments(term, assignments))
    refuse(root, contradictions(term))
    return term


def refuse(root: Path, slips: Iterable[Slip]) -> None:
    """Raise for the first, if there is one."""
    for slip in slips:
        raise _refusal(root, slip)


def _document(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_BYTES:
        raise GradingError(f"{TERM_FILE} is over the limit of {MAX_BYTES // 1000} KB")
    try:
        text = read_text(path)
        return tomllib.loads(text)
    except NotText as error:
        raise GradingError(f"{TERM_FILE} is {error}") from None
    except RecursionError:
        raise GradingError(f"{TERM_FILE} is nested too deeply") from None
    except tomllib.TOMLDecodeError as error:
        raise GradingError(_syntax_error(text, str(error))) from None


def _syntax_error(text: str, message: str) -> str:
    cause, _, place = message.partition(" (at ")
    lines = text.rstrip().split("\n")
    number = min(int(found[1]) if (found := re.match(r"line (\d+)", place)) else len(lines), len(lines))
    line = printable(lines[number - 1].strip())[:120]
    if cause.startswith("Cannot") or cause.startswith("Duplicate"):
        cause = "it is given twice; put all of one table, or of one student, in one place"
    elif re.search(r"\d{4}[-./] ?\d\d?[-./] ?\d", line):
        cause += "; a time is written as 2027-03-30T23:59:00"
    elif re.search("[“”‘’\\xa0\\u3000]", lines[number - 1]):
        cause += '; type plain spaces and plain quotes, "'
    return f"{TERM_FILE}, line {number}: {line}: {cause}"


def _slips_at_the_top(document: dict[str, Any]) -> Iterable[Slip]:
    version, zone = document.get("version"), document.get("timezone")
    if isinstance(version, int) and version > VERSION:
        yield Slip(("version",), f"this Haru reads version {VERSION}; upgrade it")
    elif version != VERSION:
        yield Slip(("version",), f"begin the file with version = {VERSION}")
    try:
        ZoneInfo(str(zone))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        yield Slip(("timezone",), 'name the zone of the times above the first table, such as timezone = "Asia/Seoul"')


def _slip(error: ErrorDetails) -> Slip:
    if error["type"] == "extra_forbidden":
        name = str(error["loc"][-1])
        advice = "; it belongs in another table" if name in _KEYS else did_you_mean(name, _KEYS)
        return Slip(error["loc"], f"there is no such key{advice}")
    message = error["msg"].removeprefix("Value error, ").replace("Input", "it")
    return Slip(error["loc"], _ADVICE.get(error["type"], message))


def _refusal(root: Path, slip: Slip) -> GradingError:
    names = [part for part in slip.key if isinstance(part, str)]
    key = ".".join(name if name.isidentifier() else json.dumps(name, ensure_ascii=False) for name in names)
    line = _line_of(read_text(root / TERM_FILE).split("\n"), tuple(names))
    return GradingError(printable(f"{TERM_FILE}, line {line}: {key}: {slip.cause}"))


def _line_of(lines: list[str], key: Key) -> int:
    """Of the key; or if it is missing, of the table that lacks it. tomllib keeps no places, so it reads ever more."""
    if not key:
        return 1
    for number, line in enumerate(lines, 1):
        if str(key[-1]) in line.partition("#")[0] and _holds(_up_to(lines, number), key):
            return number
    return _line_of(lines, key[:-1])


def _up_to(lines: list[str], number: int) -> dict[str, Any]:
    """With the rest of a value that goes on below that line."""
    for end in range(number, len(lines) + 1):
        with contextlib.suppress(tomllib.TOMLDecodeError):
            return tomllib.loads("\n".join(lines[:end]) + "\n")
    return {}


def _holds(document: Any, key: Key) -> bool:
    for part in key:
        if not isinstance(document, dict) or part not in document:
            return False
        document = document[part]
    return True
