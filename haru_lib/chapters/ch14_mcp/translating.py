"""Checks of the two translations: an MCP tool into a declaration, and an MCP result into a tool result."""

import inspect
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from google.genai import types
from mcp.types import CallToolResult, TextContent, Tool
from pydantic import ValidationError

from haru_lib.chapters.ch14_mcp.stage import staging
from haru_lib.checks.core import CheckFailed, Details, Function, Mistake, check, fail, requirement, share_for

Case = tuple[CallToolResult, dict[str, Any]]  # and the `response` that it must become

_IN_PARAMETERS = "parameters는 JSON Schema의 일부만 받습니다. 스키마를 그대로 받는 칸을 14장 6절에서 찾으세요."
_DROPS_KEYWORD = '맨 위의 "$schema"를, 그것만 뺍니다.'
_DESCRIBES = "설명은 그대로 두고, 없을 때만 채웁니다."
_EVERY_BLOCK = "블록은 모두 잇고, 글이 아닌 블록은 자리만 표시합니다."
_NOT_JOINED = Mistake("blocks-not-joined", "content의 모든 블록을 순서대로, 줄바꿈으로 이어 문자열 하나로 만드세요.")
_UNTOUCHED = "받은 tool을 바꾸지 않습니다."


@check("스키마를 줄이지 않고 Gemini가 받는 칸에 선언합니다.")
def declares(declare: Function, tools: Sequence[Tool]) -> None:
    for tool in tools:
        given = tool.model_copy(deep=True)
        declaration = _declaration(declare, given)
        schema = declaration.parameters_json_schema
        seen: Details = {"도구": tool.name, "서버의 스키마": tool.input_schema, "선언한 스키마": schema}
        if not isinstance(schema, dict):
            advice = "parameters_json_schema에 스키마 딕셔너리를 넣으세요. pop은 뺀 값을 돌려줍니다."
            fail(advice, seen, id="schema-not-a-dictionary")
        with share_for(_DROPS_KEYWORD if _without_dollars(schema) == _without_dollars(tool.input_schema) else None):
            _kept_the_schema(schema, tool.input_schema, seen)
        _kept_name_and_description(declaration, tool)
        with requirement(_DROPS_KEYWORD):
            if "$schema" in schema:
                fail('선언한 스키마에 "$schema"가 남았습니다.', seen, id="schema-keyword-kept")
        with requirement(_UNTOUCHED):
            if given != tool:
                advice = "받은 tool이 바뀌었습니다. 스키마는 복사한 딕셔너리에서 고치세요."
                fail(advice, {"도구": tool.name}, id="input-mutated")


def _kept_name_and_description(declaration: types.FunctionDeclaration, tool: Tool) -> None:
    if declaration.name == tool.name and _is_tidied(declaration.description or "", tool.description or ""):
        with requirement(_DESCRIBES):
            advice = "설명의 공백이나 길이가 달라졌습니다. 다듬거나 자르지 말고 그대로 옮기세요."
            fail(advice, {"도구": tool.name}, id="description-tidied")
    elif declaration.name != tool.name or tool.description not in (None, "", declaration.description):
        with share_for(_DESCRIBES if tool.title and declaration.description == tool.title else None):
            fail("도구의 이름과 설명은 그대로 옮기세요.", {"도구": tool.name}, id="name-or-description-lost")


def _is_tidied(declared: str, original: str) -> bool:
    """Whether only its blanks differ, or its end is cut off."""
    letters = "".join(declared.split())
    return declared != original and bool(letters) and "".join(original.split()).startswith(letters)


def _without_dollars(schema: object) -> object:
    """Without the keys, at any depth, that could be taken for "$schema"."""
    if not isinstance(schema, dict):
        return schema
    return {key: _without_dollars(value) for key, value in schema.items() if not str(key).startswith("$")}


def _kept_the_schema(declared: dict[str, Any], original: dict[str, Any], seen: Details) -> None:
    if {**declared, "$schema": ""} == {**original, "$schema": ""}:
        return
    if "$schema" in str(original.get("properties")) and "$schema" not in str(declared):
        advice = '스키마 안쪽의 "$schema"까지 뺐습니다. 매개변수의 이름일 수도 있으니 맨 위의 것만 빼세요.'
        fail(advice, seen, id="inner-keyword-removed")
    fail('스키마가 달라졌습니다. "$schema" 말고는 모두 그대로 옮기세요.', seen, id="schema-changed")


@check(_DROPS_KEYWORD)
def keeps_similar_key(declare: Function) -> None:
    schema = {"type": "object", "schema": "v2"}
    declared = _declaration(declare, Tool(name="pack", description="포장", input_schema=dict(schema)))
    if declared.parameters_json_schema == {"type": "object"}:
        advice = '"$schema"와 비슷한 키까지 뺐습니다. 문자열에 in을 쓰면 일부만 같아도 참이니 !=로 견주세요.'
        fail(advice, {"서버의 스키마": schema}, id="value-matched-loosely")


@check(_DESCRIBES)
def describes(declare: Function, tool: Tool, expected: str) -> None:
    copy = tool.model_copy(deep=True)
    declaration = _declaration(declare, copy)
    actual = declaration.description
    if actual != expected:
        given = {"name": tool.name, "title": tool.title, "description": tool.description}
        fail(
            "description이 None이거나 비었으면 title을, 그것도 없으면 name을 설명으로 쓰세요.",
            {"도구": given, "기대한 설명": expected, "실제": repr(actual)},
            id="description-not-filled",
        )
    described = _declaration(declare, tool.model_copy(update={"description": expected}, deep=True))
    if declaration != described:
        advice = "설명을 채울 때 선언의 다른 곳까지 달라졌습니다. 이름과 스키마는 어느 갈래에서나 똑같이 옮기세요."
        seen = {
            "설명이 있을 때": described.model_dump(exclude_none=True),
            "없을 때": declaration.model_dump(exclude_none=True),
        }
        fail(advice, seen, id="fallback-declared-differently")
    with requirement(_UNTOUCHED):
        if copy != tool:
            advice = "받은 tool이 바뀌었습니다. 고른 설명은 tool.description에 넣지 말고 새 변수에 담으세요."
            fail(advice, {"도구": tool.name}, id="description-overwritten")


def _declaration(declare: Function, tool: Tool) -> types.FunctionDeclaration:
    """An answer that counts on "$schema" loses that share, and is judged further on a tool that has the key."""
    try:
        return _declared(declare, tool)
    except CheckFailed as failure:
        if failure.misconception != "schema-keyword-assumed":
            raise
        with requirement(_DROPS_KEYWORD):
            raise
    schema = {"$schema": "http://json-schema.org/draft-07/schema#", **tool.input_schema}
    return _declared(declare, tool.model_copy(update={"input_schema": schema}))


def _declared(declare: Function, tool: Tool) -> types.FunctionDeclaration:
    with staging({"도구": tool.name}):
        try:
            declaration = _at_once(declare(tool))
        except ValidationError as error:
            if error.errors()[0]["loc"][:1] != ("parameters",):
                raise
            fail(_IN_PARAMETERS, {"도구": tool.name, "SDK의 오류": str(error)}, id="schema-in-parameters")
    if not isinstance(declaration, types.FunctionDeclaration):
        fail("types.FunctionDeclaration을 돌려주세요.", {"돌려준 값": declaration}, id="not-a-declaration")
    if declaration.parameters is not None:
        fail(_IN_PARAMETERS, {"도구": tool.name, "스키마": tool.input_schema}, id="schema-in-parameters")
    return declaration


@check("성공한 결과를 도구 결과로 옮깁니다.")
def successes(to_part: Function, *cases: Case) -> None:
    _converts(to_part, cases)


@check("실패한 결과는 error로 전합니다.")
def failures(to_part: Function, *cases: Case) -> None:
    _converts(to_part, cases)


@check(_EVERY_BLOCK)
def other_blocks(to_part: Function, *cases: Case) -> None:
    _converts(to_part, _within_reach(to_part, cases))


@check("비어 있거나 딕셔너리가 아닌 값도 그대로 전합니다.")
def empty_values(to_part: Function, *cases: Case) -> None:
    _converts(to_part, _within_reach(to_part, cases))


def _within_reach(to_part: Function, cases: Sequence[Case]) -> Sequence[Case]:
    """An answer that gets even a plain failure wrong loses the share of `failures`, and no second one."""
    plain_failure = CallToolResult(content=[TextContent(type="text", text="실패")], is_error=True)
    if gets_right(to_part, [(plain_failure, {"error": "실패"})]):
        return cases
    return [(result, expected) for result, expected in cases if not result.is_error]


def gets_right(to_part: Function, cases: Sequence[Case]) -> bool:
    try:
        _converts(to_part, cases)
    except CheckFailed:
        return False
    return True


def _converts(to_part: Function, cases: Sequence[Case]) -> None:
    for number, (result, expected) in enumerate(cases, 1):
        call = types.FunctionCall(name=f"tool_{number}", id=f"call-{number}", args={})
        seen: Details = {
            "is_error": result.is_error,
            "structured_content": result.structured_content,
            "content": [
                block.text if isinstance(block, TextContent) else f"<{block.type}>" for block in result.content
            ],
        }
        with staging(seen):
            part = _at_once(to_part(call.model_copy(), result.model_copy(deep=True)))
        answer = part.function_response if isinstance(part, types.Part) else None
        if answer is None:
            advice = "types.Part.from_function_response로 만든 조각을 돌려주세요."
            fail(advice, {"돌려준 값": part}, id="not-a-result-part")
        with requirement("조각에 도구 호출의 name과 id를 적습니다."):
            if (answer.name, answer.id) != (call.name, call.id):
                fail("도구 결과에 call의 name과 id를 적으세요.", id="result-mismatched")
        if answer.response != expected:
            mistake = _if_left_out(to_part, _why(result, answer.response or {}, expected))
            with share_for(_EVERY_BLOCK if len(result.content) > 1 and _only_joins_wrongly(to_part) else None):
                fail(mistake.advice, {**seen, "기대한 response": expected, "실제": answer.response}, id=mistake.id)


def _only_joins_wrongly(to_part: Function) -> bool:
    """Whether it gets one block of text right, and two wrong."""
    one, two = _response_to(to_part, "집화"), _response_to(to_part, "집화", "도착")
    return one == {"result": "집화"} and two != {"result": "집화\n도착"}


def _if_left_out(to_part: Function, mistake: Mistake) -> Mistake:
    """A rule that is missing even in the plainest case has an id of its own."""
    if mistake.id == "is-error-ignored" and "result" in _response_to(to_part, "실패", is_error=True):
        return Mistake("failure-never-marked", mistake.advice)
    is_about_blocks = mistake.id in ("blocks-not-joined", "block-dropped")
    if is_about_blocks and _response_to(to_part, "집화", "도착").get("result") in ("집화", "도착"):
        return Mistake("one-block-only", _NOT_JOINED.advice)
    return mistake


def _response_to(to_part: Function, *lines: str, is_error: bool = False) -> dict[str, Any]:
    result = CallToolResult(content=[TextContent(type="text", text=line) for line in lines], is_error=is_error)
    with suppress(Exception):
        return dict(to_part(types.FunctionCall(name="tool", id="call", args={}), result).function_response.response)
    return {}


def _at_once(returned: Any) -> Any:
    if inspect.iscoroutine(returned):
        returned.close()
        fail("이 함수는 기다릴 것이 없습니다. async 없이 def로 만드세요.", id="needlessly-async")
    return returned


def _why(result: CallToolResult, actual: dict[str, Any], expected: dict[str, Any]) -> Mistake:
    if result.is_error and "error" not in actual:
        return Mistake("is-error-ignored", '실패가 성공처럼 전해집니다. is_error를 가장 먼저 보고 "error"에 담으세요.')
    if "error" in actual and "error" in str(result.structured_content) and not result.is_error:
        return Mistake("error-key-taken-for-failure", '값에 "error" 키가 있어도 실패인지는 is_error로만 가리세요.')
    if actual.keys() != expected.keys():
        return Mistake("wrong-response-key", 'response의 키는 성공이면 "result", 실패이면 "error" 하나입니다.')
    if not result.is_error and result.structured_content is not None:
        return _why_the_value_differs(result.structured_content)
    if None in actual.values():
        return Mistake("text-ignored", "structured_content가 None이면 content의 글을 담으세요.")
    (written,), (text,) = actual.values(), expected.values()
    return _why_the_text_differs(result, written, text)


def _why_the_value_differs(value: object) -> Mistake:
    if not value:
        advice = '빈 딕셔너리, 빈 리스트, 0, ""도 값입니다. structured_content가 없는지는 is None으로 확인하세요.'
        return Mistake("empty-taken-for-none", advice)
    advice = "structured_content가 있으면 숫자든 문자열이든 딕셔너리든, 글 대신 그 값을 그대로 담으세요."
    return Mistake("structure-ignored", advice)


def _why_the_text_differs(result: CallToolResult, written: object, text: str) -> Mistake:
    if not isinstance(written, str | list | TextContent) and len(result.content) == 1:
        return Mistake("text-parsed", "글은 숫자나 JSON처럼 보여도 바꾸지 말고 문자열 그대로 담으세요.")
    if written in (f"{text}\n", f"\n{text}"):
        return Mistake("newline-left-over", '줄바꿈은 블록 사이에만 넣습니다. "\\n".join(리스트)로 이으세요.')
    if "" in text.split("\n") and str(written).split() == text.split():
        return Mistake("blanks-dropped", "빈 블록도 블록입니다. 건너뛰거나 strip하지 말고 그대로 이으세요.")
    if not result.content:
        return Mistake("empty-text-replaced", '블록이 없으면 글은 ""입니다. 다른 값으로 채우지 마세요.')
    if not all(isinstance(block, TextContent) for block in result.content):
        return Mistake("block-dropped", "글이 아닌 블록은 그 자리에 type을 대괄호로 감싸 적으세요.")
    return _NOT_JOINED
