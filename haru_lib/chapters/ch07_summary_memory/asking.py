"""Checks of a question that is sent with the summary."""

from collections.abc import Sequence

from haru_lib.chat import run_turn
from haru_lib.checks.core import (
    Details,
    Function,
    Mistake,
    check,
    fail,
    has_failed,
    replay_client,
    requirement,
    share_for,
)
from haru_lib.checks.histories import Messages, make_dialogue, make_history
from haru_lib.checks.runaway import limited_client, stopping
from haru_lib.model import Call, ScriptedModel
from haru_lib.shop import CustomerSession

_LOSSLESS = "요약과 이력과 답을 자르거나 거르지 않습니다."
_IN_ITS_PLACE = "요약 메시지는 요청의 맨 앞에만 싣고, 새 이력에는 넣지 않습니다."
_REPLAYS = "녹음된 대화를 그대로 재현했습니다."


@check("요약을 실어 질문을 보내고, 답과 새 이력(메시지의 리스트)을 돌려줍니다.")
def ask_with_summary(function: Function, as_messages: Function, summary: str, shape: str) -> None:
    with share_for(None if summary and shape else "요약이나 history가 비어 있으면 있는 것만 보냅니다."):
        _asked(function, as_messages, summary, shape)


@check(_LOSSLESS)
def asks_without_loss(function: Function, as_messages: Function, turns: int, parts: Sequence[str]) -> None:
    """A history of `turns` turns, one that repeats the summary's reply, odd summaries, and an answer in `parts`."""
    agreed = [*make_dialogue("기억해 주세요."), as_messages("요약")[-1]]
    shortened = Mistake(
        "history-shortened", "history는 길어도, 요약 메시지와 같은 말이 있어도 모두 보내고 모두 남기세요."
    )
    stripped = Mistake("summary-stripped", "summary는 strip하지 말고 받은 그대로 쓰세요. 빈 문자열일 때만 뺍니다.")
    for summary, history, mistake in [
        ("요약", make_history("t" * turns), shortened),
        ("요약", agreed, shortened),
        (" ", make_history("t"), stripped),
    ]:
        model, given = ScriptedModel("새 답"), {"summary": repr(summary), "history": history}
        with stopping(given):
            _, after = function(limited_client(model), summary, list(history), "새 질문")
        expected = history + make_dialogue("새 질문", "새 답")
        opening = as_messages(summary)
        sent = [_moved_to_front(opening, messages) for messages in model.sent]
        if sent != [opening + expected[:-1]] or _without(opening, after) != expected:
            fail(mistake.advice, {**given, "새 이력": after}, id=mistake.id)
    _answers_whole(function, parts)


def _without(opening: Messages, messages: Messages) -> Messages:
    """Where the summary's messages stand is a share of its own, so the other shares look past them."""
    if opening and isinstance(messages, list):
        for start in range(len(messages)):
            if messages[start : start + len(opening)] == opening:
                return messages[:start] + messages[start + len(opening) :]
    return messages


def _moved_to_front(opening: Messages, messages: Messages) -> Messages:
    rest = _without(opening, messages)
    return messages if rest == messages else opening + rest


def _answers_whole(function: Function, parts: Sequence[str]) -> None:
    given = {"답의 조각": parts}
    with stopping(given):
        answer, _ = function(limited_client(ScriptedModel([*parts])), "요약", make_history("t"), "새 질문")
    if not all(part in answer for part in parts):
        advice = "답의 글은 여러 조각일 수 있습니다. run_turn이 돌려준 값의 .answer를 그대로 돌려주세요."
        fail(advice, {**given, "돌려준 답": answer}, id="answer-cut")


def _asked(function: Function, as_messages: Function, summary: str, shape: str) -> None:
    model, history = ScriptedModel(Call("get_membership"), "새 답"), make_history(shape)
    argument, opening = make_history(shape), as_messages(summary) if summary else []
    given = {"summary": summary, "history": history, "question": "새 질문"}
    with stopping(given):
        result = function(limited_client(model), summary, argument, "새 질문")
    with requirement("받은 history를 바꾸지 않습니다."):
        if argument != history:
            fail("받은 history를 바꾸면 안 됩니다. +=가 아니라 +로 새 리스트를 만드세요.", given, id="input-mutated")
    if not model.requests:
        fail("받은 client로 질문을 보내세요.", given, id="client-not-used")
    _sent_in_order(model.requests[0].messages, opening, history, given)
    with requirement(_REPLAYS):  # which would fail for this as well, without saying why
        if not model.requests[0].declarations:
            fail("요청에 도구가 없습니다. run_turn에 고객의 도구를 건네세요.", given, id="tools-not-declared")
    if not isinstance(result, tuple | list) or len(result) != 2 or result[0] != "새 답":
        fail("(답의 글, 새 이력)을 돌려주세요.", {"돌려준 값": result}, id="wrong-return-shape")
    seen = {**given, "새 이력": result[1]}
    with requirement(_IN_ITS_PLACE):
        _summary_left_out(opening, result[1], seen)
    turn = model.sent[-1][len(model.sent[0]) - 1 :] + make_dialogue("", "새 답")[1:]
    _turn_appended(_without(opening, result[1]), history, turn, seen)


def _summary_left_out(opening: Messages, after: object, seen: Details) -> None:
    if opening and isinstance(after, list) and opening[0] in after:
        advice = "새 이력에 요약 메시지가 들어 있습니다. 그러면 턴마다 요약이 하나씩 쌓입니다."
        fail(advice, seen, id="summary-kept-in-history")


def _turn_appended(after: object, history: Messages, turn: Messages, seen: Details) -> None:
    """To leave out only the turn's tool messages costs one share."""
    with share_for(_LOSSLESS if after == [*history, turn[0], turn[-1]] else None):
        if after != history + turn:
            advice = "새 이력은 history 뒤에 이번 턴의 메시지를 모두 이은 리스트입니다."
            fail(advice, seen, id="messages-not-all-returned")


def _sent_in_order(sent: Messages, opening: Messages, history: Messages, given: Details) -> None:
    if not opening and len(sent) > len(history) + 1:
        fail(
            "요약이 비어 있으면 요약 메시지를 보내지 않습니다.", {**given, "보낸 메시지": sent}, id="empty-summary-sent"
        )
    if history and sent == opening + make_dialogue("새 질문"):
        fail(
            "요청에 history가 빠졌습니다. a if 조건 else b + history에서는 history가 b에만 붙으니 괄호로 묶으세요.",
            {**given, "보낸 메시지": sent},
            id="earlier-turns-not-sent",
        )
    if any(sent == opening + history[cut:] + make_dialogue("새 질문") for cut in range(1, len(history))):
        with requirement(_LOSSLESS):
            fail("history는 자르지 말고 모두 보내세요.", {**given, "보낸 메시지": sent}, id="history-shortened")
    elif sent != opening + history + make_dialogue("새 질문"):
        with share_for(_IN_ITS_PLACE if sent == history + opening + make_dialogue("새 질문") else None):
            fail("요약, 이력, 새 질문의 순서로 보내세요.", {**given, "보낸 메시지": sent}, id="summary-misplaced")


@check(_REPLAYS)
def recorded_chat(function: Function, as_messages: Function, summary: str, questions: Sequence[str]) -> None:
    if has_failed():
        return
    client, tools = replay_client("ps07_summary_memory"), CustomerSession("C007").tools()
    history: Messages = []
    for question in questions:
        turn = run_turn(client, as_messages(summary) + history, question, tools)
        answer, after = function(client, summary, list(history), question)
        history = history + turn.messages
        if (answer, after) != (turn.answer, history):
            fail(
                "녹음된 대화와 답이나 이력이 다릅니다.",
                {"기대한 이력": history, "실제 이력": after},
                id="replay-differs",
            )
