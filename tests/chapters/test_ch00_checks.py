"""Chapter 0's practice exercise, as the lesson gives it and as its folded answer mends it."""

import re
from pathlib import Path

import nbformat
import pytest

from haru_lib.chapters.ch00_start import checks as ps00
from haru_lib.checks import CheckFailed

LESSON = nbformat.read(Path(__file__).parents[2] / "course" / "00_start.ipynb", as_version=4)
CELLS = {cell.id: cell.source for cell in LESSON.cells}
GIVEN = "return usage.prompt_token_count"


def function_ending_in(line):
    names = {}
    exec(CELLS["practice-answer"].replace(GIVEN, line), names)
    return names["tokens_used"]


@pytest.mark.parametrize(
    "line", [re.search("`(return .*?)`", CELLS["practice-fix"])[1], "return usage.total_token_count"]
)
def test_right_answer_passes(line, capsys):
    ps00.tokens_used(function_ending_in(line))
    assert capsys.readouterr().out.startswith("✅")


@pytest.mark.parametrize(
    ("line", "misconception"),
    [
        (GIVEN, "output-tokens-left-out"),
        ("return usage.candidates_token_count", "input-tokens-left-out"),
        ("print(usage.total_token_count)", "nothing-returned"),
        ("return 42", "tokens-miscounted"),
        ("return usage.candidate_token_count", "raised-AttributeError"),
    ],
)
def test_mistake_gets_its_id(line, misconception):
    with pytest.raises(CheckFailed) as caught:
        ps00.tokens_used(function_ending_in(line))
    assert caught.value.misconception == misconception
