"""The simulator with tools that have nothing to do with the shop."""

import ast
import os
import re
from collections import Counter
from pathlib import Path
from re import _parser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import functionchat
from benchmarks.own_tools import FILE, cases_in, last_calls, outcomes
from haru_lib import peek
from haru_lib.chat import run_turn
from haru_lib.model import simulator, simulator_client
from haru_lib.model.simulator.korean import DATA, clock_of, expand, number_of

CLIENT = simulator_client()
CASES = list(cases_in(FILE))


def bmi(height_cm: float, weight_kg: float) -> dict:
    """BMI를 계산합니다."""
    return {"bmi": weight_kg / (height_cm / 100) ** 2}


def send_money(to: str, amount: int) -> dict:
    """송금합니다."""
    return {"balance": 100_000 - amount}


def get_shipping_fee(amount: int, express: bool = False) -> dict:
    """주문 금액에 따른 배송비를 계산합니다.

    Args:
        amount: 주문 금액(원). 예: 25000
        express: 빠른 배송이면 True
    """
    return {"fee": 0}


def get_weather(city: str) -> dict:
    """도시의 날씨를 조회합니다."""
    return {"temperature": 21.5, "sky": "맑음", "hours": [{"time": "09:00", "rain": False}]}


def book_room(day: str) -> str:
    """회의실을 예약합니다.

    Args:
        day: 날짜(YYYY-MM-DD)
    """
    return "예약했습니다."


TOOLS = [bmi, send_money, get_shipping_fee, get_weather, book_room]


def answer(question, tools=TOOLS, **options):
    return run_turn(CLIENT, [], question, tools, **options).answer


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("몸무게 70에 키 175인데 BMI 얼마야?", [{"height_cm": 175, "weight_kg": 70}]),
        ("70kg 1.75m BMI는?", [{"height_cm": 175, "weight_kg": 70}]),
        ("70이랑 175로 BMI 구해줘", []),
        ("민수에게 오만원 보내줘", [{"to": "민수", "amount": 50000}]),
        ("민수 말고 지수에게 3만원 송금해 주세요", [{"to": "지수", "amount": 30000}]),
        ("민수에게 3만원이나 5만원 보내줘", []),
        ("민수에게 오만원 보내는 건 싫어", []),
        ("민수에게 오만원 보내 달라는 문자가 왔어", []),
        ("3만원어치 사면 배송비가 얼마예요?", [{"amount": 30000}]),
        ("3만원어치를 빠른 배송으로 받으면 배송비는요?", [{"amount": 30000, "express": True}]),
        ("3만원어치를 일반 배송으로 받으면 배송비는요?", [{"amount": 30000}]),
        ("3개 사면 배송비가 얼마예요?", []),
        ("서울이랑 부산 날씨 어때?", [{"city": "서울"}, {"city": "부산"}]),
        ("서울 말고 부산 날씨 알려줘", [{"city": "부산"}]),
        ("2027년 3월 5일에 회의실 예약해줘", [{"day": "2027-03-05"}]),
        ("2027년 2월 30일에 회의실 예약해줘", []),
    ],
)
def test_arguments_go_by_label_and_unit_or_are_asked_for(question, expected):
    assert [call.args for call in peek(question, TOOLS, client=CLIENT)] == expected


def test_tomorrow_is_a_date_only_if_the_request_says_what_today_is():
    assert "날짜(YYYY-MM-DD)를 알려" in answer("내일 회의실 예약해줘")
    assert "2027-01-01" in answer("내일 회의실 예약해줘", system="오늘은 2026년 12월 31일입니다.")


def test_any_result_is_read_back_in_korean():
    assert "22.86" in answer("키 175 몸무게 70 BMI는?")
    assert answer("서울 날씨 어때?").startswith("서울 조회 결과입니다. 온도: 21.5, sky: 맑음")
    assert "잔액: 50,000" in answer("민수에게 오만원 보내줘")


@pytest.mark.parametrize("question", ["피자 먹고 싶다", "텀블러 재고 있어요?", "제 등급이 뭐예요?"])
def test_without_shop_tools_the_declared_ones_are_offered(question):
    reply = answer(question)
    assert all(tool.__name__ in reply for tool in TOOLS) and "회원 등급" not in reply


def test_two_tools_that_fit_alike_are_asked_about():
    def fetch_weather(city: str) -> str:
        """도시의 날씨를 조회합니다."""

    assert "가운데 어느 것을" in answer("서울 날씨 어때?", [get_weather, fetch_weather])


def test_the_set_of_students_tools():
    counts = Counter(outcome for case in CASES for outcome, _ in outcomes(case))
    wanted = sum(case.args is not None for case in CASES)
    assert wanted > 200
    assert counts["right call"] >= 0.85 * wanted
    assert counts["wrong call"] <= 0.06 * wanted
    assert counts["call of another tool"] <= 0.03 * wanted
    assert counts["needless call"] <= 0.04 * (len(CASES) - wanted)


@pytest.mark.skipif(not os.environ.get(functionchat.VARIABLE), reason=f"{functionchat.VARIABLE} is not set")
def test_the_tuned_half_of_functionchat():
    figures, _ = functionchat.score(functionchat.halves(Path(os.environ[functionchat.VARIABLE]))[0])
    shares = {row: count / total for row, (count, total) in figures.items()}
    assert shares.pop("wrong") <= 0.15
    assert shares.pop("right") >= 0.65
    assert min(shares.values()) >= 0.85


@pytest.mark.parametrize(
    ("text", "number"),
    [("오만", 50000), ("1억 2천만", 120000000), ("삼만칠천오백", 37500), ("스물다섯", 25), ("-1,200.5", -1200.5)],
)
def test_korean_numbers(text, number):
    assert number_of(text) == number


@pytest.mark.parametrize(
    ("text", "clock"), [("오후 두시 반", "14:30"), ("밤 12시", "00:00"), ("오후 12시 5분", "12:05"), ("25시", None)]
)
def test_times_of_day(text, clock):
    assert clock_of(text) == clock


WORDS = sorted({word for case in CASES for message in case.messages for word in message.split()})
MESSAGES = st.lists(st.sampled_from(WORDS) | st.text(max_size=3), min_size=1, max_size=8).map(" ".join)


@given(st.sampled_from(CASES), st.lists(MESSAGES, min_size=1, max_size=2))
def test_any_call_has_its_required_arguments_and_no_others(case, messages):
    schemas = {tool["name"]: tool.get("parametersJsonSchema", {}) for tool in case.tools}
    for call in last_calls([case.messages[0], *messages], case.tools):
        schema = schemas[call["name"]]
        assert set(schema.get("required", [])) <= call["args"].keys() <= schema.get("properties", {}).keys()


def repeats(tree):
    """For each repeat in a parsed pattern, its upper bound and what it repeats."""
    if isinstance(tree, tuple) and tree and tree[0] in (_parser.MAX_REPEAT, _parser.MIN_REPEAT):
        yield tree[1][1], tree[1][2]
    for item in tree if isinstance(tree, tuple | list | _parser.SubPattern) else ():
        yield from repeats(item)


def may_explode(pattern):
    """Without a bound, only a single character may be repeated: nothing then has two readings."""
    unbounded = [body for most, body in repeats(_parser.parse(pattern)) if most == _parser.MAXREPEAT]
    return any(body.getwidth() != (1, 1) or body[0][0] is _parser.BRANCH for body in unbounded)


def strings_in(value):
    if isinstance(value, dict):
        return [text for item in [*value, *value.values()] for text in strings_in(item)]
    return [value] if isinstance(value, str) else []


def test_no_pattern_repeats_a_group_without_bound():
    assert may_explode("(네+|예)+") and not may_explode("네+")
    sources = [ast.parse(path.read_text(encoding="utf-8")) for path in Path(simulator.__file__).parent.rglob("*.py")]
    texts = [node.value for tree in sources for node in ast.walk(tree) if isinstance(node, ast.Constant)]
    checked = 0
    for text in strings_in({**DATA, **dict(enumerate(texts))}):
        try:
            pattern = re.compile(expand(text)).pattern
        except (re.error, KeyError):  # prose, or a piece of a pattern
            continue
        checked += 1
        assert not may_explode(pattern), pattern
    assert checked > 500


@pytest.mark.parametrize("piece", ["네", "1", "1,", "'", "만 ", "a.", "서울, ", "키 1 ", "제목은 ", "보내 좀 ", "(1+"])
def test_a_long_hostile_message_is_answered(piece):
    assert answer(piece * (990 // len(piece)) + " 날씨는?")
