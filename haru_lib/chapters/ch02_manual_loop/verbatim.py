"""Checks that the question goes out, and the answer comes back, as they are."""

from collections.abc import Callable

from google import genai

from haru_lib.chapters.ch02_manual_loop.loops import ANSWERS
from haru_lib.chapters.ch02_manual_loop.stage import KEEPS_ALL, Stage
from haru_lib.chat import manual_config, run_tool
from haru_lib.checks.core import Function, check, fail, has_failed
from haru_lib.checks.runaway import limited_client, stopping
from haru_lib.checks.untidy import AS_IS, THINKS, Quirk, Talk, ThinkingModel, bears
from haru_lib.model import Call, ScriptedModel


@check(ANSWERS)
def announces_verbatim(function: Function) -> None:
    _keeps_words(lambda client, question, tools: function(client, question, tools, lambda call: None))
    _hides_thoughts(lambda client, tools: function(client, "질문", tools, lambda call: None))


@check(KEEPS_ALL)
def collects_verbatim(function: Function) -> None:
    def loop(client: genai.Client, question: str, tools: list[Function]) -> object:
        return function(client, question, manual_config(tools), lambda call: run_tool(call, tools))[-1].parts[0].text

    _keeps_words(loop)


@check(AS_IS)
def answers_verbatim(function: Function) -> None:
    _keeps_words(lambda client, question, tools: function(client, question, tools, 5))
    _hides_thoughts(lambda client, tools: function(client, "질문", tools, 5))


def _hides_thoughts(loop: Callable[[genai.Client, list[Function]], object]) -> None:
    if has_failed():
        return
    with stopping(THINKS):
        answer = loop(limited_client(ThinkingModel("답")), Stage([]).tools)
    if answer != "답":
        advice = "생각 조각은 답의 글이 아닙니다. 조각을 직접 잇지 말고, 생각을 빼 주는 response.text를 쓰세요."
        fail(advice, {**THINKS, "기대한 값": "답", "돌려준 값": answer}, id="thought-shown")


def _keeps_words(loop: Callable[[genai.Client, str, list[Function]], object]) -> None:
    def is_right(talk: Talk) -> bool:
        model = ScriptedModel(Call("get_order_status", {"order_id": "O000001"}), talk.answer)
        answer = loop(limited_client(model), talk.question, Stage([]).tools)
        return answer == talk.answer and all((sent[0].parts or [])[0].text == talk.question for sent in model.sent)

    if not has_failed():
        bears(is_right, Quirk.PADDING)
