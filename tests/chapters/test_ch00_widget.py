import pytest

from haru_lib.chapters.ch00_start.widget import mode_explorer
from haru_lib.model import capture, current_mode


@pytest.fixture
def explorer():
    return mode_explorer()


def test_the_lessons_greeting_is_on_its_cassette_with_or_without_the_system_text(explorer):
    guided = explorer.view.value
    explorer.controls["with_system"].value = False
    assert explorer.view.value != guided  # the input tokens
    assert all("녹음 있음" in view and "CassetteMiss" not in view for view in (guided, explorer.view.value))


def test_one_character_less_goes_to_the_simulator_and_fails_in_replay(explorer):
    explorer.controls["question"].value = explorer.controls["question"].value[:-1]
    assert all(text in explorer.view.value for text in ("녹음 없음", "응답 출처: 시뮬레이터\n", "CassetteMiss"))


def test_live_mode_is_neither_used_nor_changed(monkeypatch):
    monkeypatch.setenv("HARU_MODE", "live")  # with no key, a live client would raise
    assert "하루: " in mode_explorer().view.value
    assert current_mode() == "live"


@pytest.mark.parametrize(("question", "advice"), [(" ", "할 말을 적으세요"), ("가" * 4001, "4,000자까지")], ids=len)
def test_a_question_that_cannot_be_sent_gets_advice(explorer, question, advice):
    with capture() as requests:
        explorer.controls["question"].value = question
    assert advice in explorer.view.value
    assert requests == []
