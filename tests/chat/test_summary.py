import pytest
from google.genai import errors

from haru_lib import ChatSession
from haru_lib.chapters.ch07_summary_memory.long_talk import FIRST_ORDER, LONG_TALK
from haru_lib.chat import Summary, fold, split_turns, trim_in_blocks
from haru_lib.chat.stores import MemoryStore, NotOwner
from haru_lib.chat.summary import MAX_PINNED, TURNS_PER_REQUEST
from haru_lib.checks.histories import make_dialogue, make_history
from haru_lib.model import Empty, Fault, LiveError, Origin, ScriptedModel, capture, client_for, simulator_client
from haru_lib.model.replies import build_reply


def open_chat(client, max_turns=2, **options):
    return ChatSession("t", max_turns, client=client, verbose=False, **{"summarize": True} | options)


def full_chat(*steps, **options):
    """Three turns, so the next one folds. `steps` are the replies from there on."""
    model = ScriptedModel("답 1", "답 2", "답 3", *steps)
    chat = open_chat(model.client, **options)
    for question in ("O000877은요?", "질문 2", "질문 3"):
        chat.send(question)
    return chat, model


def test_turn_1_is_recalled_at_turn_30_with_a_summary_and_lost_without_while_tokens_stay_bounded():
    folded, trimmed = (open_chat(simulator_client(), 6, summarize=on) for on in (True, False))
    answers = [(folded.send(question), trimmed.send(question)) for question in LONG_TALK]
    assert len(answers) == 30
    assert [FIRST_ORDER in answer for answer in answers[-1]] == [True, False]
    assert FIRST_ORDER not in folded.summary.text  # it was the pin that kept it
    for question in LONG_TALK:
        folded.send(question)
    tokens = [request.prompt_token_count for usage in folded.usage for request in usage.requests]
    half = len(tokens) // 2
    assert max(tokens[half:]) < 1.1 * max(tokens[:half]) < 1.5 * max(usage.input_tokens for usage in trimmed.usage)


def test_it_is_off_by_default():
    model = ScriptedModel("답", repeat=True)
    chat = ChatSession("t", 1, client=model.client, verbose=False)
    for _ in range(4):
        chat.send("질문")
    assert (len(model.requests), chat.summary) == (4, Summary())


@pytest.mark.parametrize("failure", [Fault(503), Fault(429), Empty(), Empty("SAFETY"), " ", LiveError("끊김")])
def test_a_failed_summary_loses_nothing_and_is_tried_again(failure, capsys):
    chat, model = full_chat(failure, "답 4", "요약", "답 5")
    before, chat.verbose = list(chat.history), True
    assert chat.send("질문 4") == "답 4"
    assert model.sent[-1][:-1] == before == chat.history[:-2]
    assert chat.summary == Summary() and chat.summary_error
    assert "요약에 실패" in capsys.readouterr().out
    chat.send("질문 5")
    assert (chat.summary, chat.summary_error) == (Summary("요약", ("O000877",), 3), None)
    assert all(f"답 {number}" in model.sent[-2][0].parts[0].text for number in (1, 2, 3))


@pytest.mark.parametrize("steps", [("요약", Fault(503)), ("요약", KeyboardInterrupt()), (KeyboardInterrupt(),)])
def test_a_turn_that_fails_during_or_after_the_fold_leaves_no_trace(steps):
    chat, _ = full_chat(*steps)
    before = list(chat.history)
    with pytest.raises((errors.ServerError, KeyboardInterrupt)):
        chat.send("질문 4")
    assert (chat.history, chat.summary, len(chat.usage)) == (before, Summary(), 3)
    assert chat.store.load("t", "C007").total == 3


def test_a_bad_message_pays_for_no_summary():
    chat, model = full_chat()
    with pytest.raises(ValueError, match="빈 메시지"):
        chat.send(" ")
    assert len(model.requests) == 3


def test_the_summary_is_sent_and_billed_but_is_in_neither_history_nor_store():
    chat, model = full_chat("간추린 글", "답 4")
    chat.send("질문 4")
    assert model.sent[-1][:2] == chat.summary.messages()
    assert "간추린 글" not in f"{chat.history} {chat.store.load('t', 'C007')} {model.requests[-1].system}"
    assert len(chat.usage[-1].requests) == 2


@pytest.mark.parametrize("kind", ["jsonl:{}", "sqlite:///{}/chat.db"])
def test_a_stored_thread_is_summarised_again_at_its_next_turn(kind, tmp_path):
    first = open_chat(simulator_client(), store=kind.format(tmp_path))
    for question in LONG_TALK[:7]:
        first.send(question)
    with capture() as requests:
        again = open_chat(simulator_client(), store=kind.format(tmp_path))
    assert requests == []
    assert FIRST_ORDER in again.send(LONG_TALK[-1])
    assert "김하늘" in first.send("제 이름 기억하세요?")  # it catches up with the other's turn
    assert first.summary.turns + len(split_turns(first.history)) == 9
    with pytest.raises(NotOwner):
        open_chat(simulator_client(), store=first.store, customer="C003")
    first.store.close()
    again.store.close()


def test_a_thread_that_the_store_dropped_starts_afresh():
    chat, _ = full_chat("요약", "답 4", "답", store=MemoryStore(max_threads=1))
    chat.send("질문 4")
    chat.store.append("another", "C007", make_history("t"), after=0)
    chat.send("질문")
    assert (chat.summary, len(chat.history)) == (Summary(), 2)


def test_a_summary_that_broke_off_is_a_failure():
    client = client_for(lambda request: build_reply(request, [{"text": "고객이"}], Origin.SCRIPT, "MAX_TOKENS"))
    with pytest.raises(RuntimeError, match="MAX_TOKENS"):
        fold(client, Summary(), make_history("tt"), 1)


def test_pins_text_and_requests_are_bounded_whatever_the_model_writes():
    history = make_dialogue(*(text for n in range(TURNS_PER_REQUEST + 2) for text in (f"주문o{n:06}은 O1234567", "네")))
    folded = fold(ScriptedModel("가" * 999, repeat=True).client, Summary(), history, 1, max_chars=50)
    assert (len(folded.summary.text), len(folded.requests), folded.history) == (100, 2, history[-2:])
    assert folded.summary.order_ids == tuple(f"O{n:06}" for n in range(TURNS_PER_REQUEST + 1))[-MAX_PINNED:]


def test_blocks_cut_only_past_the_limit_and_then_drop_signatures():
    history = make_history("ccccc")
    assert trim_in_blocks(history, 5) == history
    kept = trim_in_blocks(history, 4)
    assert [turn[0].parts[0].text for turn in split_turns(kept)] == ["질문 4", "질문 5"]
    assert not any(part.thought_signature for message in kept for part in message.parts)
    for keep in (0, 5, "2"):
        with pytest.raises(ValueError, match="keep_turns"):
            trim_in_blocks(history, 4, keep)
