"""Checks of `to_gemini`."""

from collections.abc import Iterable, Sequence
from itertools import product

from google.genai import types

from haru_lib.chapters.ch09_other_sdks.conversions import SYSTEM_KEPT, same_gemini_history, what_is_special
from haru_lib.chapters.ch09_other_sdks.formats import Message, gemini_history, openai_history
from haru_lib.chapters.ch09_other_sdks.stage import call_with_copy, listing
from haru_lib.chapters.ch09_other_sdks.wording import reworded_chat, reworded_gemini
from haru_lib.checks.core import Function, check, fail, requirement, share_for

_REFUSES = "짝 없는 도구 결과에는 ValueError를 냅니다."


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
    for shape, system in product(shapes, systems):
        messages = [*openai_history("", system), *reworded_chat(openai_history(shape, None), seed)]
        expected = reworded_gemini(gemini_history(shape, in_call_order=in_call_order), seed)
        if enveloped:
            _envelop(expected)
        with share_for(what_is_special(shape.replace("p", ""))):  # to gather results is the heart of this exercise
            _converts(function, messages, system, expected)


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


def _refuses(function: Function, messages: list[Message]) -> None:
    given = {"messages": listing(messages)}
    try:
        function(messages)
    except ValueError:
        return
    except KeyError:
        given["대신 난 오류"] = "KeyError"
    fail("tool_call_id에 맞는 호출이 그보다 앞에 없으면 ValueError를 내야 합니다.", given, id="bad-input-not-refused")
