"""Advice for slips that any exercise can meet."""

import linecache

import pytest

from haru_lib import GEMINI_MODEL
from haru_lib.chat import user_message
from haru_lib.checks.core import CheckFailed, replay_client, trying
from haru_lib.model import simulator_client


@pytest.mark.parametrize("slip", ["the whole response", "a nested list"])
def test_a_history_that_holds_something_other_than_messages(slip):
    client, question = simulator_client(), user_message("안녕하세요")
    response = client.models.generate_content(model=GEMINI_MODEL, contents=[question])
    wrong = response if slip == "the whole response" else [question, response.candidates[0].content]
    with pytest.raises(CheckFailed) as caught, trying():
        client.models.generate_content(model=GEMINI_MODEL, contents=[question, wrong, question])
    assert caught.value.misconception == "non-message-in-history"


def test_a_missing_cassette_is_not_put_down_to_the_answer():
    with pytest.raises(CheckFailed) as failure:
        replay_client("ps99_unrecorded")
    assert failure.value.misconception == "cassette-missing"


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("def answer(history): pass", "def 줄의 매개변수와 기본값"),
        ("def answer():\n    raise (lambda code, body: 0)(503)", "raise만 쓰세요"),
        ("def answer():\n    return [(lambda order_id: 0)()]", "괄호를 떼세요"),
    ],
)
def test_a_missing_argument_is_put_down_to_who_made_the_call(cell, words, monkeypatch):
    name, names = "/tmp/ipython-input-7.py", {}  # as Colab names a cell
    monkeypatch.setitem(linecache.cache, name, (len(cell), None, cell.splitlines(True), name))
    exec(compile(cell, name, "exec"), names)
    with pytest.raises(CheckFailed, match=words), trying():
        names["answer"]()
