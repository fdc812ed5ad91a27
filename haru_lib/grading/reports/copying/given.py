"""What anyone may write without having seen another's work, and so is never rare."""

import functools
import html
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from haru_lib.base.folder import LIBRARY, lessons
from haru_lib.base.text import nfc
from haru_lib.grading import GradingError, code
from haru_lib.grading.assignment import Assignment
from haru_lib.grading.assignment.answers import bank_of
from haru_lib.grading.reports.copying import features
from haru_lib.grading.reports.copying.features import Feature

_QUOTED_CODE = re.compile(r"```[^\n]*\n(.*?)```|`([^`\n]+)`|<code>(.*?)</code>", re.DOTALL)
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


class Given:
    def __init__(self, assignment: Assignment) -> None:
        released = [(cell.cell_type, nfc(cell.source)) for cell in assignment.release.cells]
        self.provided = _imported_names([text for kind, text in released if kind == "code"])
        self.features: set[Feature] = set()
        for kind, text in [*released, *_lessons(assignment.course.root), *_library()]:
            self._add(kind, text)
        solution = {it for text in assignment.reference.values() for it in features.of_code(nfc(text), self.provided)}
        for answer in _foreseen_answers(assignment):  # a wrong answer is often the solution with one slip
            self.features.update(features.of_code(answer, self.provided).keys() - solution)

    def _add(self, kind: str, text: str) -> None:
        self.features.update(_words_and_names(text))
        for snippet in [text] if kind == "code" else _quoted_code(text):
            self.features.update(features.of_code(snippet, self.provided))


def cells_in(data: bytes) -> list[dict[str, Any]]:
    """A notebook's cells, each with its source as one text; none if the file is damaged."""
    try:
        return [{**cell, "source": nfc("".join(cell["source"]))} for cell in json.loads(data)["cells"]]
    except (ValueError, KeyError, TypeError, RecursionError):
        return []


def _imported_names(cells: list[str]) -> frozenset[str]:
    statements = [statement for cell in cells for statement in code.imports(cell)]
    return frozenset().union(*map(code.bound_names, statements))


def _lessons(root: Path) -> Iterator[tuple[str, str]]:
    for path in lessons(root):
        for cell in cells_in(path.read_bytes()):
            yield cell.get("cell_type", ""), cell["source"]


def _library() -> Iterator[tuple[str, str]]:
    """The part that students are asked to read."""
    for path in sorted(LIBRARY.glob("chat/*.py")):
        yield "code", path.read_text(encoding="utf-8")


def _foreseen_answers(assignment: Assignment) -> list[str]:
    """What the author expected students to write, two of them may well write."""
    try:
        return [answer.code for answer in bank_of(assignment.course.folder("source", assignment.name))]
    except GradingError:  # `haru verify` reports a damaged bank
        return []


@functools.lru_cache(maxsize=4096)
def _words_and_names(text: str) -> frozenset[Feature]:
    return frozenset([*features.of_prose(text), *(("name", name) for name in _NAME.findall(text))])


def _quoted_code(markdown: str) -> list[str]:
    return [fenced or inline or html.unescape(tagged) for fenced, inline, tagged in _QUOTED_CODE.findall(markdown)]
