import nbformat
import pytest

from haru_lib.cli import main
from haru_lib.grading import GradingError
from haru_lib.grading.assignment import Assignment
from haru_lib.grading.assignment.answers import Answer, fill, read_answers
from haru_lib.grading.assignment.versions import student_version
from haru_lib.grading.course import Course
from tests.grading.sample import NAME, REPO, blank, cell, make_course, run, source_notebook, source_path


@pytest.mark.slow
def test_the_committed_release_is_not_stale():
    run(REPO, "haru", "release", "--check")
    assert {p.name for p in REPO.glob("release/*/")} == {p.name for p in REPO.glob("source/*/")}


def test_students_get_a_stub_or_the_starter_and_no_hidden_test():
    nb = blank()
    assert cell(nb, "double").source == "def double(x):\n    # 여기에 코드를 쓰세요\n    raise NotImplementedError"
    assert cell(nb, "total").source == "def total(xs):\n\n    return sum(xs[1:])  # 고치세요"
    assert cell(nb, "double_test").source == "check(double(2), 4)"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("### END STARTER", "", "END STARTER' is missing"),
        ("# def total", "def total", "must begin with"),
        ("### BEGIN SOLUTION", "## BEGIN SOLUTION", "misspelt"),
    ],
)
def test_a_broken_region_is_refused(old, new, cause):
    nb = source_notebook()
    cell(nb, "total").source = cell(nb, "total").source.replace(old, new)
    with pytest.raises(ValueError, match=cause):
        student_version(nb)


@pytest.mark.slow
def test_release_writes_what_nbgrader_writes_and_notices_edits(tmp_path, monkeypatch):
    monkeypatch.chdir(make_course(tmp_path))
    released = tmp_path / "release" / NAME / f"{NAME}.ipynb"
    assert main(["release", "--check"]) == 1
    assert main(["release"]) == 0
    assert not (tmp_path / "gradebook.db").exists()
    ours = released.read_bytes()
    run(tmp_path, "nbgrader", "generate_assignment", NAME, "--force")
    assert released.read_text(encoding="utf-8") == ours.decode()

    nb = source_notebook()
    nb.cells[0].source += "!"
    nbformat.write(nb, source_path(tmp_path))
    assert main(["release", NAME, "--check"]) == 1


def test_the_answer_bank_fills_a_notebook(tmp_path):
    bank = tmp_path / "bank.toml"
    bank.write_text('version = 1\n[[answer]]\nexercise = "last"\nverdict = "right"\ncode = "답"', encoding="cp949")
    assert cell(fill(blank(), read_answers(bank)), "last").source == "답"
    with pytest.raises(GradingError, match="no exercise 'first'"):
        fill(blank(), [Answer("first", "right", "x")])
    bank.write_text("version = 3", encoding="utf-8")
    with pytest.raises(GradingError, match="expected `version = 2`, found 3"):
        read_answers(bank)


def test_a_second_test_of_an_answer_is_titled_after_the_first():
    exercises = Assignment(Course.open(REPO), "ps05_web_sessions").exercises
    first, second = (exercise.title for exercise in exercises if exercise.answer_id == "ownership")
    assert first.startswith("문제 4.") and second == f"{first} (2)"
