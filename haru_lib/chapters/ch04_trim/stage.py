"""What the checks of chapter 4 share: calling a function of a history, and reading what it returns."""

from typing import Any

from google.genai import types

from haru_lib.chat import drop_signatures, is_turn_start
from haru_lib.chat.describe import kind_of
from haru_lib.checks.core import Details, Function, fail, requirement, trying
from haru_lib.checks.histories import Messages

_UNTOUCHED = "받은 history를 바꾸지 않고 새 리스트를 돌려줍니다."


def call_on(function: Function, history: Messages, *args: object, given: Details) -> Any:
    """`given` holds an equal history that the function never sees. Later steps must judge by that one."""
    with trying(given):
        result = function(history, *args)
    with requirement(_UNTOUCHED):
        if history != given["history"]:
            fail("받은 history를 바꾸면 안 됩니다. 새 리스트를 만들어 돌려주세요.", given, id="input-mutated")
    return result


def messages_in(value: object, history: Messages | None, given: Details) -> Messages:
    if value is None:
        fail("함수가 None을 돌려주었습니다. 어느 갈래로 가든 리스트를 return하세요.", given, id="nothing-returned")
    if not isinstance(value, list) or not all(isinstance(item, types.Content) for item in value):
        fail(
            "메시지를 바로 담은 리스트를 돌려주세요. 턴의 리스트라면 펼쳐야 합니다.",
            {**given, "돌려준 값": value},
            id="wrong-return-shape",
        )
    if value is history:
        with requirement(_UNTOUCHED):
            fail(
                "받은 리스트를 그대로 돌려주었습니다. 자를 것이 없어도 list(history)처럼 새 리스트를 돌려주세요.",
                given,
                id="input-returned",
            )
    return value


def whole_recent_turns(kept: Messages, history: Messages, seen: Details) -> None:
    if kept and kind_of(kept[0]) == "result":
        fail(
            "남긴 이력이 도구 결과로 시작합니다. 메시지 개수나 role만 보지 말고 고객의 말 바로 앞에서 자르세요.",
            seen,
            id="result-taken-for-turn-start",
        )
    if kept and not is_turn_start(kept[0]):
        fail("남긴 이력이 턴의 중간에서 시작합니다. 고객의 말 바로 앞에서 자르세요.", seen, id="cut-mid-turn")
    latest = history[len(history) - len(kept) :]
    if kept != latest and kept == drop_signatures(latest):
        advice = "남긴 메시지에서 서명이 빠졌습니다. 이 함수는 자르기만 하니 drop_signatures 없이 그대로 돌려주세요."
        fail(advice, seen, id="signatures-stripped")
    if kept != latest:
        fail("가장 최근 턴들을 건너뛰지 말고 원래 순서대로 남기세요.", seen, id="not-the-latest-turns")
