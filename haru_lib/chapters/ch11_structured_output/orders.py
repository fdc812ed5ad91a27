"""Checks of `judge_items`. A request is its lines: order number, quantity, reason, and the verdict that is due."""

from collections.abc import Callable, Sequence

from haru_lib.chapters.ch11_structured_output.stage import Schema
from haru_lib.checks.core import Function, Mistake, check, explaining, fail, trying
from haru_lib.shop import CustomerSession

Line = tuple[str, int, str, str]
Requests = Sequence[Sequence[Line]]
Diagnosis = Callable[[str, str], Mistake]  # of the verdict that was due, and the one that was given

_ADDS = "같은 주문의 수량을 더해서 봅니다."
_VERDICTS = ("없는 주문", "받지 않은 주문", "기한 지남", "수량 초과", "접수")
# By the verdict that was wrongly given or withheld.
_MISTAKES = {
    "없는 주문": Mistake("owner-not-checked", "받은 customer로 조회하세요. 남의 주문은 그 결과에 error 키가 있습니다."),
    "받지 않은 주문": Mistake("status-unchecked", "status가 배송완료가 아니면 취소든 배송중이든 받지 않은 주문입니다."),
    "기한 지남": Mistake(
        "deadline-misjudged",
        "기한은 변심에만 있고 다른 사유에는 없습니다. 받은 날(delivered_on)부터 today까지 7일이면 아직 기한 안입니다.",
    ),
    "수량 초과": Mistake(
        "quantity-misjudged",
        "주문한 수량과 같으면 접수, 넘으면 수량 초과입니다. 합계는 호출할 때마다 0에서 시작하세요.",
    ),
}
# By the verdict that was due and the one that was given, where the pair tells more.
_CONFUSIONS = {
    ("기한 지남", "수량 초과"): Mistake(
        "rules-out-of-order", "기한을 수량보다 먼저 보세요. 표의 위에서부터 처음 걸리는 것이 판정입니다."
    ),
    ("기한 지남", "접수"): Mistake(
        "deadline-missed",
        "7일이 넘은 변심 반품을 접수했습니다. 날수는 days_between(받은 날, today)이고, 순서를 바꾸면 음수가 됩니다.",
    ),
    ("접수", "받지 않은 주문"): Mistake(
        "delivered-order-refused",
        '받은 주문을 받지 않았다고 했습니다. order["status"]가 "배송완료"(붙여 씁니다)가 아닐 때만 그렇습니다.',
    ),
}
_SLIPS = {
    "'ReturnItem' object is not subscriptable|'dict' object has no attribute": Mistake(
        "object-and-dict-confused",
        'item은 객체라서 item.order_id로, 조회 결과는 딕셔너리라서 order["status"]로 꺼냅니다.',
    ),
    r"KeyError: 'O\d+'": Mistake(
        "total-not-started", "처음 나온 주문번호는 합계에 아직 없습니다. 딕셔너리의 get(번호, 0)으로 꺼내세요."
    ),
    "KeyError: '(error|status|quantity|delivered_on)'": Mistake(
        "absent-key-read",
        '조회 결과에 없는 키를 꺼냈습니다. "error" in order를 맨 먼저 보고, delivered_on은 배송완료일 때만 꺼내세요.',
    ),
    "고객 번호 CustomerSession": Mistake(
        "session-taken-for-id", "customer가 이미 로그인 세션입니다. customer.get_order_status를 바로 부르세요."
    ),
}
_NOT_ADDED = Mistake(
    "quantities-not-added",
    "같은 주문은 앞에서 접수한 수량을 모두 더해서 견주세요. 합계는 반복문 앞에서 만들고, 덮어쓰지 말고 더합니다.",
)
_REASON_EXEMPTED = Mistake(
    "quantity-skipped-for-reason", "기한 안의 변심 반품도 수량을 견주고, 접수했으면 그 수량을 합계에 더하세요."
)
_OVERCOUNTED = Mistake("refused-quantity-counted", "합계는 주문번호마다 따로 두고, 접수한 줄의 수량만 더하세요.")


@check("이 고객이 받은 주문인지, 수량이 맞는지 가립니다.")
def judges_items(function: Function, item: Schema, customer_id: str, today: str, requests: Requests) -> None:
    _judges(function, item, customer_id, today, requests, _first_rule_broken)


@check("변심 반품의 기한을 지킵니다.")
def keeps_deadline(function: Function, item: Schema, customer_id: str, today: str, requests: Requests) -> None:
    _judges(function, item, customer_id, today, requests, _first_rule_broken)


@check(_ADDS)
def adds_quantities(function: Function, item: Schema, customer_id: str, today: str, requests: Requests) -> None:
    _judges(function, item, customer_id, today, requests, _sum_gone_wrong)


@check(_ADDS)
def counts_every_reason(function: Function, item: Schema, customer_id: str, today: str, requests: Requests) -> None:
    """The quantity of a change of mind that is in time counts like any other."""
    _judges(function, item, customer_id, today, requests, _reason_exempted)


def _reason_exempted(due: str, given: str) -> Mistake:
    return _REASON_EXEMPTED if (due, given) == ("수량 초과", "접수") else _sum_gone_wrong(due, given)


def _first_rule_broken(due: str, given: str) -> Mistake:
    return _CONFUSIONS.get((due, given), _MISTAKES[min(due, given, key=_VERDICTS.index)])


def _sum_gone_wrong(due: str, given: str) -> Mistake:
    if {due, given} != {"접수", "수량 초과"}:
        return _first_rule_broken(due, given)
    return _OVERCOUNTED if due == "접수" else _NOT_ADDED


def _judges(
    function: Function, item: Schema, customer_id: str, today: str, requests: Requests, diagnose: Diagnosis
) -> None:
    for lines in requests:
        items = [item(order_id=order_id, quantity=quantity, reason=reason) for order_id, quantity, reason, _ in lines]
        due = [line[-1] for line in lines]
        seen = {"고객": customer_id, "today": today, "items": [line[:-1] for line in lines]}
        with trying(seen), explaining(_SLIPS, seen):
            given = function(items, CustomerSession(customer_id), today)
        seen |= {"기대한 값": repr(due), "실제 값": repr(given)}
        if not isinstance(given, list | tuple) or len(given) != len(due):
            advice = "줄마다 판정을 하나씩 담은 리스트를 돌려주세요. 반복문 안에서 return하면 첫 줄에서 끝납니다."
            fail(advice, seen, id="wrong-return-shape")
        if any(verdict not in _VERDICTS for verdict in given):
            fail("판정은 표에 적힌 문자열을 띄어쓰기까지 그대로 쓰세요.", seen, id="unknown-verdict")
        for expected, actual in zip(due, given, strict=True):
            if expected != actual:
                mistake = diagnose(expected, actual)
                fail(mistake.advice, seen, id=mistake.id)
