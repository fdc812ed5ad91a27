"""A small course for the grading tests: three exercises worth 2, 3 and 5 points."""

import contextlib
import csv
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from nbgrader.api import Gradebook

from haru_lib.cli import main
from haru_lib.grading.assignment.answers import fill, reference_answers
from haru_lib.grading.assignment.versions import notebook_bytes, student_version

REPO = Path(__file__).parents[2]
NAME = "ps01_sums"

SETUP = """\
import haru_lib

class CheckFailed(AssertionError):
    pass

def check(actual, expected):
    if actual != expected:
        raise CheckFailed(f"값이 다릅니다.\\n기대한 값: {expected}, 실제 값: {actual}")
    print("통과")"""

EXERCISES = {
    "double": (
        2,
        "def double(x):\n    ### BEGIN SOLUTION\n    return 2 * x\n    ### END SOLUTION",
        "2",
        4,
        "4321",
        8642,
    ),
    "total": (
        3,
        "### BEGIN SOLUTION\ndef total(xs):\n    return sum(xs)\n### END SOLUTION\n"
        "### BEGIN STARTER\n# def total(xs):\n#\n#     return sum(xs[1:])  # 고치세요\n### END STARTER",
        *("[1, 2]", 3, "[7000, 77]", 7077),
    ),
    "last": (
        5,
        "def last(xs):\n    ### BEGIN SOLUTION\n    return xs[-1]\n    ### END SOLUTION",
        "[1]",
        1,
        "[5, 9753]",
        9753,
    ),
}


def graded_cell(source, grade_id, **flags):
    meta = {"grade": False, "solution": False, "locked": False, "schema_version": 3, "grade_id": grade_id, **flags}
    return new_code_cell(source, id=grade_id, metadata={"nbgrader": meta})


def source_notebook():
    cells = [new_markdown_cell("# 과제 1. 더하기", id="title"), graded_cell(SETUP, "setup", locked=True)]
    for number, (name, (points, solution, shown, want, hidden, hidden_want)) in enumerate(EXERCISES.items(), start=1):
        test = (
            f"check({name}({shown}), {want})\n"
            f"### BEGIN HIDDEN TESTS\ncheck({name}({hidden}), {hidden_want})\n### END HIDDEN TESTS"
        )
        cells += [
            new_markdown_cell(f"## 문제 {number}. {name} 만들기\n\n함수를 완성하세요.", id=f"{name}-text"),
            graded_cell(solution, name, solution=True),
            graded_cell(test, f"{name}_test", grade=True, locked=True, points=points),
        ]
    kernelspec = {"name": "python3", "language": "python", "display_name": "Python 3"}
    return new_notebook(cells=cells, metadata={"kernelspec": kernelspec})


def make_course(root, settings=""):
    (root / "source" / NAME).mkdir(parents=True)
    nbformat.write(source_notebook(), source_path(root))
    config = (REPO / "nbgrader_config.py").read_text(encoding="utf-8")
    (root / "nbgrader_config.py").write_text(f"{config}\n{settings}\n", encoding="utf-8")
    return root


def source_path(root):
    return root / "source" / NAME / f"{NAME}.ipynb"


def blank():
    return student_version(source_notebook())


def solved(**changes):
    return fill(blank(), reference_answers(source_notebook()) | changes)


def cell(nb, cell_id):
    return next(c for c in nb.cells if c.get("id") == cell_id)


def submit(root, student, work, file_name=f"{NAME}.ipynb", assignment=NAME):
    path = root / "submitted" / student / assignment / file_name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(work if isinstance(work, bytes) else notebook_bytes(work))
    return path


def command(program):
    return shutil.which(program, path=sysconfig.get_path("scripts"))


def run(root, program, *args, status=0, **variables):
    """Run `haru` or `nbgrader` as an instructor would who never activated the environment."""
    path = [p for p in os.environ["PATH"].split(os.pathsep) if p != sysconfig.get_path("scripts")]
    env = os.environ | {"PATH": os.pathsep.join(path), "PYTHONUTF8": "1"} | variables
    done = subprocess.run([command(program), *map(str, args)], cwd=root, env=env, capture_output=True, encoding="utf-8")
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def with_scratch(nb, *codes, before="double-text"):
    position = nb.cells.index(cell(nb, before))
    nb.cells[position:position] = [new_code_cell(code) for code in codes]
    return nb


def haru(root, *args):
    """Run `haru` in this process, which saves its start-up time."""
    with contextlib.chdir(root):
        return main([str(arg) for arg in args])


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def exported(root):
    """Rows of `haru export` by student."""
    assert haru(root, "export", "grades.csv") == 0
    return {row["student_id"]: row for row in read_csv(root / "grades.csv")}


def scores(root):
    return {student: (row["score"], row["status"]) for student, row in exported(root).items()}


def gradebook(root):
    return Gradebook(f"sqlite:///{root / 'gradebook.db'}", "haru")


def feedback(root, student):
    return (root / "feedback" / student / NAME / f"{NAME}.html").read_text(encoding="utf-8")
