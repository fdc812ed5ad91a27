"""Every exercise names the lesson section that `progress()` sends a student back to."""

from pathlib import Path

import pytest

from haru_lib.base.folder import assignment_sources
from haru_lib.checks.exercises import read_cells, read_exercises

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("path", assignment_sources(ROOT), ids=lambda path: path.stem)
def test_every_exercise_names_a_heading_of_its_lesson(path):
    exercises = read_exercises(path)
    assert [test for it in exercises for test in it.tests] == [cell for cell in read_cells(path) if cell.role == "test"]
    for exercise in exercises:
        assert int(path.stem[2:4]) in [section.chapter for section in exercise.sections], exercise.title
        for section in exercise.sections:
            assert section.cell_id(section.lesson(ROOT)), exercise.title
