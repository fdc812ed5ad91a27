"""Each student's feedback on an assignment, and the zip of it that an LMS takes back."""

import io
import zipfile
from dataclasses import dataclass
from pathlib import Path

from nbformat.v4 import new_code_cell, new_notebook, new_output

from haru_lib.base.files import write_whole
from haru_lib.grading.assignment import Assignment, Exercise
from haru_lib.grading.assignment.versions import notebook_bytes
from haru_lib.grading.collecting.collect import lms_prefix
from haru_lib.grading.collecting.naming import user_in
from haru_lib.grading.collecting.roster import letters
from haru_lib.grading.repair.intake import copy_receipts
from haru_lib.grading.reports.rendering import render, write_page
from haru_lib.grading.reports.standing import Standing


def feedback_path(assignment: Assignment, student: str) -> Path:
    return assignment.course.folder("feedback", assignment.name, student) / f"{assignment.notebook}.html"


def _has_feedback(standing: Standing) -> bool:
    return standing.result.is_in_formgrader


@dataclass
class _Question:
    """The exercises that test one answer, so that the answer and its comments are shown once."""

    exercises: list[Exercise]
    answer_ids: list[str]

    @property
    def cell_ids(self) -> list[str]:
        return list(dict.fromkeys([*self.answer_ids, *(exercise.id for exercise in self.exercises)]))


def _questions(assignment: Assignment) -> list[_Question]:
    questions: dict[str, _Question] = {}
    for exercise in assignment.exercises:
        question = questions.setdefault(exercise.answer_id or exercise.id, _Question([], []))
        question.exercises.append(exercise)
        shown = {name for other in questions.values() for name in other.answer_ids}
        question.answer_ids += [name for name in exercise.answer_ids if name not in shown]
    if questions:  # answer cells below the last test
        shown = {name for other in questions.values() for name in other.answer_ids}
        [*questions.values()][-1].answer_ids += [name for name in assignment.reference if name not in shown]
    return list(questions.values())


def write_feedback(assignment: Assignment, table: list[Standing]) -> int:
    """Made from results alone and never from the graded notebook, so no test's text can get in."""
    questions = _questions(assignment)
    for standing in table:
        path = feedback_path(assignment, standing.student)
        if not _has_feedback(standing):
            path.unlink(missing_ok=True)  # it would show a stale score
            continue
        write_page(path, render("feedback.html", assignment=assignment, standing=standing, questions=questions))
        copy_receipts(assignment.submitted(standing.student), path.parent)
    return sum(map(_has_feedback, table))


def zip_feedback(assignment: Assignment, table: list[Standing]) -> Path:
    """All feedback in one zip, each file named as the LMS named the submission, or else by id and name."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for standing in table:
            if not (_has_feedback(standing) and feedback_path(assignment, standing.student).is_file()):
                continue
            own = "_".join(filter(None, (standing.student, letters(standing.name))))
            prefix = lms_prefix(assignment.submitted(standing.student)) or f"{own}_"
            page, name = feedback_path(assignment, standing.student), f"{prefix}{assignment.notebook}_feedback"
            if user_in(prefix, "canvas"):
                archive.writestr(f"{name}.ipynb", _as_notebook(page.read_text(encoding="utf-8")))
            else:
                archive.write(page, f"{name}.html")
    path = assignment.course.folder("feedback") / f"{assignment.name}.zip"
    write_whole(path, packed.getvalue())
    return path


def _as_notebook(page: str) -> bytes:
    """Canvas gives a feedback file the name of the student's own, so it has to open as a notebook."""
    body = page.partition("<body>")[2].rpartition("</body>")[0]
    shown = new_output("display_data", {"text/html": body, "text/plain": "채점 결과는 JupyterLab에서 열면 보입니다."})
    cell = new_code_cell(
        "# 채점 결과입니다. 이 셀을 실행하면 아래의 내용이 지워집니다.", outputs=[shown], id="feedback"
    )
    return notebook_bytes(new_notebook(cells=[cell]))
