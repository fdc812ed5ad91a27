"""Where nbgrader's commands and Formgrader enter Haru's grading."""

import fnmatch
from pathlib import Path
from typing import Any

from nbconvert.exporters import NotebookExporter
from nbgrader import api
from nbgrader.converters import NbGraderException
from nbgrader.plugins import ExportPlugin

from haru_lib.grading import GradingError
from haru_lib.grading.assignment import Assignment
from haru_lib.grading.assignment.folder import CourseFolder
from haru_lib.grading.dates import follow_term
from haru_lib.grading.gradebook import open_gradebook
from haru_lib.grading.nbgrader_glue.batch import Batch
from haru_lib.grading.reports import export, feedback
from haru_lib.grading.reports.standing import Standing, standings, summary


class _Loop(NotebookExporter):
    """Stands in for a converter's loop over submissions.

    nbgrader has no setting for that loop, which gives up on a damaged or renamed notebook before any preprocessor
    sees it. It does build the configured exporter, with itself as the parent, just before the loop starts.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)  # type: ignore[no-untyped-call]
        self.converter = kwargs["parent"]
        self.course = CourseFolder(self.converter.coursedir, self.converter.config)
        self.converter.convert_notebooks = self._convert_notebooks

    def _convert_notebooks(self) -> None:
        pattern = self.course.directory.assignment_id
        try:
            self.convert(fnmatch.filter(self.course.assignments(), pattern) or self.course.assignments([pattern]))
        except GradingError as error:
            self.converter.log.error("%s", error)
            raise NbGraderException(str(error)) from error
        finally:
            self.course.share()

    def convert(self, names: list[str]) -> None:
        raise NotImplementedError

    def table(self, name: str) -> tuple[Assignment, list[Standing]]:
        assignment, students = Assignment(self.course, name), self.course.selected_students("submitted", name)
        with open_gradebook(self.course) as gradebook:
            follow_term(gradebook, self.course)
            return assignment, standings(gradebook, assignment, students)


class AutogradeLoop(_Loop):
    def convert(self, names: list[str]) -> None:
        log = self.converter.log
        Batch(self.converter, log).grade(names)
        for assignment, table in map(self.table, names):
            headline, *flagged = summary(assignment, table, most=len(table))
            log.info("%s", headline)
            for line in flagged:
                log.warning("%s", line.strip())


class FeedbackLoop(_Loop):
    def convert(self, names: list[str]) -> None:
        for assignment, table in map(self.table, names):
            written = feedback.write_feedback(assignment, table)
            with open_gradebook(self.course) as gradebook:
                feedback.zip_feedback(
                    assignment, standings(gradebook, assignment)
                )  # of everyone, whoever was asked for
            self.converter.log.info("%s: feedback written for %d of %d", assignment.name, written, len(table))
            for standing in table:
                if standing.status == "not graded":
                    self.converter.log.warning("%s: %s", standing.student, standing.explanation)


class ExportWithStatus(ExportPlugin):  # type: ignore[misc]
    def export(self, gradebook: api.Gradebook) -> None:
        path, students = Path(self.to or "grades.csv"), set(map(str, self.student))
        try:
            course = CourseFolder(self.parent.coursedir, self.config)
            follow_term(gradebook, course)
            table = export.grade_table(course, gradebook, self.assignment)
            if students:
                table = [(assignment, row) for assignment, row in table if row.student in students]
            export.write_nbgrader_grades(path, table, gradebook)
        except GradingError as error:
            self.parent.fail("%s", error)
        self.log.info("Exported grades to %s", path)
