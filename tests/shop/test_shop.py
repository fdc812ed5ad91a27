import inspect
import json
import re
import shutil
import unicodedata
from pathlib import Path

import pytest
from google.genai import types

from haru_lib import GEMINI_MODEL, CustomerSession, get_order_status, make_client
from haru_lib.shop import ShopDataError, load_shop, tables

DATA = Path(__file__).parents[2] / "data"


def test_the_facts_that_the_lessons_rely_on():
    me = CustomerSession("C007")
    latest, before = me.get_my_orders()["orders"][:2]
    assert (latest["ordered_on"], latest["product"], latest["option"]) == (
        "2026-07-19",
        "무선 핸디 청소기",
        "화이트/FREE",
    )
    assert (before["ordered_on"], before["product"], before["status"]) == (
        "2026-07-11",
        "손목 보호대 2개입",
        "배송완료",
    )
    (guard,) = me.search_products("손목 보호대")["products"]
    assert guard["price"] == 12900
    assert [(option["color"], option["size"]) for option in guard["options"]] == [("블랙", "FREE")]
    (vacuum,) = me.search_products("청소기")["products"]
    assert [option["color"] for option in vacuum["options"]] == ["화이트", "그레이"]
    assert get_order_status("O001203")["status"] == "배송중"
    assert get_order_status(" o000533 ")["status"] == "배송완료"
    assert CustomerSession("C003").get_my_orders()["orders"]


def test_no_tool_takes_a_customer_and_another_customers_order_looks_missing():
    me = CustomerSession("C007")
    assert {name for tool in me.tools() for name in inspect.signature(tool).parameters} == {"order_id", "query"}
    for tool in (me.get_order_status, me.get_delivery_status):
        assert json.dumps(tool("O001203")).replace("O001203", "O999999") == json.dumps(tool("O999999"))


def test_results_are_plain_json():
    me = CustomerSession("C007")
    order_id = me.get_my_orders()["orders"][0]["order_id"]
    results = [me.get_my_orders(), me.get_membership(), me.search_products("주방"), me.get_delivery_status(order_id)]
    assert json.loads(json.dumps(results)) == results


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("손목보호대", ["손목 보호대 2개입"]),
        ("보호대", ["손목 보호대 2개입", "무릎 보호대"]),
        ("셔츠", ["린넨 셔츠"]),
        ("usb 허브", ["USB 허브"]),
        ("후라이팬", ["코팅 프라이팬"]),
        (unicodedata.normalize("NFD", "텀블러"), ["스테인리스 텀블러"]),
        (".*(", []),
        ("", []),
    ],
)
def test_search(query, names):
    assert [product["name"] for product in CustomerSession("C007").search_products(query)["products"]] == names


def test_unknown_customer_is_named():
    with pytest.raises(ValueError, match="C999"):
        CustomerSession("C999")


def test_tools_run_by_the_sdk_stay_bound_to_their_own_session():
    class Counting(CustomerSession):
        calls = 0

        def get_membership(self) -> dict:
            """회원 등급을 조회합니다."""
            self.calls += 1
            return super().get_membership()

    me = Counting("C007")
    config = types.GenerateContentConfig(tools=[me.get_membership])
    make_client().models.generate_content(model=GEMINI_MODEL, contents="내 등급은?", config=config)
    assert me.calls == 1


@pytest.fixture
def edited(tmp_path):
    def edit(name, change, encoding="utf-8"):
        for path in DATA.glob("*.csv"):
            shutil.copy(path, tmp_path)
        (tmp_path / name).write_bytes(change((DATA / name).read_text(encoding="utf-8")).encode(encoding))
        return load_shop(tmp_path)

    return edit


@pytest.mark.parametrize(
    ("change", "encoding"),
    [
        (lambda text: text.replace("\n", "\r\n"), "cp949"),
        (lambda text: text.replace(",", ";"), "utf-8-sig"),
        (lambda text: text.replace(",", "\t"), "utf-16"),
        (lambda text: unicodedata.normalize("NFD", text), "utf-8"),
        (lambda text: "주문 목록,,\n\n" + text + ",,,\n", "utf-8"),
        (lambda text: text.replace(",12900,", ',"12,900",').replace(",59000,", ',"₩59,000",'), "utf-8"),
        (lambda text: text.replace("2026-07-11", "2026. 7. 11.").replace("2026-07-19", "2026년 7월 19일"), "utf-8"),
        (lambda text: text.replace("2026-07-11", "2026/07/11 0:00").replace("2026-07-19", "20260719"), "utf-8"),
        (lambda text: re.sub(r"(2026)-0?(\d+)-0?(\d+)", r"\2/\3/\1", text), "utf-8"),
        (lambda text: re.sub(r"(2026)-(\d+)-(\d+)", r"\3.\2.\1", text), "utf-8"),
        (lambda text: text.replace("2026-07-11", "11-Jul-2026").replace("2026-07-19", '"July 19, 2026"'), "utf-8"),
        (lambda text: text.replace("2026-07-11", "2026. 7. 11. 오후 3:05").replace("-07-19", "-07-19T09:00Z"), "utf-8"),
        (lambda text: text.replace("2026-07-11", "46214").replace(",12900,", ",1.29E+04,"), "utf-8"),
    ],
)
def test_orders_as_a_spreadsheet_saves_them(edited, change, encoding):
    assert edited("orders.csv", change, encoding).orders.equals(load_shop().orders)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("products.csv", ",12900,", ",12.900,", r"products.csv 2행, price 열의 값 '12.900'"),
        ("products.csv", ",12900,", ",12,900,", r"2행: 칸이 머리글보다 많습니다"),
        ("products.csv", "price", "cost", "머리글에 price 열이 없습니다"),
        ("products.csv", "P002,", "P001,", "3행.*이미 나온 번호"),
        ("options.csv", "P001,", "P777,", "options.csv 2행.*products.csv에 없는 번호"),
        ("orders.csv", "2026-07-11", "07/11/2026", "어느 것이 앞인지 알 수 없습니다"),
        ("products.csv", "손목 보호대 2개입", "", "name 열의 값 '': 비어"),
        ("orders.csv", "2026-07-11", "2026-02-30", "달력에 없는"),
        ("orders.csv", "2026-07-11", "2026-13-07", "달력에 없는"),
        ("orders.csv", "2026-07-11", "2026-07", "연, 월, 일 순서로"),
        ("orders.csv", "2026-07-11", "26-07-11", "연, 월, 일 순서로"),
        ("orders.csv", "2026-07-11", "2026-07-11 ~ 2026-07-15", "연, 월, 일 순서로"),
    ],
)
def test_a_bad_file_names_the_line_and_the_cause(edited, name, old, new, message):
    with pytest.raises(ShopDataError, match=message):
        edited(name, lambda text: text.replace(old, new))


def test_missing_and_oversized_files(tmp_path, edited, monkeypatch):
    with pytest.raises(ShopDataError, match="customers.csv"):
        load_shop(tmp_path)
    monkeypatch.setattr(tables, "MAX_BYTES", 100)
    with pytest.raises(ShopDataError, match="보다 큽니다"):
        edited("orders.csv", str)
