"""The answer bank beside each assignment: right and wrong answers for testing its checks."""

import copy
import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from nbformat import NotebookNode

from haru_lib.base.text import read_text
from haru_lib.grading import GradingError

VERSION = 2  # version 1 knows a wrong answer only by its advice


@dataclass(frozen=True)
class Answer:
    exercise: str  # the solution cell's grade_id
    verdict: str  # "right" or "wrong"
    code: str  # the whole cell
    # What a wrong answer must get: this id or, from a check that gives none, advice that holds these words.
    advice: str = ""
    misconception: str = ""
    fitted: bool = False  # made to fit the visible tests, so only a hidden one need catch it
    points: float = 0  # what a wrong answer earns where partial credit is on


def bank_of(folder: Path) -> list[Answer]:
    """The answers beside an assignment's folder in source/, if it has a bank."""
    path = folder.with_name(f"{folder.name}.answers.toml")
    return read_answers(path) if path.is_file() else []


def read_answers(path: Path) -> list[Answer]:
    """Read `source/NAME.answers.toml`."""
    try:
        bank = tomllib.loads(read_text(path))
    except (OSError, ValueError) as error:
        raise GradingError(f"{path}: {error}") from error
    if bank.get("version") not in (1, VERSION):
        raise GradingError(f"{path}: expected `version = {VERSION}`, found {bank.get('version')!r}")
    answers = []
    for number, table in enumerate(bank.get("answer", []), start=1):
        try:
            answer = Answer(**table)
        except TypeError as error:
            raise GradingError(f"{path}, answer {number}: {error}") from error
        if answer.verdict not in ("right", "wrong"):
            raise GradingError(f'{path}, answer {number}: verdict must be "right" or "wrong"')
        if answer.verdict == "wrong" and not (answer.misconception or answer.advice):
            raise GradingError(f"{path}, answer {number}: a wrong answer needs its `misconception` or `advice`")
        answers.append(answer)
    return answers


def answer_of(test_id: str) -> str:
    """The solution cell that a test cell is named after: X, for X_test and for X_test_2."""
    return re.sub(r"_test(_.*)?$", "", test_id)


def grave_mistakes(test: str) -> set[str]:
    """The ids on a test cell's `### GRAVE` lines: misconceptions that miss the point of its exercise."""
    lines = re.findall(r"(?m)^[ \t]*### GRAVE\b(.*)", test)
    return set(" ".join(lines).replace(",", " ").split())


def _solution_cells(nb: NotebookNode) -> dict[str, NotebookNode]:
    return {c.metadata.nbgrader.grade_id: c for c in nb.cells if c.metadata.get("nbgrader", {}).get("solution")}


def reference_answers(source: NotebookNode) -> dict[str, str]:
    """The instructor's own solutions by exercise, as a student would type them: no markers, no starter."""
    answers = {}
    for exercise, cell in _solution_cells(source).items():
        lines, in_starter = [], False
        for line in cell.source.split("\n"):
            if line.strip().startswith(("### BEGIN ", "### END ")):
                in_starter = line.strip() == "### BEGIN STARTER"
            elif not in_starter:
                lines.append(line)
        answers[exercise] = "\n".join(lines).strip("\n")
    return answers


def fill(nb: NotebookNode, answers: Mapping[str, str] | Iterable[Answer]) -> NotebookNode:
    """A copy of `nb` with these answers (code by exercise, or entries of the bank) in its solution cells."""
    filled = copy.deepcopy(nb)
    cells = _solution_cells(filled)
    chosen = answers if isinstance(answers, Mapping) else {answer.exercise: answer.code for answer in answers}
    for exercise, code in chosen.items():
        if exercise not in cells:
            raise GradingError(f"no exercise {exercise!r}; the notebook has {', '.join(cells)}")
        cells[exercise].source = code.strip("\n")
    return filled
