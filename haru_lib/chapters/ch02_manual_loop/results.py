"""Checks of the function that answers all the calls of a reply in one message."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from google.genai import types

from haru_lib.chapters.ch02_manual_loop.calls import (
    NO_ARGS,
    UNPACK,
    Calls,
    answers_the_call,
    described,
    make_calls,
    result_in,
)
from haru_lib.checks.core import (
    CheckFailed,
    Details,
    Function,
    Mistake,
    check,
    explaining,
    fail,
    requirement,
    share_for,
    trying,
)

_ALL_RESULTS = "모든 결과를 순서대로 한 메시지에 담았습니다."
PAIRED = "도구 결과에 호출의 name과 id를 적습니다."
_ANY_VALUE = "인자와 도구가 돌려준 값은 어떤 순서나 모양이든 그대로 전합니다."
_ROLE = "도구 결과 메시지의 role이 맞습니다."
_DROPPED = Mistake(
    "arguments-dropped",
    "부른 도구에 필요한 인자가 모자랍니다. 호출마다 그 이름의 도구에 call.args를 빠짐없이 **로 넘기는지 보세요.",
)
_ENVELOPE = Mistake("wrong-result-envelope", 'response는 어떤 값이든 {"result": 함수가 돌려준 값} 모양이어야 합니다.')
_OTHER_VALUE = Mistake(
    "wrong-result-envelope",
    "result의 값이 다릅니다. 그 호출의 도구를 그 호출의 인자로(**) 실행한 값을 그대로 담았는지 보세요.",
)
_NOT_BY_KEY = Mistake(
    "tool-not-found-by-key", "registry에 있는 도구를 찾지 못했습니다. 함수는 registry[call.name]으로 찾으세요."
)
_CALL_FAILED = Mistake(
    "error-for-valid-call", "실행할 수 있는 호출에 error를 담았습니다. try로 감쌌다면 풀고 오류를 읽어 보세요."
)


@check(_ALL_RESULTS)
def results_message(function: Function, registry: Mapping[str, Function], cases: Iterable[Calls]) -> None:
    for case in cases:
        lacks_args = any(args is None for _, args in case)
        with requirement(NO_ARGS if lacks_args else _ALL_RESULTS):
            try:
                _results_message(function, registry, case)
            except CheckFailed as failure:
                with share_for(_ANY_VALUE if _garbles_arguments(failure, case) else None):
                    raise


def _garbles_arguments(failure: CheckFailed, case: Calls) -> bool:
    """Only the calls with several arguments hold a 0, or name them in another order than the tool does."""
    return failure.misconception in (_DROPPED.id, _OTHER_VALUE.id) and any(len(args or {}) > 1 for _, args in case)


def _results_message(function: Function, registry: Mapping[str, Function], case: Calls) -> None:
    calls = make_calls(case)
    given = {"calls": [described(call) for call in calls], "registry의 키": list(registry)}
    with trying(given), explaining({r"<lambda>\(\) missing \d+ required": _DROPPED}, given):
        message = function(make_calls(case), dict(registry))
    if not isinstance(message, types.Content):
        fail(
            "types.Content 하나를 돌려주세요. 결과가 여럿이어도 메시지는 하나입니다.",
            {"돌려준 값": message},
            id="wrong-return-shape",
        )
    with requirement(_ROLE):
        if message.role != "user":
            fail('도구 결과를 담은 메시지의 role은 "user"입니다.', {"실제 role": message.role}, id="wrong-role")
    if len(message.parts or []) != len(calls):
        fail("도구 호출마다 조각이 하나씩 있어야 합니다.", {**given, "돌려준 메시지": message}, id="results-miscounted")
    for call, part in zip(calls, message.parts or [], strict=True):
        result = result_in(part, given)
        with requirement(PAIRED):
            answers_the_call(result, call, given)
        _holds_the_result(result.response or {}, call, registry, given)


def _holds_the_result(
    actual: dict[str, Any], call: types.FunctionCall, registry: Mapping[str, Function], given: Details
) -> None:
    expected = {"result": registry[call.name or ""](**call.args or {})}
    seen = {**given, "기대한 response": expected, "실제 response": actual}
    if actual != expected:
        mistake = _mistake_in(actual, expected["result"], call)
        fail(mistake.advice, seen, id=mistake.id)


def _mistake_in(response: dict[str, Any], value: object, call: types.FunctionCall) -> Mistake:
    """Of a `response` that does not hold the tool's `value` as it should."""
    if response == value or value in response.values():
        return _ENVELOPE
    if "error" in response and "result" not in response:
        is_unknown = any(sign in str(response["error"]) for sign in ("없는 도구", repr(call.name)))
        return _NOT_BY_KEY if is_unknown else _CALL_FAILED
    if call.args and response in [
        {"result": dict.fromkeys(call.args, call.args)},
        {"result": {k: k for k in call.args}},
    ]:
        return UNPACK
    return _OTHER_VALUE if list(response) == ["result"] else _ENVELOPE


@check(_ANY_VALUE)
def wraps_any_value(function: Function, values: Iterable[object]) -> None:
    """The tool returns its argument in a dict that looks like a finished response. Another's looks like an error."""
    for value in values:
        _results_message(function, {"echo": lambda value="": {"result": value}}, [("echo", {"value": value})])
    _results_message(function, {"find": lambda: {"error": "품절"}}, [("find", {})])


@check("호출마다 도구를 한 번씩만 실행합니다.")
def runs_each_once(function: Function, order_ids: Sequence[str]) -> None:
    ran: list[str] = []

    def cancel_order(order_id: str) -> str:
        ran.append(order_id)
        return "취소"

    calls = make_calls([("cancel_order", {"order_id": order_id}) for order_id in order_ids])
    given = {"calls": [described(call) for call in calls]}
    with trying(given):
        function(calls, {"cancel_order": cancel_order})
    seen = {**given, "실행한 주문": ran}
    if len(ran) > len(order_ids):
        fail(
            "도구를 두 번 이상 실행했습니다. print 안에서 불러도 실행됩니다. 한 번 실행한 값을 변수에 담아 쓰세요.",
            seen,
            id="tool-run-twice",
        )
    if len(ran) < len(order_ids):
        fail(
            "실행하지 않은 호출이 있습니다. 호출이 몇 개든, 똑같은 호출이든 모두 실행하세요.",
            seen,
            id="calls-not-run-once-each",
        )
