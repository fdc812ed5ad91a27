"""Checks of `to_openai`."""

import re
from collections.abc import Iterable, Sequence

from google.genai import types

from haru_lib.chapters.ch09_other_sdks.conversions import (
    ANY_VALUES,
    OPTIONAL_PARTS,
    same_openai_history,
    what_is_special,
)
from haru_lib.chapters.ch09_other_sdks.formats import Message, gemini_history, openai_history
from haru_lib.chapters.ch09_other_sdks.stage import as_dicts, call_with_copy, parsed
from haru_lib.chapters.ch09_other_sdks.wording import reworded_chat, reworded_gemini
from haru_lib.checks.core import Details, Function, check, fail, share_for
from haru_lib.checks.histories import make_turn_in_parts


@check("OpenAI 형식으로 바르게 옮깁니다.")
def to_openai(function: Function, shapes: Iterable[str], system: str, *, seed: int | None = None) -> None:
    """A `seed` rewords the histories: see `wording`."""
    for shape in shapes:
        with share_for(what_is_special(shape)):
            history = reworded_gemini(gemini_history(shape), seed)
            given = {"history": history}
            actual = as_dicts(call_with_copy(function, given, history, system), given)
            expected = [*openai_history("", system), *reworded_chat(openai_history(shape, None), seed)]
            same_openai_history(actual, expected, given)
            if "m" in shape:
                _put_text_last(history)
                same_openai_history(as_dicts(call_with_copy(function, given, history, system), given), expected, given)


@check(OPTIONAL_PARTS)
def joins_text_parts(function: Function, question: Sequence[str], answer: Sequence[str]) -> None:
    history = make_turn_in_parts(question, answer)
    given = {"고객의 조각": question, "모델의 조각": answer}
    texts = [message.get("content") for message in as_dicts(call_with_copy(function, given, history, "규정"), given)]
    if not all(piece in str(texts) for piece in [*question, *answer]):
        fail("글 조각이 여럿이면 모두 이어서 담으세요.", {**given, "content": texts}, id="text-part-lost")


@check(OPTIONAL_PARTS)
def joins_in_order(function: Function, pieces: Sequence[str]) -> None:
    """The question and the answer are in `pieces`, and so are the words around a call. Spaces may part them."""
    question, answer = make_turn_in_parts(pieces, pieces)
    _, call, result, _ = gemini_history("c")
    first, *others = [types.Part(text=piece) for piece in pieces]
    call.parts = [first, *(call.parts or []), *others]
    given = {"고객의 말, 호출이 든 메시지, 답에 저마다 든 글 조각": pieces}
    messages = as_dicts(call_with_copy(function, given, [question, call, result, answer], "규정"), given)
    asked = [str(message.get("content")) for message in messages if message["role"] == "user"]
    said = [str(message.get("content")) for message in messages if message["role"] == "assistant"]
    if len(said) != 2:
        advice = '조각이 여럿이어도 모델의 메시지 하나는 "assistant" 메시지 하나입니다.'
        fail(advice, {**given, "assistant의 content": said}, id="messages-not-one-to-one")
    for text in ["".join(asked), *said]:
        if not re.fullmatch(r"\s*".join(map(re.escape, pieces)), text.strip()):
            advice = "글 조각은 호출의 앞에 있든 뒤에 있든, 같은 글이 또 나오든 모두 순서대로 문자열 하나로 이으세요."
            fail(advice, {**given, "content": text}, id="text-part-lost")


@check(OPTIONAL_PARTS)
def leaves_blanks_as_told(function: Function) -> None:
    """A key whose value is None is not a key that is left out."""
    history = gemini_history("c")
    given = {"history": history}
    for message in as_dicts(call_with_copy(function, given, history, "규정"), given):
        seen = {"실제 메시지": message}
        if "content" not in message:
            fail('글이 없어도 "content" 키는 넣고, 값을 None으로 두세요.', seen, id="content-key-missing")
        if "tool_calls" in message and not message["tool_calls"]:
            fail('호출이 없으면 None을 넣지 말고 "tool_calls" 키를 아예 빼세요.', seen, id="empty-tool-calls")


@check(OPTIONAL_PARTS)
def keeps_signed_parts(function: Function, shape: str) -> None:
    """Signing every part of the model's must change no text and lose no call."""
    history = gemini_history(shape)
    given = {"모델의 조각마다 서명이 붙은 history": history}
    unsigned = _texts_and_call_counts(function, history, given)
    for message in history[1::2]:
        for part in message.parts or []:
            part.thought_signature = b"\xffsigned"
    if _texts_and_call_counts(function, history, given) != unsigned:
        advice = "옮기지 않아도 되는 것은 서명뿐입니다. 서명이 붙은 조각의 글과 호출은 옮기세요."
        fail(advice, given, id="signed-part-dropped")


def _texts_and_call_counts(function: Function, history: list[types.Content], given: Details) -> list[object]:
    messages = as_dicts(call_with_copy(function, given, history, "규정"), given)
    return [(message.get("content"), len(message.get("tool_calls") or [])) for message in messages]


@check(ANY_VALUES)
def dumps_any_values(function: Function, values: Iterable[Message]) -> None:
    """Each of `values` is both the arguments of a call and its response."""
    for value in values:
        history = gemini_history("c")
        history[1].parts = [types.Part(function_call=types.FunctionCall(id="call-1", name="look_up", args=value))]
        history[2].parts = [types.Part.from_function_response(id="call-1", name="look_up", response=value)]
        given = {"args와 response": value}
        messages = as_dicts(call_with_copy(function, given, history, "규정"), given)
        results = [message.get("content") for message in messages if message["role"] == "tool"]
        if list(map(parsed, results)) != [value]:
            advice = '결과는 "result" 안의 값만 꺼내지 말고, 비어 있어도 response 전체를 json.dumps로 바꾸세요.'
            fail(advice, {**given, "tool의 content": results}, id="response-not-whole")
        arguments = [call["function"]["arguments"] for message in messages for call in message.get("tool_calls") or []]
        if list(map(parsed, arguments)) != [value]:
            advice = "인자는 비어 있어도 args 전체를 json.dumps로 바꾸세요."
            fail(advice, {**given, "arguments": arguments}, id="arguments-not-json")


def _put_text_last(history: list[types.Content]) -> None:
    for message in history:
        message.parts = sorted(message.parts or [], key=lambda part: bool(part.text))
