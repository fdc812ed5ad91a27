"""How chapter 4 reads a predicted number of turns."""

import numpy as np
import pytest

from haru_lib.chapters.ch04_trim.checks import memory_prediction
from haru_lib.checks import CheckFailed
from haru_lib.checks.histories import make_history

SHOWN, CLUES = {"가": make_history("tttt")}, {"가": "질문 2"}


@pytest.mark.parametrize("predicted", [2, 2.0, np.int64(2)])
def test_a_whole_number_of_any_type_is_read(predicted, capsys):
    memory_prediction({"가": predicted}, SHOWN, CLUES)
    assert "✅" in capsys.readouterr().out


@pytest.mark.parametrize("predicted", [0, -1, 1.5, "2", float("nan"), float("inf")])
def test_anything_else_is_refused(predicted):
    with pytest.raises(CheckFailed, match="1 이상의 정수"):
        memory_prediction({"가": predicted}, SHOWN, CLUES)
