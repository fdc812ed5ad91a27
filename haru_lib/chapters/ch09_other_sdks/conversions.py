"""Compare a history that a student converted with the one expected, from the coarsest difference to the finest."""

import json
from typing import Any

from google.genai import types

from haru_lib.chapters.ch09_other_sdks.formats import Message
from haru_lib.chapters.ch09_other_sdks.stage import listing, parsed
from haru_lib.checks.core import Details, Mistake, fail, requirement, share_for
from haru_lib.checks.order import is_reordered

SYSTEM_KEPT = "시스템 지시를 바르게 옮깁니다."
PARALLEL = "한꺼번에 부른 도구를 빠짐없이, 정해진 순서대로 다룹니다."
OPTIONAL_PARTS = "글과 호출은 있으면 모두 담고, 없으면 정해진 대로 비웁니다."
JSON_VALUES = "true, null, 따옴표가 든 JSON도 바르게 다룹니다."
ANY_VALUES = "인자와 결과는 비어 있든 어떤 키가 들었든 정해진 대로 옮깁니다."

_ARGUMENTS_AS_JSON = "arguments는 인자를 json.dumps로 바꾼 문자열이어야 합니다."
_CALLS_REORDERED = Mistake("calls-out-of-order", "한 메시지에 든 호출의 순서가 바뀌었습니다. 원래 순서대로 옮기세요.")
# By the key of `_contents` that differs.
_CONTENT_MISTAKES = {
    "text": Mistake("text-part-lost", "메시지의 글이 다릅니다. 호출과 함께 온 글도 옮기세요."),
    "calls": Mistake("calls-not-converted", "호출의 id, name, args가 다릅니다."),
    "results": Mistake(
        "result-mismatched", "결과의 id, name, response가 다릅니다. name은 tool_call_id가 같은 호출에서 찾으세요."
    ),
    "blank": Mistake("empty-part", "아무것도 들지 않은 Part가 있습니다. content가 None이면 글의 Part를 만들지 마세요."),
}


def what_is_special(shape: str) -> str:
    """The requirement that a history of `shape` tries, or "" for the main one."""
    if not shape:
        return SYSTEM_KEPT
    if set(shape) & set("prw"):
        return PARALLEL
    if "j" in shape:
        return JSON_VALUES
    return OPTIONAL_PARTS if "m" in shape else ""


def same_openai_history(actual: list[Message], expected: list[Message], given: Details) -> None:
    seen = {**given, "기대한 결과": listing(expected), "실제 결과": listing(actual)}
    with requirement(SYSTEM_KEPT):
        if actual[:1] != expected[:1]:
            fail('첫 메시지는 받은 system을 담은 "system" 메시지여야 합니다.', seen, id="system-instruction-lost")
    expected = expected[1:]
    if actual and actual[0]["role"] == "system":
        actual = actual[1:]
    roles, wanted = [message["role"] for message in actual], [message["role"] for message in expected]
    if "model" in roles:
        fail('OpenAI 형식에서 모델의 role은 "assistant"입니다.', seen, id="wrong-role")
    if roles.count("tool") != wanted.count("tool"):
        fail('도구 결과는 하나마다 "tool" 메시지 하나가 됩니다.', seen, id="results-miscounted")
    if roles != wanted:
        fail(
            '메시지의 수나 순서가 다릅니다. 모델의 메시지 하나는 "assistant" 메시지 하나입니다.',
            seen,
            id="messages-not-one-to-one",
        )
    _same_order_of_results(actual, expected, given)
    for ours, theirs in zip(expected, actual, strict=True):
        seen = {"기대한 메시지": ours, "실제 메시지": theirs}
        if ours["role"] == "tool":
            _same_result(ours, theirs, seen)
        else:
            _same_text_and_calls(ours, theirs, seen)


def _same_order_of_results(actual: list[Message], expected: list[Message], given: Details) -> None:
    ids, wanted = ([it.get("tool_call_id") for it in side if it["role"] == "tool"] for side in (actual, expected))
    if ids != wanted and all(call_id in ids for call_id in wanted):
        advice = '"tool" 메시지의 순서가 바뀌었습니다. 도구 결과는 정렬하거나 뒤집지 말고 원래 순서대로 두세요.'
        fail(advice, {**given, "기대한 순서": wanted, "실제 순서": ids}, id="results-out-of-order")


def _same_result(expected: Message, actual: Message, seen: Details) -> None:
    if actual.get("tool_call_id") != expected["tool_call_id"]:
        fail("tool_call_id에는 그 결과의 id를 넣으세요.", seen, id="result-mismatched")
    response = json.loads(expected["content"])
    is_undumped = _is_undumped(actual.get("content"), response)
    with share_for(ANY_VALUES if is_undumped else None):
        if parsed(actual.get("content")) != response:
            advice = "도구 결과의 content는 response를 json.dumps로 바꾼 문자열이어야 합니다."
            fail(advice, seen, id="dumps-left-out" if is_undumped else "result-not-json")


def _is_undumped(actual: object, value: object) -> bool:
    """The right value, as it is or through `str`."""
    return actual in (value, str(value))


def _same_text_and_calls(expected: Message, actual: Message, seen: Details) -> None:
    if actual.get("content") and not isinstance(actual["content"], str):
        fail('content는 문자열입니다. 글을 리스트에 모았다면 "".join으로 이으세요.', seen, id="content-not-a-string")
    if (actual.get("content") or None) != expected["content"]:
        fail("메시지의 글이 다릅니다. 호출과 함께 온 글도 content에 담으세요.", seen, id="text-part-lost")
    calls = actual.get("tool_calls")
    with requirement(OPTIONAL_PARTS):
        if "tool_calls" not in expected and calls is not None:
            fail("호출이 없는 메시지에는 tool_calls를 넣지 마세요.", seen, id="empty-tool-calls")
        if actual.get("content") == "":
            fail("글이 없으면 content는 빈 문자열이 아니라 None입니다.", seen, id="empty-part")
    _same_calls(calls or [], expected.get("tool_calls", []), seen)


def _same_calls(actual: list[Any], expected: list[Message], seen: Details) -> None:
    read, wanted = [_read_call(call) for call in actual], [_read_call(call) for call in expected]
    if is_reordered(read, wanted):
        fail(_CALLS_REORDERED.advice, seen, id=_CALLS_REORDERED.id)
    if read != wanted and _lack_only_dumps(actual, expected):
        with requirement(ANY_VALUES):
            fail(_ARGUMENTS_AS_JSON, seen, id="dumps-left-out")
    elif read != wanted:
        _fail_on_calls(read, len(wanted), seen)
    with requirement("호출마다 type을 적습니다."):
        if any(call.get("type") != "function" for call in actual):
            fail('tool_calls의 호출마다 "type": "function"을 넣으세요.', seen, id="call-type-missing")


def _lack_only_dumps(actual: list[Any], expected: list[Message]) -> bool:
    return len(actual) == len(expected) and all(
        (_read_call(call) or ())[:2] == (due["id"], due["function"]["name"])
        and _is_undumped(call["function"]["arguments"], json.loads(due["function"]["arguments"]))
        for call, due in zip(actual, expected, strict=True)
    )


def _fail_on_calls(read: list[tuple[object, object, object] | None], count: int, seen: Details) -> None:
    if any(arguments is None for _, _, arguments in filter(None, read)):
        fail(_ARGUMENTS_AS_JSON, seen, id="arguments-not-json")
    if 1 < len(read) < count:
        fail("호출이 빠졌습니다. 한 메시지에 호출이 몇 개 들었든 모두 옮기세요.", seen, id="calls-dropped")
    advice = "tool_calls가 다릅니다. 호출마다 id, type, function(name, arguments)을 담으세요."
    fail(advice, seen, id="calls-not-converted")


def _read_call(call: object) -> tuple[object, object, object] | None:
    match call:
        case {"id": call_id, "function": {"name": name, "arguments": arguments}}:
            return call_id, name, parsed(arguments)
    return None


def same_gemini_history(history: list[types.Content], expected: list[types.Content], given: Details) -> None:
    seen = {**given, "기대한 history": expected, "실제 history": history}
    if any(message.role not in ("user", "model") for message in history):
        fail(
            'Gemini 형식의 role은 "user"와 "model"뿐입니다. 시스템 지시는 이력에 넣지 않습니다.', seen, id="wrong-role"
        )
    ours, theirs = [_contents(message) for message in expected], [_contents(message) for message in history]
    if _result_counts(ours) != _result_counts(theirs):
        fail('잇따른 "tool" 메시지의 결과만, 그리고 그 전부를 메시지 하나에 모으세요.', seen, id="results-not-grouped")
    if [message.role for message in history] != [message.role for message in expected]:
        fail("메시지의 수나 role이 다릅니다.", seen, id="messages-not-one-to-one")
    _same_envelopes(ours, theirs, given)
    _same_order(ours, theirs, seen)
    for field, mistake in _CONTENT_MISTAKES.items():
        for want, got in zip(ours, theirs, strict=True):
            with share_for(_share_of(field, want[field], got[field])):
                if want[field] != got[field]:
                    fail(mistake.advice, {**given, "기대한 값": want[field], "실제 값": got[field]}, id=mistake.id)


def _share_of(field: str, want: Any, got: Any) -> str:
    """Calls that are right but for their ids, and results that are right but unparsed or bare, each cost one share."""
    if field == "calls" and want and [call[1:] for call in want] == [call[1:] for call in got]:
        return "호출마다 id를 담습니다."
    if field == "results" and want and want == [_with_parsed_value(*result) for result in got]:
        return ANY_VALUES
    if field == "results" and want and want == [(*names, {"result": response}) for *names, response in got]:
        return ANY_VALUES
    return OPTIONAL_PARTS if field == "blank" else ""


def _with_parsed_value(call_id: object, name: object, response: Message | None) -> tuple[object, object, object]:
    return call_id, name, {key: parsed(value) for key, value in (response or {}).items()}


def _same_envelopes(ours: list[dict[str, Any]], theirs: list[dict[str, Any]], given: Details) -> None:
    for want, got in zip(ours, theirs, strict=True):
        responses = [response for _, _, response in want["results"]]
        for _, _, response in got["results"]:
            if {"result": response} in responses:
                with requirement(ANY_VALUES):
                    fail(
                        '도구가 돌려준 값은 {"result": 값}에 담아서 response에 넣으세요.',
                        {**given, "기대한 response": {"result": response}, "실제 response": response},
                        id="wrong-result-envelope",
                    )


def _same_order(ours: list[dict[str, Any]], theirs: list[dict[str, Any]], seen: Details) -> None:
    for want, got in zip(ours, theirs, strict=True):
        if is_reordered(got["calls"], want["calls"]):
            fail(_CALLS_REORDERED.advice, seen, id=_CALLS_REORDERED.id)
        if want["results"] != got["results"] and all(result in got["results"] for result in want["results"]):
            fail("한 메시지에 모은 결과의 순서가 문제에서 정한 것과 다릅니다.", seen, id="results-out-of-order")


def _result_counts(contents: list[dict[str, Any]]) -> list[int]:
    return [len(content["results"]) for content in contents if content["results"]]


def _contents(message: types.Content) -> dict[str, Any]:
    parts = message.parts or []
    return {
        "text": "".join(part.text or "" for part in parts),
        "calls": [(call.id, call.name, call.args) for part in parts if (call := part.function_call)],
        "results": [(it.id, it.name, it.response) for part in parts if (it := part.function_response)],
        "blank": sum(not part.model_dump(exclude_none=True) for part in parts),
    }
