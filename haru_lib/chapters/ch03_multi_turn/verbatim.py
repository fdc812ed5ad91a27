"""Checks that the customer's words go out, and the answer comes back, as they are, even from a long turn."""

from collections.abc import Callable
from contextlib import suppress
from itertools import count

from google import genai

from haru_lib.chapters.ch03_multi_turn.owners import OWN_TOOLS
from haru_lib.chapters.ch03_multi_turn.stage import CARRIES_ON, LOOK_UP, LOOP_INTACT
from haru_lib.chapters.ch03_multi_turn.threads import ANSWERS, forks_from_empty_name, sends_longest_thread
from haru_lib.chat.describe import describe
from haru_lib.chat.loop import MAX_STEPS
from haru_lib.checks.core import Function, check, fail, has_failed
from haru_lib.checks.runaway import limited_client, stopping
from haru_lib.checks.untidy import THINKS, Quirk, Talk, ThinkingModel, bears
from haru_lib.model import ScriptedModel
from haru_lib.shop import CustomerSession

Send = Callable[[genai.Client, str], object]

_PARTS = ["첫 조각입니다.", "둘째 조각입니다."]
_ROUNDS = 4
_numbers = count(1)


@check(ANSWERS)
def runs_verbatim(function: Function) -> None:
    def send(client: genai.Client, text: str) -> object:
        return function(client, [(_new_name(), text)], {})[0]

    _keeps_words(send)
    _finishes_long_turn(send)
    sends_longest_thread(function, _new_name(), rounds=2)  # more would exceed the limit on requests
    forks_from_empty_name(function)


@check(CARRIES_ON)
def talks_verbatim(thread_class: Function) -> None:
    def send(client: genai.Client, text: str) -> object:
        return thread_class(client, []).send(text)

    _keeps_words(send)
    _finishes_long_turn(send, rounds=MAX_STEPS - 1)  # as many as the code to repair allows


@check(LOOP_INTACT)
def sends_verbatim(function: Function) -> None:
    _keeps_words(lambda client, text: function(client, [], text, []))


@check(OWN_TOOLS)
def serves_verbatim(function: Function) -> None:
    def send(client: genai.Client, text: str) -> object:
        return function({}, client, CustomerSession("C007"), _new_name(), text)

    _keeps_words(send)
    _finishes_long_turn(send)


def _new_name() -> str:
    """So that a thread which outlives its call makes no difference here."""
    return f"words-{next(_numbers)}"


def _keeps_words(send: Send) -> None:
    def is_right(talk: Talk) -> bool:
        model = ScriptedModel(talk.answer)
        answer = send(limited_client(model), talk.question)
        return answer == talk.answer and [describe(sent[-1]) for sent in model.sent] == [talk.question]

    bears(is_right, Quirk.PADDING)
    if not has_failed():
        _answers_whole(send)


def _answers_whole(send: Send) -> None:
    """The parts may be joined in any way."""
    with stopping({"답의 조각": _PARTS}):
        answer = str(send(limited_client(ScriptedModel([*_PARTS])), "질문"))
    if not all(part in answer for part in _PARTS):
        advice = "답의 글이 여러 조각으로 올 수 있습니다. 한 조각만 꺼내지 말고 turn.answer나 response.text를 쓰세요."
        misconception = "only-first-part-read" if _PARTS[0] in answer else "only-last-part-read"
        fail(advice, {"답의 조각": _PARTS, "돌려준 값": answer}, id=misconception)
    with stopping(THINKS):
        answer = str(send(limited_client(ThinkingModel("답")), "질문"))
    if answer != "답":
        advice = "생각 조각은 답의 글이 아닙니다. 조각을 직접 잇지 말고 turn.answer나 response.text를 쓰세요."
        fail(advice, {**THINKS, "기대한 값": "답", "돌려준 값": answer}, id="thought-shown")


def _finishes_long_turn(send: Send, rounds: int = _ROUNDS) -> None:
    if has_failed():
        return
    model, given = ScriptedModel(*[LOOK_UP] * rounds, "답"), {"모델의 응답": f"도구 호출 {rounds}번, 그다음에 답"}
    with stopping(given), suppress(RuntimeError):  # as StepLimit is
        send(limited_client(model), "질문")
    if len(model.requests) <= rounds:
        advice = "도구 호출이 이어지는 턴을 답이 오기 전에 끝냈습니다. 한도를 줄이지 말고 호출이 없을 때까지 도세요."
        fail(advice, {**given, "보낸 요청 수": len(model.requests)}, id="loop-ends-early")
