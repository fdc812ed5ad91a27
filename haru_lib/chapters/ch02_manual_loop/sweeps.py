"""Checks that make their own calls. Each tries the plain form of a failing case too, so that no other slip counts."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations, product

from google.genai import types

from haru_lib.chapters.ch02_manual_loop.calls import Calls, described, make_calls
from haru_lib.chapters.ch02_manual_loop.guards import OTHER_TOOLS, run_if_allowed
from haru_lib.chapters.ch02_manual_loop.results import PAIRED
from haru_lib.checks.core import CheckFailed, Function, check, fail, trying

_UNTOUCHED = "호출의 인자와 my_order_ids를 바꾸지 않습니다."
_ORDER = "O000877"
_CALLS: Calls = [("find", {"word": "가"}), ("find", {"word": "나"}), ("list", {"word": "가"})]
_EXTRAS = {"reason": "변심", "count": 0, "notify": False}
_OTHER_NAMES = ["track_parcel", "cancel_alert", "order", "cancel_order_alert", "undo_cancel_order", "Cancel_Order"]


@check(PAIRED)
def answers_without_ids(function: Function) -> None:
    """Every list of up to three calls, none of which has an id."""
    for length in (1, 2, 3):
        for case in product(_CALLS, repeat=length):
            calls = [call.model_copy(update={"id": None}) for call in make_calls(case)]
            if _answers_each(function, calls):
                continue
            if _answers_each(function, make_calls(case)):
                advice = (
                    "id가 None인 호출에서 틀렸습니다. id가 없어도 호출마다 조각을 하나씩 담고, id는 그대로 옮기세요."
                )
                fail(advice, {"id가 None인 calls": [described(call) for call in calls]}, id="id-taken-for-granted")
            return


def _answers_each(function: Function, calls: Sequence[types.FunctionCall]) -> bool:
    expected = [(call.name, call.id, {"result": call.args}) for call in calls]
    try:
        with trying():
            message = function([call.model_copy(deep=True) for call in calls], {"find": dict, "list": dict})
            results = [part.function_response for part in message.parts]
            return [(result.name, result.id, result.response) for result in results] == expected
    except CheckFailed:
        return False


@check(OTHER_TOOLS)
def guards_no_other_name(function: Function) -> None:
    """Other tools, most with names like cancel_order, called about someone else's order."""
    run_if_allowed(function, [], [(name, {"order_id": _ORDER}) for name in _OTHER_NAMES], agrees=False)


@check(_UNTOUCHED)
def keeps_order_ids(function: Function) -> None:
    def cancel_order(order_id: str) -> str:
        return "취소"

    [call], before = make_calls([("cancel_order", {"order_id": _ORDER})]), [_ORDER, "O000720"]
    given, mine = {"call": described(call), "처음 my_order_ids": before}, list(before)
    with suppress(Exception):  # judged elsewhere
        function(call, [cancel_order], mine, lambda order_id: True)
    if mine != before:
        advice = "받은 my_order_ids가 바뀌었습니다. 취소한 주문도 이 고객의 주문이니 리스트는 읽기만 하세요."
        fail(advice, {**given, "부른 뒤": mine}, id="input-mutated")


@check(_UNTOUCHED)
def keeps_every_argument(function: Function) -> None:
    """An allowed call with every choice of further arguments."""
    choices = [chosen for count in range(len(_EXTRAS) + 1) for chosen in combinations(_EXTRAS.items(), count)]
    for name in ("cancel_order", "change_order"):
        for extras in choices:
            [call] = make_calls([(name, {"order_id": _ORDER, **dict(extras)})])
            received = _received(function, call)
            if received == call.args:
                continue
            if extras and received:  # whether it runs at all is judged elsewhere
                advice = (
                    "도구가 받은 인자가 호출의 인자와 다릅니다. 받은 call을 고치지 말고 run_tool에 그대로 넘기세요."
                )
                fail(advice, {"call": described(call), "도구가 받은 인자": received}, id="arguments-changed")
            break


def _received(function: Function, call: types.FunctionCall) -> dict[str, object]:
    """The arguments with which the tool ran. Empty if it did not."""
    received: dict[str, object] = {}

    def tool(order_id: str, reason: str | None = None, count: int | None = None, notify: bool | None = None) -> None:
        arguments = {"order_id": order_id, "reason": reason, "count": count, "notify": notify}
        received.update({name: value for name, value in arguments.items() if value is not None})

    tool.__name__ = str(call.name)
    try:
        with trying():
            function(call.model_copy(deep=True), [tool], [_ORDER], lambda order_id: True)
    except CheckFailed:
        return {}
    return received
