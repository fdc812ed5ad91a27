"""The shop's four tables."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pandas as pd

from haru_lib.base.folder import data_folder
from haru_lib.shop.tables import Parser, ShopDataError, read_table
from haru_lib.shop.values import day, identifier, number, optional_day, required, text

TODAY = "2026-07-22"

COLUMNS: dict[str, dict[str, Parser]] = {
    "customers": {"customer_id": identifier, "name": required, "grade": text, "points": number, "joined_on": day},
    "products": {"product_id": identifier, "name": required, "category": text, "price": number, "description": text},
    "options": {"product_id": identifier, "color": text, "size": text, "stock": number},
    "orders": {
        "order_id": identifier,
        "customer_id": identifier,
        "ordered_on": day,
        "product_id": identifier,
        "color": text,
        "size": text,
        "quantity": number,
        "amount": number,
        "status": text,
        "carrier": text,
        "tracking_no": text,
        "arrival_on": optional_day,
    },
}
KEYS = {"customers": "customer_id", "products": "product_id", "orders": "order_id"}


@dataclass(frozen=True, eq=False)
class Shop:
    customers: pd.DataFrame
    products: pd.DataFrame
    options: pd.DataFrame
    orders: pd.DataFrame

    def copy(self) -> "Shop":
        """A shop of one's own, to change without touching anyone else's."""
        return Shop(self.customers.copy(), self.products.copy(), self.options.copy(), self.orders.copy())


def load_shop(folder: str | Path | None = None) -> Shop:
    """The shop in `folder`, by default $HARU_DATA or the course's data/. Read once, and shared: `copy` to change it."""
    return _load(Path(folder or data_folder()).absolute())


@cache
def _load(folder: Path) -> Shop:
    tables = {name: read_table(folder / f"{name}.csv", columns) for name, columns in COLUMNS.items()}
    for owner, key in KEYS.items():
        known = tables[owner][key]
        _refuse(owner, known[known.duplicated()], "앞에서 이미 나온 번호입니다")
        for name, table in tables.items():
            if key in table:
                _refuse(name, table[key][~table[key].isin(known)], f"{owner}.csv에 없는 번호입니다")
    return Shop(**{name: table.reset_index(drop=True) for name, table in tables.items()})


def _refuse(table: str, bad: "pd.Series[str]", cause: str) -> None:
    if len(bad):
        raise ShopDataError(f"{table}.csv {bad.index[0]}행, {bad.name} 열의 값 {bad.iloc[0]!r}: {cause}.")
