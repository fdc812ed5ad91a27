"""An assignment's exercises, and the lesson sections that their texts name. The convention is in docs/authoring.md."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from haru_lib.base.rereading import sections_to_reread
from haru_lib.base.text import decode, nfc

MAX_NOTEBOOK_BYTES = 50_000_000

_TITLE = re.compile(r"^## (문제 .+)$", re.MULTILINE)


@dataclass(frozen=True)
class Cell:
    id: str
    role: str  # "text", "answer", "test", "written" (marked by hand) or "other"
    source: str
    is_code: bool = True


@dataclass(frozen=True)
class Section:
    chapter: int
    heading: str

    def lesson(self, root: Path) -> Path | None:
        return min(root.glob(f"course/{self.chapter:02}_*.ipynb"), default=None)

    @property
    def plain(self) -> str:
        """The heading as it is shown."""
        return re.sub(r"`|\*\*", "", self.heading)

    def cell_id(self, lesson: Path) -> str:
        """Of the cell that holds the heading. Empty if there is none, or the lesson cannot be read."""
        line = re.compile(rf"^#{{2,}} {re.escape(self.heading)}\s*$", re.MULTILINE)
        try:
            return next((it.id for it in read_cells(lesson) if it.role == "text" and line.search(it.source)), "")
        except (OSError, ValueError):
            return ""


@dataclass
class Exercise:
    title: str
    sections: list[Section] = field(default_factory=list)
    given: list[Cell] = field(default_factory=list)  # code above the answer
    answers: list[Cell] = field(default_factory=list)
    tests: list[Cell] = field(default_factory=list)
    written: Cell | None = None  # in place of answers and tests


def read_cells(path: Path) -> list[Cell]:
    """Raises OSError or ValueError. nbformat is not used: it takes longer to load than `progress` takes to run."""
    if path.stat().st_size > MAX_NOTEBOOK_BYTES:
        raise ValueError(f"{path} 파일이 {MAX_NOTEBOOK_BYTES // 1_000_000}MB보다 큽니다.")
    try:
        cells = []
        for cell in json.loads(decode(path.read_bytes())[0])["cells"]:
            cells.append(
                Cell(
                    cell.get("id", ""),
                    _role(cell),
                    "".join(cell["source"]).replace("\r\n", "\n"),
                    cell["cell_type"] == "code",
                )
            )
        return cells
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} 파일을 노트북으로 읽을 수 없습니다({type(error).__name__}).") from None


def _role(cell: dict[str, Any]) -> str:
    marks = cell.get("metadata", {}).get("nbgrader", {})
    if marks.get("solution") and marks.get("grade"):
        return "written"
    if cell["cell_type"] != "code":
        return "text"
    if marks.get("solution"):
        return "answer"
    return "test" if marks.get("grade") else "other"


def read_exercises(path: Path) -> list[Exercise]:
    """Those that have a test cell, and the written questions."""
    latest = Exercise("")
    exercises = [latest]
    for cell in read_cells(path):
        if cell.role == "text" and (title := _TITLE.search(nfc(cell.source))):
            exercises.append(Exercise(title[1].strip().replace("`", "")))
            latest = exercises[-1]
        if cell.role == "text":
            latest.sections += [Section(*named) for named in sections_to_reread(cell.source)]
        elif cell.role == "written":
            exercises.append(Exercise(f"{latest.title or cell.id} (서술형)", latest.sections, written=cell))
        elif cell.role == "answer":
            latest.answers.append(cell)
        elif cell.role == "test":
            latest.tests.append(cell)
        elif not latest.answers:
            latest.given.append(cell)
    return list(filter(_is_graded, exercises))


def _is_graded(exercise: Exercise) -> bool:
    return bool(exercise.written or (exercise.title and exercise.tests))
