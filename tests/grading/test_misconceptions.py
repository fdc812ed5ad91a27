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
