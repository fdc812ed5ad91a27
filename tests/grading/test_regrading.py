"""Grading again: after an edit, a new upload, Ctrl-C or a manual score."""

import signal
import sqlite3
import subprocess
import sys
import threading
import time

import nbformat
import pytest
from nbgrader.api import get_alembic_version
from sqlalchemy import text

from haru_lib.grading.course import Course
from haru_lib.grading.gradebook import only_writer, open_gradebook
from tests.grading.sample import (
    NAME,
    blank,
    cell,
    command,
    exported,
    feedback,
    gradebook,
    graded_cell,
    haru,
    make_course,
    read_csv,
    run,
    scores,
    solved,
    source_notebook,
    source_path,
    submit,
    with_scratch,
)

pytestmark = pytest.mark.slow


@pytest.fixture
def root(tmp_path):
    make_course(tmp_path)
    submit(tmp_path, "a", solved())
    submit(tmp_path, "b", solved(last="def last(xs):\n    return xs[0]"))
    assert haru(tmp_path, "grade") == 0
    return tmp_path


def score_by_hand(root, student, points):
    with gradebook(root) as book:
        book.find_grade("last_test", NAME, NAME, student).manual_score = points
        book.find_comment("last", NAME, NAME, student).manual_comment = "거의 맞았습니다 <b>"
        book.db.commit()


def test_only_changed_work_is_graded_again_and_no_stale_score_stays(root, capsys):
    assert haru(root, "grade") == 0
    assert "0 done now, 2 unchanged" in capsys.readouterr().err

    submit(root, "a", b'{"cells": [')
    assert scores(root)["a"] == ("", "not graded")
    assert haru(root, "grade") == 0
    assert "1 done now, 1 unchanged" in capsys.readouterr().err
    assert scores(root) == {"a": ("", "unreadable"), "b": ("5", "graded")}
    assert "10점" not in feedback(root, "a")
    with gradebook(root) as book:
        assert {work.student_id: work.score for work in book.assignment_submissions(NAME)} == {"a": 0, "b": 5}

    run(root, "nbgrader", "export")
    rows = {row["student_id"]: (row["score"], row["status"]) for row in read_csv(root / "grades.csv")}
    assert rows == {"a": ("", "unreadable"), "b": ("5.0", "graded")}


def test_an_edited_source_is_followed_and_manual_grades_survive(root):
    score_by_hand(root, "b", 4)
    nb = source_notebook()
    nb.cells.remove(cell(nb, "double_test"))
    cell(nb, "total_test").metadata.nbgrader.points = 6
    nb.cells.append(graded_cell("check(double(0), 0)", "extra_test", grade=True, locked=True, points=1))
    nbformat.write(nb, source_path(root))
    assert scores(root)["a"] == ("", "not graded")

    assert haru(root, "grade") == 0
    assert {s: (row["score"], row["max_score"]) for s, row in exported(root).items()} == {
        "a": ("12", "12"),
        "b": ("11", "12"),
    }
    assert "거의 맞았습니다 &lt;b&gt;" in feedback(root, "b")
    assert len(list(root.glob("gradebook.db.*.bak"))) == 1

    nbformat.write(source_notebook(), source_path(root))
    run(root, "nbgrader", "generate_assignment", NAME)
    with gradebook(root) as book:
        assert book.find_assignment(NAME).max_score == 10
        assert book.find_grade("last_test", NAME, NAME, "b").manual_score == 4


def test_a_manual_grade_outlives_an_unreadable_upload_and_prose_edits_regrade_nothing(root):
    score_by_hand(root, "b", 4)
    nb = source_notebook()
    nb.cells[0].source += " (고침)"
    nbformat.write(nb, source_path(root))
    assert scores(root)["b"] == ("9", "graded")
    for work, expected in ((b"", ("", "unreadable")), (blank(), ("", "awaits marking"))):
        submit(root, "b", work)
        assert haru(root, "grade") == 0
        assert scores(root)["b"] == expected
        assert "mark last_test again: 4 was typed, but it was for an earlier submission" in exported(root)["b"]["notes"]


def test_nbgraders_own_settings_apply(tmp_path):
    make_course(tmp_path, "c.LateSubmissionPlugin.penalty_method = 'zero'")
    for student, day in (("early", 1), ("late", 3), ("other", 1)):
        submit(tmp_path, student, solved())
        submit(tmp_path, student, f"2026-09-0{day} 10:00:00.000000 UTC".encode(), "timestamp.txt")
    run(tmp_path, "nbgrader", "db", "assignment", "add", NAME, "--duedate=2026-09-02 00:00:00 UTC")
    run(tmp_path, "nbgrader", "autograde", NAME, "--student=*l*")
    assert scores(tmp_path) == {"early": ("10", "graded"), "late": ("0", "graded"), "other": ("", "not graded")}
    assert exported(tmp_path)["late"]["notes"] == "late penalty of 10"
    run(tmp_path, "nbgrader", "generate_feedback", NAME)
    assert "늦게 제출하여 10점" in feedback(tmp_path, "late")
    assert "never ran" in run(tmp_path, "nbgrader", "autograde", NAME, "--no-execute", status=1)


def test_a_new_time_runs_no_cell_and_a_new_deadline_grades_the_attempt_that_counts(tmp_path, capsys):
    make_course(tmp_path, "c.LateSubmissionPlugin.penalty_method = 'zero'")
    term = 'version = 1\ntimezone = "Asia/Seoul"\nsubmissions.counts = "last on time"\n'
    with gradebook(tmp_path) as book:
        book.add_assignment(NAME, duedate="2027-03-30 14:59:00")
    folder = submit(tmp_path, "a", solved(total="total = len")).parent
    assert haru(tmp_path, "grade") == 0
    for stamp, score in (("2027-03-31 00:30 KST", "0"), ("soon", "7"), ("2027-03-30 23:30 KST", "7")):
        submit(tmp_path, "a", stamp.encode(), "timestamp.txt")
        assert scores(tmp_path)["a"][1] == "graded"
        assert haru(tmp_path, "grade") == 0
        assert "0 done now, 1 unchanged" in capsys.readouterr().err
        assert scores(tmp_path) == {"a": (score, "graded")}
        assert ("not a date" in exported(tmp_path)["a"]["notes"]) == (stamp == "soon")

    (tmp_path / "term.toml").write_text(f"{term}assignments.{NAME}.due = 2027-03-30T23:40:00", encoding="utf-8")
    better = submit(tmp_path / "mail", "a", solved())
    assert haru(tmp_path, "collect", better, "--student", "a", "--at", "2027-03-30 23:50") == 0
    assert scores(tmp_path) == {"a": ("7", "graded")}
    (tmp_path / "term.toml").write_text(f"{term}assignments.{NAME}.due = 2027-03-30T23:59:00", encoding="utf-8")
    assert exported(tmp_path)["a"]["notes"] == "another attempt has come to count; run `haru grade`"
    assert haru(tmp_path, "grade") == 0
    assert scores(tmp_path) == {"a": ("10", "graded")}
    assert len(list(folder.glob(".earlier/*/*.ipynb"))) == 1


def test_a_broken_assignment_does_not_become_a_class_of_zeros(tmp_path, capsys):
    submit(make_course(tmp_path), "a", solved())
    for cell_id, status, expected in (("setup", 1, ("", "not graded")), ("last_test", 0, ("5", "repaired"))):
        nb = source_notebook()
        cell(nb, cell_id).source = "import not_installed"
        nbformat.write(nb, source_path(tmp_path))
        assert haru(tmp_path, "grade") == status
        assert f"your own solution fails in cell '{cell_id}'" in capsys.readouterr().err
        assert scores(tmp_path) == {"a": expected}


def test_one_writer_at_a_time_and_patience_with_formgrader(root, capsys):
    with only_writer(Course.open(root)):
        assert haru(root, "grade") == 1
    assert "being graded by another command" in capsys.readouterr().err

    other = sqlite3.connect(root / "gradebook.db", check_same_thread=False)
    other.execute("BEGIN EXCLUSIVE")
    threading.Timer(7, other.close).start()  # longer than SQLite waits by default
    assert haru(root, "grade", "--force") == 0


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_grading_resumes_after_ctrl_c(tmp_path, capsys):
    make_course(tmp_path)
    for number in range(6):
        submit(tmp_path, f"s{number}", with_scratch(solved(), "import time; time.sleep(0.7)"))
    process = subprocess.Popen(
        [command("haru"), "grade", "--workers=1"],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell ignores it in background jobs
    )
    while process.poll() is None and not list(tmp_path.glob("autograded/*/*/result.json")):
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    said = process.communicate()[1]
    assert (process.returncode, "Traceback" in said) == (130, False), said
    done = list(scores(tmp_path).values()).count(("10", "graded"))
    assert 0 < done < 6

    assert haru(tmp_path, "grade") == 0
    assert f"{6 - done} done now, {done} unchanged" in capsys.readouterr().err
    assert set(scores(tmp_path).values()) == {("10", "graded")}


def test_a_notebook_in_the_wrong_folder_is_pointed_out(tmp_path, capsys):
    path = submit(make_course(tmp_path), "a", solved(), assignment="ps1")
    assert haru(tmp_path, "grade") == 1
    said = capsys.readouterr()
    assert str(path) in said.out
    assert "nothing to grade" in said.err


def test_validate_forgives_stderr(tmp_path):
    path = submit(
        make_course(tmp_path),
        "a",
        solved(last="import sys\ndef last(xs):\n    print(1, file=sys.stderr)\n    return xs[-1]"),
    )
    assert "Success!" in run(tmp_path, "nbgrader", "validate", path)


def test_a_new_gradebook_has_the_schema_version_that_nbgrader_would_write(tmp_path):
    with open_gradebook(Course.open(make_course(tmp_path))) as book:
        assert book.db.execute(text("SELECT version_num FROM alembic_version")).all() == [(get_alembic_version(),)]


def test_validate_forgives_a_warning_in_a_folder_without_settings(tmp_path):
    nb = solved(last="import logging\ndef last(xs):\n    logging.warning('주의')\n    breakpoint()\n    return xs[-1]")
    nb.cells.insert(0, nbformat.v4.new_code_cell(f"from haru_lib.views import begin\nbegin({NAME!r})"))
    assert "Success!" in run(tmp_path, "nbgrader", "validate", submit(tmp_path, "a", nb))
