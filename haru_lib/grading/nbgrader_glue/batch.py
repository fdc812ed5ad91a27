"""Grading a class: the one loop behind `haru grade`, `nbgrader autograde` and Formgrader's button.

Workers only run code. This process alone reads submissions and writes the gradebook and autograded/.
"""

import contextlib
import copy
import logging
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import filterfalse
from typing import Any

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell
from nbgrader import api, utils
from nbgrader.converters import Autograde
from tqdm import tqdm
from traitlets.utils.importstring import import_item

from haru_lib.base.files import digest, write_whole
from haru_lib.base.text import printable
from haru_lib.grading import GradingError
from haru_lib.grading import gradebook as book
from haru_lib.grading.assignment import Assignment, grade_id
from haru_lib.grading.assignment.answers import grave_mistakes
from haru_lib.grading.assignment.folder import CourseFolder
from haru_lib.grading.assignment.settings import Grading
from haru_lib.grading.assignment.versions import notebook_bytes, refuse_autotests
from haru_lib.grading.collecting.attempts import EARLIER, Attempts
from haru_lib.grading.collecting.roster import sections_of
from haru_lib.grading.execution.job import Outcome, Setup
from haru_lib.grading.execution.pool import LocalPool, Pool, data_files, library_digest
from haru_lib.grading.nbgrader_glue.credit import requirements_of
from haru_lib.grading.nbgrader_glue.marks import doubts
from haru_lib.grading.nbgrader_glue.rehearsal import Runnable, rehearse
from haru_lib.grading.nbgrader_glue.verdict import apply_outcomes
from haru_lib.grading.notes import Note, merged
from haru_lib.grading.repair.intake import copy_receipts, read_submission
from haru_lib.grading.repair.prose import as_typed
from haru_lib.grading.results import Result, work_digest
from haru_lib.grading.term.times import handed_in_at

_UNREAD = "**The submitted file could not be read, so this is the blank assignment.** A score typed here counts."

Preprocessor = Callable[[NotebookNode, book.Resources], tuple[NotebookNode, book.Resources]]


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

    def preprocessors(self, listed: list[type | str]) -> list[Preprocessor]:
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
        if assignment.partial_credit:
            self.tools += " partial credit"

    def run(self) -> None:
        assignment = self.assignment
        refuse_autotests(assignment.master, assignment.name)
        students = assignment.course.selected_students("submitted", assignment.name)
        self._settle([student for student in students if (assignment.submitted(student) / EARLIER).is_dir()])
        todo = set(students) if self.converter.force else set(filterfalse(self._up_to_date, students))
        pool = self._pool() if todo else None  # first, so that its imports overlap with the gradebook's set-up

        self.gradebook = self.cleanup.enter_context(book.open_gradebook(assignment.course))
        book.follow_source(self.gradebook, assignment, self.log)
        self.entry = self.gradebook.find_notebook(assignment.notebook, assignment.name)
        cells = (*self.entry.grade_cells, *self.entry.solution_cells, *self.entry.task_cells)
        self.cell_names = {cell.id: cell.name for cell in cells}

        for student in set(assignment.course.selected_students("autograded", assignment.name)) - set(students):
            self._withdraw(student, Result([Note("missing")]))  # the submission was taken away
        for student in set(students) - todo - book.graded_students(self.gradebook, assignment.name):
            if (result := Result.load(assignment.autograded(student))) and result.is_in_formgrader:
                todo.add(student)  # the gradebook was deleted
        self._follow_times(set(students) - todo)
        if todo:
            self._grade_all(sorted(todo), pool or self._pool())
        if students:
            self.log.info("%s: %d done now, %d unchanged", assignment.name, len(todo), len(students) - len(todo))

    def _settle(self, students: list[str]) -> None:
        """A changed deadline can make another of a student's attempts count."""
        if not students:
            return
        course, name = self.assignment.course, self.assignment.name
        with book.open_gradebook(course) as gradebook:
            sections = sections_of(gradebook)
        for student in students:
            if shelf := Attempts(course, name, student, sections.get(student, "")).settle():
                self.log.info("%s: another attempt has come to count; the one before is in %s", student, shelf)

    def _follow_times(self, students: set[str]) -> None:
        """A time that came or changed after grading reaches Formgrader, and no cell runs."""
        assignment, submitted = self.assignment, api.SubmittedAssignment
        rows = self.gradebook.db.query(submitted.student_id, submitted.timestamp)
        for student, entered in rows.filter_by(assignment_id=self.entry.assignment_id).all():
            result = Result.load(assignment.autograded(student)) if student in students else None
            if result is None or not result.is_in_formgrader:
                continue
            notes = [note for note in result.notes if note.kind != "timestamp"]
            time = _timestamp(assignment, student, notes)
            if (time, len(notes)) != (entered, len(result.notes)):
                self._store_time(student, time, replace(result, notes=notes))

    def _store_time(self, student: str, time: datetime | None, result: Result) -> None:
        assignment = self.assignment
        entry = book.enter(self.gradebook, self.entry, student, time)
        entry.late_submission_penalty = None  # each report works it out from the time
        self.gradebook.db.commit()
        copy_receipts(assignment.submitted(student), assignment.autograded(student))
        result.save(assignment.autograded(student))

    def _pool(self) -> Pool:
        return self.cleanup.enter_context(contextlib.closing(self.batch.start_pool(self.assignment.setup)))

    def _up_to_date(self, student: str) -> bool:
        old = Result.load(self.assignment.autograded(student))
        if old is None or (old.source, old.tools) != (self.assignment.digest, self.tools):
            return False
        return old.work == work_digest(self.assignment.submitted(student))

    def _grade_all(self, students: list[str], pool: Pool) -> None:
        self.plan = rehearse(self.assignment, pool, self.log)
        out_of_time = []
        with tqdm(total=len(students), desc=self.assignment.name, unit="notebook", disable=None, leave=False) as bar:
            for work, outcomes in self._executed(students, pool, bar.update):
                if _may_have_lost_to_the_clock(work.runnable, outcomes):
                    out_of_time.append(work)
                else:
                    self._store_run(work, outcomes)
                    bar.update()
            for work in out_of_time:  # the machine may have been busy
                self._store_run(work, pool.submit(work.runnable.job).result())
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
            self._store_unread(student, result)
            return None
        for preprocessor in self.before:
            nb, _ = preprocessor(nb, book.resources(self.assignment, student))
        result.answers = {grade_id(cell): as_typed(cell.source) for cell in nb.cells if utils.is_solution(cell)}
        return _Work(student, nb, Runnable.of(self.assignment, nb, self.plan), result)

    def _store_unread(self, student: str, result: Result) -> None:
        """Formgrader gets a blank notebook for an unreadable one, so that a score can be typed there."""
        if not result.is_in_formgrader:
            return self._withdraw(student, result)
        nb = copy.deepcopy(self.assignment.master)
        notice = new_markdown_cell(_UNREAD)
        if nb.nbformat_minor < 5:
            del notice["id"]
        nb.cells.insert(0, notice)
        self._store(student, nb, result)

    def _withdraw(self, student: str, result: Result) -> None:
        folder = self.assignment.autograded(student)
        book.withdraw(self.gradebook, self.assignment.name, student)
        if (stale := folder / f"{self.assignment.notebook}.ipynb").exists():
            utils.remove(str(stale))
        result.notes = merged(result.notes)
        result.save(folder)

    def _store_run(self, work: _Work, outcomes: list[Outcome]) -> None:
        apply_outcomes(self.assignment, work.runnable, outcomes, work.result)
        for cell, outcome in zip(work.runnable.cells, outcomes, strict=True):
            rehearsed = self.plan.tests.get(grade_id(cell), Outcome())
            if self.plan.rules.partial_credit and len(rehearsed.requirements) > 1:
                grave = grave_mistakes(cell.source)
                work.result.requirements[grade_id(cell)] = requirements_of(outcome, rehearsed, grave)
        self._store(work.student, work.nb, work.result)

    def _store(self, student: str, nb: NotebookNode, result: Result) -> None:
        """result.json is marked stale first and written last, so that work cut short by Ctrl-C is graded again."""
        assignment, folder = self.assignment, self.assignment.autograded(student)
        if earlier := Result.load(folder):
            replace(earlier, source="").save(folder)
        timestamp = _timestamp(assignment, student, result.notes)
        result.notes = merged(result.notes)
        result.points = {exercise.id: exercise.points for exercise in assignment.exercises}

        entry = book.enter(self.gradebook, self.entry, student, timestamp)
        grades = {self.cell_names[grade.cell_id]: grade for grade in entry.grades}
        result.doubts = doubts(assignment, grades, earlier, result)
        if result.needs_look or (earlier and earlier.needs_look):  # otherwise a flag is the instructor's own
            entry.flagged = result.needs_look
        resources = book.resources(assignment, student)
        resources["haru"] = {"gradebook": self.gradebook, "work": entry, "cell_names": self.cell_names}
        resources["haru"] |= {"late": entry.assignment.total_seconds_late > 0, "result": result}
        for preprocessor in self.after:
            nb, _ = preprocessor(nb, resources)

        write_whole(folder / f"{assignment.notebook}.ipynb", notebook_bytes(nb))
        copy_receipts(assignment.submitted(student), folder)
        result.save(folder)
        self.converter.notebooks = [str(assignment.submitted(student) / f"{assignment.notebook}.ipynb")]
        self.converter.run_post_convert_hook()


def _may_have_lost_to_the_clock(runnable: Runnable, outcomes: list[Outcome]) -> bool:
    tests = [outcome for step, outcome in zip(runnable.job.steps, outcomes, strict=True) if step.role == "test"]
    return any(outcome.incident == "timed out" for outcome in outcomes) and any(test.error for test in tests)


def _timestamp(assignment: Assignment, student: str, notes: list[Note]) -> datetime | None:
    """In UTC without a zone, as nbgrader stores it."""
    try:
        time = handed_in_at(assignment.submitted(student), assignment.course.zone)
    except ValueError:
        notes.append(Note("timestamp"))
        return None
    return time and time.replace(tzinfo=None)
