"""What the instructor wrote: the source notebook, the versions made from it, its answer bank and its settings."""

from haru_lib.grading.assignment.source import Assignment, Exercise, grade_id, is_graded, is_test

__all__ = ["Assignment", "Exercise", "grade_id", "is_graded", "is_test"]
