"""Checks that a handler passes on the customer's words, the history and the new turn as they are."""

from typing import Any

from haru_lib.chapters.ch05_web_sessions.stage import Stage, Think
from haru_lib.checks.core import Function, check
from haru_lib.checks.histories import Messages, make_dialogue, make_history
from haru_lib.checks.untidy import AS_IS, Quirk, Talk, bears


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

    bears(is_right, *Quirk)


@check(AS_IS)
def says_verbatim(say: Function) -> None:
    def is_right(talk: Talk) -> bool:
        threads: dict[str, Any] = {"탭1": {"owner": "C007", "history": talk.history}}
        think = TalkingThink(talk)
        say(threads, "C007", "탭1", talk.question, think)
        return think.histories == [talk.history] and threads["탭1"]["history"] == talk.history + talk.turn

    bears(is_right, *Quirk)


@check(AS_IS)
def answers_verbatim(function: Function) -> None:
    def is_right(talk: Talk) -> bool:
        with Stage(function, "t", {}) as stage:
            stage.send(talk.question, think=TalkingThink(talk))
            return stage.threads["탭1"] == make_history("t") + talk.turn

    bears(is_right, Quirk.PADDING, Quirk.THOUGHTS, Quirk.LENGTH)
