"""Checks that a history is sent as it was given: however long, with its thoughts and its unanswered questions."""

from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy

from google import genai
from google.genai import types

from haru_lib.chapters.ch03_multi_turn.stage import CARRIES_ON, LOOK_UP, LOOP_INTACT
from haru_lib.checks.core import CheckFailed, Function, Mistake, check, fail
from haru_lib.checks.histories import Messages, make_history
from haru_lib.checks.runaway import limited_client, stopping
from haru_lib.checks.untidy import THINKS, Quirk, Talk, ThinkingModel, bears, thoughts_kept
from haru_lib.model import ScriptedModel

Send = Callable[[genai.Client, Messages], object]

_CUT = Mistake("history-cut", "이력이 길어도 자르지 말고 모두 요청에 실으세요.")
_TIDIED = Mistake("history-tidied", "받은 이력은 답이 없는 질문이든 생각 조각이든 빼지 말고 그대로 요청에 실으세요.")


@check(CARRIES_ON)
def inherits_any_history(thread_class: Function) -> None:
    def keeps_all(talk: Talk) -> bool:
        model = ScriptedModel("답", "답")
        thread = thread_class(limited_client(model), talk.history)
        thread.send("새 질문")
        thread.send("다음 질문")
        return model.sent[-1][:-3] == talk.history

    _sends_as_given(lambda client, history: thread_class(client, history).send("새 질문"))
    bears(keeps_all, Quirk.LENGTH)


@check(LOOP_INTACT)
def sends_any_history(function: Function) -> None:
    _sends_as_given(lambda client, history: function(client, history, "새 질문", []))


@check(LOOP_INTACT)
def keeps_thoughts(function: Function) -> None:
    model, history = ThinkingModel(LOOK_UP, "답"), Messages()
    with stopping(THINKS), suppress(Exception):  # a turn that fails is judged elsewhere
        function(limited_client(model), history, "새 질문", [])
    thoughts_kept([message for message in history if isinstance(message, types.Content)])


def _sends_as_given(send: Send) -> None:
    """Unless a plain history is sent whole, the others are not judged."""
    if not _is_sent(send, make_history("t")):
        return
    untidy = make_history("tt")[:-1]
    untidy[1].parts = [types.Part(text="바로 답하면 되겠다.", thought=True), *(untidy[1].parts or [])]
    for history, mistake in [(make_history("t" * 30), _CUT), (untidy, _TIDIED)]:
        if not _is_sent(send, history):
            fail(mistake.advice, {"받은 이력": history}, id=mistake.id)


def _is_sent(send: Send, history: Messages) -> bool:
    model = ScriptedModel("답")
    try:
        with stopping({}):
            send(limited_client(model), deepcopy(history))
    except CheckFailed:
        return False
    return bool(model.requests) and model.sent[0][:-1] == history
