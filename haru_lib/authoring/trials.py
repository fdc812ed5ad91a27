"""Try an assignment's checks on the blank, the reference and each answer in its bank.

An exercise runs with only the set-up cells above it, which also shows that it needs no other exercise.
"""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell
from nbgrader.utils import is_solution

from haru_lib.authoring.run import output_text
from haru_lib.base.folder import data_folder
from haru_lib.base.kernel import CELL_SECONDS, Kernel, kernel_in
from haru_lib.base.scratch import lay_out, supporting_files
from haru_lib.grading import GradingError
from haru_lib.grading.assignment import grade_id, is_test
from haru_lib.grading.assignment.answers import answer_of, bank_of, grave_mistakes, reference_answers
from haru_lib.grading.assignment.source import cut_test
from haru_lib.grading.assignment.versions import MASTER_STEPS, read_source, refuse_autotests
from haru_lib.grading.execution import misconceptions
from haru_lib.grading.execution.misconceptions import misconception_in

_BLANK_TO_FILL = re.compile(r"[:=] \(?\.\.\.")
_FORGET_NAMES = "get_ipython().reset(new_session=False)"


@dataclass(frozen=True)
class Ran:
    """How a cell ended."""

    shown: str
    error: str = ""  # the name of what it raised
    message: str = ""
    misconception: str | None = None  # None unless a check failed
    in_hidden: bool = False


class CannotTry(Exception):
    """The tests were never reached."""


@dataclass(frozen=True)
class Trial:
    notebook: NotebookNode
    exercise: str
    label: str
    code: str
    advice: str | None  # a part of the advice that it must get, or None if it must pass
    misconception: str = ""  # the id that it must get
    must_show: bool = False  # it must fail where the student can see it

    def run(self, kernel: Kernel, seconds: int = CELL_SECONDS) -> list[Ran]:
        """How each of the exercise's test cells ended."""
        tests = [cell for cell in self.notebook.cells if is_test(cell) and answer_of(grade_id(cell)) == self.exercise]
        if not tests:
            raise CannotTry(f"there is no solution cell {self.exercise} with a test cell {self.exercise}_test")
        _run(kernel, _FORGET_NAMES)
        ended = []
        for cell in self.notebook.cells[: self.notebook.cells.index(tests[-1]) + 1]:
            if cell in tests:
                ended.append(_test(kernel, cell.source, seconds))
            elif grade_id(cell) == self.exercise:
                _prepare(kernel, self.code, may_raise="NotImplementedError")  # a stub that stands for the whole cell
            elif cell.cell_type == "code" and not is_test(cell) and not is_solution(cell):
                _prepare(kernel, cell.source)
        return ended

    def fault(self, kernel: Kernel | None = None) -> str | None:
        """Why the checks did not judge this answer as they should, if they did not. Many trials can share a kernel."""
        if kernel is None:
            with trial_kernel() as own:
                return self.fault(own)
        try:
            ended = self.run(kernel)
        except CannotTry as error:
            return str(error)
        failed = [ran for ran in ended if ran.error]
        for ran in failed:
            if ran.misconception is None:
                return f"a test raises {ran.error} instead of giving advice: {ran.message}"
        if self.advice is None:
            return f"it is refused: {failed[0].message}" if failed else None
        if not failed or (self.label == "blank" and failed != ended):
            return "it passes"
        return self._wrong_diagnosis(failed)

    def _wrong_diagnosis(self, failed: list[Ran]) -> str | None:
        first = failed[0]
        if self.misconception and self.misconception not in [ran.misconception for ran in failed]:
            return f"its misconception is {first.misconception!r}, not {self.misconception!r}: {first.message}"
        if self.advice and not any(self.advice in ran.message for ran in failed):
            by_id = f' (to go by id, write misconception = "{first.misconception}")' if first.misconception else ""
            return f"its advice lacks {self.advice!r}{by_id}: {first.message}"
        if self.must_show and all(ran.in_hidden for ran in failed):
            return "it passes every visible test. Show this mistake there, or mark the answer `fitted = true`"
        return None


def trials(source: Path) -> list[Trial]:
    notebook = read_source(source, [])
    refuse_autotests(notebook, source)
    blanks = {grade_id(cell): cell.source for cell in read_source(source, MASTER_STEPS).cells}
    tested = {answer_of(grade_id(cell)) for cell in notebook.cells if is_test(cell)}
    found = []
    for exercise, reference in reference_answers(notebook).items():
        if exercise in tested:  # and not marked by hand
            is_unwritten = re.search(r"NotImplementedError|[:=] \.\.\.", blanks[exercise])  # and not code to repair
            found.append(
                Trial(notebook, exercise, "blank", blanks[exercise], "", "not-attempted" if is_unwritten else "")
            )
            found.append(Trial(notebook, exercise, "reference", reference, None))
    for number, answer in enumerate(bank_of(source.parent), start=1):
        label, advice = f"{answer.verdict} answer {number}", answer.advice if answer.verdict == "wrong" else None
        is_prediction = _BLANK_TO_FILL.search(blanks.get(answer.exercise, ""))
        must_show = bool(answer.misconception) and not answer.fitted and not is_prediction
        found.append(Trial(notebook, answer.exercise, label, answer.code, advice, answer.misconception, must_show))
    _refuse_unknown_grave_mistakes(notebook, found)
    return found


def _refuse_unknown_grave_mistakes(notebook: NotebookNode, found: list[Trial]) -> None:
    """A misspelt id would halve nobody's score, and nobody would notice."""
    for cell in filter(is_test, notebook.cells):
        banked = {trial.misconception for trial in found if trial.exercise == answer_of(grade_id(cell))}
        if unknown := sorted(grave_mistakes(cell.source) - banked):
            raise GradingError(
                f"cell {grade_id(cell)!r} calls {unknown[0]!r} grave, but no wrong answer to it in the bank has that id"
            )


@contextmanager
def trial_kernel(assignment: Path | None = None, data: Path | None = None) -> Iterator[Kernel]:
    """As under grading: offline, in a scratch copy of the folder of the `assignment`."""
    data = data or data_folder()
    settings = {"NBGRADER_EXECUTION": "autograde", "HARU_MODE": "offline", "HARU_DATA": str(data)}
    name, files = (assignment.name, supporting_files(assignment)) if assignment else ("assignment", {})
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        work = lay_out(Path(scratch), name, files, data)
        with kernel_in(work, settings, allow_errors=True, extensions=[misconceptions.__name__]) as kernel:
            yield kernel


def _run(kernel: Kernel, code: str, seconds: int = CELL_SECONDS) -> Ran:
    cell = new_code_cell(code)
    reply = kernel.run(cell, seconds)
    return Ran(output_text(cell), reply.get("ename", ""), reply.get("evalue", ""), misconception_in(reply))


def _test(kernel: Kernel, code: str, seconds: int) -> Ran:
    step = cut_test(code)
    visible = _run(kernel, step.code, seconds)
    if visible.error or not step.hidden:
        return visible
    hidden = _run(kernel, step.hidden, seconds)
    return replace(hidden, shown=f"{visible.shown} {hidden.shown}", in_hidden=True)


def _prepare(kernel: Kernel, code: str, may_raise: str = "") -> None:
    ran = _run(kernel, code)
    if ran.error not in ("", may_raise):
        raise CannotTry(f"the answer or a set-up cell raises {ran.error}: {ran.message}")
