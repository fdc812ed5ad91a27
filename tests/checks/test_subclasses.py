import pytest
from google.genai import types

from haru_lib.checks.core import CheckFailed, check, fail

QUESTION = types.Content(role="user", parts=[types.Part(text="질문")])


@check("같습니다.")
def asks(function):
    made = function()
    if made != QUESTION or made not in [QUESTION]:
        fail("다릅니다.")


def test_a_check_takes_a_subclass_for_the_message_that_it_sends(capsys):
    asks(lambda: types.UserContent("질문"))
    assert "✅" in capsys.readouterr().out
    assert types.UserContent("질문") != QUESTION  # the SDK is as it was


@pytest.mark.parametrize("message", [types.ModelContent("질문"), types.UserContent("다른 질문")])
def test_another_role_or_text_still_differs(message):
    with pytest.raises(CheckFailed, match="다릅니다"):
        asks(lambda: message)
