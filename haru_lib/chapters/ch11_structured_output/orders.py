"""Checks of `judge_items`. A request is its lines: order number, quantity, reason, and the verdict that is due."""

import inspect
import random
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from datetime import date, timedelta
from types import FunctionType

from haru_lib.chapters.ch11_structured_output.stage import Schema
from haru_lib.checks.core import Function, Mistake, check, explaining, fail, has_failed, requirement, share_for, trying
from haru_lib.shop import CustomerSession
from haru_lib.shop.data import TODAY, load_shop

Line = tuple[str, int, str, str]
Requests = Sequence[Sequence[Line]]
Diagnosis = Callable[[str, str], Mistake]  # of the verdict that was due, and the one that was given

_JUDGES = "이 고객이 받은 주문인지, 주문한 수량을 넘지 않는지 가립니다."
_ANY_STATUS = "배송완료가 아닌 주문은 어떤 상태든 접수하지 않습니다."
_DEADLINE = "변심 반품의 기한을 지킵니다."
_ADDS = "같은 주문의 수량을 더해서, 꼭 주문한 만큼까지 접수합니다."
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
        "7일이 넘은 변심 반품을 접수했습니다. days_between(받은 날, today)로 세는지, 인자의 순서도 맞는지 확인하세요.",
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
    "같은 주문은 앞에서 접수한 수량을 모두 더해서 견주세요. 합계는 반복문 앞에서 만들고, 비우거나 덮어쓰지 않습니다.",
)
_NEVER_ADDED = Mistake("lines-judged-alone", _NOT_ADDED.advice)
_REASON_EXEMPTED = Mistake(
    "quantity-skipped-for-reason", "기한 안의 변심 반품도 수량을 견주고, 접수했으면 그 수량을 합계에 더하세요."
)
_DAYS_MISCOUNTED = Mistake(
    "days-miscounted",
    "받은 날과 today의 달이 다를 때 기한의 판정이 틀립니다. 날수를 days_between(받은 날, today)로 세는지 확인하세요.",
)
_LATE_LINE_PASSED = Mistake(
    "deadline-depends-on-other-lines",
    "같은 주문이 여러 줄일 때 기한이 지난 변심 반품을 놓쳤습니다. 기한은 앞줄의 판정과 상관없이 줄마다 보세요.",
)
_DEFAULT_FILLED = Mistake(
    "default-list-filled", "매개변수의 기본값에 모은 것은 다음 호출까지 남습니다. 합계는 함수 안에서 새로 만드세요."
)
_GLOBAL_FILLED = Mistake(
    "state-outlives-call", "함수 밖의 딕셔너리에 모은 것은 다음 호출까지 남습니다. 합계는 함수 안에서 새로 만드세요."
)
_OVERCOUNTED = Mistake("refused-quantity-counted", "합계는 주문번호마다 따로 두고, 접수한 줄의 수량만 더하세요.")


@check(_JUDGES)
def judges_items(function: Function, item: Schema, customer_id: str, today: str, requests: Requests) -> None:
    _judges(function, item, customer_id, today, requests, _first_rule_broken)


@check(_DEADLINE)
def keeps_deadline(function: Function, item: Schema, customer_id: str, today: str, requests: Requests) -> None:
    _judges(function, item, customer_id, today, requests, _first_rule_broken)


@check(_ADDS)
def adds_quantities(function: Function, item: Schema, customer_id: str, today: str, requests: Requests) -> None:
    twice = [("O000763", 2, "불량", "접수"), ("O000763", 2, "불량", "수량 초과")]
    _judges(function, item, "C115", TODAY, [twice], _lines_judged_alone)
    _judges(function, item, customer_id, today, requests, _sum_gone_wrong)


@check(_ADDS)
def counts_every_reason(function: Function, item: Schema, customer_id: str, today: str, requests: Requests) -> None:
    """The quantity of a change of mind that is in time counts like any other."""
    if not has_failed():  # or a slip about the deadline would cost this share too
        _judges(function, item, customer_id, today, requests, _reason_exempted)


@check(_ANY_STATUS)
def knows_every_status(function: Function, item: Schema) -> None:
    """An order of each status but 배송완료, in any quantity, beside an order that does not exist."""
    orders = load_shop().orders
    for order in orders[orders["status"] != "배송완료"].drop_duplicates("status").to_dict("records"):
        lines = [
            (order["order_id"], 1, "불량", "받지 않은 주문"),
            (order["order_id"], order["quantity"] + 1, "변심", "받지 않은 주문"),
            ("O999999", 1, "변심", "없는 주문"),
        ]
        with requirement(_JUDGES if order["status"] == "배송중" else _ANY_STATUS):
            _judges(function, item, order["customer_id"], TODAY, [lines[:1], lines[1:]], _first_rule_broken)


@check(_DEADLINE)
def keeps_deadline_in_any_month(function: Function, item: Schema) -> None:
    """The last delivery of each month, on either side of its deadline. Then old orders, with each reason."""
    orders = load_shop().orders
    delivered = orders[orders["status"] == "배송완료"].sort_values(["arrival_on", "order_id"])
    for order in delivered[~delivered["arrival_on"].str[:7].duplicated(keep="last")].to_dict("records"):
        for days, due in [(7, "접수"), (8, "기한 지남"), (31, "기한 지남")]:
            today = date.fromisoformat(order["arrival_on"]) + timedelta(days)
            lines = [(order["order_id"], 1, "변심", due)]
            _judges(function, item, order["customer_id"], today.isoformat(), [lines], _days_miscounted)
    old = [("O000763", 1, "변심", "기한 지남"), ("O000241", 1, "불량", "접수"), ("O000374", 1, "오배송", "접수")]
    _judges(function, item, "C115", "2027-07-21", [old], _first_rule_broken)


@check(_ADDS)
def adds_in_any_order(function: Function, item: Schema) -> None:
    """Lines of two orders in turn, after the cases that chance would not bring."""
    after_late = [("O000763", 3, "변심", "기한 지남")] * 30 + [("O000763", 3, "불량", "접수")]
    around_late = [("O000763", 2, "불량", "접수"), ("O000763", 1, "변심", "기한 지남")]
    around_late += [("O000763", 2, "불량", "수량 초과")]
    if not has_failed():  # or a slip about the deadline would cost this share too
        _judges(function, item, "C115", "2026-07-28", [after_late, around_late], _deadline_among_lines)
    same_product = [("O000006", 1, "불량", "접수"), ("O001840", 1, "불량", "접수")]
    _judges(function, item, "C130", TODAY, [same_product], _sum_gone_wrong)
    in_time = [("O000763", 4, "변심", "수량 초과"), ("O000763", 2, "변심", "접수"), ("O000763", 2, "불량", "수량 초과")]
    counts_every_reason(function, item, "C115", TODAY, [in_time])
    chance = random.Random(0)
    requests = [_lines_in_turn(count, chance) for count in (3, 4, 5, 6, 7)]
    _judges(function, item, "C115", TODAY, requests, _sum_gone_wrong)


def _lines_in_turn(count: int, chance: random.Random) -> list[Line]:
    """The verdict is drawn first, and then a quantity that earns it."""
    left, lines = {"O000763": 3, "O000241": 2}, []
    for order_id in chance.choices(list(left), k=count):
        reason = chance.choice(["불량", "오배송"])
        if left[order_id] and chance.random() < 0.7:
            quantity = chance.randint(1, min(2, left[order_id]))
            lines.append((order_id, quantity, reason, "접수"))
            left[order_id] -= quantity
        else:
            lines.append((order_id, left[order_id] + 1, reason, "수량 초과"))
    return lines


def _days_miscounted(due: str, given: str) -> Mistake:
    return _DAYS_MISCOUNTED if {due, given} == {"접수", "기한 지남"} else _first_rule_broken(due, given)


def _deadline_among_lines(due: str, given: str) -> Mistake:
    """The same late line on its own has been judged rightly."""
    return _LATE_LINE_PASSED if due == "기한 지남" else _sum_gone_wrong(due, given)


def _lines_judged_alone(due: str, given: str) -> Mistake:
    return _NEVER_ADDED if (due, given) == ("수량 초과", "접수") else _sum_gone_wrong(due, given)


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
        if list(given) != due and (kept := _state_kept(function, due, items, CustomerSession(customer_id), today)):
            with requirement(_ADDS):
                fail(kept.advice, seen, id=kept.id)
            continue
        for place, (expected, actual) in enumerate(zip(due, given, strict=True)):
            if expected != actual:
                mistake = diagnose(expected, actual)
                with share_for(_share_lost(customer_id, lines[: place + 1], actual)):
                    fail(mistake.advice, seen, id=mistake.id)
                break  # the later verdicts build on this one


def _state_kept(function: Function, due: list[str], *arguments: object) -> Mistake | None:
    """Where earlier calls left their totals, if the verdicts are right without those."""
    if _with_empty_defaults(function, *arguments) == due:
        return _DEFAULT_FILLED
    return _GLOBAL_FILLED if _with_empty_globals(function, *arguments) == due else None


def _with_empty_globals(function: Function, *arguments: object) -> list[object] | None:
    """The verdicts of a copy of the function, for which the global dicts that it names are empty."""
    with suppress(Exception):
        answer = inspect.unwrap(function)
        named = inspect.getclosurevars(answer).globals
        emptied = {name: copy(it) for name, it in named.items() if isinstance(it, dict)}
        for totals in emptied.values():
            totals.clear()
        if emptied:
            return list(FunctionType(answer.__code__, answer.__globals__ | emptied)(*arguments))
    return None


def _with_empty_defaults(function: Function, *arguments: object) -> list[object] | None:
    """The verdicts, had earlier calls left nothing in its default arguments. None if it has no such, or needs them."""
    with suppress(Exception):
        defaults = {name: it.default for name, it in inspect.signature(function).parameters.items()}
        emptied = {name: copy(it) for name, it in defaults.items() if isinstance(it, dict | list | set)}
        for default in emptied.values():
            default.clear()
        if emptied:
            return list(function(*arguments, **emptied))
    return None


def _share_lost(customer_id: str, lines: Sequence[Line], given: str) -> str | None:
    """For misjudging the last of `lines`, if that is a slip which any of the checks may come upon."""
    order_id, *_, due = lines[-1]
    if given == "기한 지남" and due in ("접수", "수량 초과"):
        return _DEADLINE
    if (due, given) != ("접수", "수량 초과"):
        return None
    taken = sum(quantity for other, quantity, _, verdict in lines if (other, verdict) == (order_id, due))
    return _ADDS if taken == CustomerSession(customer_id).get_order_status(order_id)["quantity"] else None
