"""Checks of the server that a student writes for one customer."""

import re
from collections import Counter
from collections.abc import Mapping

from mcp.server import MCPServer
from mcp.types import CallToolResult

from haru_lib.chapters.ch14_mcp.stage import (
    call_once,
    first_text,
    hides_its_reason,
    server_from,
    slip_in,
    staging,
    tools_of,
    value_in,
)
from haru_lib.checks.core import Details, Function, Mistake, check, fail, requirement, share_for
from haru_lib.shop import CustomerSession

PARAMETERS = {"get_tracking_no": "order_id", "count_orders": "status"}

_NOTHING_ELSE = "표에 없는 도구나 매개변수나 키를 내놓지 않습니다."
_UNSHIPPED = ("결제완료", "상품준비중", "취소")
_STATUSES = (*_UNSHIPPED, "배송중", "배송완료")
_WRONG_VALUE = {
    "get_tracking_no": "get_tracking_no는 carrier와 tracking_no, 두 키만 든 딕셔너리를 돌려줍니다.",
    "count_orders": 'count_orders는 그 고객의 주문 가운데 status가 같은 것을 세어 {"count": 개수}로 돌려줍니다.',
}

_CRASHES = Mistake("tool-crashes", "도구 안에서 오류가 났습니다. 서버의 로그를 보세요.")
_HIDDEN = Mistake(
    "reason-hidden", "이유가 전해지지 않았습니다. raise ToolError(...)가 아닌 오류의 글은 서버의 로그에만 남습니다."
)
_NOT_UNWRAPPED = Mistake(
    "orders-not-unwrapped", 'get_my_orders()가 주는 것은 딕셔너리입니다. 주문의 리스트는 그 안의 "orders"에 있습니다.'
)
_WRONG_LOOKUP = Mistake(
    "wrong-lookup",
    "꺼내려는 키가 없습니다. 택배사와 운송장 번호는 그 고객의 login.get_delivery_status(order_id)가 줍니다.",
)
_ERROR_UNCHECKED = Mistake(
    "error-not-checked-first",
    '찾지 못한 주문의 딕셔너리에는 "error"뿐입니다. 다른 키를 꺼내기 전에 "error"가 있는지 보세요.',
)
_KEY_NOT_FOUND = re.compile(r"KeyError: '[A-Za-z_]+'")  # as opposed to one that was raised with a reason
# By a sign in the server's log: after a call that must succeed, and after one that must fail with its reason.
_IN_A_SUCCESS = {
    "string indices must be integers": _NOT_UNWRAPPED,
    "'str' object has no attribute 'get'": _NOT_UNWRAPPED,
    "should be a valid dictionary": Mistake("not-a-dictionary", "도구는 값을 표에 적힌 딕셔너리에 담아 돌려줍니다."),
    "should be a valid string": Mistake(
        "return-hint-mismatched", "돌려준 값이 -> 뒤의 타입 힌트와 맞지 않습니다. dict[str, Any]로 적으세요."
    ),
    **{f"KeyError: '{key}'": _WRONG_LOOKUP for key in ("carrier", "tracking_no")},
}
_IN_A_FAILURE = {
    "input_type=ToolError": Mistake("error-returned", "ToolError를 return했습니다. 예외는 raise로 내세요."),
    **{f"KeyError: '{key}'": _ERROR_UNCHECKED for key in ("carrier", "tracking_no", "status")},
    **{f"← {name}": _CRASHES for name in ("NameError", "TypeError", "AttributeError")},
}


@check("두 도구가 그 고객의 값을 돌려줍니다.")
def delivery_server(
    make: Function, customer_id: str, *, tracking: Mapping[str, tuple[str, str]], counts: Mapping[str, int]
) -> None:
    with staging({"고객": customer_id}):
        server = server_from(make, customer_id)
        tools = tools_of(server)
    for name, parameter in PARAMETERS.items():
        if name not in tools:
            advice = "서버에 없는 도구가 있습니다. 함수 이름과 그 위의 @server.tool()을 확인하세요."
            fail(advice, {"없는 도구": name, "있는 도구": list(tools)}, id="tool-missing")
        schema = tools[name].input_schema
        if parameter not in schema.get("properties", {}):
            fail("매개변수의 이름은 표와 같아야 합니다.", {name: schema}, id="parameter-renamed")
        _only(parameter, schema.get("required", []), name)
    for order_id, (carrier, number) in tracking.items():
        _gives(server, customer_id, "get_tracking_no", order_id, {"carrier": carrier, "tracking_no": number})
    for status, count in counts.items():
        with share_for("상태가 똑같은 주문만 셉니다." if _is_nearly_a_status(status) else None):
            _gives(server, customer_id, "count_orders", status, {"count": count})
    with requirement(_NOTHING_ELSE):
        if others := [name for name in tools if name not in PARAMETERS]:
            advice = "서버에 등록한 함수는 모델이 모두 부를 수 있습니다. 표에 적힌 두 도구만 등록하세요."
            fail(advice, {"더 있는 도구": others}, id="unwanted-tools")
        for name, parameter in PARAMETERS.items():
            _only(parameter, list(tools[name].input_schema["properties"]), name)
            if parameter not in tools[name].input_schema.get("required", []):
                advice = (
                    "매개변수에 기본값이 있으면 모델이 그 인자를 빼고 부를 수 있습니다. 표처럼 기본값 없이 적으세요."
                )
                fail(advice, {"도구": name, "매개변수": parameter}, id="parameter-optional")
    with requirement("도구마다 설명이 있습니다."):
        for name in PARAMETERS:
            if not (tools[name].description or "").strip():
                advice = "도구의 독스트링이 없습니다. 모델은 이 설명으로 도구를 고릅니다."
                fail(advice, {"도구": name}, id="no-docstring")


def serves_every_status(make: Function) -> None:
    """Between them, these customers have orders of every status. One order of each shipped status is tracked."""
    for customer_id in ("C014", "C065", "C039", "C007"):
        login = CustomerSession(customer_id)
        orders = login.get_my_orders()["orders"]
        shipped = {order["status"]: order["order_id"] for order in orders if order["status"] not in _UNSHIPPED}
        deliveries = map(login.get_delivery_status, shipped.values())
        tracking = {it["order_id"]: (it["carrier"], it["tracking_no"]) for it in deliveries}
        delivery_server(make, customer_id, tracking=tracking, counts=Counter(order["status"] for order in orders))


@check("운송장 번호를 줄 수 없으면 이유와 함께 실패합니다.")
def tracking_refused(make: Function, customer_id: str, reasons: Mapping[str, str]) -> None:
    """`reasons` has, for each order, words that the failure must hold."""
    for order_id, reason in reasons.items():
        seen: Details = {"고객": customer_id, "주문번호": order_id}
        with staging(seen) as logged:
            result = call_once(server_from(make, customer_id), "get_tracking_no", {"order_id": order_id})
        seen = {**seen, "클라이언트가 받은 글": first_text(result)}
        if not result.is_error:
            advice = (
                "실패해야 할 호출이 성공으로 돌아왔습니다. "
                '"error"가 있거나 운송장 번호가 빈 문자열이면, return하지 말고 ToolError를 raise하세요.'
            )
            fail(advice, seen, id="failure-sent-as-success" if _ever_fails(make) else "never-fails")
        if hides_its_reason(result, "get_tracking_no"):
            log = "\n".join(logged)
            mistake = slip_in(log, _IN_A_FAILURE) or (_CRASHES if _KEY_NOT_FOUND.search(log) else _HIDDEN)
            is_silent = mistake == _HIDDEN and not _ever_says_why(make)
            fail(mistake.advice, {**seen, "서버의 로그": log}, id="reason-never-told" if is_silent else mistake.id)
        if reason not in first_text(result):
            if re.search(r"\{[A-Za-z_]", first_text(result)):
                fail("중괄호가 값으로 바뀌지 않았습니다. 따옴표 앞에 f를 붙이세요.", seen, id="f-missing")
            fail("ToolError의 글에 문제에서 정한 내용을 넣으세요.", {**seen, "들어갈 말": reason}, id="reason-missing")
        if all(first_text(result).count(status) == 1 for status in _UNSHIPPED):
            advice = '상태를 늘어놓으면 이 주문이 어느 것인지 알 수 없습니다. 조회한 "status"의 값을 넣으세요.'
            fail(advice, seen, id="statuses-listed")


def _ever_fails(make: Function) -> bool:
    return any(result.is_error for result in _untrackable(make))


def _ever_says_why(make: Function) -> bool:
    return any(result.is_error and not hides_its_reason(result, "get_tracking_no") for result in _untrackable(make))


def _untrackable(make: Function) -> list[CallToolResult]:
    """The results for an order that does not exist, and for one that is not shipped yet."""
    with staging({"고객": "C021"}):
        server = server_from(make, "C021")
        return [call_once(server, "get_tracking_no", {"order_id": it}) for it in ("O999999", "O000197")]


@check("고객마다 만든 서버가 서로 섞이지 않습니다.")
def separate_servers(
    make: Function, status: str, counts: Mapping[str, int], *, shipped: Mapping[str, str] | None = None
) -> None:
    """Every customer's server is made before any is asked. `shipped` has the owner of each order to track."""
    with staging({"고객": list(counts)}):
        servers = {customer_id: server_from(make, customer_id) for customer_id in counts}
        results = {key: call_once(server, "count_orders", {"status": status}) for key, server in servers.items()}
    actual = {customer_id: value_in(result) for customer_id, result in results.items()}
    if actual != {customer_id: {"count": count} for customer_id, count in counts.items()}:
        fail(
            "다른 고객의 값으로 답했습니다. 서버와 로그인 세션은 전역 변수에 두지 말고 함수 안에서 만드세요.",
            {"상태": status, "기대한 개수": dict(counts), "실제 값": actual},
            id="customers-mixed",
        )
    for order_id, owner in (shipped or {}).items():
        _tracked_by_owner_alone(servers, order_id, owner)


def _tracked_by_owner_alone(servers: Mapping[str, MCPServer], order_id: str, owner: str) -> None:
    number = CustomerSession(owner).get_delivery_status(order_id)["tracking_no"]
    for customer_id, server in servers.items():
        seen: Details = {"서버의 고객": customer_id, "주문번호": order_id, "주문한 고객": owner}
        with staging(seen):
            result = call_once(server, "get_tracking_no", {"order_id": order_id})
        is_refused = number not in str(value_in(result))  # how it is refused is another requirement
        if is_refused == (customer_id == owner):
            advice = "다른 고객의 주문으로 답했습니다. 로그인 세션과 조회한 값은 서버마다 따로, 함수 안에 두세요."
            fail(advice, {**seen, "클라이언트가 받은 글": first_text(result)}, id="customers-mixed")


def _only(parameter: str, found: list[str], name: str) -> None:
    if others := [other for other in found if other != parameter]:
        if not re.search("customer|user|member|login|cid|고객", " ".join(others), re.IGNORECASE):
            fail(
                "도구에는 표에 적힌 매개변수만 두세요.",
                {"도구": name, "더 있는 매개변수": others},
                id="extra-parameter",
            )
        fail(
            "도구에는 표에 적힌 매개변수만 두세요. 인자는 모델이 채우므로, 고객은 서버를 만들 때 받은 값으로 정합니다.",
            {"도구": name, "더 있는 매개변수": others},
            id="customer-as-argument",
        )


def _is_part_of_a_status(words: str) -> bool:
    return words not in _STATUSES and any(words in status for status in _STATUSES)


def _is_nearly_a_status(words: str) -> bool:
    return _is_part_of_a_status(words) or words != words.strip()


def _gives(server: MCPServer, customer_id: str, name: str, argument: str, expected: Mapping[str, object]) -> None:
    seen: Details = {"고객": customer_id, "호출": f"{name}({argument!r})"}
    with staging(seen) as logged:
        result = call_once(server, name, {PARAMETERS[name]: argument})
    if hides_its_reason(result, name):
        log = "\n".join(logged)
        mistake = slip_in(log, _IN_A_SUCCESS) or _CRASHES
        fail(mistake.advice, {**seen, "서버의 로그": log}, id=mistake.id)
    seen = {**seen, "기대한 값": expected, "실제 값": value_in(result)}
    if result.is_error:
        advice = (
            "성공해야 할 호출이 실패했습니다. 받은 customer_id로 로그인했는지, ToolError를 내는 조건이 맞는지 보세요."
        )
        fail(advice, seen, id="own-order-refused")
    if isinstance(value := value_in(result), dict) and value.items() > expected.items():
        with requirement(_NOTHING_ELSE):
            fail(_WRONG_VALUE[name], seen, id="extra-keys")
    elif value != expected:
        if value_in(result) in ({"count": 0}, {"count": 1}) and name == "count_orders" and expected != {"count": 0}:
            advice = '세지 못한 주문이 있습니다. return이 반복문 안에 있지 않은지, 주문의 "status"와 비교하는지 보세요.'
            fail(advice, seen, id="orders-left-uncounted")
        if name == "count_orders" and _is_part_of_a_status(argument):
            fail("상태의 일부만 같은 주문까지 셌습니다. in 말고 ==로 견주세요.", seen, id="status-matched-in-part")
        if argument != argument.strip():
            fail("공백만 달라도 다른 글입니다. status는 다듬지 말고 그대로 견주세요.", seen, id="value-matched-loosely")
        fail(_WRONG_VALUE[name], seen, id="wrong-count" if name == "count_orders" else "wrong-tracking")
