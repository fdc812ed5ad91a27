"""Reading a student's notebook. Only cell text and identity are taken, so nothing else in it can matter."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from haru_lib.base.files import MAX_FILE_MB, MB
from haru_lib.base.text import NotText, decode, nfc, printable
from haru_lib.grading.repair.prose import Pictures, take_pictures

MAX_CELLS = 500
MAX_CODE_CHARS = 1_000_000
_MAX_PROSE_CHARS = 100_000


class Unreadable(Exception):
    """Not a notebook that can be graded; the message says why."""


@dataclass(frozen=True)
class Cell:
    kind: str
    source: str
    id: str = ""
    grade_id: str = ""
    is_test: bool = False
    pictures: Pictures = field(default_factory=dict)

    @property
    def is_empty(self) -> bool:
        return not self.source.strip() and not self.grade_id


def essence(source: str) -> str:
    """Text without the differences that editors introduce."""
    return "\n".join(line.rstrip() for line in nfc(source).splitlines() if line.strip())


def check_size(size: int) -> None:
    if size > MAX_FILE_MB * MB:
        raise Unreadable(f"{size // MB} MB is over the limit of {MAX_FILE_MB} MB")


def read_cells(data: bytes) -> tuple[list[Cell], str]:
    """The cells of a notebook file, and its encoding."""
    try:
        text, encoding = decode(data)
    except NotText as error:
        raise Unreadable(f"damaged or cut short: {error}") from None
    cells = [cell for cell in map(_cell, _raw_cells(text)) if not cell.is_empty]
    if len(cells) > MAX_CELLS:
        raise Unreadable(f"{len(cells)} cells is over the limit of {MAX_CELLS}")
    if sum(len(cell.source) for cell in cells if cell.kind == "code") > MAX_CODE_CHARS:
        raise Unreadable(f"its code is over the limit of {MAX_CODE_CHARS:,} characters")
    return cells, encoding


def _raw_cells(text: str) -> list[dict[str, Any]]:
    if not text.strip():
        raise Unreadable("the file is empty")
    if text.lstrip().startswith("<"):
        raise Unreadable("a web page, not a notebook")
    try:
        document = json.loads(text.rstrip("\0\x1a"), strict=False)
    except json.JSONDecodeError as error:
        raise Unreadable(f"damaged or cut short: not valid JSON at line {error.lineno} ({error.msg})") from None
    except (ValueError, RecursionError):
        raise Unreadable("not valid JSON") from None
    raw = document.get("cells") if isinstance(document, dict) else None
    if not isinstance(raw, list) or not all(isinstance(cell, dict) for cell in raw):
        raise Unreadable("JSON, but not a notebook of format 4")
    return raw


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _cell(raw: dict[str, Any]) -> Cell:
    lines = raw.get("source") or ""
    source = "".join(map(str, lines)) if isinstance(lines, list) else str(lines)
    source = nfc(re.sub(r"\r\n?", "\n", source).encode(errors="replace").decode())
    metadata = _table(raw.get("metadata"))
    # Older versions of VS Code move the metadata one level down; Colab keeps the cell's id in it.
    nbgrader = _table(metadata.get("nbgrader") or _table(metadata.get("metadata")).get("nbgrader"))
    kind = str(raw.get("cell_type", "code"))
    pictures: Pictures = {}
    if kind != "code":
        source, pictures = take_pictures(source, raw.get("attachments"))
        source = source[:_MAX_PROSE_CHARS]
    return Cell(
        kind,
        source,
        id=str(raw.get("id") or metadata.get("id") or ""),
        grade_id=printable(str(nbgrader.get("grade_id") or "")[:128]),
        is_test=bool(nbgrader.get("grade") and not nbgrader.get("solution")),
        pictures=pictures,
    )
