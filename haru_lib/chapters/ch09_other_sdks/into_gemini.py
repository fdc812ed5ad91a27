"""Checks of `to_gemini`."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import product

from google.genai import types

from haru_lib.chapters.ch09_other_sdks.conversions import ANY_VALUES, SYSTEM_KEPT, same_gemini_history, what_is_special
from haru_lib.chapters.ch09_other_sdks.formats import Message, gemini_history, openai_history
from haru_lib.chapters.ch09_other_sdks.stage import call_with_copy, listing
from haru_lib.chapters.ch09_other_sdks.wording import reworded_chat, reworded_gemini
from haru_lib.checks.core import Function, check, fail, requirement, share_for

_REFUSES = "짝 없는 도구 결과에는 ValueError를 냅니다."
_NO_CALL_BEFORE = "tool_call_id에 맞는 호출이 그보다 앞에 없으면 ValueError를 내야 합니다."


@check("Gemini 형식으로 바르게 옮깁니다.")
def to_gemini(
    function: Function,
    shapes: Iterable[str],
    systems: Sequence[str | None],
    *,
    seed: int | None = None,
    in_call_order: bool = False,
    enveloped: bool = False,
) -> None:
    """Results keep the order they came in, unless `in_call_order`. If `enveloped`, each goes under "result"."""
    needs_system = _needs_system(function)
    for shape, system in product(shapes, systems):
        messages = [*openai_history("", system), *reworded_chat(openai_history(shape, None), seed)]
        expected = reworded_gemini(gemini_history(shape, in_call_order=in_call_order), seed)
        if enveloped:
            _envelop(expected)
        special = what_is_special(shape.replace("p", "c"))  # to gather results is the heart of this exercise
        with share_for(SYSTEM_KEPT if system is None and needs_system else special):
            if in_call_order and shape == "r" and _never_sorts(function):
                fail("결과를 온 순서대로 두었습니다. 호출한 순서대로 놓으세요.", id="results-left-unsorted")
            _converts(function, messages, system, expected)


def _never_sorts(function: Function) -> bool:
    messages = openai_history("w")
    arrived = [message["tool_call_id"] for message in messages if message["role"] == "tool"]
    with suppress(Exception):
        return [result.id for result in _results_in(function(messages)[1])] == arrived
    return False


def _needs_system(function: Function) -> bool:
    """A function that is lost without a system message loses one share for it, whatever else the case is about."""
    with suppress(Exception):
        return len(function(openai_history("t", None))[1]) != 2
    return True


@check(ANY_VALUES)
def envelops_any_value(function: Function, values: Iterable[Message]) -> None:
    """Each of `values` is what a tool returned."""
    for value in values:
        messages = openai_history("c")
        messages[3]["content"] = json.dumps(value)
        given = {"tool의 content": messages[3]["content"]}
        _, history = call_with_copy(function, given, messages)
        responses = [result.response for result in _results_in(history)]
        if responses != [{"result": value}]:
            advice = '풀어낸 값은 비어 있든 어떤 키가 들었든 언제나 그대로 {"result": 값}에 담으세요.'
            fail(advice, {**given, "실제 response": responses}, id="wrong-result-envelope")


@check("모델의 답이 뒤따르지 않는 도구 결과도 제자리에 옮깁니다.")
def keeps_unanswered_results(function: Function) -> None:
    """The history ends at a result, or goes on from there with the customer's next turn."""
    for shape in ("c", "ct"):
        messages, expected = openai_history(shape), gemini_history(shape)
        del messages[4], expected[3]
        given = {"messages": listing(messages)}
        _, history = call_with_copy(function, given, messages)
        if len(history) != len(expected) or not _results_in([history[2]]):
            advice = '"tool" 메시지로 이력이 끝나거나 고객의 말이 뒤따르기도 합니다. 모아 둔 결과를 그때도 넣으세요.'
            fail(advice, {**given, "기대한 history": expected, "실제 history": history}, id="last-results-lost")


def _results_in(history: list[types.Content]) -> list[types.FunctionResponse]:
    return [part.function_response for message in history for part in message.parts or [] if part.function_response]


def _envelop(history: list[types.Content]) -> None:
    for message in history:
        for part in message.parts or []:
            if result := part.function_response:
                result.response = {"result": result.response}


def _converts(function: Function, messages: list[Message], system: str | None, expected: list[types.Content]) -> None:
    given = {"messages": listing(messages)}
    result = call_with_copy(function, given, messages)
    if not (isinstance(result, tuple | list) and len(result) == 2 and isinstance(result[1], list)):
        fail(
            "시스템 지시와 이력을 (system, history)로 돌려주세요.",
            {**given, "돌려준 값": result},
            id="wrong-return-shape",
        )
    history = result[1]
    if not all(isinstance(message, types.Content) for message in history):
        fail(
            "history는 types.Content의 리스트여야 합니다.",
            {**given, "실제 history": history},
            id="messages-not-converted",
        )
    with requirement(SYSTEM_KEPT):
        if result[0] != system:
            fail(
                "system은 시스템 지시의 글이고, 없으면 None입니다.",
                {**given, "실제 system": repr(result[0])},
                id="system-instruction-lost",
            )
    same_gemini_history(history, expected, given)


@check(_REFUSES)
def refuses_orphan(function: Function, shape: str) -> None:
    """The last message that holds calls is taken out."""
    messages = openai_history(shape)
    del messages[max(index for index, message in enumerate(messages) if "tool_calls" in message)]
    _refuses(function, messages)


@check(_REFUSES)
def refuses_early_result(function: Function) -> None:
    system, question, call, result, answer = openai_history("c")
    _refuses(function, [system, question, result, call, answer])


@check(_REFUSES)
def refuses_extra_result(function: Function) -> None:
    """One of two calls is taken out of a history that the function has just seen whole."""
    messages = openai_history("p")
    call_with_copy(function, {"messages": listing(messages)}, messages)
    messages[2]["tool_calls"].pop()
    advice = "결과마다 그 tool_call_id의 호출이 이번에 받은 messages에 있는지 보고, 없으면 ValueError를 내세요."
    _refuses(function, messages, advice)


def _refuses(function: Function, messages: list[Message], advice: str = _NO_CALL_BEFORE) -> None:
    given = {"messages": listing(messages)}
    try:
        function(messages)
    except ValueError:
        return
    except KeyError:
        given["대신 난 오류"] = "KeyError"
    fail(advice, given, id="bad-input-not-refused")
