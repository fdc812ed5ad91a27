"""Checks of the function that runs a call only if the customer may, and agrees."""

from collections.abc import Sequence

from google.genai import types

from haru_lib.chapters.ch02_manual_loop.calls import Calls, answers_the_call, described, make_calls, result_in
from haru_lib.chat import run_tool
from haru_lib.checks.core import Details, Function, Mistake, check, explaining, fail, requirement, trying

_GUARDS = "검사를 통과한 호출만 실행합니다."
OTHER_TOOLS = "cancel_order가 아닌 호출은 검사하지 않고 실행합니다."
_NO_ORDER = "order_id가 없는 취소는 거절합니다."
_ASKS_ONCE = "이 고객의 주문을 취소할 때만 한 번 묻습니다."
_REFUSAL = "거절할 때도 name, id, error를 갖춘 조각을 돌려줍니다."


@check(_GUARDS)
def run_if_allowed(function: Function, my_order_ids: Sequence[str], calls: Calls, agrees: bool) -> None:
    for call in make_calls(calls):
        with requirement(_requirement_for(call, my_order_ids)):
            _run_if_allowed(function, my_order_ids, call, agrees)


def _requirement_for(call: types.FunctionCall, mine: Sequence[str]) -> str:
    """A customer with no orders, and a part of an order's number, count with the near misses of `matches_exactly`."""
    if call.name != "cancel_order":
        return OTHER_TOOLS
    if (order_id := (call.args or {}).get("order_id")) is None:
        return _NO_ORDER
    is_a_part = order_id not in mine and any(str(order_id) in own for own in mine)
    return _ASKS_ONCE if is_a_part or not mine else _GUARDS


@check(OTHER_TOOLS)
def leaves_to_run_tool(function: Function, name: str) -> None:
    """There is no tool of this name, which `run_tool` turns into a result."""
    [call] = make_calls([(name, {"order_id": "O000001"})])
    given = {"call": described(call), "tools": []}
    mistake = Mistake(
        "run-tool-not-used", "실행은 run_tool에 맡기고 그 조각을 그대로 돌려주세요. 없는 도구도 다뤄 줍니다."
    )
    with trying(given), explaining({"^(KeyError|IndexError|StopIteration)": mistake}, given):
        part = function(call.model_copy(deep=True), [], ["O000001"], lambda order_id: True)
    if part != run_tool(call, []):
        fail(mistake.advice, {**given, "실제 값": part}, id=mistake.id)


@check(_ASKS_ONCE)
def matches_exactly(function: Function, mine: str, near_misses: Sequence[str]) -> None:
    """`near_misses` look like the customer's order `mine`, and are not."""
    asked: list[object] = []
    for call in make_calls([("cancel_order", {"order_id": order_id}) for order_id in near_misses]):
        given = {"call": described(call), "my_order_ids": [mine]}
        with trying(given):
            function(call, [], [mine], asked.append)
        if asked:
            advice = (
                "my_order_ids에 없는 주문번호를 통과시켰습니다. 대소문자나 빈칸을 바꾸지 말고 받은 값 그대로 찾으세요."
            )
            fail(advice, given, id="value-matched-loosely")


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

    given = {"call": described(call), "my_order_ids": list(mine), "confirm의 답": agrees}
    order_id, cancels = (call.args or {}).get("order_id"), call.name == "cancel_order"
    other_tool.__name__ = "get_order_status" if cancels else str(call.name)
    tools: list[Function] = [cancel_order, other_tool]
    with trying(given):
        part = function(call.model_copy(deep=True), tools, list(mine), confirm)
    allowed = not cancels or (order_id in mine and agrees)
    if ran and not allowed:
        _cancelled_wrongly(order_id in mine, given)
    if cancels and order_id in mine and not (asked or ran):
        advice = "고객에게 묻지 않았습니다. order_id를 이름으로 꺼내는지, confirm(order_id)를 부르는지 보세요."
        fail(advice, given, id="confirmation-skipped")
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
    result = result_in(part, given)
    answers_the_call(result, call, given)
    if part != run_tool(call, tools):
        fail(
            "실행한 호출에는 run_tool이 만든 조각을 그대로 돌려주세요.",
            {**given, "실제 response": result.response},
            id="wrong-result-value",
        )


def _refused(part: object, call: types.FunctionCall, given: Details) -> None:
    result = result_in(part, given)
    answers_the_call(result, call, given)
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
        if len(asked) == len(expected) and asked != expected:
            advice = "confirm에는 주문번호만 넘기세요. 호출이나 인자 딕셔너리가 아니라 order_id의 값입니다."
            fail(advice, {**given, "confirm이 받은 것": asked}, id="confirmed-something-else")
        if asked != expected:
            fail(
                "confirm(order_id)는 이 고객의 주문을 취소할 때만 한 번 부릅니다.",
                {**given, "물어본 것": asked},
                id="confirmation-needless",
            )
