"""Checks that an untidy conversation comes through either format whole."""

import json
from functools import partial

from haru_lib.chapters.ch09_other_sdks.formats import TOOL_NAMES, Message, openai_history
from haru_lib.chapters.ch09_other_sdks.stage import (
    declaration,
    limited_openai_client,
    look_up,
    on_new_threads,
    parsed,
    with_escaped_arguments,
)
from haru_lib.chat.describe import describe
from haru_lib.checks.core import Function, check, fail, has_failed
from haru_lib.checks.histories import Messages, make_turn_in_parts
from haru_lib.checks.runaway import limited_client, stopping
from haru_lib.checks.untidy import AS_IS, Quirk, Talk, bears
from haru_lib.model import Call, ScriptedModel

_QUIRKS = (Quirk.PADDING, Quirk.UNANSWERED, Quirk.LENGTH)  # OpenAI's format has no thoughts


@check(AS_IS)
def to_openai_verbatim(function: Function) -> None:
    def is_right(talk: Talk) -> bool:
        return _lines(function(talk.history, talk.words("규정"))) == _lines(_chat_of(talk))

    bears(is_right, *_QUIRKS)
    if not has_failed():
        _converts_blanks(function)


def _converts_blanks(function: Function) -> None:
    pieces = ["노란", "  ", "우산"]
    first, *others = function(make_turn_in_parts(pieces, pieces), "") or [{}]
    if (first.get("role"), first.get("content")) != ("system", ""):
        advice = 'system이 빈 문자열이어도 첫 메시지는 그 값을 담은 "system" 메시지입니다.'
        fail(advice, {"실제 첫 메시지": first}, id="system-instruction-lost")
    if not all(pieces[1] in message["content"] for message in others):
        advice = "공백뿐인 글 조각도 빼지 말고 이으세요."
        fail(advice, {"글 조각": pieces, "실제 메시지": others}, id="text-part-lost")


@check(AS_IS)
def to_gemini_verbatim(function: Function) -> None:
    def is_right(talk: Talk) -> bool:
        system, history = function(_chat_of(talk))
        return system == talk.words("규정") and _texts(history) == _texts(talk.history)

    bears(is_right, *_QUIRKS)
    messages = openai_history("c", None)
    messages[1]["content"] = "\n"
    if not has_failed() and ("model", "\n") not in _texts(function(messages)[1]):
        advice = "공백뿐인 글도 빼지 말고 담으세요. 글이 있는지는 strip하지 말고 봅니다."
        fail(advice, {"호출과 함께 온 글": repr("\n")}, id="text-part-lost")


@check(AS_IS)
def trims_verbatim(function: Function) -> None:
    """Only the first turn has to go. Then the system messages are equal or empty."""

    def is_right(talk: Talk) -> bool:
        system, _, _, *rest = _chat_of(talk)
        return bool(function(_chat_of(talk), len(talk.earlier_turns) - 1) == [system, *rest])

    bears(is_right, *_QUIRKS)
    twins = [{"role": "system", "content": text} for text in ("규정", "", "규정")]
    messages = [*twins, *_as_chat(Talk().history)]
    if not has_failed() and function(list(messages), 1) != [*twins, *messages[-2:]]:
        advice = "시스템 지시는 글이 서로 같거나 비어 있어도 모두 남기세요."
        fail(advice, {"맨 앞의 메시지": twins}, id="system-instruction-lost")


@check(AS_IS)
def loops_verbatim(function: Function) -> None:
    """Then the model calls a tool with arguments that are empty."""

    def is_right(talk: Talk) -> bool:
        messages = _chat_turn(function, talk, {"order_id": "O000001"})
        opening = [*_chat_of(talk), {"role": "user", "content": talk.question}]
        return messages[: len(opening)] == opening and messages[-1]["content"] == talk.answer

    bears(is_right, *_QUIRKS)
    arguments = {"order_id": "O000001", "count": 0, "memo": ""}
    with stopping({"호출의 인자": arguments}):
        result = parsed(_chat_turn(function, Talk(), arguments)[-2]["content"])
    if isinstance(result, dict) and "order_id" in result and not set(arguments) <= set(result):
        advice = '0과 ""도 값입니다. 인자와 결과에서 빼지 말고 그대로 넘기세요.'
        fail(advice, {"호출의 인자": arguments, "보낸 도구 결과": result}, id="empty-value-dropped")


@check(AS_IS)
def supervises_verbatim(function: Function) -> None:
    """The supervisor answers by itself, and then hands off to an agent that repeats its question."""

    def is_right(talk: Talk) -> bool:
        model = ScriptedModel(talk.answer, Call("ask_order_agent", {"question": talk.answer}))
        client = limited_openai_client(model)
        agents = dict.fromkeys(["ask_order_agent", "ask_product_agent"], lambda history, question: question)
        return all(function(client, [], "질문", agents)[-1]["content"] == talk.answer for _ in range(2))

    bears(is_right, Quirk.PADDING)
    if not has_failed():
        _hands_off_escapes(function)


def _hands_off_escapes(function: Function) -> None:
    """JSON writes an emoji as two escapes, which Python's own syntax takes for two characters."""
    question = "우산 🌂"
    client = limited_openai_client(
        with_escaped_arguments(ScriptedModel(Call("ask_order_agent", {"question": question})))
    )
    agents = dict.fromkeys(["ask_order_agent", "ask_product_agent"], lambda history, question: question)
    given = {"호출의 arguments": json.dumps({"question": question})}
    with stopping(given):
        answer = function(client, [], "질문", agents)[-1]["content"]
    if answer != question:
        advice = "이모지가 든 질문이 깨졌습니다. arguments는 파이썬 코드가 아니라 JSON이니 json.loads로 푸세요."
        fail(advice, {**given, "넘긴 질문": repr(answer)}, id="json-read-as-python")


@check(AS_IS)
def chats_verbatim(function: Function) -> None:
    """Then the answer is in two parts, which LangChain gives as a list, like one with a signature."""
    from haru_lib.model.langchain_sdk import make_langchain_model  # slow to load, and only this check needs it

    def is_right(talk: Talk) -> bool:
        said = talk.answer.rstrip()  # LangChain itself drops a last newline
        model, [visit] = ScriptedModel(said), on_new_threads([("C007", "가")])
        answer = function(make_langchain_model(limited_client(model)))(*visit, talk.question)
        return answer == said and describe(model.sent[0][-1]) == talk.question

    bears(is_right, Quirk.PADDING)
    if has_failed():
        return
    pieces: list[str | Call] = ["두 개 ", "남았습니다."]
    given, [visit] = {"답의 글 조각": pieces}, on_new_threads([("C007", "가")])
    with stopping(given):
        answer = function(make_langchain_model(limited_client(ScriptedModel(pieces))))(*visit, "질문")
    if answer != "두 개 남았습니다.":
        advice = "답이 여러 조각이거나 서명이 붙으면 .content는 리스트입니다. 답의 글은 .text로 읽으세요."
        fail(advice, {**given, "돌려준 값": answer}, id="content-taken-for-text")


def _chat_turn(function: Function, talk: Talk, arguments: Message) -> list[Message]:
    name = TOOL_NAMES[0]
    client = limited_openai_client(ScriptedModel(*[Call(name, arguments)] * talk.rounds, talk.answer))
    declarations, functions = [declaration(name, "주문을 조회합니다.", "order_id")], {name: partial(look_up, [], name)}
    return list(function(client, _chat_of(talk), talk.question, declarations, functions))


def _chat_of(talk: Talk) -> list[Message]:
    return [{"role": "system", "content": talk.words("규정")}, *_as_chat(talk.history)]


def _as_chat(history: Messages) -> list[Message]:
    return [{"role": "assistant" if it.role == "model" else "user", "content": describe(it)} for it in history]


def _texts(history: Messages) -> list[tuple[object, object]]:
    """By part, since two questions in a row may share a message."""
    return [(message.role, part.text) for message in history for part in message.parts or [] if part.text]


def _lines(messages: list[Message]) -> list[tuple[object, object]]:
    return [(message["role"], message["content"]) for message in messages]
