"""What runs on a notebook after its cells have: nbgrader's scoring and late penalties."""

from nbformat import NotebookNode
from nbgrader import preprocessors, utils

from haru_lib.grading.assignment import grade_id
from haru_lib.grading.gradebook import Resources


class SaveGrades(preprocessors.SaveAutoGrades):  # type: ignore[misc]
    """nbgrader's scoring, through the batch's open gradebook and without a query and a commit for each cell."""

    def preprocess(self, nb: NotebookNode, resources: Resources) -> tuple[NotebookNode, Resources]:
        work, names = resources["haru"]["work"], resources["haru"]["cell_names"]
        cells = {grade_id(cell): cell for cell in nb.cells}
        for grade in work.grades:
            cell = cells[names[grade.cell_id]]
            if utils.is_grade(cell):
                grade.auto_score, _ = utils.determine_grade(cell, self.log)
                grade.needs_manual_grade = grade.manual_score is not None or grade.auto_score is None
        for comment in work.comments:
            cell = cells[names[comment.cell_id]]
            untouched = utils.is_solution(cell) and cell.metadata.nbgrader.checksum == utils.compute_checksum(cell)
            comment.auto_comment = "No response." if untouched else None
        work.late_submission_penalty = None
        resources["haru"]["gradebook"].db.commit()
        return nb, resources


class PenaliseIfLate(preprocessors.AssignLatePenalties):  # type: ignore[misc]
    """nbgrader's late penalties, without opening the gradebook again for work that came on time."""

    def preprocess(self, nb: NotebookNode, resources: Resources) -> tuple[NotebookNode, Resources]:
        if resources["haru"]["late"]:
            super().preprocess(nb, resources)
        return nb, resources
