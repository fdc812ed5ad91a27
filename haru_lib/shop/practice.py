"""A shop of one's own, in which an order can be cancelled."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, Self, TypeVar

import numpy as np

from haru_lib.shop.data import Shop, load_shop
from haru_lib.shop.tools import CustomerSession

Reply = TypeVar("Reply")

# A timeout strikes before the work is done, or after it. The caller cannot tell which.
Timeout = Literal["before", "after"]


@dataclass(frozen=True, eq=False)
class PracticeShop(Shop):
    """The shared shop has no way to cancel, so no lesson can spoil another's data."""

    refunds: list[tuple[str, int]] = field(default_factory=list)  # order number and amount, one for each payment
    timeouts: list[Timeout] = field(default_factory=list)  # what the next cancellations will meet

    @classmethod
    def open(cls, timeouts: Iterable[Timeout] = ()) -> Self:
        """A fresh copy of the course's shop."""
        planned = list(timeouts)
        if any(timeout not in ("before", "after") for timeout in planned):
            raise ValueError(f'timeouts에는 "before"나 "after"를 리스트에 담아 주세요. 받은 값: {timeouts!r}')
        shop = load_shop().copy()
        return cls(shop.customers, shop.products, shop.options, shop.orders, timeouts=planned)

    def bind(self, agent: Callable[..., Reply]) -> Callable[[Any, CustomerSession, Any, str], Reply]:
        """`agent` for the chat site, whose logins belong to the shared shop, with each customer moved into this one.

        Turns run one at a time, or two tabs could both find an order open and both refund it.
        """
        if not callable(agent):
            raise TypeError(f"bind에는 에이전트 함수를 괄호 없이 넣어 주세요. 받은 것: {type(agent).__name__}")
        lock = threading.Lock()

        def bound(client: Any, customer: CustomerSession, history: Any, question: str) -> Reply:
            with lock:
                return agent(client, CustomerSession(customer.customer_id, shop=self), history, question)

        return bound

    def cancel_and_refund(self, order_id: str) -> int:
        """Mark the order cancelled, put its goods back in stock, pay its amount back, and return that amount.

        On purpose it asks nothing: whose order it is, whether it has shipped, or whether it was cancelled before.
        """
        found = self.orders[np.asarray(self.orders["order_id"]) == order_id]
        if found.empty:
            raise ValueError(f"주문번호 {order_id!r}에 해당하는 주문이 없습니다.")
        timeout = self.timeouts.pop(0) if self.timeouts else None
        order = found.iloc[0]
        if timeout != "before":
            same = [np.asarray(self.options[key]) == order[key] for key in ("product_id", "color", "size")]
            self.orders.loc[found.index, "status"] = "취소"
            self.options.loc[np.all(same, axis=0), "stock"] += order["quantity"]
            self.refunds.append((order_id, int(order["amount"])))
        if timeout:
            raise TimeoutError("결제 서버가 제때 응답하지 않았습니다.")
        return int(order["amount"])
