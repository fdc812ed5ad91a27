"""Whose work a download holds, when it was handed in, and which attempt counts."""

import io
import os
import shlex
import shutil
import stat
import sys
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import nbformat
import pytest

from haru_lib.base.files import digest, visible_files
from haru_lib.grading import GradingError
from haru_lib.grading.assignment import Assignment
from haru_lib.grading.assignment.answers import fill, reference_answers
from haru_lib.grading.assignment.versions import notebook_bytes, student_version
from haru_lib.grading.collecting.attempts import Attempts, Incoming, file_attempt
from haru_lib.grading.collecting.collect import lms_prefix
from haru_lib.grading.collecting.naming import read_names
from haru_lib.grading.collecting.origin import Origin, is_marked_late
from haru_lib.grading.collecting.owners import Owners, Unplaced
from haru_lib.grading.collecting.roster import Person
from haru_lib.grading.collecting.table import tables_in
from haru_lib.grading.collecting.worksheet import read_worksheet
from haru_lib.grading.course import Course
from haru_lib.grading.execution import pool
from haru_lib.grading.gradebook import open_gradebook
from haru_lib.grading.reports.standing import standings
from haru_lib.grading.results import Result, work_digest
from haru_lib.grading.term.times import handed_in_at
from tests.grading.sample import NAME, haru, make_course, solved, source_notebook, submit
from tests.grading.test_collect import BLANK, RIGHT, WRONG, make_zip

A, B = "20260001", "20260002"
SEOUL = ZoneInfo("Asia/Seoul")
CLASS = [Person(A, "김하늘", lms_id="4"), Person(B, "계수진", lms_id="72", email="gye_sj@example.org")]
THIRD = notebook_bytes(solved(total="total = len"))
LATER = "ps02_other"


def owners_of(paths, people):
    uploads, owners = read_names(paths, people), Owners(people, closed=bool(people))
    owners.survey(uploads)
    found = []
    for path in paths:
        try:
            found.append(owners.find(path, uploads[path]).id)
        except Unplaced:
            found.append(None)
    return found


@pytest.mark.parametrize("people", [[], CLASS])
@pytest.mark.parametrize(
    "pattern",
    [
        "hw_4_{id}_attempt_2026-11-30-21-00-11_a.ipynb",
        "4주차 과제_{id}_시도_2026-11-30-21-00-11_20260009.ipynb",
        "과제_4_{id}_{name}.ipynb",
        "hw_2026_{id}_a.ipynb",
        "{name}_4_{id}_a.ipynb",
        "{name}_{id}_20261130_과제.ipynb",
        "{name}_20261130_{id}.ipynb",
        "20261130/{id}.ipynb",
        "CS101234_{id}_{name}.ipynb",
    ],
)
def test_two_students_are_two(pattern, people):
    paths = [pattern.format(id=person.id, name=person.name) for person in CLASS]
    assert owners_of(paths, people) == [A, B]
    assert owners_of(paths[1:], people) in ([B], [None])


@pytest.mark.parametrize(
    "pattern", ["{}_20261130.ipynb", "261130_{}.ipynb", "20261130/{}.ipynb", "{}_20261130/a.ipynb"]
)
def test_a_shared_number_is_no_id(pattern):
    paths = [pattern.format(person.name) for person in CLASS]
    assert owners_of(paths, CLASS) == [A, B]
    assert owners_of(paths, []) == [None, None]
    assert owners_of([pattern.format(name) for name in ("kim", "lee")], []) == [None, None]


def test_a_date_that_is_also_a_students_id_takes_nobody_elses_work():
    people = [*CLASS, Person("20261130", "박가상")]
    paths = [f"{name}_20261130.ipynb" for name in ("김하늘", "박가상", "lee")]
    assert owners_of(paths, people) == [A, "20261130", None]
    with pytest.raises(Unplaced, match="20261130 is 김하늘 so far, not 계수진"):
        Owners([Person("20261130", "김하늘")], closed=False).find("계수진_20261130.ipynb")


def test_blackboard_usernames_with_underscores():
    paths = [f"hw_4_{user}_attempt_2026-11-30-21-00-11_a.ipynb" for user in ("kim_sj", "gye_sj")]
    assert owners_of(paths, []) == ["kim_sj", "gye_sj"]
    assert owners_of(paths, CLASS) == [None, B]


def test_canvas_is_still_canvas():
    paths = ["kim_9_31415926_a.ipynb", "lee_LATE_10_31415999_a.ipynb", "lee_LATE_10_31416000_b.ipynb"]
    assert owners_of(paths, []) == ["kim_9", "lee_10", "lee_10"]
    paths = [f"s{user}_{user}_9{user}{file}00_a.ipynb" for user in (5001, 5002) for file in (1, 2, 3)]
    assert owners_of(paths, []) == ["s_5001"] * 3 + ["s_5002"] * 3
    assert owners_of(["kimhaneul_4_31415926_a.ipynb", "gyesujin_72_31415927_a.ipynb"], CLASS) == [A, B]


@pytest.fixture
def root(tmp_path):
    root = make_course(tmp_path / "course")
    (root / "roster.csv").write_text(f"학번,이름,분반\n{A},김하늘,1\n{B},계수진,2\n", encoding="utf-8")
    assert haru(root, "roster", "roster.csv") == 0
    return root


def write_term(root, counts="last", more=""):
    text = f'version = 1\ntimezone = "Asia/Seoul"\n[submissions]\ncounts = "{counts}"\n'
    text += f"[assignments.{NAME}]\ndue = 2127-03-30T23:59:00\n{more}"
    (root / "term.toml").write_text(text, encoding="utf-8")


def collect(root, files, *args, name="lms.zip"):
    return haru(root, "collect", make_zip(root / name, files), *args)


def folder(root, student=A, assignment=NAME):
    return root / "submitted" / student / assignment


def in_place(root, student=A, assignment=NAME):
    """The notebook, and its time in Seoul."""
    (notebook,) = folder(root, student, assignment).glob("*.ipynb")
    time = handed_in_at(notebook.parent)
    return notebook.read_bytes(), time and f"{time.astimezone(SEOUL):%m-%d %H:%M}"


def blackboard(student, when, name="_a.ipynb"):
    return f"hw_4_{student}_attempt_2127-{when}-00{name}"


ATTEMPTS = {
    blackboard(A, "03-31-09-00"): THIRD,
    blackboard(A, "03-29-10-00"): WRONG,
    blackboard(A, "03-30-23-59"): RIGHT,
    blackboard(A, "03-30-23-59", ".txt"): b"Name: A",
    blackboard(A, "03-28-10-00"): BLANK,
    blackboard(B, "04-01-10-00"): WRONG,
    blackboard(B, "04-02-10-00"): RIGHT,
    "Thumbs.db": b"x",
    "a/desktop.ini": b"x",
}


@pytest.mark.parametrize(
    ("counts", "first", "second"),
    [
        ("last", (THIRD, "03-31 09:00"), (RIGHT, "04-02 10:00")),
        ("last on time", (RIGHT, "03-30 23:59"), (WRONG, "04-01 10:00")),
        ("first", (WRONG, "03-29 10:00"), (WRONG, "04-01 10:00")),
    ],
    ids=["last", "on time", "first"],
)
def test_which_of_blackboards_attempts_counts(root, capsys, counts, first, second):
    write_term(root, counts)
    assert collect(root, ATTEMPTS) == collect(root, ATTEMPTS) == 0
    assert "0 placed, 2 unchanged" in capsys.readouterr().out
    assert (in_place(root, A), in_place(root, B)) == (first, second)
    assert len(Attempts(Course.open(root), NAME, A).all()) == 4
    assert lms_prefix(folder(root)) == ""


def test_without_a_zone_no_time_is_guessed_until_there_is_one(root, capsys):
    assert collect(root, ATTEMPTS) == 0
    assert "none is guessed" in capsys.readouterr().out
    assert in_place(root) == (THIRD, None)
    write_term(root, "last on time")
    assert collect(root, ATTEMPTS) == 0
    assert in_place(root) == (RIGHT, "03-30 23:59")
    assert len(Attempts(Course.open(root), NAME, A).all()) == 4


@pytest.mark.parametrize(
    "change",
    [
        f'[extensions]\n"{A}" = {{ {NAME} = 2127-03-31T12:00:00 }}',
        f"[assignments.{NAME}.sections.1]\ndue = 2127-03-31T12:00:00",
        "[late]\npercent_per_day = 10\ngrace_minutes = 600",
    ],
)
def test_a_changed_deadline_makes_another_attempt_count_and_loses_none(root, change):
    write_term(root, "last on time")
    collect(root, ATTEMPTS)
    for more, expected in ((change, (THIRD, "03-31 09:00")), ("", (RIGHT, "03-30 23:59"))):
        write_term(root, "last on time", more)
        attempts = Attempts(Course.open(root), NAME, A, "1")
        assert attempts.waiting()
        attempts.settle()
        assert (in_place(root), attempts.waiting(), len(attempts.all())) == (expected, None, 4)


def test_collecting_again_keeps_a_notebook_that_the_instructor_mended(root):
    write_term(root)
    download = {blackboard(A, "03-30-10-00", "_x_1_assignsubmission_file_a.ipynb"): WRONG}
    assert collect(root, download) == 0
    next(folder(root).glob("*.ipynb")).write_bytes(RIGHT)
    os.utime(next(folder(root).glob("*.ipynb")), (2e9, 2e9))
    assert collect(root, download) == 1
    assert in_place(root) == (RIGHT, "03-30 10:00")


def test_the_first_attempt_is_found_in_a_folder_that_the_release_collected(root):
    write_term(root, "first")
    submit(root, A, WRONG, ".earlier/0123456789ab/a.ipynb")
    submit(root, A, RIGHT, "a.ipynb")
    submit(root, A, b'{"version": 1, "lms_prefix": "kim_71_5001_"}', ".origin.json")
    Attempts(Course.open(root), NAME, A).settle()
    assert (in_place(root), lms_prefix(folder(root))) == ((WRONG, None), "kim_71_5001_")
    write_term(root, "last")
    Attempts(Course.open(root), NAME, A).settle()
    assert in_place(root) == (RIGHT, None)


def test_the_exchange_files_attempts_in_any_order(root):
    course = Course.open(root)
    for day, work, change in ((2, RIGHT, "new"), (1, WRONG, "new"), (2, RIGHT, "none")):
        files = {"a.ipynb": work, "submission_secret.txt": b"%d" % day, "timestamp.txt": b"2000-01-01 00:00"}
        filed = file_attempt(course, NAME, A, files, datetime(2127, 3, day, tzinfo=UTC))
        assert (filed.change, filed.counts) == (change, day == 2)
    assert in_place(root) == (RIGHT, "03-02 09:00")
    assert (folder(root) / "submission_secret.txt").read_bytes() == b"2"


def moodle(work, day=1, number=11, name="김하늘", file="a.ipynb"):
    return {f"{name}_{number}_assignsubmission_file/{file}": (work, day)}


def worksheet(when):
    header = "Identifier,Full name,Last modified (submission),Last modified (grade)\n"
    return f'{header}Participant 11,김하늘,"{when}",-\nParticipant 12,계수진,-,-\n'.encode("utf-8-sig")


ON_TIME, LATE = worksheet("Sunday, 30 March 2127, 9:10 PM"), worksheet("Monday, 31 March 2127, 12:05 AM")


@pytest.mark.parametrize(
    ("text", "clock"),
    [
        ("Friday, 5 March 2027, 11:59 PM", "23:59"),
        ("Friday, March 5, 2027, 12:01 AM", "00:01"),
        ("금요일, 5 3월 2027, 12:30 오후", "12:30"),
        ("금요일, 5 3월 2027, 11:59 PM", "23:59"),
        ("2027년 3월 05일, 금요일, 오후 11:59", "23:59"),
        ("2027-03-05 23:59", "23:59"),
        ("03/05/2027 23:59", None),
        ("5 March 2027", None),
        ("5 March 2027, 11:59 PM EST", None),
        ("Freitag, 5. März 2027, 23:59", None),
    ],
)
def test_the_worksheets_dates(text, clock):
    tables = tables_in(f'식별자,마지막 수정됨(성적),마지막 수정됨(제출)\n참가자7,-,"{text}"\n'.encode(), "w.csv")
    if clock:
        assert read_worksheet(tables, "w.csv") == {"7": datetime.fromisoformat(f"2027-03-05 {clock}")}
    else:
        with pytest.raises(GradingError, match="w.csv, line 2: .* no sure date"):
            read_worksheet(tables, "w.csv")


@pytest.mark.parametrize("how", ["with", "inside", "again", "alone"])
def test_times_from_moodles_worksheet(root, capsys, how):
    write_term(root)
    (root / "w.csv").write_bytes(ON_TIME)
    if how in ("again", "alone"):
        assert collect(root, moodle(RIGHT)) == 0
        assert f"No hand-in time for {A}" in capsys.readouterr().out
        assert in_place(root) == (RIGHT, None)
    if how == "alone":
        assert haru(root, "collect", "w.csv") == 0
    elif how == "inside":
        assert collect(root, moodle(RIGHT) | {"Grades.csv": ON_TIME}) == 0
    else:
        assert collect(root, moodle(RIGHT), "--worksheet", "w.csv") == 0
    assert in_place(root) == (RIGHT, "03-30 21:10")
    assert not (folder(root) / ".earlier").exists()


def test_a_worksheet_of_another_day_gives_no_work_a_wrong_time(root, capsys):
    write_term(root, "last on time")
    (root / "late.csv").write_bytes(LATE)
    assert collect(root, moodle(WRONG) | {"w.csv": ON_TIME}) == 0
    assert haru(root, "collect", "late.csv") == 1
    assert in_place(root) == (WRONG, "03-30 21:10")
    assert collect(root, moodle(RIGHT, 2) | {"w.csv": ON_TIME}) == 0
    assert "other work has the worksheet's time" in capsys.readouterr().out
    assert in_place(root) == (RIGHT, None)
    assert haru(root, "collect", "late.csv") == 0
    assert in_place(root) == (WRONG, "03-30 21:10")


STAMP = b"2127-03-01 00:00:00.000000 UTC"


@pytest.mark.parametrize(
    "files",
    [
        moodle(RIGHT) | moodle(STAMP, file="timestamp.txt") | moodle(ON_TIME, file="Grades.csv"),
        moodle(RIGHT, file=blackboard(A, "03-01-00-00")),
        {f"김하늘_11_assignsubmission_file/{NAME}/{n}": d for n, d in (("a.ipynb", RIGHT), ("timestamp.txt", STAMP))},
        {f"{A}/a.ipynb": RIGHT, f"{A}/timestamp.txt": STAMP},
        {f"{A}/{NAME}/a.ipynb": RIGHT, f"{A}/{NAME}/timestamp.txt": STAMP, f"{B}/{NAME}/a.ipynb": RIGHT},
        {f"{A}.zip": make_zip(io.BytesIO(), {f"{NAME}/a.ipynb": RIGHT, f"{NAME}/timestamp.txt": STAMP}).getvalue()},
        {blackboard(A, "03-01-00-00"): RIGHT, f"{B}.ipynb": RIGHT},
        {f"{A}/Timestamp.txt": STAMP},
    ],
)
def test_a_student_cannot_give_their_own_time(root, files):
    write_term(root)
    assert collect(root, files, "--assignment", NAME) == 0
    names = [path.name.lower() for path in visible_files(folder(root))]
    assert len(names) == 1
    assert "timestamp.txt" not in names


@pytest.mark.parametrize(
    "prefix", [f"submitted/{A}/{NAME}", f"{A}/{NAME}", f"{A}+{NAME}+2127-03-01 00:00:00.000000 UTC+abc"]
)
def test_the_time_in_an_instructors_folder_is_kept(root, prefix):
    assert collect(root, {f"{prefix}/a.ipynb": RIGHT, f"{prefix}/timestamp.txt": b"2127-03-30 23:59 KST"}) == 0
    assert in_place(root) == (RIGHT, "03-30 23:59")
    assert haru(root, "collect", "submitted") == 0
    assert not (folder(root) / ".earlier").exists()


def test_canvas_marks_late_without_a_time_and_the_instructor_gives_one(root):
    write_term(root, "last on time")
    late = {"김하늘_LATE_71_5002_a.ipynb": RIGHT}
    assert collect(root, late) == 0
    assert (is_marked_late(folder(root)), in_place(root)) == (True, (RIGHT, None))
    assert collect(root, {"김하늘_71_5001_a.ipynb": WRONG}) == 0
    assert (is_marked_late(folder(root)), in_place(root)) == (False, (WRONG, None))
    assert lms_prefix(folder(root)) == "김하늘_LATE_71_5002_"
    assert haru(root, "collect", folder(root), "--at", "2127-03-30 10:00", "--attempt", "1") == 0
    assert collect(root, {"김하늘_71_5001_a.ipynb": WRONG}) == 0
    assert in_place(root) == (WRONG, "03-30 10:00")


def test_work_that_came_by_email(root, capsys):
    (root / "mail.ipynb").write_bytes(RIGHT)
    by_hand = ("collect", "mail.ipynb", "--student", A, "--at")
    assert collect(root, moodle(WRONG)) == 0
    assert haru(root, *by_hand, "2127-03-30 21:10") == haru(root, *by_hand, "30 March") == 1
    assert haru(root, "collect", "mail.ipynb", "--student", "20260011") == 1
    assert collect(root, {f"{A}.ipynb": RIGHT, f"{B}.ipynb": RIGHT}, "--student", A) == 1
    refusals = capsys.readouterr().err
    assert all(cause in refusals for cause in ("zone of --at", "no sure time", "did you mean", "several students"))
    assert haru(root, *by_hand, "2127-03-30 11:10 +09:00") == 0
    write_term(root)
    assert haru(root, *by_hand, "2127-03-30 21:10") == 0
    assert collect(root, moodle(WRONG)) == 0
    assert in_place(root) == (RIGHT, "03-30 21:10")
    assert len(Attempts(Course.open(root), NAME, A).all()) == 2
    assert lms_prefix(folder(root)) == "김하늘_11_assignsubmission_file/"


def test_a_student_may_go_back_to_earlier_work_but_not_to_a_blank(root):
    for day, (work, expected) in enumerate([(RIGHT, RIGHT), (WRONG, WRONG), (RIGHT, RIGHT), (BLANK, RIGHT)], 1):
        assert collect(root, moodle(work, day)) == 0
        assert in_place(root) == (expected, None)


def test_two_accounts_are_never_one_student(root, capsys):
    assert collect(root, moodle(RIGHT) | moodle(WRONG, number=12)) == 1
    assert f"different accounts in the LMS point to {A}" in capsys.readouterr().out
    assert not folder(root).exists()


def add_later_assignment(root):
    other = source_notebook()
    for cell in other.cells:
        if "nbgrader" in cell.metadata:
            cell.metadata.nbgrader.grade_id += "2"
    (root / "source" / LATER).mkdir()
    nbformat.write(other, root / "source" / LATER / f"{LATER}.ipynb")
    return notebook_bytes(fill(student_version(other), reference_answers(other)))


@pytest.mark.parametrize("has_term", [False, True])
def test_an_old_notebook_in_a_later_download_is_kept_apart_until_it_is_accepted(root, capsys, has_term):
    if has_term:
        write_term(root)
    later = add_later_assignment(root)
    assert collect(root, {f"{A}.ipynb": WRONG}) == 0
    assert collect(root, {f"{A}.ipynb": (RIGHT, 8), f"{B}.ipynb": (later, 8)}) == 1
    assert (in_place(root), in_place(root, B, LATER)) == ((WRONG, None), (later, None))
    command = capsys.readouterr().out.partition("kept apart. To accept it: haru ")[2].splitlines()[0]
    assert haru(root, *shlex.split(command)) == 0
    assert in_place(root) == (RIGHT, None)


def test_an_old_notebook_is_known_by_moodles_number_and_fills_no_gap_in_graded_work(root):
    later = add_later_assignment(root)
    assert collect(root, moodle(WRONG)) == 0
    (root / "autograded" / A / NAME).mkdir(parents=True)
    assert collect(root, moodle(RIGHT, 8, number=21)) == 1
    assert collect(root, moodle(later, 8, 21) | moodle(RIGHT, 8, 22, "계수진")) == 1
    assert (in_place(root), folder(root, B).exists()) == ((WRONG, None), False)
    assert collect(root, moodle(RIGHT, 8, number=21), "--accept") == 0
    assert in_place(root) == (RIGHT, None)


def test_work_that_was_kept_apart_is_not_taken_for_missing_until_it_is_deleted(root):
    later = add_later_assignment(root)
    (root / "autograded" / A / NAME).mkdir(parents=True)
    assert collect(root, {f"{B}/{NAME}/{NAME}.ipynb": RIGHT, f"{A}/{LATER}/{LATER}.ipynb": later}) == 1

    def standing_of(student):
        course = Course.open(root)
        with open_gradebook(course) as gradebook:
            return standings(gradebook, Assignment(course, NAME), [student])[0]

    (apart,) = (root / "submitted" / ".apart" / NAME).iterdir()
    held = standing_of(B)
    assert (held.status, held.score, held.needs_look) == ("kept apart", None, True)
    assert apart.relative_to(root).as_posix() in held.explanation
    assert standing_of(A).status == "missing"
    shutil.rmtree(apart)
    assert standing_of(B).status == "missing"


def test_a_result_stays_current_when_only_the_time_changes(tmp_path):
    submitted, autograded = submit(tmp_path, A, RIGHT).parent, tmp_path / "autograded"
    autograded.mkdir()
    for place in (submitted, autograded):
        (place / "timestamp.txt").write_bytes(STAMP)
    submit(tmp_path, A, b"x", "z.txt")
    results = [Result([], work=work_digest(submitted)), Result([], work=digest(submitted, visible_files(submitted)))]
    (submitted / "timestamp.txt").write_bytes(b"2127-04-01 00:00")
    assert [result.is_of(submitted, autograded) for result in results] == [True, True]
    submit(tmp_path, A, WRONG)
    assert [result.is_of(submitted, autograded) for result in results] == [False, False]


def test_a_percent_sign_in_the_path_and_a_broken_source_hold_nothing_up(tmp_path):
    root = make_course(tmp_path / "my%20course")
    add_later_assignment(root)
    nbformat.write(source_notebook(), root / "source" / LATER / "copy.ipynb")
    with pytest.raises(GradingError, match="2 notebooks"):
        Assignment(Course.open(root), LATER)
    assert collect(root, {f"{A}.ipynb": RIGHT}) == 0
    assert (in_place(root), (root / "gradebook.db").is_file()) == ((RIGHT, None), True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs Unix permissions")
def test_groupshared_lets_the_group_write(tmp_path):
    root = make_course(tmp_path, "c.CourseDirectory.groupshared = True")
    assert collect(root, {f"{A}.ipynb": RIGHT}) == 0
    for path in (root / "gradebook.db", root / "submitted", *(root / "submitted").rglob("*")):
        assert path.stat().st_mode & stat.S_IWGRP
        assert path.is_file() or path.stat().st_mode & stat.S_ISGID


def test_a_wheel_and_a_checkout_are_the_same_version(tmp_path, monkeypatch):
    def digest_with(name):
        path = Path(tmp_path, name)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(b"pass")
        return pool.library_digest()

    monkeypatch.setattr(pool, "LIBRARY", tmp_path)
    checkout = digest_with("cli.py")
    assert digest_with("template/start.py") == digest_with(".ipynb_checkpoints/cli.py") == checkout
    assert digest_with("checks/advice.py") != checkout


def test_a_stated_time_never_lands_on_the_wrong_attempt(root, capsys):
    write_term(root, "last on time")
    attempts = Attempts(Course.open(root), NAME, A)
    attempts.add(Incoming({"a.ipynb": RIGHT}, origin=Origin(serial=1)))
    attempts.add(Incoming({"a-1.ipynb": WRONG}, origin=Origin(serial=2, late=True)))
    assert haru(root, "collect", folder(root), "--at", "2127-04-01 10:00") == 1
    assert "1: a.ipynb, it counts; 2: a-1.ipynb, marked late" in capsys.readouterr().err
    assert haru(root, "collect", folder(root), "--at", "2127-04-01 10:00", "--attempt", "2") == 0
    assert in_place(root) == (RIGHT, None) and attempts.all()[1].time
