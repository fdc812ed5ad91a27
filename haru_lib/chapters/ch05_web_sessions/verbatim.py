"""Checks that a handler passes on the customer's words, the history and the new turn as they are."""

from collections.abc import Callable
from typing import Any

from haru_lib.chapters.ch05_web_sessions.stage import Stage, Think
from haru_lib.checks.core import Function, Mistake, check, fail, has_failed, trying
from haru_lib.checks.histories import Messages, make_dialogue, make_history
from haru_lib.checks.untidy import AS_IS, THINKS, Quirk, Talk, bears

UNTIDY_ID = " Web-x "
ID_TIDIED = Mistake(
    "value-matched-loosely", "대소문자나 빈칸만 달라도 다른 대화 스레드입니다. session_id는 받은 그대로 쓰세요."
)


class TalkingThink(Think):
    """Gives the new turn of `talk`, with whatever question it was asked."""

    def __init__(self, talk: Talk) -> None:
        super().__init__()
        self._talk = talk

    def __call__(self, history: Messages, message: str, customer_id: str | None = None) -> Messages:
        self.histories.append(list(history))
        return make_dialogue(message) + self._talk.turn[1:]


@check(AS_IS)
def replies_verbatim(function: Function) -> None:
    def is_right(talk: Talk) -> bool:
        threads, think = {"탭1": talk.history}, TalkingThink(talk)
        function(threads, "탭1", talk.question, think)
        return think.histories == [talk.history] and threads["탭1"] == talk.history + talk.turn

    def request(tab: str, think: Think) -> tuple[object, list[str]]:
        threads: dict[str, Messages] = {}
        return function(threads, tab, "질문", think), list(threads)

    bears(is_right, *Quirk)
    _keeps_id_and_answer(request)


@check(AS_IS)
def says_verbatim(say: Function) -> None:
    def is_right(talk: Talk) -> bool:
        threads: dict[str, Any] = {"탭1": {"owner": "C007", "history": talk.history}}
        think = TalkingThink(talk)
        say(threads, "C007", "탭1", talk.question, think)
        return think.histories == [talk.history] and threads["탭1"]["history"] == talk.history + talk.turn

    def request(tab: str, think: Think) -> tuple[object, list[str]]:
        threads: dict[str, Any] = {}
        return say(threads, "C007", tab, "질문", think), list(threads)

    bears(is_right, *Quirk)
    _keeps_id_and_answer(request)


@check(AS_IS)
def answers_verbatim(function: Function) -> None:
    def is_right(talk: Talk) -> bool:
        with Stage(function, "t", {}) as stage:
            stage.send(talk.question, think=TalkingThink(talk))
            return stage.threads["탭1"] == make_history("t") + talk.turn

    def request(tab: str, think: Think) -> tuple[object, list[str]]:
        with Stage(function, "", {}) as stage:
            stage.send("질문", tab, think=think)
            return stage.results()["질문"], list(stage.threads)

    bears(is_right, Quirk.PADDING, Quirk.THOUGHTS, Quirk.LENGTH)
    _keeps_id_and_answer(request)


def _keeps_id_and_answer(request: Callable[[str, Think], tuple[object, list[str]]]) -> None:
    """`request` speaks in a new tab, and gives what the handler returned and the keys of `threads`."""
    if has_failed():
        return
    given, talk = {"session_id": repr(UNTIDY_ID)}, Talk((Quirk.THOUGHTS,))
    with trying(given):
        result, keys = request(UNTIDY_ID, TalkingThink(talk))
    if keys != [UNTIDY_ID]:
        fail(ID_TIDIED.advice, {**given, "threads의 키": keys}, id=ID_TIDIED.id)
    if any(part.thought and str(part.text) in repr(result) for part in talk.turn[-1].parts or []):
        advice = "생각 조각은 답의 글이 아닙니다. 조각을 직접 잇지 말고 마지막 메시지를 describe에 넣으세요."
        fail(advice, {**THINKS, "돌려준 값": result}, id="thought-shown")
