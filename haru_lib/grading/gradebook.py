"""nbgrader's gradebook: kept in step with source/, and written once for each submission."""

import contextlib
import logging
import sqlite3
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from nbformat import NotebookNode
from nbgrader import api, dbutil, preprocessors
from sqlalchemy import NullPool, create_engine, inspect, make_url
from sqlalchemy.exc import DatabaseError

from haru_lib.grading import GradingError
from haru_lib.grading.assignment import Assignment, grade_id
from haru_lib.grading.assignment.folder import CourseFolder

Resources = dict[str, Any]

# A student who was only met, in a download or in submitted/, has no LMS id, no email and an empty first name.
IMPORTED_BY_NBGRADER = (
    (api.Student.first_name != "")
    | (api.Student.email != "")
    | (api.Student.first_name.is_(None) & (api.Student.last_name.is_not(None) | ~api.Student.submissions.any()))
)


@contextlib.contextmanager
def open_gradebook(course: CourseFolder) -> Iterator[api.Gradebook]:
    url = course.directory.db_url
    if url.startswith("sqlite") and "?" not in url:
        url += "?timeout=60"  # Formgrader may be saving a comment
    try:
        _stamp_if_new(url)
        with api.Gradebook(url, course.directory.course_id) as gradebook:
            gradebook.db().expire_on_commit = False  # or each commit would reload the assignment
            yield gradebook
    except DatabaseError as error:
        raise GradingError(
            f"cannot use the gradebook {make_url(course.directory.db_url).database}: {error.orig}"
        ) from error


def _stamp_if_new(url: str) -> None:
    """Write the schema's version, as nbgrader would. It asks a second Python for that, which takes seconds."""
    with create_engine(url, poolclass=NullPool).begin() as connection:
        if not inspect(connection).get_table_names():
            from alembic.runtime.migration import MigrationContext
            from alembic.script import ScriptDirectory

            MigrationContext.configure(connection).stamp(ScriptDirectory(dbutil.ALEMBIC_DIR), "head")


@contextlib.contextmanager
def only_writer(course: CourseFolder) -> Iterator[None]:
    """Refuse a second grading run in this course. SQLite's lock works on every OS and dies with its process."""
    with contextlib.closing(sqlite3.connect(course.root / "gradebook.db.lock", timeout=0)) as lock:
        try:
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            raise GradingError("this course is being graded by another command; wait for it to finish") from error
        yield


def resources(assignment: Assignment, student: str = ".") -> Resources:
    names = {"assignment": assignment.name, "notebook": assignment.notebook, "student": student}
    return {"nbgrader": names | {"db_url": assignment.course.directory.db_url}}


def follow_source(gradebook: api.Gradebook, assignment: Assignment, log: logging.Logger | None = None) -> None:
    """Record the assignment's cells, unless the gradebook has exactly these already."""
    entry = gradebook.update_or_create_assignment(assignment.name)
    for notebook in entry.notebooks:
        if notebook.name != assignment.notebook and len(entry.notebooks) == 1:
            notebook.name = assignment.notebook  # the instructor renamed the file
    saved = {cell.name: cell.checksum for notebook in entry.notebooks for cell in notebook.source_cells}
    imported = gradebook.db.query(api.Student).filter(api.Student.lms_user_id.is_(None), IMPORTED_BY_NBGRADER)
    imported.update({api.Student.lms_user_id: ""}, synchronize_session=False)  # while it still shows
    for name in (api.Student.last_name, api.Student.first_name):  # Formgrader shows a missing one as "None"
        gradebook.db.query(api.Student).filter(name.is_(None)).update({name: ""})
    gradebook.db.commit()
    cells = [cell for cell in assignment.master.cells if grade_id(cell)]
    if not entry.notebooks or saved != {grade_id(cell): cell.metadata.nbgrader.get("checksum") for cell in cells}:
        saver = SaveCellsKeepGrades(config=assignment.course.config, log=log or logging.getLogger("haru"))
        saver.preprocess(assignment.master, resources(assignment))
        gradebook.db.expire_all()


class SaveCellsKeepGrades(preprocessors.SaveCells):  # type: ignore[misc]
    """Where nbgrader refuses to add or remove a cell once work is graded, change the graded work's rows too.

    The override is of a private method, since `preprocess` gathers the cells and refuses in one go.
    """

    def _create_notebook(self, nb: NotebookNode) -> None:
        with contextlib.suppress(api.MissingEntry):
            notebook = self.gradebook.find_notebook(self.notebook_id, self.assignment_id)
            if notebook.submissions:
                self._follow_new_ids(notebook)
                self._add_and_remove_cells(notebook)
        super()._create_notebook(nb)

    def _follow_new_ids(self, notebook: api.Notebook) -> None:
        """A cell that has gone, and a new one with the same text, are one cell under another ID."""
        before = {cell.name: cell.source for cell in notebook.source_cells}
        now = {name: cell["source"] for name, cell in self.new_source_cells.items()}
        gone = {name: before[name] for name in before.keys() - now.keys()}
        come = {name: now[name] for name in now.keys() - before.keys()}
        cells = (*notebook.source_cells, *notebook.grade_cells, *notebook.solution_cells, *notebook.task_cells)
        for old, text in gone.items():
            twins = [name for name in come if come[name] == text]
            if len(twins) == 1 and list(gone.values()).count(text) == 1:
                self.log.warning("%s: cell %r is now %r, and keeps its marks", self.assignment_id, old, twins[0])
                for cell in (cell for cell in cells if cell.name == old):
                    cell.name = twins[0]
        self.gradebook.db.commit()

    def _add_and_remove_cells(self, notebook: api.Notebook) -> None:
        kinds = [
            (api.GradeCell, notebook.grade_cells, self.new_grade_cells, [api.Grade]),
            (api.SolutionCell, notebook.solution_cells, self.new_solution_cells, [api.Comment]),
            (api.TaskCell, notebook.task_cells, self.new_task_cells, [api.Grade, api.Comment]),
            (api.SourceCell, list(notebook.source_cells), self.new_source_cells, []),
        ]
        with_marks = kinds[:3]
        removed = [{cell.name for cell in present} - wanted.keys() for _, present, wanted, _ in with_marks]
        if names := sorted(set[str]().union(*removed)):
            self._back_up(names)
        db = self.gradebook.db
        for cell_class, present, wanted, row_classes in kinds:
            for name in wanted.keys() - {cell.name for cell in present}:
                cell = cell_class(id=api.new_uuid(), name=name, notebook_id=notebook.id, **wanted[name])
                db.add(cell)
                db.flush()
                db.add_all(
                    row(cell_id=cell.id, notebook_id=work.id) for row in row_classes for work in notebook.submissions
                )
            for cell in (cell for cell in present if cell.name not in wanted):
                for row in row_classes:
                    db.query(row).filter(row.cell_id == cell.id).delete()
                db.delete(cell)
        db.commit()

    def _back_up(self, removed: list[str]) -> None:
        """A removed exercise takes its manual scores and comments along, so keep a copy."""
        self.log.warning(
            "%s no longer has the cells %s. Any manual scores and comments on them are dropped.",
            *(self.assignment_id, ", ".join(removed)),
        )
        url = self.gradebook.engine.url
        if url.get_backend_name() != "sqlite":
            return
        path = f"{url.database}.{datetime.now():%Y%m%d-%H%M%S}.bak"
        with (
            contextlib.closing(sqlite3.connect(url.database)) as old,
            contextlib.closing(sqlite3.connect(path)) as copy,
        ):
            old.backup(copy)
        self.log.warning("The gradebook as it was: %s", path)


def find_submission(gradebook: api.Gradebook, assignment: str, student: str) -> api.SubmittedAssignment | None:
    try:
        return gradebook.find_submission(assignment, student)
    except api.MissingEntry:
        return None


def enter(
    gradebook: api.Gradebook, notebook: api.Notebook, student: str, timestamp: datetime | None
) -> api.SubmittedNotebook:
    """The student's rows for this notebook, made if they are new. The caller commits."""
    db = gradebook.db
    keys = {"assignment_id": notebook.assignment_id, "student_id": student}
    submission = db.query(api.SubmittedAssignment).filter_by(**keys).one_or_none()
    if submission is None:
        if db.query(api.Student.id).filter_by(id=student).first() is None:
            db.add(api.Student(id=student, last_name="", first_name=""))
        submission = api.SubmittedAssignment(**keys)
        db.add(submission)
    submission.timestamp = timestamp
    work = next((work for work in submission.notebooks if work.notebook_id == notebook.id), None)
    if work is None:
        grades = [api.Grade(cell_id=cell.id) for cell in (*notebook.grade_cells, *notebook.task_cells)]
        comments = [api.Comment(cell_id=cell.id) for cell in (*notebook.solution_cells, *notebook.task_cells)]
        work = api.SubmittedNotebook(notebook_id=notebook.id, grades=grades, comments=comments)
        submission.notebooks.append(work)
    db.flush()
    return work


def graded_students(gradebook: api.Gradebook, assignment: str) -> set[str]:
    query = gradebook.db.query(api.SubmittedAssignment.student_id).join(api.Assignment)
    return {student for (student,) in query.filter(api.Assignment.name == assignment)}


def is_changed_by_hand(grade: api.Grade) -> bool:
    return grade.manual_score is not None or bool(grade.extra_credit)


def withdraw(gradebook: api.Gradebook, assignment: str, student: str) -> None:
    """Take back the automatic scores of work that can no longer be graded. What the instructor typed stays."""
    gradebook.db.expire_all()
    submission = find_submission(gradebook, assignment, student)
    if submission is None:
        return
    grades = [grade for notebook in submission.notebooks for grade in notebook.grades]
    comments = [comment.manual_comment for notebook in submission.notebooks for comment in notebook.comments]
    if submission.extension or any(comments) or any(map(is_changed_by_hand, grades)):
        for grade in grades:
            grade.auto_score, grade.needs_manual_grade = None, True
        gradebook.db.commit()
    else:
        gradebook.remove_submission(assignment, student)
