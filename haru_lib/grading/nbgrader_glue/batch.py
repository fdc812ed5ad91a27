"""Grading a class: the one loop behind `haru grade`, `nbgrader autograde` and Formgrader's button.

Workers only run code. This process alone reads submissions and writes the gradebook and autograded/.
"""

import contextlib
import logging
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import filterfalse
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from nbgrader import api, utils
from nbgrader.converters import Autograde
from tqdm import tqdm
from traitlets.utils.importstring import import_item

from haru_lib.base.files import digest, write_whole
from haru_lib.base.text import printable, read_text
from haru_lib.grading import GradingError
from haru_lib.grading import gradebook as book
from haru_lib.grading.assignment import Assignment, grade_id
from haru_lib.grading.assignment.answers import fill
from haru_lib.grading.assignment.folder import CourseFolder
from haru_lib.grading.assignment.settings import Grading
from haru_lib.grading.assignment.versions import notebook_bytes
from haru_lib.grading.execution.job import Outcome, Setup
from haru_lib.grading.execution.pool import LocalPool, Pool, data_files, library_digest
from haru_lib.grading.nbgrader_glue.verdict import apply_outcomes
from haru_lib.grading.notes import Note, merged
from haru_lib.grading.repair.intake import Runnable, copy_receipts, read_submission
from haru_lib.grading.results import FILE_NAME, Result, work_digest


@dataclass
class _Work:
    student: str
    nb: NotebookNode
    runnable: Runnable
    result: Result


class Batch:
    """Takes its orders (students, --force, preprocessors, hooks) from nbgrader's converter."""

    def __init__(self, converter: Autograde, log: logging.Logger, make_pool: Callable[[Setup], Pool] | None = None):
        self.converter = converter
        self.course = CourseFolder(converter.coursedir, converter.config)
        self.log = log
        workers = Grading(config=converter.config).workers
        self._make_pool = make_pool or (lambda setup: LocalPool(setup, workers))
        self._warned = False
        if not converter.config.Execute.get("enabled", True):
            raise GradingError("--no-execute would give points for tests that never ran; leave it out")

    def grade(self, names: list[str]) -> None:
        with book.only_writer(self.course):
            for name in names:
                with contextlib.ExitStack() as cleanup:
                    _AssignmentRun(self, Assignment(self.course, name), cleanup).run()

    def start_pool(self, setup: Setup) -> Pool:
        pool = self._make_pool(setup)
        if pool.unconfined_because and not self._warned:
            self._warned = True
            advice = " Move .env out of the course while you grade." if (self.course.root / ".env").exists() else ""
            self.log.warning(
                "Students' code is not confined: %s. It gets none of your environment variables, "
                "but it can use the network and open your files.%s",
                *(pool.unconfined_because, advice),
            )
        return pool

    def preprocessors(self, listed: list[type | str]) -> list[Callable[[NotebookNode, book.Resources], object]]:
        return [_class_of(step)(parent=self.converter) for step in listed]


def _class_of(step: type | str) -> Any:
    return import_item(step) if isinstance(step, str) else step


class _AssignmentRun:
    def __init__(self, batch: Batch, assignment: Assignment, cleanup: contextlib.ExitStack) -> None:
        self.batch, self.assignment, self.cleanup = batch, assignment, cleanup
        self.converter, self.log = batch.converter, batch.log
        self.before = batch.preprocessors(self.converter.sanitize_preprocessors)
        self.after = batch.preprocessors(self.converter.autograde_preprocessors)
        limits = replace(assignment.setup, kernel="", preload=(), data="", private=())
        self.tools = f"{library_digest()[:16]} {digest(*data_files(assignment.setup))[:16]} {limits}"

    def run(self) -> None:
        assignment = self.assignment
        students = assignment.course.selected_students("submitted", assignment.name)
        todo = set(students) if self.converter.force else set(filterfalse(self._up_to_date, students))
        pool = self._pool() if todo else None  # first, so that its imports overlap with the gradebook's set-up

        self.gradebook = self.cleanup.enter_context(book.open_gradebook(assignment.course))
        book.follow_source(self.gradebook, assignment)
        self.entry = self.gradebook.find_notebook(assignment.notebook, assignment.name)
        cells = (*self.entry.grade_cells, *self.entry.solution_cells, *self.entry.task_cells)
        self.cell_names = {cell.id: cell.name for cell in cells}

        for student in set(assignment.course.selected_students("autograded", assignment.name)) - set(students):
            self._store_unscored(student, Result([Note("missing")]))  # the submission was taken away
        for student in set(students) - todo - book.graded_students(self.gradebook, assignment.name):
            if (result := Result.load(assignment.autograded(student))) and result.scored:
                todo.add(student)  # the gradebook was deleted
        if todo:
            self._grade_all(sorted(todo), pool or self._pool())
        if students:
            self.log.info("%s: %d done now, %d unchanged", assignment.name, len(todo), len(students) - len(todo))

    def _pool(self) -> Pool:
        return self.cleanup.enter_context(contextlib.closing(self.batch.start_pool(self.assignment.setup)))

    def _up_to_date(self, student: str) -> bool:
        old = Result.load(self.assignment.autograded(student))
        if old is None or (old.source, old.tools) != (self.assignment.digest, self.tools):
            return False
        return old.work == work_digest(self.assignment.submitted(student))

    def _grade_all(self, students: list[str], pool: Pool) -> None:
        reference = Runnable.of(self.assignment, fill(self.assignment.master, self.assignment.reference))
        trial: Future[list[Outcome]] | None = pool.submit(reference.job)
        with tqdm(total=len(students), desc=self.assignment.name, unit="notebook", disable=None, leave=False) as bar:
            for work, outcomes in self._executed(students, pool, bar.update):
                if trial:
                    self._check_reference(reference, trial.result())
                    trial = None
                self._store(work, outcomes)
                bar.update()

    def _executed(
        self, students: list[str], pool: Pool, skipped: Callable[[], object]
    ) -> Iterator[tuple[_Work, list[Outcome]]]:
        """Keep the workers busy while holding only a few notebooks, however large the class."""
        running: dict[Future[list[Outcome]], _Work] = {}
        waiting = students[::-1]
        while waiting or running:
            while waiting and len(running) < 2 * pool.workers + 1:
                if work := self._prepare(waiting.pop()):
                    running[pool.submit(work.runnable.job)] = work
                else:
                    skipped()
            for future in wait(running, timeout=0.5, return_when=FIRST_COMPLETED).done:  # Windows needs it for Ctrl-C
                yield running.pop(future), future.result()

    def _check_reference(self, reference: Runnable, outcomes: list[Outcome]) -> None:
        """A broken installation or test must not turn into a class full of zeros."""
        for cell, step, outcome in zip(reference.cells, reference.job.steps, outcomes, strict=True):
            if outcome.error and grade_id(cell):
                fault = (
                    f"{self.assignment.name}: your own solution fails in cell {grade_id(cell)!r} "
                    f"({outcome.error['ename']}: {outcome.error['evalue'][:300]})"
                )
                if step.role == "given":
                    raise GradingError(f"{fault}. Nothing was graded.")
                self.log.warning("%s. Check that cell before you hand the scores back.", fault)

    def _prepare(self, student: str) -> _Work | None:
        folder = self.assignment.submitted(student)
        result = Result([], work=work_digest(folder), source=self.assignment.digest, tools=self.tools)
        if not self.converter.create_student and not self.gradebook.db.get(api.Student, student):
            self.log.warning("%s is not in the gradebook, and Autograde.create_student is off", printable(student))
            return None
        self.converter.notebooks = [str(folder / f"{self.assignment.notebook}.ipynb")]
        self.converter.run_pre_convert_hook()
        nb, result.notes = read_submission(self.assignment, folder)
        if nb is None:
            self._store_unscored(student, result)
            return None
        for preprocessor in self.before:
            preprocessor(nb, book.resources(self.assignment, student))
        result.answers = {grade_id(cell): cell.source for cell in nb.cells if utils.is_solution(cell)}
        return _Work(student, nb, Runnable.of(self.assignment, nb), result)

    def _store_unscored(self, student: str, result: Result) -> None:
        folder = self.assignment.autograded(student)
        book.withdraw(self.gradebook, self.assignment.name, student)
        if (stale := folder / f"{self.assignment.notebook}.ipynb").exists():
            utils.remove(str(stale))
        result.notes = merged(result.notes)
        result.save(folder)

    def _store(self, work: _Work, outcomes: list[Outcome]) -> None:
        """result.json goes first and returns last, so that work cut short by Ctrl-C is graded again."""
        assignment, student, result = self.assignment, work.student, work.result
        folder = assignment.autograded(student)
        earlier = Result.load(folder)
        (folder / FILE_NAME).unlink(missing_ok=True)
        apply_outcomes(assignment, work.runnable, outcomes, result)
        timestamp = _timestamp(assignment.submitted(student), result.notes)
        result.notes = merged(result.notes)

        entry = book.enter(self.gradebook, self.entry, student, timestamp)
        if result.needs_look or (earlier and earlier.needs_look):  # otherwise a flag is the instructor's own
            entry.flagged = result.needs_look
        resources = book.resources(assignment, student)
        late = entry.assignment.total_seconds_late > 0
        resources["haru"] = {"gradebook": self.gradebook, "work": entry, "cell_names": self.cell_names, "late": late}
        for preprocessor in self.after:
            preprocessor(work.nb, resources)

        write_whole(folder / f"{assignment.notebook}.ipynb", notebook_bytes(work.nb))
        copy_receipts(assignment.submitted(student), folder)
        result.save(folder)
        self.converter.notebooks = [str(assignment.submitted(student) / f"{assignment.notebook}.ipynb")]
        self.converter.run_post_convert_hook()


def _timestamp(folder: Path, notes: list[Note]) -> datetime | None:
    path = folder / "timestamp.txt"
    try:
        return utils.parse_utc(read_text(path).strip()) if path.is_file() else None
    except (ValueError, OverflowError):
        notes.append(Note("timestamp"))
        return None
