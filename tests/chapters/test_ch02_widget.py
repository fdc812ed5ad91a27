import pytest

from haru_lib.chapters.ch02_manual_loop.widget import BUGS, MAX_STEPS, QUESTIONS, loop_explorer, trace
from haru_lib.chat import run_turn
from haru_lib.model import capture, simulator_client
from haru_lib.shop import CustomerSession


@pytest.mark.parametrize("situation", ["이어지는 호출", "병렬 호출", "도구가 필요 없는 말"])
def test_the_right_loop_is_the_librarys(situation):
    turn = run_turn(simulator_client(), [], QUESTIONS[situation], CustomerSession("C007").tools())
    end = trace(situation, "")[-1]
    assert (list(end.messages), end.requests) == (turn.messages, len(turn.usage.requests))


def test_each_bug_shows_where_the_lesson_says():
    failures = {bug: {name for name in QUESTIONS if trace(name, bug)[-1].tone == "bad"} for bug in BUGS.values()}
    assert failures == {
        "": set(),
        "first_only": {"병렬 호출"},
        "split": {"병렬 호출"},
        "rebuilt": set(QUESTIONS) - {"도구가 필요 없는 말"},
        "unchecked": {"없는 도구 (대본)"},
        "unbounded": {"끝없는 호출 (대본)"},
    }


def test_the_limit_leaves_the_last_call_unrun():
    end = trace("끝없는 호출 (대본)", "")[-1]
    assert (end.requests, end.results) == (MAX_STEPS, MAX_STEPS - 1)


def test_the_slider_stays_at_the_end_and_a_drag_sends_nothing(monkeypatch):
    monkeypatch.setenv("HARU_MODE", "live")
    explorer = loop_explorer()
    controls = explorer.controls
    assert controls["step"].value == 0
    with capture() as requests:
        controls["step"].value = controls["step"].max
        assert "도구 호출이 없으니 끝입니다" in explorer.view.value
        controls["situation"].value = "병렬 호출"
        controls["bug"].value = "first_only"
        assert "거절됐습니다(400)" in explorer.view.value
        controls["situation"].value = "끝없는 호출 (대본)"
        assert "한도에 닿아 멈췄습니다" in explorer.view.value
    assert requests == []
