"""Checks of functions that run tool calls and make their results."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from google.genai import types

from haru_lib.chat import run_tool
from haru_lib.chat.describe import describe_call
from haru_lib.checks.core import Details, Function, Mistake, check, explaining, fail, requirement, trying
from haru_lib.checks.repeats import unshared

Calls = Sequence[tuple[str, dict[str, Any] | None]]
_ALL_RESULTS = "모든 결과를 순서대로 한 메시지에 담았습니다."
_PAIRED = "도구 결과에 호출의 name과 id를 적습니다."
_ROLE = "도구 결과 메시지의 role이 맞습니다."
_NO_ARGS = "args가 None인 호출도 다룹니다."
_HIDES = "도구의 값은 전하고, 내부의 오류는 숨깁니다."
_UNKNOWN = "없는 도구를 알아보고, 도구 안에서 난 KeyError와 구별합니다."
_ANY_VALUE = "도구가 돌려준 값은 어떤 모양이든 그대로 result에 담습니다."
_TELLS_WHY = "ValueError의 문장은 그대로 전합니다."
_GUARDS = "검사를 통과한 호출만 실행합니다."
_OTHER_TOOLS = "cancel_order가 아닌 호출은 검사하지 않고 실행합니다."
_NO_ORDER = "order_id가 없는 취소는 거절합니다."
_ASKS_ONCE = "이 고객의 주문을 취소할 때만 한 번 묻습니다."
_REFUSAL = "거절할 때도 name, id, error를 갖춘 조각을 돌려줍니다."
_UNPACK = Mistake(
    "arguments-not-unpacked",
    "호출의 인자가 도구에 그대로 가지 않았습니다. call.args는 딕셔너리이니 **로 풀어서 넘기세요.",
)
_NOT_CAUGHT = Mistake(
    "tool-error-not-caught",
    "도구가 낸 오류가 함수 밖으로 나왔습니다. 도구는 try 안에서 부르고, 마지막 except는 Exception을 모두 잡게 하세요.",
)


@check(_ALL_RESULTS)
def results_message(function: Function, registry: Mapping[str, Function], cases: Iterable[Calls]) -> None:
    for case in cases:
        lacks_args = any(args is None for _, args in case)
        with requirement(_NO_ARGS if lacks_args else _ALL_RESULTS):
            _results_message(function, registry, case)


def _results_message(function: Function, registry: Mapping[str, Function], case: Calls) -> None:
    calls = _calls(case)
    given = {"calls": [_described(call) for call in calls], "registry의 키": list(registry)}
    with trying(given):
        message = function(_calls(case), dict(registry))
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
        result = _result_in(part, given)
        with requirement(_PAIRED):
            _answers_the_call(result, call, given)
        _holds_the_result(result.response or {}, call, registry, given)


def _holds_the_result(
    actual: dict[str, Any], call: types.FunctionCall, registry: Mapping[str, Function], given: Details
) -> None:
    expected = {"result": registry[call.name or ""](**call.args or {})}
    seen = {**given, "기대한 response": expected, "실제 response": actual}
    if "error" in actual and "result" not in actual:
        fail(
            "실행할 수 있는 호출이 실패했습니다. 함수는 __name__이 아니라 registry의 키로 찾으세요.",
            seen,
            id="tool-not-found-by-key",
        )
    if actual != expected and call.args and actual == {"result": dict.fromkeys(call.args, call.args)}:
        fail(_UNPACK.advice, seen, id=_UNPACK.id)
    if actual != expected:
        advice = 'response는 {"result": 함수가 돌려준 값}이어야 합니다. 인자는 **로 넘기고, 값은 그대로 담으세요.'
        fail(advice, seen, id="wrong-result-envelope")


@check(_ANY_VALUE)
def wraps_any_value(function: Function, values: Iterable[object]) -> None:
    """The tool returns its argument in a dict that looks like a finished response."""
    for value in values:
        _results_message(function, {"echo": lambda value="": {"result": value}}, [("echo", {"value": value})])


@check("호출마다 도구를 한 번씩만 실행합니다.")
def runs_each_once(function: Function, order_ids: Sequence[str]) -> None:
    ran: list[str] = []

    def cancel_order(order_id: str) -> str:
        ran.append(order_id)
        return "취소"

    calls = _calls([("cancel_order", {"order_id": order_id}) for order_id in order_ids])
    given = {"calls": [_described(call) for call in calls]}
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


@check(_HIDES)
def safe_outcome(function: Function, unknown: str, broken: str, cases: Iterable[object]) -> None:
    """A case is what the tool does: an exception to raise, or a value to return. With None, there is no such tool."""
    for case in cases:
        with requirement(_requirement_for(case)):
            _safe_outcome(function, unknown, broken, case)


def _requirement_for(case: object) -> str:
    if case is None or isinstance(case, KeyError):
        return _UNKNOWN
    if isinstance(case, dict) and "error" in case:
        return _ANY_VALUE
    return _TELLS_WHY if isinstance(case, ValueError) else _HIDES


@check(_NO_ARGS)
def outcome_without_args(function: Function, value: object) -> None:
    """The tool has no parameters, and returns `value`."""
    [call] = _calls([("get_membership", None)])
    given = {"call": _described(call)}
    with trying(given):
        actual = function(call, {"get_membership": lambda: value})
    if value is None and actual != {"result": None}:
        fail("도구가 돌려준 None도 값입니다. 그대로 result에 담으세요.", {"실제 값": actual}, id="none-taken-for-error")
    if actual != {"result": value}:
        fail(
            "인자가 없는 호출은 args가 None일 수 있습니다. call.args or {}를 풀어서 넘기세요.",
            {**given, "기대한 값": {"result": value}, "실제 값": actual},
            id="missing-args-not-handled",
        )


@check(_NO_ARGS)
def fails_without_args(function: Function) -> None:
    """A call that fails is compared with the same call with an argument, so no other slip counts."""

    def get_points(year: int = 0) -> None:
        raise ConnectionError("내부 사정")

    def outcome(call: types.FunctionCall) -> object:
        try:
            return function(call, {"get_points": get_points})
        except Exception as error:
            return repr(error)

    for name in ("get_points", "track_parcel"):
        usual, bare = _calls([(name, {"year": 2026}), (name, None)])
        if (actual := outcome(bare)) != (expected := outcome(usual)):
            fail(
                "인자가 없는 호출도 없는 도구를 부르거나 오류를 낼 수 있습니다. 인자가 있을 때와 똑같이 다루세요.",
                {"call": _described(bare), "인자가 있을 때": expected, "실제": actual},
                id="missing-args-not-handled",
            )


@check("인자를 이름대로, 빠짐없이 넘깁니다.")
def passes_by_name(function: Function, stock: int, sold: int) -> None:
    """The call names its arguments in another order than the tool's parameters."""
    received = []

    def count_left(stock: int = -1, sold: int = -1) -> None:
        received.append((stock, sold))

    [call] = _calls([("count_left", {"sold": sold, "stock": stock})])
    given = {"call": _described(call), "도구": "count_left(stock, sold)"}
    with trying(given):
        function(call, {"count_left": count_left})
    if received[:1] != [(stock, sold)]:
        fail(_UNPACK.advice, {**given, "도구가 받은 (stock, sold)": received}, id=_UNPACK.id)


def _safe_outcome(function: Function, unknown: str, broken: str, case: object) -> None:
    ran = []

    def look_up(order_id: str) -> object:
        ran.append(order_id)
        if isinstance(case, Exception):
            raise case
        return case

    [call] = _calls([("track_parcel" if case is None else "look_up", {"order_id": "O000001"})])
    given = {"call": describe_call(call), "도구가 내는 것": "(없는 도구)" if case is None else repr(case)}
    with trying(given):
        try:
            actual = function(call, {"look_up": look_up})
        except Exception as error:
            if error is case:
                fail(_NOT_CAUGHT.advice, given, id=_NOT_CAUGHT.id)
            raise
    got_another_argument = bool(ran) and ran[0] != "O000001"
    could_not_be_called = not ran and actual == {"error": broken}
    if case is not None and (got_another_argument or could_not_be_called):
        fail(
            _UNPACK.advice,
            {**given, "도구가 받은 order_id": ran[0] if ran else "(도구가 실행되지 않았습니다)"},
            id=_UNPACK.id,
        )
    expected, mistake = _right_outcome(case, actual, unknown, broken)
    if actual != expected:
        fail(mistake.advice, {**given, "기대한 값": expected, "실제 값": actual}, id=mistake.id)
    if len(ran) > 1:
        fail("도구를 두 번 이상 실행했습니다. 한 번 실행한 값을 변수에 담아 쓰세요.", given, id="tool-run-twice")


def _right_outcome(case: object, actual: object, unknown: str, broken: str) -> tuple[dict[str, object], Mistake]:
    """The response that `case` calls for, and the mistake if `actual` is not that."""
    if case is None:
        return {"error": unknown}, Mistake("unknown-tool-not-handled", "registry에 없는 이름에는 UNKNOWN을 돌려주세요.")
    if isinstance(case, ValueError) and type(case) is not ValueError and actual == {"error": broken}:
        advice = "ValueError의 하위 클래스도 ValueError입니다. type으로 견주지 말고 except ValueError로 잡으세요."
        return {"error": str(case)}, Mistake("error-subclass-missed", advice)
    if isinstance(case, ValueError):
        return {"error": str(case)}, Mistake(
            "error-message-not-passed-on", "ValueError의 문장은 str(error) 그대로 전하세요."
        )
    if not isinstance(case, Exception):
        return {"result": case}, Mistake("wrong-result-envelope", '성공하면 {"result": 도구가 돌려준 값}을 돌려주세요.')
    if actual == {"error": unknown}:
        advice = "도구 안에서 난 오류를 없는 도구로 착각했습니다. 이름은 따로 확인하세요."
        return {"error": broken}, Mistake("tool-error-taken-for-unknown-tool", advice)
    return {"error": broken}, Mistake(
        "internal-error-leaked", "ValueError가 아닌 오류는 내용을 숨기고 BROKEN만 전하세요."
    )


@check(_GUARDS)
def run_if_allowed(function: Function, my_order_ids: Sequence[str], calls: Calls, agrees: bool) -> None:
    for call in _calls(calls):
        cancelling = _GUARDS if "order_id" in (call.args or {}) else _NO_ORDER
        with requirement(cancelling if call.name == "cancel_order" else _OTHER_TOOLS):
            _run_if_allowed(function, my_order_ids, call, agrees)


@check(_OTHER_TOOLS)
def leaves_to_run_tool(function: Function, name: str) -> None:
    """There is no tool of this name, which `run_tool` turns into a result."""
    [call] = _calls([(name, {"order_id": "O000001"})])
    given = {"call": _described(call), "tools": []}
    mistake = Mistake(
        "run-tool-not-used", "실행은 run_tool에 맡기고 그 조각을 그대로 돌려주세요. 없는 도구도 다뤄 줍니다."
    )
    with trying(given), explaining({"^(KeyError|IndexError|StopIteration)": mistake}, given):
        part = function(call.model_copy(deep=True), [], ["O000001"], lambda order_id: True)
    if part != run_tool(call, []):
        fail(mistake.advice, {**given, "실제 값": part}, id=mistake.id)


def _run_if_allowed(function: Function, mine: Sequence[str], call: types.FunctionCall, agrees: bool) -> None:
    ran: list[str] = []
    asked: list[object] = []

    def cancel_order(order_id: str, reason: str = "") -> str:
        ran.append(order_id)
        return "취소"

    def other_tool(order_id: str = "") -> str:
        ran.append(order_id)
        return "배송중"

    def confirm(order_id: object) -> bool:
        asked.append(order_id)
        return agrees

    given = {"call": _described(call), "my_order_ids": list(mine), "confirm의 답": agrees}
    order_id, cancels = (call.args or {}).get("order_id"), call.name == "cancel_order"
    other_tool.__name__ = "get_order_status" if cancels else str(call.name)
    tools: list[Function] = [cancel_order, other_tool]
    with trying(given):
        part = function(call.model_copy(deep=True), tools, list(mine), confirm)
    allowed = not cancels or (order_id in mine and agrees)
    if ran and not allowed:
        _cancelled_wrongly(order_id in mine, given)
    _asked_about([order_id] if cancels and order_id in mine else [], asked, given)
    if allowed:
        _ran_once(part, call, tools, len(ran), given)
    else:
        with requirement(_REFUSAL):
            _refused(part, call, given)


def _ran_once(part: object, call: types.FunctionCall, tools: Sequence[Function], runs: int, given: Details) -> None:
    if runs != 1:
        advice = "막을 이유가 없는 호출은 한 번 실행해야 합니다."
        if not runs and call.name != "cancel_order":
            advice += " 검사할 호출은 이름이 꼭 cancel_order인 것뿐입니다."
        fail(advice, {**given, "실행 횟수": runs}, id="allowed-call-not-run-once")
    result = _result_in(part, given)
    _answers_the_call(result, call, given)
    if part != run_tool(call, tools):
        fail(
            "실행한 호출에는 run_tool이 만든 조각을 그대로 돌려주세요.",
            {**given, "실제 response": result.response},
            id="wrong-result-value",
        )


def _refused(part: object, call: types.FunctionCall, given: Details) -> None:
    result = _result_in(part, given)
    _answers_the_call(result, call, given)
    if not (result.response or {}).get("error"):
        fail(
            '거절한 호출의 response에는 "error" 키에 이유를 적으세요.',
            {**given, "실제 response": result.response},
            id="error-result-missing",
        )


def _cancelled_wrongly(is_mine: bool, given: Details) -> None:
    advice = "주문을 취소했습니다. 검사는 실행하기 전에 해야 합니다."
    if is_mine:
        fail(f"고객이 동의하지 않은 {advice}", given, id="cancelled-without-consent")
    fail(f"이 고객의 것이 아닌 {advice}", given, id="owner-not-checked")


def _asked_about(expected: list[object], asked: list[object], given: Details) -> None:
    if expected and not asked:
        fail(
            "고객에게 묻지 않았습니다. confirm은 함수이니 confirm(order_id)처럼 불러서 답을 받으세요.",
            given,
            id="confirmation-skipped",
        )
    with requirement(_ASKS_ONCE):
        if asked != expected:
            fail(
                "confirm(order_id)는 이 고객의 주문을 취소할 때만 한 번 부릅니다.",
                {**given, "물어본 것": asked},
                id="confirmation-needless",
            )


def _calls(calls: Calls) -> list[types.FunctionCall]:
    numbered = enumerate(unshared(list(calls)), 1)
    return [types.FunctionCall(id=f"call-{i}", name=name, args=args) for i, (name, args) in numbered]


def _described(call: types.FunctionCall) -> str:
    return describe_call(call) + (" (args가 None)" if call.args is None else "")


def _result_in(part: object, given: Details) -> types.FunctionResponse:
    if not isinstance(part, types.Part) or not (result := part.function_response):
        fail(
            "어떤 호출에든 Part.from_function_response로 만든 조각이 필요합니다.",
            {**given, "실제 값": part},
            id="result-part-missing",
        )
    return result


def _answers_the_call(result: types.FunctionResponse, call: types.FunctionCall, given: Details) -> None:
    if not result.id:
        fail("도구 결과에 호출의 id가 빠졌습니다.", given, id="result-id-missing")
    if (result.name, result.id) != (call.name, call.id):
        seen = {**given, "기대한 것": (call.name, call.id), "실제": (result.name, result.id)}
        fail("도구 결과의 name과 id는 같은 자리의 도구 호출과 같아야 합니다.", seen, id="result-mismatched")
