"""A corrected notebook with the student's work in it. Cells are never merged line by line."""

import re
import uuid
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from haru_lib.grading.updating import cells
from haru_lib.grading.updating.cells import Cell, Notebook

NEW_STARTER = (
    "**업데이트 알림:** 아래 답 셀의 시작 코드가 다음과 같이 바뀌었습니다. 내 답은 그대로 두었으니 "
    "문제를 다시 읽고 맞는지 확인하세요. 확인한 뒤에는 이 알림을 지워도 됩니다."
)
MY_VERSION = (
    "**업데이트 알림:** 위 셀은 강사도 고치고 나도 고친 셀입니다. 위에는 강사의 새 내용을 넣었고, "
    "내가 고쳤던 내용은 여기에 남겼습니다. 필요한 부분을 옮긴 뒤에는 이 알림을 지워도 됩니다."
)
_LOCKS = ("nbgrader", "editable", "deletable")
# How a student's cell is known to be one of the instructor's, from the strongest evidence to the weakest.
_EVIDENCE: list[Callable[[Cell], str]] = [
    lambda cell: cells.grade_id(cell) and f"{cells.grade_id(cell)} {cells.cell_id(cell)}",
    cells.grade_id,
    cells.cell_id,
    cells.wording,
]


@dataclass(frozen=True)
class History:
    """Fingerprints of the cells that this student was given: in the last version, and in any."""

    last: set[str]
    ever: set[str]

    def is_untouched(self, cell: Cell) -> bool:
        known = self.last if cells.is_answer(cell) else self.ever  # an answer may equal some old starter
        return cells.is_among(cell, known) or cells.matches_its_checksum(cell)

    def was_corrected(self, mine: Cell, new: Cell) -> bool:
        before, after = (cells.nbgrader(cell).get("checksum") for cell in (mine, new))
        return before != after if before and after else not cells.is_among(new, self.last)


def is_behind(mine: Notebook, new: Notebook, history: History) -> bool:
    """As when an editor that was open during an update saves the old version over it."""
    outdated = history.ever - cells.fingerprints(new)
    if any(cells.is_among(cell, outdated) for cell in mine["cells"] if not cells.is_answer(cell)):
        return True
    pairs = [(mine["cells"][index], new["cells"][slot]) for slot, index in _pair(mine["cells"], new["cells"]).items()]
    return any(history.was_corrected(old, cell) for old, cell in pairs if cells.is_answer(old))


class Merge:
    """`notebook` is the result. The lists name sections by their headings."""

    def __init__(self, mine: Notebook, new: Notebook, history: History) -> None:
        self.corrected: list[str] = []
        self.conflicts: list[str] = []
        self.orphans: list[str] = []  # answers to exercises that are gone
        self._history, self._new, self._section = history, new, "맨 위"

        pairs = _pair(mine["cells"], new["cells"])
        below = _unpaired_below(mine["cells"], pairs)
        merged = self._own(below[None])
        for slot, cell in enumerate(new["cells"]):
            self._section = _heading(cell) or self._section
            if slot in pairs:
                merged += self._merge(mine["cells"][pairs[slot]], cell) + self._own(below[slot])
            else:
                self.corrected.append(self._section)
                merged.append(dict(cell))
        metadata = new.get("metadata", {}) | (mine.get("metadata") or {})
        minor = max(new.get("nbformat_minor", 0), 5)  # the first with cell ids
        self.notebook = new | {"cells": _with_distinct_ids(merged), "metadata": metadata, "nbformat_minor": minor}

    def _merge(self, mine: Cell, new: Cell) -> list[Cell]:
        if cells.wording(mine) == cells.wording(new):
            return [_carried_over(mine, new)]
        if self._history.is_untouched(mine):
            self.corrected.append(self._section)
            return [dict(new)]
        if not self._history.was_corrected(mine, new):
            return [_carried_over(mine, new)]
        self.corrected.append(self._section)
        self.conflicts.append(self._section)
        if cells.is_answer(new):
            return [_notice(NEW_STARTER, new), _carried_over(mine, new)]
        return [dict(new), _notice(MY_VERSION, mine)]

    def _own(self, unpaired: list[Cell]) -> list[Cell]:
        """Cells that the student added stay. Those that the instructor removed go, unless the student typed there."""
        kept = []
        grade_ids = {"", *map(cells.grade_id, self._new["cells"])}
        for cell in unpaired:
            if self._history.is_untouched(cell):
                self.corrected.append(self._section)
            elif cells.grade_id(cell) in grade_ids:
                kept.append(dict(cell))
            else:
                self.orphans.append(self._section)
                kept.append(cell | {"metadata": _unlocked(cell)})
        return kept


def _pair(mine: list[Cell], new: list[Cell]) -> dict[int, int]:
    """The position of the student's cell, by the position of the instructor's."""
    pairs: dict[int, int] = {}
    for evidence in _EVIDENCE:
        free = defaultdict(list)
        for index in sorted(set(range(len(mine))) - set(pairs.values())):
            free[evidence(mine[index])].append(index)
        free.pop("", None)
        for slot, cell in enumerate(new):
            if slot not in pairs and (candidates := free[evidence(cell)]):
                pairs[slot] = candidates.pop(0)
    return pairs


def _unpaired_below(mine: list[Cell], pairs: dict[int, int]) -> dict[int | None, list[Cell]]:
    """By the instructor's cell that they stand under; None is the top."""
    slots = {index: slot for slot, index in pairs.items()}
    below: dict[int | None, list[Cell]] = defaultdict(list)
    above = None
    for index, cell in enumerate(mine):
        if index in slots:
            above = slots[index]
        else:
            below[above].append(cell)
    return below


def _carried_over(mine: Cell, new: Cell) -> Cell:
    """The student's text, outputs and pictures, under the instructor's id, points and locks."""
    cell = mine | {"metadata": _unlocked(mine) | new["metadata"]}
    if "id" in new:
        cell["id"] = new["id"]
    if "attachments" in new and cell["cell_type"] == "markdown":
        cell["attachments"] = (mine.get("attachments") or {}) | new["attachments"]
    return cell


def _unlocked(cell: Cell) -> dict[str, object]:
    return {key: value for key, value in cell["metadata"].items() if key not in _LOCKS}


def _notice(message: str, shown: Cell) -> Cell:
    """Markdown, so that Run All does not run one version over the other."""
    body = cells.text(shown)
    if shown["cell_type"] == "code":
        fence = "```" + max(re.findall("`+", body), key=len, default="")
        body = f"{fence}python\n{body}\n{fence}"
    source = f"<blockquote>\n\n{message}\n\n{body}\n\n</blockquote>"  # with "> ", the text could not be copied back
    notice: Cell = {"cell_type": "markdown", "metadata": {}, "source": source}
    if shown.get("attachments"):
        notice["attachments"] = shown["attachments"]
    return notice


def _heading(cell: Cell) -> str:
    found = re.match(r"\s*#{1,2} +(.+)", cells.text(cell))
    return found[1].replace("`", "").strip() if found and cell["cell_type"] == "markdown" else ""


def _with_distinct_ids(merged: list[Cell]) -> list[Cell]:
    taken = {None, ""}
    for cell in merged:
        if cell.get("id") in taken:
            cell["id"] = uuid.uuid4().hex[:8]
        taken.add(cell["id"])
    return merged
