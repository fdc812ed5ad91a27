"""The tools. Their docstrings are Korean because the model reads them as each tool's manual."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from haru_lib.shop.data import TODAY, Shop, load_shop
from haru_lib.shop.search import best_matches

Result = dict[str, Any]

MAX_PRODUCTS = 5


def get_order_status(order_id: str) -> dict[str, Any]:
    """주문번호로 주문 상태를 조회합니다.

    Args:
        order_id: 주문번호. 예: 'O001203'
    """
    shop = load_shop()
    row = _find_order(shop.orders, order_id)
    return _order(shop, row) if row else _no_such_order(order_id)


class CustomerSession:
    """Who is logged in. No tool takes a customer id: permission comes from here, never from the model."""

    def __init__(self, customer_id: str, *, shop: Shop | None = None) -> None:
        self.shop = shop or load_shop()
        self.customer_id = str(customer_id).strip().upper()
        rows = _rows(self.shop.customers, "customer_id", self.customer_id)
        if not rows:
            raise ValueError(f"고객 번호 {customer_id!r}을(를) 찾을 수 없습니다. 'C007'처럼 적어 주세요.")
        self._customer = rows[0]
        self.name: str = self._customer["name"]

    def __repr__(self) -> str:
        return f"CustomerSession({self.customer_id!r})"

    def __deepcopy__(self, memo: object) -> "CustomerSession":
        """The SDK deep-copies its config, bound tools included. They must stay bound to this login and this shop."""
        return self

    def tools(self) -> list[Callable[..., Result]]:
        return [
            self.get_my_orders,
            self.get_order_status,
            self.get_delivery_status,
            self.get_membership,
            self.search_products,
        ]

    def get_my_orders(self) -> Result:
        """로그인한 고객의 주문 목록을 최근 주문부터 조회합니다. 주문번호를 모를 때 씁니다."""
        rows = _rows(self.shop.orders, "customer_id", self.customer_id)
        rows.sort(key=lambda row: (row["ordered_on"], row["order_id"]), reverse=True)
        return {"today": TODAY, "orders": [_order(self.shop, row) for row in rows]}

    def get_order_status(self, order_id: str) -> Result:
        """주문번호로 로그인한 고객의 주문 상태를 조회합니다.

        Args:
            order_id: 주문번호. 예: 'O001203'
        """
        row = self._my_order(order_id)
        return _order(self.shop, row) if row else _no_such_order(order_id)

    def get_delivery_status(self, order_id: str) -> Result:
        """주문번호로 택배사와 운송장 번호 등 배송 정보를 조회합니다.

        Args:
            order_id: 주문번호. 예: 'O001203'
        """
        row = self._my_order(order_id)
        if not row:
            return _no_such_order(order_id)
        return {**{key: row[key] for key in ("order_id", "status", "carrier", "tracking_no")}, **_arrival(row)}

    def get_membership(self) -> Result:
        """로그인한 고객의 회원 등급, 적립 포인트, 가입일을 조회합니다."""
        return {key: self._customer[key] for key in ("grade", "points", "joined_on")}

    def search_products(self, query: str) -> Result:
        """상품을 이름으로 검색해 가격, 설명, 옵션(색상, 사이즈)별 재고를 조회합니다.

        Args:
            query: 상품 이름이나 그 일부. 예: '텀블러'
        """
        products = self.shop.products
        found = _records(products, products["name"].isin(best_matches(str(query), products["name"])))
        found = found or _rows(products, "category", str(query).strip())
        result: Result = {"products": [self._product(row) for row in found[:MAX_PRODUCTS]]}
        if len(found) > MAX_PRODUCTS:
            result["more"] = len(found) - MAX_PRODUCTS
        return result

    def _my_order(self, order_id: str) -> Result | None:
        """Someone else's order looks exactly like one that does not exist."""
        row = _find_order(self.shop.orders, order_id)
        return row if row and row["customer_id"] == self.customer_id else None

    def _product(self, row: Result) -> Result:
        options = _rows(self.shop.options, "product_id", row["product_id"])
        return {
            **{key: row[key] for key in ("name", "price", "description")},
            "options": [{key: option[key] for key in ("color", "size", "stock")} for option in options],
        }


def _records(table: pd.DataFrame, is_wanted: ArrayLike) -> list[Result]:
    """Rows as dicts of plain Python values, which JSON can carry. A few rows are quicker to take one by one."""
    return [cast(Result, table.iloc[position].to_dict()) for position in np.flatnonzero(is_wanted)]


def _rows(table: pd.DataFrame, column: str, value: str) -> list[Result]:
    return _records(table, np.asarray(table[column]) == value)


def _find_order(orders: pd.DataFrame, order_id: str) -> Result | None:
    return next(iter(_rows(orders, "order_id", str(order_id).strip().upper())), None)


def _no_such_order(order_id: str) -> Result:
    return {"error": f"주문번호 {order_id}에 해당하는 주문을 찾을 수 없습니다."}


def _order(shop: Shop, row: Result) -> Result:
    return {
        "order_id": row["order_id"],
        "ordered_on": row["ordered_on"],
        "product": shop.products["name"].to_numpy()[shop.products["product_id"].to_numpy() == row["product_id"]][0],
        "option": f"{row['color']}/{row['size']}",
        **{key: row[key] for key in ("quantity", "amount", "status")},
        **_arrival(row),
    }


def _arrival(row: Result) -> Result:
    if not row["arrival_on"] or row["status"] == "취소":
        return {}
    return {"delivered_on" if row["status"] == "배송완료" else "expected_on": row["arrival_on"]}
