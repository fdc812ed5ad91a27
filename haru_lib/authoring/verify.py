"""Which lessons and graders no longer hold, after a new recording, new shop data or an edit."""

import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from nbformat import NotebookNode

from haru_lib.authoring.run import output_text, run_notebook
from haru_lib.authoring.trials import trial_kernel, trials
from haru_lib.base.kernel import KernelLost
from haru_lib.grading import GradingError


def verify(notebooks: Sequence[Path], data: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each notebook with its faults. Each has a kernel of its own, and a thread here only talks to it."""
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        yield from zip(notebooks, pool.map(partial(_faults, data), notebooks), strict=True)


def lesson_faults(notebook: NotebookNode) -> list[str]:
    """Of a lesson that has run: its first error, and above that each claim that its cell's output does not bear out.

    A cell's metadata says what the prose relies on: {"haru": {"shows": [PATTERN, ...], "lacks": [PATTERN, ...]}}.
    """
    faults: list[str] = []
    heading = "the top"
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            heading = next(reversed(re.findall(r"(?m)^#{2,3} +(.+)", cell.source)), heading)
        where, text = f"cell {cell.id} under “{heading}”", output_text(cell)
        if error := next((output for output in cell.get("outputs", []) if output.output_type == "error"), None):
            return [*faults, f"{where} raises {error.ename}: {error.evalue}"]
        claims = cell.metadata.get("haru", {})
        for kind, is_wanted, complaint in (("shows", True, "no longer shows"), ("lacks", False, "now shows")):
            for pattern in claims.get(kind, []):
                try:
                    if bool(re.search(pattern, text, re.DOTALL)) != is_wanted:
                        faults.append(f"{where} {complaint} {pattern!r}:\n{text[:300]}")
                except re.error as invalid:
                    faults.append(f"{where}: {pattern!r} is not a regular expression ({invalid})")
    return faults


def _faults(data: Path, path: Path) -> list[str]:
    try:
        if path.parent.name == "course":
            return lesson_faults(run_notebook(path, {"HARU_MODE": "replay", "HARU_DATA": str(data)}, allow_errors=True))
        return _grader_faults(path, data)
    except (GradingError, KernelLost) as error:
        return [str(error)]


def _grader_faults(source: Path, data: Path) -> list[str]:
    """One for each exercise, the reference's first: a check that refuses it refuses most of the bank too."""
    ordered = sorted(trials(source), key=lambda trial: trial.label != "reference")
    faults: dict[str, str] = {}
    with trial_kernel(source.parent, data) as kernel:
        for trial in ordered:
            if trial.exercise not in faults and (fault := trial.fault(kernel)):
                faults[trial.exercise] = f"{trial.exercise}, {trial.label}: {fault}"
    return list(faults.values())
