"""How long a term's report and exports take for 300 students and 16 assignments, beside `haru export` of one.

    python benchmarks/term.py

A few synthetic students are really graded. The rest of the class gets copies of their files and gradebook rows.
"""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path

from nbgrader import api

from haru_lib.base.files import write_whole
from haru_lib.grading import gradebook as book
from haru_lib.grading.assignment import Assignment
from haru_lib.grading.assignment.synthetic import SyntheticClass
from haru_lib.grading.assignment.versions import notebook_bytes
from haru_lib.grading.course import Course
from haru_lib.grading.term.times import stamp

REPO = Path(__file__).parents[1]
SOURCES = ["ps01_tool_peek", "ps02_manual_loop", "ps04_trim", "ps07_summary_memory"]
CHANCES = [(1.0, 0.0), (0.8, 0.2), (0.6, 0.3), (0.4, 0.4)]  # of a right and a wrong answer, for each real student
FIRST_DUE = datetime(2026, 3, 9, 23, 59)


def haru(root: Path, *args: str) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "haru_lib", *args], cwd=root, check=True, capture_output=True)
    return time.perf_counter() - started


def make_course(root: Path, students: list[str], weeks: int) -> Course:
    shutil.copy(REPO / "nbgrader_config.py", root)
    shutil.copytree(REPO / "data", root / "data")
    term = 'version = 1\ntimezone = "Asia/Seoul"\n[late]\npercent_per_day = 10\n[total]\ndrop_lowest = 2\n'
    term += "[letters]\nquota = { A = 30, B = 40, C = 30 }\n"
    for week in range(weeks):
        name, source = f"week{week + 1:02}", SOURCES[week % len(SOURCES)]
        shutil.copytree(REPO / "source" / source, root / "source" / name)
        shutil.copy(REPO / "source" / f"{source}.answers.toml", root / "source" / f"{name}.answers.toml")
        term += f"[assignments.{name}]\ndue = {FIRST_DUE + timedelta(weeks=week):%Y-%m-%dT%H:%M:%S}\nweight = 5\n"
    (root / "term.toml").write_text(term, encoding="utf-8")
    rows = [f"{student},학생{number},0{number % 2 + 1}\n" for number, student in enumerate(students)]
    (root / "roster.csv").write_text("학번,이름,분반\n" + "".join(rows), encoding="utf-8")
    haru(root, "roster", "roster.csv")
    return Course.open(root)


def hand_in(assignment: Assignment, students: list[str]) -> None:
    writers = SyntheticClass(assignment)
    for student, chances in zip(students, CHANCES, strict=True):
        work = notebook_bytes(writers.notebook(*chances)[0])
        write_whole(assignment.submitted(student) / f"{assignment.notebook}.ipynb", work)


def copy_out(gradebook: api.Gradebook, assignment: Assignment, real: list[str], others: list[str]) -> None:
    chance, term = random.Random(assignment.name), assignment.course.term
    notebook = gradebook.find_notebook(assignment.notebook, assignment.name)
    works = {student: book.enter(gradebook, notebook, student, None) for student in real}
    for student in others:
        model = chance.choice(real)
        shutil.copytree(assignment.submitted(model), assignment.submitted(student))
        shutil.copytree(assignment.autograded(model), assignment.autograded(student))
        stamp(assignment.submitted(student), term.due(assignment.name) + timedelta(hours=chance.gauss(-30, 24)))
        scores = {grade.cell_id: grade.auto_score for grade in works[model].grades}
        for grade in book.enter(gradebook, notebook, student, None).grades:
            grade.auto_score, grade.needs_manual_grade = scores[grade.cell_id], False
    gradebook.db.commit()


def write_canvas(path: Path, students: list[str], names: list[str]) -> None:
    header = ["Student", "ID", "SIS Login ID", "Section", *(f"{name} ({it})" for it, name in enumerate(names))]
    rows = [["x", str(number), student, "01", *[""] * len(names)] for number, student in enumerate(students)]
    path.write_text("".join(",".join(row) + "\n" for row in [header, *rows]), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--students", type=int, default=300)
    parser.add_argument("--weeks", type=int, default=16)
    parser.add_argument("--keep", type=Path, help="build the course in this new folder, and leave it there")
    args = parser.parse_args()
    students = [f"2026{number:04}" for number in range(args.students)]
    real, others = students[: len(CHANCES)], students[len(CHANCES) :]
    with tempfile.TemporaryDirectory() as scratch:
        root = args.keep or Path(scratch)
        root.mkdir(exist_ok=True)
        course = make_course(root, students, args.weeks)
        assignments = [Assignment(course, name) for name in course.assignments()]
        for assignment in assignments:
            hand_in(assignment, real)
        haru(root, "grade")
        with book.open_gradebook(course) as gradebook:
            for assignment in assignments:
                copy_out(gradebook, assignment, real, others)
        write_canvas(root / "canvas.csv", students, course.assignments())

        one = haru(root, "export", "one.csv", assignments[0].name)
        print(f"| {args.students} students, {args.weeks} assignments | Seconds | Times the first row |\n|---|---|---|")
        print(f"| `haru export one.csv {assignments[0].name}` | {one:.1f} | 1.0 |")
        exports = ["all.csv", "final.xlsx --format term", "up.csv --format canvas --from canvas.csv"]
        for command in [*(f"export {it}" for it in exports), "report", "report"]:
            seconds = haru(root, *command.split())
            print(f"| `haru {command}` | {seconds:.1f} | {seconds / one:.1f} |")
        if "not graded" in (root / "all.csv").read_text(encoding="utf-8-sig"):
            sys.exit("This run does not count: some of the copies are not taken for graded.")


if __name__ == "__main__":
    main()
