"""Tool calls for the checks to hand over, and how to read the results that come back."""

from collections.abc import Sequence
from typing import Any

from google.genai import types

from haru_lib.chat.describe import describe_call
from haru_lib.checks.core import Details, Mistake, fail
from haru_lib.checks.repeats import unshared

Calls = Sequence[tuple[str, dict[str, Any] | None]]
NO_ARGS = "args가 None인 호출도 다룹니다."
UNPACK = Mistake(
    "arguments-not-unpacked",
    "호출의 인자가 도구에 그대로 가지 않았습니다. call.args는 딕셔너리이니 **로 풀어서 넘기세요.",
)


def make_calls(calls: Calls) -> list[types.FunctionCall]:
    numbered = enumerate(unshared(list(calls)), 1)
    return [types.FunctionCall(id=f"call-{i}", name=name, args=args) for i, (name, args) in numbered]


def described(call: types.FunctionCall) -> str:
    return describe_call(call) + (" (args가 None)" if call.args is None else "")


def result_in(part: object, given: Details) -> types.FunctionResponse:
    if not isinstance(part, types.Part) or not (result := part.function_response):
        fail(
            "어떤 호출에든 Part.from_function_response로 만든 조각이 필요합니다.",
            {**given, "실제 값": part},
            id="result-part-missing",
        )
    return result


def answers_the_call(result: types.FunctionResponse, call: types.FunctionCall, given: Details) -> None:
    if not result.id:
        fail("도구 결과에 호출의 id가 빠졌습니다.", given, id="result-id-missing")
    if (result.name, result.id) != (call.name, call.id):
        seen = {**given, "기대한 것": (call.name, call.id), "실제": (result.name, result.id)}
        fail("도구 결과의 name과 id는 같은 자리의 도구 호출과 같아야 합니다.", seen, id="result-mismatched")
