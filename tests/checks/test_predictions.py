from collections import Counter
from fractions import Fraction

import numpy as np
import pytest

from haru_lib.checks.core import CheckFailed
from haru_lib.checks.predictions import filled_in

EITHER = {"통과", "거절"}


class Both(str):
    __hash__ = str.__hash__

    def __eq__(self, other):
        return other in EITHER


@pytest.mark.parametrize("value", [Both(), (1, Both()), {"a": [Both()]}, Counter(a=Both())])
def test_a_prediction_cannot_be_several_answers_at_once(value):
    with pytest.raises(CheckFailed, match="보통의 값"):
        filled_in({"가": value}, ["가"])


@pytest.mark.parametrize(
    "value", [2, 2.0, np.int64(2), Fraction(2), "통과", (1, 2), {"a": [True]}, Counter("aab"), None]
)
def test_ordinary_values_are_read_as_they_are(value):
    assert filled_in({"가": value}, ["가"]) == {"가": value}


def test_numpys_true_is_true():
    assert filled_in({"가": np.True_}, ["가"])["가"] is True


def test_a_name_that_holds_no_dictionary_is_shown():
    with pytest.raises(CheckFailed, match=r"딕셔너리가 아닙니다.*\n  지금 든 값: 2"):
        filled_in(2, [])
