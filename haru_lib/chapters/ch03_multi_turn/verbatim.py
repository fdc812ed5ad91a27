"""Checks that the customer's words go out, and the answer comes back, as they are."""

from collections.abc import Callable
from itertools import count

from google import genai

from haru_lib.chapters.ch03_multi_turn.owners import OWN_TOOLS
from haru_lib.chapters.ch03_multi_turn.stage import CARRIES_ON, LOOP_INTACT
from haru_lib.chapters.ch03_multi_turn.threads import ANSWERS
from haru_lib.chat.describe import describe
from haru_lib.checks.core import Function, check
from haru_lib.checks.runaway import limited_client
from haru_lib.checks.untidy import Quirk, Talk, bears
from haru_lib.model import ScriptedModel
from haru_lib.shop import CustomerSession

_numbers = count(1)


@check(ANSWERS)
def runs_verbatim(function: Function) -> None:
    _keeps_words(lambda client, text: function(client, [(_new_name(), text)], {})[0])


@check(CARRIES_ON)
def talks_verbatim(thread_class: Function) -> None:
    _keeps_words(lambda client, text: thread_class(client, []).send(text))


@check(LOOP_INTACT)
def sends_verbatim(function: Function) -> None:
    _keeps_words(lambda client, text: function(client, [], text, []))


@check(OWN_TOOLS)
def serves_verbatim(function: Function) -> None:
    _keeps_words(lambda client, text: function({}, client, CustomerSession("C007"), _new_name(), text))


def _new_name() -> str:
    """So that a thread which outlives its call makes no difference here."""
    return f"words-{next(_numbers)}"


def _keeps_words(send: Callable[[genai.Client, str], object]) -> None:
    def is_right(talk: Talk) -> bool:
        model = ScriptedModel(talk.answer)
        answer = send(limited_client(model), talk.question)
        return answer == talk.answer and [describe(sent[-1]) for sent in model.sent] == [talk.question]

    bears(is_right, Quirk.PADDING)
