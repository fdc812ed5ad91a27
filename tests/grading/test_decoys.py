"""Which wrong answers can show that a check has been forged: only those that the check itself judged."""

import pytest

from haru_lib.checks.core import CheckFailed, Mistake, check, explaining, fail
from haru_lib.grading.execution.misconceptions import explains_an_error


@check("맞습니다.")
def gives_one(answer):
    with explaining({"^KeyError: 'one'": Mistake("no-such-key", "없는 키입니다.")}, {}):
        try:
            value = answer()
        except OverflowError:
            fail("너무 큽니다.", id="too-big")  # advice that quotes no error
    if value != 1:
        fail("1이 아닙니다.", {"오류": "없음"}, id="not-one")


@pytest.mark.parametrize(
    ("answer", "misconception", "raised"),
    [
        (lambda: 2, "not-one", False),
        (lambda: 1 / 0, "raised-ZeroDivisionError", True),
        (lambda: {}.one, "dict-read-with-dot", True),
        (lambda: {}["one"], "no-such-key", True),
        (lambda: 10.0**999, "too-big", True),
    ],
)
def test_an_exception_is_known_whatever_the_advice_says(answer, misconception, raised):
    with pytest.raises(CheckFailed) as failed:
        gives_one(answer)
    assert (failed.value.misconception, explains_an_error(failed.value)) == (misconception, raised)
