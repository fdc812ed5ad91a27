"""Try an assignment's checks on the blank, the reference and each answer in its bank.

An exercise runs with only the set-up cells above it, which also shows that it needs no other exercise.
"""

import ast
import asyncio
import contextlib
import inspect
import io
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from nbformat import NotebookNode

from haru_lib.checks import CheckFailed, NotAttempted
from haru_lib.grading.assignment import grade_id, is_test
from haru_lib.grading.assignment.answers import answer_of, read_answers, reference_answers
from haru_lib.grading.assignment.versions import read_source, student_version


@dataclass(frozen=True)
class Trial:
    notebook: NotebookNode
    exercise: str
    label: str
    code: str
    advice: str | None  # a part of the advice that it must get, or None if it must pass

    def run(self) -> list[BaseException | None]:
        """What each of the exercise's test cells raised."""
        raised: list[BaseException | None] = []
        submission = sys.modules["submission"] = ModuleType("submission")  # dataclasses look their module up
        last = max((index for index, cell in enumerate(self.notebook.cells) if self._is_mine(cell)), default=-1)
        for cell in self.notebook.cells[: last + 1]:
            if self._is_mine(cell):
                try:
                    _execute(cell.source, submission)
                    raised.append(None)
                except Exception as error:
                    raised.append(error)
            elif grade_id(cell) == self.exercise:
                with contextlib.suppress(NotImplementedError):  # a stub that stands for the whole cell
                    _execute(self.code, submission)
            elif cell.cell_type == "code" and not (is_test(cell) or cell.metadata.get("nbgrader", {}).get("solution")):
                _execute(cell.source, submission)
        return raised

    def fault(self) -> str | None:
        """Why the checks did not judge this answer as they should, if they did not."""
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                raised = self.run()
        except Exception as error:
            return f"the answer or a set-up cell raises {type(error).__name__}: {error}"
        errors = [error for error in raised if error]
        if not raised:
            return f"there is no solution cell {self.exercise} with a test cell {self.exercise}_test"
        if stray := [error for error in errors if not isinstance(error, CheckFailed)]:
            return f"a test raises {type(stray[0]).__name__} instead of giving advice: {stray[0]}"
        if self.advice is None:
            return f"it is refused: {errors[0]}" if errors else None
        if not errors or self.label == "blank" and None in raised:
            return "it passes"
        if not any(self.advice in str(error) for error in errors):
            return f"its advice lacks {self.advice!r}: {errors[0]}"
        return None

    def _is_mine(self, cell: NotebookNode) -> bool:
        return is_test(cell) and answer_of(grade_id(cell)) == self.exercise


def trials(source: Path) -> list[Trial]:
    notebook, bank = read_source(source, []), source.parent.with_name(f"{source.stem}.answers.toml")
    blanks = {grade_id(cell): cell.source for cell in student_version(notebook).cells}
    tested = {answer_of(grade_id(cell)) for cell in notebook.cells if is_test(cell)}
    found = []
    for exercise, reference in reference_answers(notebook).items():
        if exercise in tested:  # and not marked by hand
            is_unwritten = re.search(r"NotImplementedError|[:=] \.\.\.", blanks[exercise])  # and not code to repair
            advice = str(NotAttempted()) if is_unwritten else ""
            found.append(Trial(notebook, exercise, "blank", blanks[exercise], advice))
            found.append(Trial(notebook, exercise, "reference", reference, None))
    for number, answer in enumerate(read_answers(bank) if bank.is_file() else [], start=1):
        label = f"{answer.verdict} answer {number}"
        found.append(
            Trial(notebook, answer.exercise, label, answer.code, answer.advice if answer.verdict == "wrong" else None)
        )
    return found


def _execute(source: str, module: ModuleType) -> None:
    compiled = compile(source, "<cell>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    if inspect.iscoroutine(pending := eval(compiled, vars(module))):
        asyncio.run(pending)
