"""Marks typed in Formgrader outlive a regrade. Those that may no longer be meant wait for the instructor again."""

from collections.abc import Mapping

from nbgrader import api

from haru_lib.grading.assignment import Assignment, Exercise
from haru_lib.grading.gradebook import is_changed_by_hand
from haru_lib.grading.nbgrader_glue.credit import partial_points
from haru_lib.grading.results import Doubt, Result


def doubts(
    assignment: Assignment, grades: Mapping[str, api.Grade], before: Result | None, now: Result
) -> dict[str, Doubt]:
    found = {}
    for exercise in assignment.exercises:
        grade = grades[exercise.id]
        if before is None or not is_changed_by_hand(grade):
            continue
        mark, earlier = (grade.manual_score or 0) + (grade.extra_credit or 0), before.doubts.get(exercise.id)
        if earlier and earlier.stands(mark, grade.needs_manual_grade):
            found[exercise.id] = earlier
        elif cause := _change(exercise, before, now) or _overtaken(exercise, grade.manual_score, before, now):
            found[exercise.id] = Doubt(mark, cause)
    return found


def _change(exercise: Exercise, before: Result, now: Result) -> str:
    worth = before.points.get(exercise.id, exercise.points)
    if worth != exercise.points:
        return f"it was out of {worth:g}"
    if before.work == now.work:
        return ""
    is_same_answer = all(before.answers.get(name) == now.answers.get(name) for name in exercise.answer_ids)
    fares_alike = (exercise.id in before.failures) == (exercise.id in now.failures) and before.scored == now.scored
    if exercise.answer_ids and now.scored and is_same_answer and fares_alike:
        return ""
    return "it was for an earlier submission"


def _overtaken(exercise: Exercise, mark: float | None, before: Result, now: Result) -> str:
    """A corrected test may give more than an appeal did."""
    if mark is None or not (exercise.is_tested and before.scored and now.scored):
        return ""
    earned = _earned(exercise, now)
    return f"the test has come to give {earned:g}" if earned > max(mark, _earned(exercise, before)) else ""


def _earned(exercise: Exercise, result: Result) -> float:
    if exercise.id not in result.failures:
        return exercise.points
    return partial_points(result.requirements.get(exercise.id, []), exercise.points)
