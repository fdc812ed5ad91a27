from haru_lib import ChatSession
from haru_lib.chapters.ch03_multi_turn.widget import MEMORIES, SCRIPT, run_script, threads_explorer
from haru_lib.chat.describe import kind_of
from haru_lib.model import capture, simulator_client


def answers(memory):
    return [exchange.turn.answer for exchange in run_script(memory)]


def test_own_histories_behave_as_chat_sessions_do():
    client = simulator_client()
    threads = {name: ChatSession(name, client=client, verbose=False) for name, _ in SCRIPT}
    assert answers("own") == [threads[name].send(text) for name, text in SCRIPT]


def test_one_question_gets_three_answers():
    a, b, fresh = run_script("own")[2:5]
    assert a.question == b.question == fresh.question
    assert "블랙/FREE" in a.turn.answer and "그레이" in b.turn.answer
    assert list(map(kind_of, fresh.turn.messages)) == ["question", "answer"] and "?" in fresh.turn.answer


def test_a_shared_history_answers_about_another_threads_product():
    assert all("청소기" in answer for answer in answers("shared")[1:])


def test_without_results_the_last_turn_is_lighter_but_takes_another_request():
    own, words = (run_script(memory)[-1].turn for memory in ("own", "words"))
    assert "12,900" in own.answer and "12,900" in words.answer and "12,900" not in answers("none")[-1]
    assert words.usage.input_tokens < own.usage.input_tokens
    assert len(words.usage.requests) == len(own.usage.requests) + 1


def test_only_sharing_is_marked_and_a_drag_sends_nothing(monkeypatch):
    monkeypatch.setenv("HARU_MODE", "live")
    explorer = threads_explorer()
    with capture() as requests:
        for memory in MEMORIES.values():
            explorer.controls["memory"].value = memory
            for step in range(1, len(SCRIPT) + 1):
                explorer.controls["step"].value = step
                assert f"{step}번째 말" in explorer.view.value
                assert ("다른 창에서 오간" in explorer.view.value) == (memory == "shared" and step > 1)
    assert requests == []
