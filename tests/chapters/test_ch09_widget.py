"""The widget of chapter 9 bears out the answers that the lesson gives to its three questions."""

import pytest

from haru_lib.chapters.ch09_other_sdks.messages import draw_rows, row_of
from haru_lib.chapters.ch09_other_sdks.widget import MAX_KEPT, SCRIPTS, Outcome, draw, kept_indices, outcome_of, rows_of

SDKS = ("google-genai", "openai", "LangChain")
PARALLEL = SCRIPTS["도구 두 개를 한꺼번에"]


def outcomes(count, method, script=PARALLEL):
    return {sdk: outcome_of(sdk, script, kept_indices(rows_of(sdk, script), count, method)) for sdk in SDKS}


def test_four_messages_are_a_whole_turn_in_one_format_only():
    assert [sdk for sdk, it in outcomes(4, "messages").items() if not it.refusal] == ["google-genai"]
    assert draw(4, "messages", PARALLEL).count("거절(400)") == 2


@pytest.mark.parametrize("count", [2, 3])
def test_langchain_leaves_out_orphan_results_without_a_word(count):
    assert outcomes(count, "messages")["LangChain"] == Outcome("", has_system=True, lost_results=True)


def test_only_the_chat_format_loses_its_system_message():
    assert [sdk for sdk, it in outcomes(1, "turns").items() if not it.has_system] == ["openai"]


@pytest.mark.parametrize("script", SCRIPTS.values())
def test_whole_turns_with_the_system_message_are_always_safe(script):
    seen = {it for count in range(1, MAX_KEPT + 1) for it in outcomes(count, "safe", script).values()}
    assert seen == {Outcome("", has_system=True, lost_results=False)}


def test_text_stays_text():
    html = draw_rows([row_of({"role": "<i>", "content": "<img src=x>" * 30})])
    assert "&lt;img" in html and "<img" not in html and "<i>" not in html
