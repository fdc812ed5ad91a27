"""Submissions from outside the repository, each with its right result. HARU_TEST_SUBMISSIONS names the file."""

import os
import shutil
import tomllib
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell

from haru_lib.grading.assignment import grade_id
from haru_lib.grading.assignment.answers import fill, reference_answers
from tests.grading.sample import REPO, haru, read_csv, submit

PATH = os.environ.get("HARU_TEST_SUBMISSIONS")

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not PATH, reason="HARU_TEST_SUBMISSIONS is not set")]


def notebook_of(case):
    name = case["assignment"]
    right = reference_answers(nbformat.read(REPO / "source" / name / f"{name}.ipynb", 4))
    answers = (right if case["start"] == "right" else {}) | case.get("answers", {})
    nb = fill(nbformat.read(REPO / "release" / name / f"{name}.ipynb", 4), answers)

    def position(cell_id):
        return [grade_id(cell) for cell in nb.cells].index([*right][-1] if cell_id == "last_answer" else cell_id)

    for cell_id, code in case.get("append", {}).items():
        nb.cells[position(cell_id)].source += f"\n{code}"
    for side, offset in (("before", 0), ("after", 1)):
        for cell_id, code in case.get(side, {}).items():
            nb.cells.insert(position(cell_id) + offset, new_code_cell(code))
    return nb


def is_right(case, row, feedback):
    if case["expect"] == "nothing":
        return float(row["score"] or 0) <= case.get("at_most", 0)
    is_named = any(name in row["notes"] and name in feedback for name in case.get("names", []))
    return row["score"] == row["max_score"] or (case["expect"] == "full or named" and is_named)


def test_each_gets_its_right_result(tmp_path):
    cases = {case["name"]: case for case in tomllib.loads(Path(PATH).read_text(encoding="utf-8"))["case"]}
    shutil.copytree(REPO / "source", tmp_path / "source")
    shutil.copy(REPO / "nbgrader_config.py", tmp_path)
    for student, case in cases.items():
        submit(tmp_path, student, notebook_of(case), f"{case['assignment']}.ipynb", case["assignment"])
    assert haru(tmp_path, "grade") == haru(tmp_path, "export", "grades.csv") == 0
    rows = {(row["student_id"], row["assignment"]): row for row in read_csv(tmp_path / "grades.csv")}
    faults = {}
    for student, case in cases.items():
        row, (page,) = rows[student, case["assignment"]], tmp_path.glob(f"feedback/{student}/*/*.html")
        if not is_right(case, row, page.read_text(encoding="utf-8")):
            faults[student] = row
    assert cases and faults == {}
