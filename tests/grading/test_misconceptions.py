"""A misconception's id travels from the check to the class report, whatever its advice says."""

import re

import nbformat
import pytest

from haru_lib.grading.results import Result
from tests.grading.sample import NAME, cell, haru, make_course, solved, source_notebook, source_path, submit

SETUP = """\
from haru_lib.checks import core

def check(actual, expected):
    if actual is None:
        core.fail("값이 없습니다.")
    if actual != expected:
        core.fail("너무 큽니다." if actual > expected else "너무 작습니다.", id="off-by-some")"""


@pytest.mark.slow
def test_the_report_counts_by_id_and_without_one_by_advice(tmp_path):
    root, source = make_course(tmp_path), source_notebook()
    cell(source, "setup").source = SETUP
    nbformat.write(source, source_path(root))
    for student, value in {"a": "x + 9", "b": "0", "hidden": "4", "none": "None"}.items():
        submit(root, student, solved(double=f"double = lambda x: {value}"))
    assert haru(root, "grade") == 0
    assert Result.load(root / "autograded" / "hidden" / NAME).failures["double_test"].misconception == "off-by-some"
    table = (root / "report.html").read_text(encoding="utf-8").partition("Commonest misconceptions")[2]
    rows = [" ".join(re.sub("<.*?>", " ", row).split()) for row in table.partition("</table>")[0].split("<tr>")[2:]]
    assert rows == ["3 문제 1. double 만들기 너무 큽니다. off-by-some", "1 문제 1. double 만들기 값이 없습니다."]


@pytest.mark.slow
def test_the_advice_is_on_the_answer_s_own_mistake_and_not_on_a_name_that_was_used_again(tmp_path):
    root, source = make_course(tmp_path), source_notebook()
    cell(source, "setup").source = SETUP
    cell(source, "double_test").source = "with core.trying():\n    check(double(2), 4)"
    nbformat.write(source, source_path(root))
    submit(root, "reused", solved(double="sum = 0\ndouble = lambda x: sum([x, x, x])"))
    submit(root, "own", solved(double="def sum(a, b):\n    return a + b\ndouble = lambda x: sum(x, 9)"))
    unrelated = solved(double="double = lambda x: x + step")
    unrelated.cells.insert(1, nbformat.v4.new_code_cell("step = 9\nsum = 0\nprint(sum)"))
    submit(root, "unrelated", unrelated)
    assert haru(root, "grade") == 0
    assert "rebound" not in [note.kind for note in Result.load(root / "autograded" / "unrelated" / NAME).notes]
    for student in ("reused", "own"):
        result = Result.load(root / "autograded" / student / NAME)
        assert result.failures["double_test"].misconception == "off-by-some"
        assert "rebound" in [note.kind for note in result.notes]
