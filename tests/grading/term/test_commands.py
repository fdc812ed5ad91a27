"""Two weeks of a term through the commands. The class is graded once; after that no cell may run."""

import shutil
from datetime import datetime, timedelta

import openpyxl
import pytest
from nbgrader.apps.api import NbGraderAPI

from haru_lib.authoring.demo_term import run_term_demo
from haru_lib.grading.collecting.origin import Origin
from haru_lib.grading.course import Course
from tests.grading.sample import NAME, feedback, gradebook, haru, make_course, read_csv, solved, source_path, submit

pytestmark = pytest.mark.slow

SECOND = "ps02_more"
TERM = f"""\
version = 1
timezone = "Asia/Seoul"
[late]
percent_per_day = 10
[letters]
cutoffs = {{ A = 90, B = 70 }}
[assignments.{NAME}]
due = 2026-03-09T23:59:00
sections."02".due = 2026-03-11T23:59:00
weight = 10
[assignments.{SECOND}]
due = 2026-03-16T23:59:00
weight = 30
[extensions]  # b was ill
b = {{ {NAME} = 2026-03-10T12:00:00 }}
[excused]
c = ["{SECOND}"]
[withdrawn]
e = 2026-03-12
"""
TIMES = {"a": "2026-03-09 14:59:00 UTC", "b": "2026-03-11 12:00:01 KST", "c": "2026-03-11 23:00:00", "d": "", "e": ""}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    root = make_course(tmp_path_factory.mktemp("term"))
    (root / "source" / SECOND).mkdir()
    shutil.copy(source_path(root), root / "source" / SECOND / f"{SECOND}.ipynb")
    (root / "term.toml").write_text(TERM, encoding="utf-8")
    (root / "class.csv").write_text(
        "학번,이름,분반\na,=1+1,01\nb,<b>,01\nc,다,02\nd,라,02\ne,마,01\n", encoding="utf-8"
    )
    for student, time in TIMES.items():
        submit(root, student, solved(**{"last": "last = len"} if student == "d" else {}))
        if time:
            submit(root, student, time.encode(), "timestamp.txt")
    for student in "ab":
        submit(root, student, solved(), f"{SECOND}.ipynb", SECOND)
        submit(root, student, b"2026-03-16 10:00:00 UTC", "timestamp.txt", SECOND)
    assert haru(root, "roster", "class.csv") == haru(root, "grade") == 0
    return root


@pytest.fixture
def root(graded, tmp_path, monkeypatch):
    monkeypatch.setattr("haru_lib.grading.nbgrader_glue.batch.Batch.start_pool", None)
    return shutil.copytree(graded, tmp_path / "course")


def final(root, *options):
    assert haru(root, "export", "final.csv", "--format", "term", *options) == 0
    return {row["student_id"]: row for row in read_csv(root / "final.csv")}


def edit(root, old, new):
    assert old in TERM
    (root / "term.toml").write_text(TERM.replace(old, new), encoding="utf-8")


def page(root, student):
    return (root / "feedback" / student / "term.html").read_text(encoding="utf-8")


def test_the_final_sheet(root, capsys):
    rows = final(root)
    assert {it: [row[key] for key in (NAME, SECOND, "total", "letter", "status")] for it, row in rows.items()} == {
        "a": ["10", "10", "100", "A", "final"],
        "b": ["8", "10", "95", "A", "final"],
        "c": ["10", "excused", "100", "A", "final"],
        "d": ["5", "0", "12.5", "F", "final"],
        "e": ["10", "withdrawn", "", "", "withdrawn"],
    }
    assert rows["b"]["notes"] == f"{NAME}: extended to 2026-03-10 12:00, 10 less 2 for lateness"
    assert rows["d"]["notes"] == f"{NAME}: no hand-in time; {SECOND}: missing"
    assert "no hand-in time, and so no late penalty: 1" in capsys.readouterr().out
    assert list(final(root, "--section", "02")) == ["c", "d"]

    assert haru(root, "export", "final.xlsx", "--format", "term") == 0
    student, name, section, first, *_ = openpyxl.load_workbook(root / "final.xlsx")["Grades"][2]
    assert (student.value, name.value, name.data_type, section.value, first.value) == ("a", "=1+1", "s", "01", 10)
    assert (
        "2026-03-10 12:00까지 연장" in page(root, "b") and "2일째" in page(root, "b") and "&lt;b&gt;" in page(root, "b")
    )
    assert f"missing {SECOND}" in (root / "term.html").read_text(encoding="utf-8")


def test_a_changed_date_shows_everywhere_with_no_cell_run(root):
    edit(root, "2026-03-10T12:00:00", "2026-03-11T12:00:00")
    assert final(root)["b"][NAME] == "9"
    assert haru(root, "report") == 0
    assert "늦게 제출하여 1점" in feedback(root, "b") and "1일째" in page(root, "b")
    edit(root, "2026-03-09T23:59:00", "2026-03-09T23:58:00")
    assert haru(root, "grade") == 0 and "늦게 제출하여 1점" in feedback(root, "a")


def test_canvass_late_mark_needs_a_look_until_its_time_is_given(root, capsys):
    Origin(late=True).save(root / "submitted" / "d" / NAME)
    assert haru(root, "grade") == 0 and "d: graded, 5/10: Canvas marks it late" in capsys.readouterr().out
    assert final(root)["d"]["status"] == "provisional"
    assert haru(root, "collect", f"submitted/d/{NAME}", "--at", "2026-03-12 00:00") == 0
    assert final(root)["d"]["notes"] == f"{NAME}: 5 less 1 for lateness; {SECOND}: missing"


def test_formgrader_shows_the_terms_dates(root):
    edit(root, "2026-03-09T23:59:00", "2026-03-08T18:00:00")
    course = Course.open(root)
    shown = NbGraderAPI(course.directory, config=course.config).get_assignment(NAME, released=set())
    assert shown["display_duedate"] == "2026-03-08 18:00:00 KST"
    with gradebook(root) as book:
        deadlines = [book.find_submission(NAME, student).duedate + timedelta(hours=9) for student in "abc"]
    assert deadlines == [datetime(2026, 3, 8, 18), datetime(2026, 3, 10, 12), datetime(2026, 3, 11, 23, 59)]


def test_without_the_file_a_date_changed_in_the_gradebook_shows_too(root):
    (root / "term.toml").unlink()
    with (root / "nbgrader_config.py").open("a", encoding="utf-8") as file:
        file.write("c.LateSubmissionPlugin.penalty_method = 'zero'\n")
    assert final(root)["b"][NAME] == "0"
    with gradebook(root) as book:
        book.update_or_create_assignment(NAME, duedate="2026-04-01 00:00:00 UTC")
    assert final(root)["b"][NAME] == "10"


def test_an_appeal(root, capsys):
    assert haru(root, "mark", "d", NAME, "3", "6") == 1 and "has 5 points" in capsys.readouterr().err
    assert haru(root, "mark", "d", SECOND, "3", "1") == 1 and "no graded work" in capsys.readouterr().err
    assert haru(root, "mark", "d", NAME, "3", "4", "--comment", "받아들입니다") == haru(root, "report") == 0
    assert final(root)["d"][NAME] == "9"
    assert all(it in page(root, "d") for it in ("자동 채점 점수는 5점", "0점을 <b>4점</b>으로", "받아들입니다"))
    assert haru(root, "mark", "d", NAME, "last", "auto") == 0 and final(root)["d"][NAME] == "5"


def test_an_appeal_does_not_hold_a_student_below_a_corrected_test(graded, tmp_path, capsys):
    root = shutil.copytree(graded, tmp_path / "course")
    assert haru(root, "mark", "d", NAME, "3", "1") == 0
    text = source_path(root).read_text(encoding="utf-8")
    source_path(root).write_text(text.replace("[5, 9753]), 9753", "[5, 2]), 2"), encoding="utf-8")
    assert haru(root, "grade", NAME) == 0
    assert "1 was typed, but the test has come to give 5" in capsys.readouterr().out
    assert haru(root, "mark", "d", NAME, "3", "auto") == 0 and final(root)["d"][NAME] == "10"


def test_graders_split_the_class(root):
    assert (
        haru(root, "marking", NAME, "--section", "02", "--question", "3")
        == haru(root, "report", "--section", "02")
        == 0
    )
    (share,) = (path.read_text(encoding="utf-8") for path in root.glob("marking*.html"))
    with gradebook(root) as book:
        assert f"/formgrader/submissions/{book.find_submission_notebook(NAME, NAME, 'd').id}/" in share
    assert "last = len" in share and share.count("<h3>") == 2 and share.count("<h2>") == 1
    assert "=1+1" not in (root / "term-02.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("b = {", "bb = {", "line 15: extensions.bb: bb is not on the roster"),
        ('s."02"', 's."2"', "line 9: assignments"),
    ],
)
def test_a_stranger_in_the_file_is_refused(root, capsys, old, new, said):
    edit(root, old, new)
    assert haru(root, "grade") == haru(root, "export", "a.csv") == 1
    assert capsys.readouterr().err.count(said) == 2


def test_the_download_is_never_overwritten(root, capsys):
    text = f"Student,ID,SIS Login ID,Section,{NAME} (1)\nx,1,b,01,\n"
    (root / "canvas.csv").write_text(text, encoding="utf-8")
    assert haru(root, "export", "./canvas.csv", "--format", "canvas", "--from", "canvas.csv") == 1
    assert haru(root, "export", "up.csv", "--format", "canvas", "--from", "canvas.csv") == 0
    assert (root / "canvas.csv").read_text(encoding="utf-8") == text and read_csv(root / "up.csv")[0][
        f"{NAME} (1)"
    ] == "8"
    assert f"no column for {SECOND}" in capsys.readouterr().out


def test_next_term_has_the_material_and_no_student(root, capsys):
    (root / ".env").write_text("GOOGLE_API_KEY=x", encoding="utf-8")
    assert haru(root, "next-term", "../next") == 1 and "2026-03-09, a Monday" in capsys.readouterr().err
    assert haru(root, "next-term", "../next", "--starts", "2026-09-07") == 0
    folder = root.parent / "next"
    assert sorted(path.name for path in folder.iterdir()) == ["nbgrader_config.py", "source", "term.toml"]
    term = Course.open(folder).term
    assert f"{term.due(NAME, '02'):%m-%d %H:%M}" == "09-09 23:59" and term.letters.cutoffs == {"A": 90, "B": 70}
    assert not (term.extensions or term.excused or term.withdrawn)
    assert "ill" not in (folder / "term.toml").read_text(encoding="utf-8")


def test_the_demo_reaches_a_final_sheet(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    root = run_term_demo(size=5, weeks=1)
    _, late, extended, excused, withdrawn, _ = openpyxl.load_workbook(root / "grades.xlsx")["Grades"].values
    assert "for lateness" in late[-1] and "marked by hand" in late[-1] and "lateness" not in extended[-1]
    assert (excused[3], withdrawn[-3]) == ("excused", "withdrawn")
    assert "장 「" in (root / "term.html").read_text(encoding="utf-8")
