"""From the instructor's notebook to the one that students get."""

import copy
import re
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode
from nbgrader import preprocessors as stock
from traitlets import Dict, Unicode
from traitlets.config import Config

from haru_lib.base.text import decode
from haru_lib.grading import GradingError


class ClearSolutionsKeepStarter(stock.ClearSolutions):  # type: ignore[misc]
    """A cell with a starter region shows that code, uncommented, in place of a stub.

    The override is of a private method, so that nbgrader's own checks of the cell's metadata still follow it.
    """

    code_stub = Dict({"python": "# 여기에 코드를 쓰세요\nraise NotImplementedError"}).tag(config=True)
    text_stub = Unicode("여기에 답을 쓰세요.").tag(config=True)

    def _replace_solution_region(self, cell: NotebookNode, language: str) -> bool:
        if "### BEGIN STARTER" not in cell.source:
            return bool(super()._replace_solution_region(cell, language))
        cell.source = _starter(cell.source)
        return True


def _starter(source: str) -> str:
    kept, region = [], ""
    for line in source.split("\n"):
        text = line.lstrip()
        if text.rstrip() in ("### BEGIN STARTER", "### BEGIN SOLUTION") and not region:
            region = text.split()[-1]
        elif region and text.rstrip() == f"### END {region}":
            region = ""
        elif region == "SOLUTION":
            continue
        elif text.startswith("#") and any(mark in text for mark in ("BEGIN SOLUTION", "END SOLUTION", "END STARTER")):
            raise ValueError(f"the marker {text!r} is misspelt or out of place")
        elif not region:
            kept.append(line)
        elif text.rstrip() in ("", "#"):
            kept.append("")
        elif text.startswith("# "):
            kept.append(line.replace("# ", "", 1))
        else:
            raise ValueError(f"a starter line must begin with '# ': {line!r}")
    if region:
        raise ValueError(f"'### END {region}' is missing")
    return "\n".join(kept).strip("\n")


class CheckCells(stock.CheckCellMetadata):  # type: ignore[misc]
    """nbgrader's check of the cells' metadata, which does not say where a fault is."""

    def preprocess(self, nb: NotebookNode, resources: dict[str, Any]) -> tuple[NotebookNode, dict[str, Any]]:
        for number, cell in enumerate(nb.cells, 1):
            name = cell.metadata.get("nbgrader", {}).get("grade_id")
            if name is not None and not re.fullmatch(r"[A-Za-z0-9_-]+", str(name)):
                raise ValueError(
                    f"cell {number} has the ID {name!r}; nbgrader takes only ASCII letters, digits, _ and -"
                )
        return super().preprocess(nb, resources)  # type: ignore[no-any-return]


def refuse_autotests(nb: NotebookNode, where: object) -> None:
    """To Python such a line is a comment, so any answer would pass."""
    for number, cell in enumerate(nb.cells, 1):
        if cell.cell_type == "code" and re.search(r"(?m)^\s*###\s*(HASHED\s+)?AUTOTEST\b", cell.source):
            name = cell.metadata.get("nbgrader", {}).get("grade_id", number)
            raise GradingError(
                f"{where}: cell {name} has `### AUTOTEST`, which Haru does not expand, so any answer would pass. "
                "Write it as an assert or a check."
            )


# The first steps give the notebook that is graded; the rest take the hidden tests out of it.
MASTER_STEPS = [
    stock.LockCells,
    ClearSolutionsKeepStarter,
    stock.ClearOutput,
    CheckCells,
    stock.ComputeChecksums,
]
HIDING_STEPS = [stock.ClearHiddenTests, stock.ClearMarkScheme, stock.ComputeChecksums]


def apply_steps(nb: NotebookNode, steps: list[type], config: Config | None = None) -> NotebookNode:
    nb = copy.deepcopy(nb)
    for step in steps:
        nb, _ = step(config=config or Config()).preprocess(nb, {})
    return nb


def student_version(nb: NotebookNode, config: Config | None = None) -> NotebookNode:
    """A copy of a source notebook without solutions, hidden tests and outputs."""
    return apply_steps(nb, MASTER_STEPS + HIDING_STEPS, config)


def read_source(path: Path, steps: list[type], config: Config | None = None) -> NotebookNode:
    """One of the instructor's notebooks after `steps`, or an error that names the file."""
    try:
        return apply_steps(nbformat.reads(decode(path.read_bytes())[0], as_version=4), steps, config)
    except Exception as error:  # nbgrader's steps raise many kinds, all about the notebook
        raise GradingError(f"{path}: {error}") from error


def notebook_bytes(nb: NotebookNode) -> bytes:
    return f"{nbformat.v4.writes(nb)}\n".encode(errors="replace")
