"""Checks of `read_reply`. Each is given replies with the status that they are due."""

import json
from collections.abc import Sequence

from google.genai import types

from haru_lib.chapters.ch11_structured_output.stage import OTHER_ENDINGS, Schema, response_to, slips_in_reading, told
from haru_lib.checks.core import Details, Function, Mistake, check, explaining, fail, share_for, trying
from haru_lib.model import Cut
from haru_lib.model.scripted import Step

Cases = Sequence[tuple[Step, str]]

_ENDING_FIRST = "중단된 답을 가려내고, 글보다 종료 이유를 먼저 봅니다."
# By the status that was due.
_MISTAKES = {
    "성공": Mistake(
        "whole-reply-refused",
        "바른 답은 성공입니다. response.text 전체를 받은 schema의 model_validate_json에 넣으세요.",
    ),
    "잘림": Mistake(
        "finish-reason-unchecked", "MAX_TOKENS이면 글이 어떻든 잘림입니다. 종료 이유를 글보다 먼저 보세요."
    ),
    "중단": Mistake("other-ending-missed", "답 후보가 없거나, 종료 이유가 STOP도 MAX_TOKENS도 아니면 모두 중단입니다."),
    "빈 답": Mistake(
        "empty-reply-missed", "STOP인데 글이 없으면 빈 답입니다. text는 None일 수도, 빈 문자열일 수도 있습니다."
    ),
    "모양 오류": Mistake(
        "invalid-reply-accepted",
        "검증에 실패한 글은 모양 오류입니다. 글을 고치거나 일부만 떼어 읽지 않는지 확인하세요.",
    ),
}
# By the status that was due and the one that was given, where the pair tells more.
_CONFUSIONS = {
    ("성공", "중단"): Mistake(
        "stop-not-recognised",
        'STOP으로 끝난 답을 중단으로 보았습니다. finish_reason은 str()로 바꾸지 말고 대문자 "STOP"과 바로 견주세요.',
    ),
    ("모양 오류", "빈 답"): Mistake(
        "text-taken-for-empty", "빈 답은 글이 None이거나 빈 문자열일 때뿐입니다. 공백뿐인 글도 그대로 검증하세요."
    ),
    ("잘림", "성공"): Mistake("cut-reply-accepted", _MISTAKES["잘림"].advice),
    ("잘림", "중단"): Mistake(
        "cut-taken-for-stopped",
        '잘린 답을 중단으로 보았습니다. "MAX_TOKENS"인지를 "STOP"이 아닌지보다 먼저 보고, 철자도 확인하세요.',
    ),
}
_PARTIAL = Mistake("partial-json-accepted", "닫히지 않은 JSON은 모양 오류입니다. 일부만 읽거나 고쳐서 읽지 마세요.")


@check("온전한 답은 읽고, 잘린 답은 읽지 않습니다.")
def tells_cut(function: Function, schema: Schema, cases: Cases) -> None:
    _reads(function, schema, cases)


@check(_ENDING_FIRST)
def tells_stopped(function: Function, schema: Schema, cases: Cases) -> None:
    _reads(function, schema, cases)


@check("빈 답과 모양 오류를 가려냅니다.")
def tells_unreadable(function: Function, schema: Schema, cases: Cases) -> None:
    _reads(function, schema, cases)


def reads_any_text(function: Function, schema: Schema, good: str) -> None:
    """The JSON object `good` in every layout, with every kind of damage, and missing under every ending."""
    fields = json.loads(good)
    layouts: list[Step] = [f" {good}", f"\n{good}\r\n", json.dumps(fields, indent=2), [good[:9], good[9:]]]
    around = [("답: ", ""), ("", " 이상입니다."), ("", "\n끝"), ("", good), ("[", "]"), ("```json\n", "\n```")]
    damaged = [" ", "null", "[1]", "{}", good[:-1], good[:-1] + ",}", good + "}", repr(fields)]
    damaged += [json.dumps(good), json.dumps(fields | {"memo": "가\n나"}).replace("\\n", "\n")]
    damaged += [start + good + end for start, end in around]
    tells_unreadable(function, schema, [(text, "모양 오류") for text in damaged])
    tells_unreadable(function, schema, [(layout, "성공") for layout in layouts])
    tells_stopped(function, schema, [(Cut([], reason), "중단") for reason in [None, *OTHER_ENDINGS]])
    _tells_empty_list(function, schema)


@check(_ENDING_FIRST)
def _tells_empty_list(function: Function, schema: Schema) -> None:
    seen = {"응답": "candidates가 빈 리스트입니다."}
    mistake = Mistake("other-ending-missed", "답 후보가 없으면 candidates는 None일 수도, 빈 리스트일 수도 있습니다.")
    with trying(seen), explaining({"^IndexError": mistake}, seen):
        status, *_ = function(types.GenerateContentResponse(candidates=[]), schema)
    if status != "중단":
        fail(mistake.advice, seen | {"실제": status}, id=mistake.id)


def _reads(function: Function, schema: Schema, cases: Cases) -> None:
    for step, due in cases:
        seen = {"응답": told(step), "schema": schema.__name__}
        status, value = _status_and_value(function, schema, step, seen)
        if status != due:
            mistake = _PARTIAL if status == "성공" and _is_unclosed(step) else _diagnose(due, status)
            is_minor = due == "잘림" and (status == "중단" or _hides_its_cut(step, schema))
            with share_for(_ENDING_FIRST if is_minor else None):
                fail(mistake.advice, seen | {"기대한 상태": due, "실제": status}, id=mistake.id)
            continue
        if due == "성공" and value != response_to(step, schema).parsed:
            advice = "성공이면 딕셔너리나 글이 아니라, 받은 schema로 검증한 객체를 함께 돌려주세요."
            fail(advice, seen | {"실제 값": repr(value)}, id="object-not-returned")
        if due != "성공" and value is not None:
            fail("성공이 아니면 값은 None이어야 합니다.", seen | {"실제 값": repr(value)}, id="bad-value-returned")


def _is_unclosed(step: Step) -> bool:
    return isinstance(step, str) and step.count("{") > step.count("}")


def _hides_its_cut(step: Step, schema: Schema) -> bool:
    """Its text is whole, or there is none."""
    response = response_to(step, schema)
    return response.parsed is not None or not response.text


def _diagnose(due: str, given: str) -> Mistake:
    if given not in _MISTAKES:
        return Mistake("unknown-status", "상태는 표에 적힌 문자열을 띄어쓰기까지 그대로 쓰세요.")
    return _CONFUSIONS.get((due, given), _MISTAKES[due])


def _status_and_value(function: Function, schema: Schema, step: Step, seen: Details) -> tuple[str, object]:
    response = response_to(step, schema)
    with trying(seen), explaining(slips_in_reading(step), seen):
        result = function(response, schema)
    if not (isinstance(result, tuple | list) and len(result) == 2 and isinstance(result[0], str)):
        fail(
            "어느 경우에나 (상태, 값) 두 개를 돌려주세요.", {**seen, "돌려준 값": repr(result)}, id="wrong-return-shape"
        )
    return result[0], result[1]
