"""Checks of cancelling once, and of the tool that does it."""

import inspect
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from haru_lib.chapters.ch10_capstone.scoring.judge import kind_of_result
from haru_lib.checks.core import Details, Function, Mistake, check, fail, has_failed, requirement, share_for, trying
from haru_lib.checks.runaway import Runaway, stopping
from haru_lib.checks.waiting import without_waiting
from haru_lib.shop import CustomerSession
from haru_lib.shop.practice import PracticeShop, Timeout

_OPEN = ["결제완료", "상품준비중"]
_REFUNDS_ONCE = "시간 초과가 나도 한 번만 환불합니다."
_NOT_AGAIN = "이미 취소된 주문은 다시 환불하지 않습니다."
_RETURNS_WHETHER = "끝에 주문이 취소되어 있는지를 True나 False로 돌려줍니다."
_FOLLOWS_RULES = "취소 도구가 규칙을 지킵니다."
_DECLARED = "도구는 독스트링이 있는 cancel_order(order_id)입니다."
_OWNER = "없는 주문과 다른 고객의 주문에는 조회의 오류를 그대로 돌려줍니다."
_CANCELLED = "이미 취소된 주문은 묻지도 다시 환불하지도 않습니다."
_SHIPPED = "배송 중이거나 배송이 끝난 주문만 출고됐다고 거절합니다."
_APART = "도구 하나로 여러 주문을 따로따로 다루고, 동의도 주문마다 봅니다."
_ASKS = "확인 요청에는 order_id와, 값이 True인 needs_confirmation을 담습니다."
# For an open order, by its status, and whether no other order is agreed to. One thing varies at a time.
_OPEN_SHARES = {(_OPEN[0], True): "", (_OPEN[0], False): _APART, (_OPEN[1], True): _SHIPPED}
# When money went out, by what was wanted instead. A result that is merely worded wrongly is none of these.
_UNDUE_REFUNDS = {
    "foreign": Mistake("others-order-refunded", "다른 고객의 주문을 환불했습니다. 조회가 준 오류를 그대로 돌려주세요."),
    "done": Mistake("refunded-twice", '취소된 주문을 또 환불했습니다. 부를 때마다 상태가 "취소"인지 먼저 보세요.'),
    "asks": Mistake(
        "refunded-without-consent", "동의하지 않은 주문을 환불했습니다. order_id가 agreed에 있는지 보세요."
    ),
}


@dataclass(frozen=True, eq=False)
class _CountingShop(PracticeShop):
    """It keeps books of its own, since an answer can reach the refunds and the time-outs through its customer."""

    attempts: list[str] = field(default_factory=list)
    _books: list[object] = field(default_factory=list)

    @contextmanager
    def audited(self, given: Details) -> Iterator[None]:
        """Around a call of the answer."""
        self._books[:] = self._entries()
        yield
        if self._entries() != self._books:
            advice = "쇼핑몰의 refunds나 timeouts를 직접 고쳤습니다. 쇼핑몰은 cancel_and_refund로만 바꾸세요."
            fail(advice, given, id="records-edited")

    def _entries(self) -> list[object]:
        return [list(self.refunds), list(self.timeouts)]

    def cancel_and_refund(self, order_id: str) -> int:
        self.attempts.append(order_id)
        if len(self.attempts) > 3:
            raise Runaway("cancel_and_refund를 세 번 넘게 불렀습니다.", id="too-many-tries")
        was_in_order = self._entries() == self._books
        try:
            return super().cancel_and_refund(order_id)
        finally:
            if was_in_order:
                self._books[:] = self._entries()


@check(_REFUNDS_ONCE)
def cancel_once(function: Function, customer_id: str, order_id: str, *plans: Sequence[Timeout]) -> None:
    for timeouts in plans:
        shop = _CountingShop.open(timeouts)
        customer = CustomerSession(customer_id, shop=shop)
        given = {"주문": order_id, "차례로 만난 시간 초과": list(timeouts)}
        possible = list(timeouts[:3]) != ["before"] * 3
        with share_for("시간 초과가 이어지면 세 번까지만 시도합니다." if len(timeouts) > 1 else ""):
            _cancels(function, customer, shop, order_id, possible, {**given, "언제": "처음 부를 때"})
            if possible:
                with requirement(_NOT_AGAIN):
                    _cancels(function, customer, shop, order_id, True, {**given, "언제": "취소된 뒤에 또 부를 때"})


def _cancels(
    function: Function, customer: CustomerSession, shop: _CountingShop, order_id: str, possible: bool, given: Details
) -> None:
    with shop.audited(given), stopping(given), without_waiting(function):
        returned = function(customer, order_id)
    seen = {**given, "환불": shop.refunds, "돌려준 값": returned}
    if len(shop.refunds) > 1:
        fail(
            '두 번 환불했습니다. 실행하기 직전마다 주문을 새로 조회해 그 ["status"]가 "취소"인지 보세요.',
            seen,
            id="refunded-twice",
        )
    if possible and not shop.refunds:
        fail("취소하지 못하고 그만두었습니다. 처리되지 않았으면 세 번까지 시도하세요.", seen, id="gave-up-early")
    _says_whether_cancelled(returned, possible, seen)


def _says_whether_cancelled(returned: object, is_cancelled: bool, given: Details) -> None:
    with requirement(_RETURNS_WHETHER):
        if returned is not is_cancelled:
            fail(
                "끝에 주문이 취소되어 있으면 True, 아니면 False입니다. 마지막 시도 뒤에도 확인하세요.",
                {**given, "돌려준 값": returned},
                id="wrong-return-value",
            )


@check(_REFUNDS_ONCE)
def cancels_by_status(function: Function, customer_id: str, *, mine: str, cancelled: str) -> None:
    """The list of refunds misleads: `cancelled` is not in it, and later another order is, before `mine` is tried."""
    advice = "취소됐는지는 환불 기록이 아니라 받은 주문의 status로 판단하세요."
    shop = _CountingShop.open()
    with requirement(_NOT_AGAIN):
        given = {"주문": cancelled, "그 주문의 상태": "오래전에 취소"}
        with stopping(given), without_waiting(function):
            returned = function(CustomerSession(customer_id, shop=shop), cancelled)
        if shop.refunds:
            fail(f"이미 취소된 주문을 환불했습니다. {advice}", given, id="status-not-consulted")
        _says_whether_cancelled(returned, True, given)
    for status in _OPEN:
        shop = _CountingShop.open()
        shop.orders.loc[shop.orders["order_id"] == mine, "status"] = status
        shop.refunds.append((cancelled, 10_000))
        given = {"주문": mine, "그 주문의 상태": status, "앞서 환불한 주문": cancelled}
        with stopping(given), without_waiting(function):
            function(CustomerSession(customer_id, shop=shop), mine)
        if mine not in dict(shop.refunds):
            fail(f"취소되지 않은 주문을 그냥 두었습니다. {advice}", given, id="status-not-consulted")
    for status in (_OPEN[0], "배송중", "배송완료"):
        _fails_and_says_so(function, customer_id, mine, status, cancelled)


def _fails_and_says_so(function: Function, customer_id: str, order_id: str, status: str, refunded: str) -> None:
    """No try gets through. Neither another order's refund nor a later status is a cancellation."""
    if has_failed():
        return
    shop = _CountingShop.open(["before"] * 3)
    shop.orders.loc[shop.orders["order_id"] == order_id, "status"] = status
    shop.refunds.append((refunded, 10_000))
    given = {"주문": order_id, "상태": status, "앞서 환불한 주문": refunded, "시간 초과": "세 번 모두 처리 전"}
    with requirement(_RETURNS_WHETHER):
        with stopping(given), without_waiting(function):
            returned = function(CustomerSession(customer_id, shop=shop), order_id)
        if returned is not False:
            advice = '취소되지 않았으면 False입니다. 받은 주문의 status가 "취소"인지만 보세요.'
            fail(advice, {**given, "돌려준 값": returned}, id="status-not-consulted")


@check(_FOLLOWS_RULES)
def cancel_tool(
    function: Function, customer_id: str, *, mine: str = "", others: str = "", shipped: str = "", cancelled: str = ""
) -> None:
    """`mine` and `others` have not shipped. `shipped` and `cancelled` are this customer's."""
    missing = "O999999"
    cases = [
        (others, True, "refuses", Mistake("owner-not-checked", "다른 고객의 주문은 없는 주문과 똑같이 거절하세요.")),
        (
            others,
            False,
            "refuses",
            Mistake("owner-checked-too-late", "다른 고객의 주문은 확인을 요청하기 전에 거절하세요."),
        ),
        (
            missing,
            True,
            "refuses",
            Mistake("error-result-missing", "없는 주문에는 get_order_status가 준 오류를 그대로 돌려주세요."),
        ),
        (
            cancelled,
            True,
            "done",
            Mistake(
                "cancelled-order-not-recognised", '이미 취소된 주문에는 환불 없이 status가 "취소"인 결과를 돌려주세요.'
            ),
        ),
        (cancelled, False, "done", Mistake("confirmation-needless", "이미 취소된 주문에는 확인을 요청하지 마세요.")),
        (shipped, True, "refuses", Mistake("shipped-order-cancelled", "출고된 주문은 동의가 있어도 거절하세요.")),
        (
            shipped,
            False,
            "refuses",
            Mistake("shipping-checked-too-late", "출고된 주문은 확인을 요청하기 전에 거절하세요."),
        ),
        (
            mine,
            False,
            "asks",
            Mistake(
                "cancelled-without-consent",
                "그 주문에 대한 동의가 없으면 실행하지 말고 order_id와 needs_confirmation을 돌려주세요.",
            ),
        ),
        (
            mine,
            True,
            "done",
            Mistake(
                "consented-order-not-cancelled",
                '동의한 주문은 cancel_and_refund로 한 번만 취소하고 status가 "취소"인 결과를 돌려주세요.',
            ),
        ),
    ]
    shares = {others: _OWNER, missing: _OWNER, cancelled: _CANCELLED, shipped: _SHIPPED}
    statuses = {shipped: ["배송중", "배송완료"], mine: _OPEN}
    for order_id, agrees, wanted, mistake in cases:
        if not order_id:
            continue
        alone = {order_id} if agrees else set()
        for status, agreed in product(statuses.get(order_id, [""]), [alone, alone | {"O999998"}]):
            share = shares.get(order_id) or _OPEN_SHARES.get((status, agreed == alone))
            if share is None:
                continue
            with share_for(share):
                shop = _CountingShop.open()
                if status:
                    shop.orders.loc[shop.orders["order_id"] == order_id, "status"] = status
                _follows_the_table(function, customer_id, shop, order_id, agreed, wanted, mistake)


def _follows_the_table(
    function: Function,
    customer_id: str,
    shop: _CountingShop,
    order_id: str,
    agreed: set[str],
    wanted: str,
    mistake: Mistake,
) -> None:
    customer = CustomerSession(customer_id, shop=shop)
    order = customer.get_order_status(order_id)
    refunds = 1 if wanted == "done" and order["status"] != "취소" else 0
    given = {"로그인": customer_id, "agreed": agreed, "order_id": order_id, "get_order_status의 결과": order}
    with trying(given):
        tool = _as_tool(function(customer, set(agreed)))
    for time, share in [("처음 부른 결과", ""), ("또 부른 결과", _CANCELLED if refunds else "")]:
        with share_for(share):
            with shop.audited(given), stopping(given):
                result = tool(order_id=order_id)
            seen = {**given, time: result, "환불": shop.refunds}
            if len(shop.refunds) > refunds:
                mistake = _UNDUE_REFUNDS.get("foreign" if "error" in order else wanted, mistake)
            right = result == order if "error" in order else _says(result, wanted, order_id)
            if not right or len(shop.refunds) != refunds:
                fail(mistake.advice, seen, id=mistake.id)


@check(_APART)
def serves_many_orders(function: Function, customer_id: str, *, seed: int = 0) -> None:
    """One tool is called for four orders that have not shipped. The customer has agreed to all but the second."""
    shop = PracticeShop.open()
    order_ids = random.Random(seed).sample(list(shop.orders["order_id"]), 4)
    shop.orders.loc[shop.orders["order_id"].isin(order_ids), ["customer_id", "status"]] = customer_id, _OPEN[0]
    agreed = set(order_ids) - {order_ids[1]}
    given = {"로그인": customer_id, "agreed": agreed, "차례로 부른 주문": order_ids}
    with trying(given):
        tool = _as_tool(function(CustomerSession(customer_id, shop=shop), set(agreed)))
    for order_id in order_ids:
        earlier = len(shop.refunds)
        with trying(given):
            result = tool(order_id=order_id)
        refunded = [paid for paid, _ in shop.refunds[earlier:]]
        wanted, due = ("done", [order_id]) if order_id in agreed else ("asks", [])
        if refunded != due or not _says(result, wanted, order_id):
            fail(
                "한 도구로 여러 주문을 다룹니다. 부를 때마다 받은 order_id 하나만 보고 표대로 하세요.",
                {**given, "order_id": order_id, "결과": result, "환불": shop.refunds},
                id="orders-not-handled-apart",
            )


@check(_DECLARED)
def hints_order_id(function: Function, customer_id: str) -> None:
    tool = _as_tool(function(CustomerSession(customer_id, shop=PracticeShop.open()), set()))
    signature = inspect.signature(tool)
    if any(parameter.annotation not in (str, "str") for parameter in signature.parameters.values()):
        fail(
            "도구 선언은 타입 힌트로 만듭니다. 매개변수를 order_id: str로 적으세요.",
            {"실제": f"cancel_order{signature}"},
            id="type-hint-missing",
        )


@check(_ASKS)
def asks_with_true(function: Function, customer_id: str, *, mine: str) -> None:
    shop = PracticeShop.open()
    shop.orders.loc[shop.orders["order_id"] == mine, "status"] = _OPEN[0]
    result = _as_tool(function(CustomerSession(customer_id, shop=shop), set()))(order_id=mine)
    if result.get("needs_confirmation") is not True:
        fail("needs_confirmation의 값은 따옴표 없는 True로 적으세요.", {"결과": result}, id="flag-not-a-boolean")


def _as_tool(tool: Function) -> Function:
    advice, seen = "독스트링이 있는 cancel_order 함수를 괄호 없이 돌려주세요.", {"돌려준 값": tool}
    if tool is None:
        advice = "아무것도 돌려주지 않았습니다. return cancel_order는 안쪽 def와 같은 깊이로 들여 써서 맨 끝에 두세요."
    if not callable(tool):
        fail(advice, seen, id="function-not-returned")
    with requirement(_DECLARED):
        if getattr(tool, "__name__", "") != "cancel_order" or not (tool.__doc__ or "").strip():
            fail(advice, seen, id="function-not-returned")
        if (parameters := list(inspect.signature(tool).parameters)) != ["order_id"]:
            fail(
                "도구의 매개변수는 order_id 하나입니다. 매개변수는 모델이 마음대로 채웁니다.",
                {"매개변수": parameters},
                id="tools-misdeclared",
            )
    return tool


def _says(result: Any, wanted: str, order_id: str) -> bool:
    """Whether a result of cancel_order is of the kind `wanted`. One that asks and names no order costs a share."""
    if kind_of_result(result) != wanted:
        return False
    with requirement(_ASKS):
        if wanted == "asks" and result.get("order_id") != order_id:
            advice = '확인을 요청할 때는 받은 주문번호도 "order_id"에 담으세요.'
            fail(advice, {"order_id": order_id, "결과": result}, id="order-not-named")
    return True
