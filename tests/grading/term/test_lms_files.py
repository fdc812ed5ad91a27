"""Filled-in downloads, against the rules in the source of Canvas's and Moodle's importers. No LMS is run."""

import csv
import io
import json
import shutil
import unicodedata
import zipfile

import nbformat
import pytest

from haru_lib.grading import GradingError
from haru_lib.grading.assignment import Assignment
from haru_lib.grading.collecting.roster import Person
from haru_lib.grading.course import Course
from haru_lib.grading.notes import Note
from haru_lib.grading.reports import feedback
from haru_lib.grading.reports.lms.canvas import fill_canvas
from haru_lib.grading.reports.lms.moodle import fill_moodle
from haru_lib.grading.reports.standing import Standing
from haru_lib.grading.results import Result
from tests.grading.sample import NAME, make_course

PEOPLE = [
    Person("20260001", "김", "하늘", "sky@example.org"),
    Person("20260002", "이수"),
    Person("20260003", "이수", lms_id="73"),
    Person("20260004", "박별"),
    Person("20260005", "최달"),
]
CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,과제 10 (901),과제 1 (900),Current Score
,,,,,Manual Posting,Manual Posting,
    Points Possible,,,,,30.00,10.00,(read only)
"김, 하늘",71,20260001,sky,01,=3,1.00,5
이수,72,,20260002,01,,6.00,5
이수,73,,,02,N/A,,5
박별,74,20260004,,02,,,5
최달,75,20260005,,02,,2.00,5
"Student, Test",99,,abc,01,,,
"""
ENGLISH = "Identifier,Full name,Email address,Status,Grade,Maximum grade,Grade can be changed,"
ENGLISH += "Last modified (submission),Last modified (grade),Feedback comments"
KOREAN = "식별자,전체 이름,이메일 주소,상태,성적,최대 성적,Grade can be changed,마지막 수정됨(제출),"
KOREAN += "마지막 수정됨(성적),피드백 코멘트"
WORKSHEET = """\
Participant 501,Sky Kim,sky@example.org,Submitted,1.00,100.00,Yes,"Friday, 5 March 2027, 11:59 PM",-,"keep\nme"
Participant 502,이 수,,Submitted,60.00,100.00,Yes,-,-,
Participant 503,이 수,,Submitted,,100.00,No,-,-,
Participant 504,박 별,,No submission,,100.00,Yes,-,-,
Participant 505,최 달,,Submitted,20.00,100.00,Yes,-,-,
"""


@pytest.fixture(scope="module")
def assignment(tmp_path_factory):
    return Assignment(Course.open(make_course(tmp_path_factory.mktemp("lms"))), NAME)


@pytest.fixture
def tables(assignment):
    """8.5 of 10; awaiting a grade; 11 with extra credit; excused; a real 0."""
    results = [Result([]), Result([Note("not graded")]), Result([]), Result([Note("missing")]), Result([])]
    table = [Standing(person.id, person.name, result) for person, result in zip(PEOPLE, results, strict=True)]
    table[0].points, table[2].points, table[3].exemption = {"q": 8.5}, {"q": 11}, "excused"
    for student, prefix in (("20260002", "이 수_502"), ("20260003", "이 수_503")):
        came_as(assignment, student, f"{prefix}_assignsubmission_file/")
    return [(assignment, table)]


def came_as(assignment, student, prefix):
    assignment.submitted(student).mkdir(parents=True, exist_ok=True)
    origin = json.dumps({"version": 1, "lms_prefix": prefix})
    (assignment.submitted(student) / ".origin.json").write_text(origin, encoding="utf-8")


def filled(fill, tmp_path, tables, text, encoding="utf-8"):
    (tmp_path / "in.csv").write_bytes(text.encode(encoding))
    return fill(tmp_path / "in.csv", tables, PEOPLE)


def rows(data, separator=","):
    text = data.decode("utf-8-sig") if isinstance(data, bytes) else data
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))


def canvas_changes(before, after):
    """What its importer would change: any cell of a numbered column that differs, an empty one too."""
    header = after[0]
    sis = [it for it in header if it.startswith("SIS")]
    assert header == before[0] and header[: 3 + len(sis)] == ["Student", "ID", *sis, "Section"]
    pairs = [(old[1], it) for old, new in zip(before, after, strict=True) for it in zip(header, old, new, strict=True)]
    return {(account, heading): new for account, (heading, old, new) in pairs if old != new}


def moodle_changes(before, after):
    """Its importer needs three headings, skips a grade that is empty or out of range, and erases an emptied comment."""
    assert after[0] == before[0]
    assert [row[:4] + row[5:] for row in after] == [row[:4] + row[5:] for row in before]
    changed = [new for old, new in zip(before, after, strict=True) if old != new]
    assert all(0 <= float(row[4]) <= float(row[5]) for row in changed)
    return {row[0][-3:]: row[4] for row in changed}


CANVAS_CHANGES = {("71", "과제 1 (900)"): "8.5", ("73", "과제 1 (900)"): "11"}
CANVAS_CHANGES |= {("74", "과제 1 (900)"): "EX", ("75", "과제 1 (900)"): "0"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp949", "utf-16"])
def test_canvas_gets_only_the_scores(tmp_path, tables, encoding):
    data = filled(fill_canvas, tmp_path, tables, CANVAS.replace("\n", "\r\n"), encoding).to_bytes()
    assert canvas_changes(rows(CANVAS), rows(data)) == CANVAS_CHANGES
    assert data.startswith(b"Student") == (encoding == "utf-8") and data.count(b"\r\n") == CANVAS.count("\n")


def test_canvas_with_a_title_and_decomposed_hangul(tmp_path, tables):
    text = unicodedata.normalize("NFD", CANVAS)
    download = filled(fill_canvas, tmp_path, tables, f"성적표\n\n{text}")
    assert list(canvas_changes(rows(text), rows(download.to_bytes())).values()) == list(CANVAS_CHANGES.values())
    assert "above the headings" in download.remarks[0]


def test_canvas_with_semicolons_and_other_points(tmp_path, tables):
    text = "Student;ID;SIS Login ID;Section;ps01 (9)\nPoints Possible;;;;5,00\n김하늘;71;20260001;01;\n"
    download = filled(fill_canvas, tmp_path, tables, text)
    assert rows(download.to_bytes(), ";")[2][4] == "4,25"
    assert download.remarks == [
        f"{NAME}: scaled from 10 to the LMS's 5 points.",
        f"{NAME}: have a score but no row: 20260003, 20260005.",
    ]


def test_a_row_whose_ids_disagree_is_left_alone(tmp_path, tables):
    download = filled(fill_canvas, tmp_path, tables, CANVAS.replace("최달,75", "최달,73"))
    assert [row[6] for row in download.rows[2:7]] == ["8.5", "6.00", "", "EX", "2.00"]
    assert "20260003, 20260005" in download.remarks[0]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("과제 1 (900)", "숙제 (900)", "no column for ps01_sums. The columns: 과제 10, 숙제"),
        ("과제 10 (901)", "과제 1 재제출 (901)", "which column"),
        ("Section", "분반", "not a Canvas gradebook"),
        ("이수,72,,20260002,01,,6.00,5", "이수,72,,20260002,01", "has 5 cells"),
        ("박별", '"박별', "unclosed quote"),
    ],
)
def test_what_is_doubtful_is_refused(tmp_path, tables, old, new, said):
    with pytest.raises(GradingError, match=said):
        filled(fill_canvas, tmp_path, tables, CANVAS.replace(old, new))


@pytest.mark.parametrize(("header", "word"), [(ENGLISH, "Participant "), (KOREAN, "참가자")])
def test_moodles_worksheet(tmp_path, tables, header, word):
    text = f"{header}\n{WORKSHEET.replace('Participant ', word)}"
    download = filled(fill_moodle, tmp_path, tables, text, "utf-8-sig")
    assert moodle_changes(rows(text), rows(download.to_bytes())) == {"501": "85", "503": "100", "505": "0"}
    said = " ".join(download.remarks)
    assert "cut to 100" in said and "locked: 20260003" in said and "exclude it in Moodle for 20260004" in said


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [("Participant 5", "Participant 6", "is not ps01_sums's"), ("Last modified (grade)", "x", "Moodle would refuse")],
)
def test_another_worksheet_is_refused(tmp_path, tables, old, new, said):
    with pytest.raises(GradingError, match=said):
        filled(fill_moodle, tmp_path, tables, f"{ENGLISH}\n{WORKSHEET}".replace(old, new))


@pytest.mark.parametrize(
    "header",
    [
        "First name,ID number,Email address,Assignment: ps01 (Percentage),Assignment: ps01 (Real),Course total (Real)",
        "이름,ID 번호,이메일 주소,과제: 과제 1 (백분율),과제: 과제 1 (실제),강좌 총점 (실제)",
    ],
)
def test_moodles_gradebook(tmp_path, tables, header):
    text = f"{header}\n하늘,,SKY@example.org,-,-,-\n수,20260002,,60 %,6.00,6.00\n"
    assert [row[3:] for row in filled(fill_moodle, tmp_path, tables, text).rows] == [
        ["-", "8.5", "-"],
        ["60 %", "6.00", "6.00"],
    ]


def test_a_worksheet_takes_no_scores_of_a_week_that_came_another_way(tmp_path, tables):
    ((assignment, table),) = tables
    shutil.copytree(assignment.course.folder("source", NAME), assignment.course.folder("source", "week2"))
    week2 = Assignment(assignment.course, "week2")
    came_as(week2, "20260001", "")
    with pytest.raises(GradingError, match=f"is not week2's.*they handed in {NAME}"):
        filled(fill_moodle, tmp_path, [(week2, table)], f"{ENGLISH}\n{WORKSHEET}")


def test_feedback_for_canvas_opens_as_a_notebook(tables):
    ((assignment, table),) = tables
    came_as(assignment, "20260001", "kimsky_LATE_71_5001_")
    feedback.write_feedback(assignment, table)
    with zipfile.ZipFile(feedback.zip_feedback(assignment, table)) as archive:
        nb = nbformat.reads(archive.read(f"kimsky_LATE_71_5001_{NAME}_feedback.ipynb").decode(), 4)
        assert f"이 수_503_assignsubmission_file/{NAME}_feedback.html" in archive.namelist()
    nbformat.validate(nb)
    assert "8.5점" in nb.cells[0].outputs[0].data["text/html"]
