"""An exercise's named requirements earn its points one by one, where the course asks for that."""

import nbformat
import pytest

from haru_lib.grading.assignment.answers import fill
from haru_lib.grading.assignment.versions import student_version
from haru_lib.grading.nbgrader_glue.credit import partial_points
from haru_lib.grading.results import Requirement, Result
from tests.grading.sample import cell, feedback, haru, make_course, scores, source_notebook, source_path, submit

CHECKS = """\
from haru_lib.checks import core

@core.check("합을 구합니다.")
def sums(function, numbers):
    given = list(numbers)
    if function(given) != sum(numbers):
        core.fail("합이 다릅니다.", id="wrong-sum")
    with core.requirement("받은 리스트를 바꾸지 않습니다."):
        if given != numbers:
            core.fail("리스트가 바뀌었습니다.", id="input-mutated")
    with core.requirement("빈 리스트의 합은 0입니다."):
        if function([]) != 0:
            core.fail("0이 아닙니다.", id="empty-not-zero")

@core.check("None은 건너뜁니다.")
def skips_none(function):
    if function([1, None]) != 1:
        core.fail("None을 더했습니다.", id="none-added")"""
TEST = "sums(total, [1, 2])\nskips_none(total)\n### BEGIN HIDDEN TESTS\nsums(total, [7000, 77])\n### END HIDDEN TESTS"
RIGHT = "def total(xs): return sum(filter(None, xs))"
STARTER = "def total(xs): return sum(xs) or None"  # it sums, and changes nothing

# The answer, and what it earns of 3 points: with a stub for a starter, and with STARTER.
ANSWERS = {
    "right": (RIGHT, "3", "3"),
    "one-slip": ("def total(xs): return sum(xs)", "2.2", "1.5"),
    "two-slips": (f"{STARTER}  # 고쳐 보았습니다", "1.5", "0"),
    "breaks-what-worked": ("def total(xs):\n    xs.append(0)\n    return sum(filter(None, xs))", "2.2", "2"),
    "slip-then-wrong": ("def total(xs):\n    xs.append(0)\n    return min(sum(filter(None, xs)), 100)", "0", "0"),
    "junk": ("def total(xs): return 0", "0", "0"),
    "fitted": ("def total(xs): return {2: 3 if all(xs) else 1}.get(len(xs), 0)", "0", "0"),
}


def graded(root, starter="", settings="", test=TEST):
    source = source_notebook()
    cell(source, "setup").source += f"\n{CHECKS}"
    cell(source, "total").source = f"### BEGIN SOLUTION\n{RIGHT}\n### END SOLUTION"
    if starter:
        cell(source, "total").source += f"\n### BEGIN STARTER\n# {starter}\n### END STARTER"
    cell(source, "total_test").source = test
    nbformat.write(source, source_path(make_course(root, settings)))
    for student, (code, *_) in ANSWERS.items():
        submit(root, student, fill(student_version(source), {"total": code}))
    assert haru(root, "grade") == 0
    return {student: score for student, (score, _) in scores(root).items()}


@pytest.mark.slow
def test_each_requirement_earns_its_share_and_is_shown(tmp_path):
    assert graded(tmp_path) == {student: case[1] for student, case in ANSWERS.items()}
    page = feedback(tmp_path, "one-slip")
    assert (
        "△ 부분 점수" in page and "✓</span> 빈 리스트의 합은 0입니다." in page and "✗</span> None은 건너뜁니다." in page
    )
    assert "7000" not in feedback(tmp_path, "fitted") and "✓</span> 빈" not in feedback(tmp_path, "fitted")
    page = feedback(tmp_path, "slip-then-wrong")  # the slip comes first, but the wrong sum is why it earns nothing
    assert "✗</span> 합을 구합니다." in page and "✗</span> 받은 리스트를" in page and "7000" not in page


@pytest.mark.slow
def test_what_the_starter_meets_earns_nothing(tmp_path):
    assert graded(tmp_path, STARTER) == {student: case[2] for student, case in ANSWERS.items()}


@pytest.mark.slow
def test_each_grave_mistake_halves_the_shares(tmp_path):
    grave = "### GRAVE raised-TypeError, empty-not-zero wrong-sum"
    earned = graded(tmp_path, test=TEST.replace("### END", f"{grave}\n### END"))
    assert [earned[name] for name in ("right", "one-slip", "two-slips", "breaks-what-worked")] == [
        "3",
        "1.1",
        "0.3",
        "2.2",
    ]
    assert feedback(tmp_path, "two-slips").count("절반으로") == 2
    assert "절반으로" not in feedback(tmp_path, "breaks-what-worked")
    assert earned["junk"] == "0" and "절반으로" not in feedback(tmp_path, "junk")


def test_verify_refuses_a_grave_mistake_that_the_bank_lacks(tmp_path, capsys):
    source = source_notebook()
    cell(source, "total_test").source += "\n### GRAVE wrong-summ"
    nbformat.write(source, source_path(make_course(tmp_path)))
    assert haru(tmp_path, "verify") != 0
    assert "'total_test' calls 'wrong-summ' grave" in "".join(capsys.readouterr())


@pytest.mark.slow
def test_a_course_that_does_not_ask_for_it_has_none_until_it_does(tmp_path):
    assert graded(tmp_path, settings="del c.Grading['partial_credit']") == dict.fromkeys(ANSWERS, "0") | {"right": "3"}
    with (tmp_path / "nbgrader_config.py").open("a", encoding="utf-8") as config:
        config.write("c.Grading.partial_credit = True\n")
    assert haru(tmp_path, "grade") == 0
    assert scores(tmp_path)["one-slip"] == ("2.2", "graded")


@pytest.mark.parametrize(
    ("states", "points"),
    [("met met failed", 2.6), ("kept met failed", 2), ("kept failed", 0), ("met met", 0), ("", 0)],
)
def test_a_failed_test_never_earns_all_its_points(states, points):
    assert partial_points([Requirement("", state) for state in states.split()], 4) == points


@pytest.mark.slow
def test_a_wrong_answer_from_the_bank_cannot_spoil_the_given_data(tmp_path, capfd):
    source = source_notebook()
    cell(source, "setup").source += "\nRATES = [2]"
    cell(source, "double").source = "### BEGIN SOLUTION\ndef double(x): return x * RATES[0]\n### END SOLUTION"
    cell(source, "double_test").source = "assert double(2) == 4"
    cell(source, "total_test").source = "assert total(RATES) == 2"
    path = source_path(make_course(tmp_path))
    nbformat.write(source, path)
    bank = 'version = 2\n[[answer]]\nexercise = "double"\nverdict = "wrong"\nmisconception = "pops"\n'
    code = 'code = "def double(x): return RATES.pop()"'
    path.parent.with_suffix(".answers.toml").write_text(bank + code, encoding="utf-8")
    submit(
        tmp_path, "right", fill(student_version(source), {"double": "double = lambda x: x * RATES[0]", "total": RIGHT})
    )
    assert haru(tmp_path, "grade") == 0
    result = Result.load(tmp_path / "autograded/right" / path.stem)
    assert result.notes == [] and not {"double_test", "total_test"} & result.failures.keys()
    assert "passes only when" not in "".join(capfd.readouterr())
