"""What runs on a notebook after its cells have: nbgrader's scoring and late penalties."""

from nbformat import NotebookNode
from nbgrader import preprocessors, utils

from haru_lib.grading.assignment import grade_id
from haru_lib.grading.gradebook import Resources
from haru_lib.grading.nbgrader_glue.credit import partial_points
from haru_lib.grading.results import Result


class SaveGrades(preprocessors.SaveAutoGrades):  # type: ignore[misc]
    """nbgrader's scoring, through the batch's open gradebook and without a query and a commit for each cell."""

    def preprocess(self, nb: NotebookNode, resources: Resources) -> tuple[NotebookNode, Resources]:
        work, names, result = (resources["haru"][key] for key in ("work", "cell_names", "result"))
        cells = {grade_id(cell): cell for cell in nb.cells}
        for grade in work.grades:
            name = names[grade.cell_id]
            grade.auto_score = self._score(cells[name], result)
            is_unmarked = grade.auto_score is None and grade.manual_score is None
            grade.needs_manual_grade = is_unmarked or name in result.doubts
        for comment in work.comments:
            cell = cells[names[comment.cell_id]]
            untouched = utils.is_solution(cell) and cell.metadata.nbgrader.checksum == utils.compute_checksum(cell)
            comment.auto_comment = "No response." if untouched else None
        work.late_submission_penalty = None
        resources["haru"]["gradebook"].db.commit()
        return nb, resources

    def _score(self, cell: NotebookNode, result: Result) -> float | None:
        if not result.scored or not utils.is_grade(cell):
            return None
        score, points = utils.determine_grade(cell, self.log)
        if score == 0:
            return partial_points(result.requirements.get(grade_id(cell), []), points)
        return None if score is None else float(score)


class PenaliseIfLate(preprocessors.AssignLatePenalties):  # type: ignore[misc]
    """nbgrader's late penalties, without opening the gradebook again for work that came on time."""

    def preprocess(self, nb: NotebookNode, resources: Resources) -> tuple[NotebookNode, Resources]:
        if resources["haru"]["late"]:
            super().preprocess(nb, resources)
        return nb, resources
