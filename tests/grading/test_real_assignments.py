"""The course's own assignments, from a fresh copy of the repository."""

import os
import re
import shutil
import subprocess
import tempfile

import nbformat
import pytest

from haru_lib.grading.assignment.answers import answer_of, fill, read_answers, reference_answers
from tests.grading.sample import REPO, haru, read_csv, run, submit

pytestmark = pytest.mark.slow

ASSIGNMENTS = sorted(path.parent.name for path in REPO.glob("source/*/*.ipynb"))


def submissions(root, name):
    """Each student's notebook and the score that it is due, worked out from the files alone."""
    source = nbformat.read(root / "source" / name / f"{name}.ipynb", 4)
    release = nbformat.read(root / "release" / name / f"{name}.ipynb", 4)
    marks = [cell.metadata.get("nbgrader", {}) for cell in source.cells]
    right = reference_answers(source)
    tests = {
        e: [mark["points"] for mark in marks if mark.get("grade") and answer_of(mark["grade_id"]) == e] for e in right
    }
    points = {exercise: sum(each) for exercise, each in tests.items()}
    wrong = {a.exercise: a for a in read_answers(root / "source" / f"{name}.answers.toml") if a.verdict == "wrong"}

    solved, mistaken = list(right)[::3], list(right)[1::3]  # and every third is left blank
    partly = fill(release, {e: right[e] for e in solved} | {e: wrong[e].code for e in mistaken})
    partial_score = round(sum(points[e] for e in solved) + sum(wrong[e].points for e in mistaken), 6)
    assert 0 < partial_score < sum(points.values())

    stripped = fill(partly, {})  # as it comes back from Colab, with a scratch variable that hides the checks
    stripped.cells.insert(len(stripped.cells) // 2, nbformat.v4.new_code_cell("check = checks = None"))
    for number, cell in enumerate(stripped.cells):
        cell.update(metadata={}, id=f"colab-{number}")
    return {
        "right": (fill(release, right), sum(points.values()), "graded"),
        "partly": (partly, partial_score, "graded"),
        "blank": (release, 0, "graded"),
        "stripped": (stripped, partial_score, "repaired"),
    }


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    if not (shutil.which("git") and (REPO / ".git").exists()):
        pytest.skip("needs a git checkout, to know which files a clone has")
    root = tmp_path_factory.mktemp("clone")
    tracked = subprocess.run(["git", "ls-files", "-z"], cwd=REPO, capture_output=True, check=True).stdout
    for name in map(os.fsdecode, filter(None, tracked.split(b"\0"))):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(REPO / name, root / name)
    names = [name for name in ASSIGNMENTS if (root / "source" / name).is_dir()]
    due = {name: submissions(root, name) for name in names}
    for name in names:
        for student, (nb, *_) in due[name].items():
            submit(root, student, nb, f"{name}.ipynb", name)

    (root / ".env").write_text("HARU_MODE=live\nGEMINI_MODEL=made-up-model\n", encoding="utf-8")
    instructor = {"PYTHONPATH": str(root), "HARU_MODE": "live", "GEMINI_MODEL": "made-up-model"}
    for pattern in (names[0], "*"):  # one command for all the others saves their start-up time
        assert "your own solution fails" not in run(root, "nbgrader", "autograde", pattern, **instructor)
    assert haru(root, "export", "grades.csv") == 0
    return due, read_csv(root / "grades.csv")


def test_plain_nbgrader_gives_full_partial_and_no_marks(graded):
    """One test for all assignments, or parallel workers would each grade the class."""
    due, rows = graded
    for name in ASSIGNMENTS:
        assert name in due, f"source/{name} is not tracked by git"
        given = {row["student_id"]: (float(row["score"]), row["status"]) for row in rows if row["assignment"] == name}
        assert given == {student: (score, status) for student, (_, score, status) in due[name].items()}, name


def test_the_demo_grades_a_class_in_a_scratch_folder(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert haru(tmp_path, "demo") == 0
    (root,) = tmp_path.glob("haru-demo-*")
    assert (root / "report.html").as_uri() in capsys.readouterr().out
    alike = re.findall(r"<summary><b>(.*?)</b>", (root / "report.html").read_text(encoding="utf-8"))
    assert alike == ["20260004 가상학생라 · 20260005 가상학생마"]
    rows = read_csv(root / "grades.csv")
    statuses = ["graded"] * 6 + ["repaired"] * 3 + ["timed out", "crashed", "unreadable", "missing"]
    assert [row["status"] for row in rows] == statuses
    assert [rows[index]["score"] for index in (0, 5, 6, 11)] == [rows[0]["max_score"], "0", rows[0]["max_score"], ""]
    commands = [["doctor"], ["release", "--check"], ["grade"], ["export", "again.csv"], ["bundle"], ["verify"]]
    assert [haru(root / "submitted", *command) for command in commands] == [0] * len(commands)
    assert read_csv(root / "submitted" / "again.csv") == rows
