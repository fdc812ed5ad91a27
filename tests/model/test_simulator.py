import re
from typing import Literal

import pytest
from google.genai import types
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.wordings import SETS, asks_back, misses
from haru_lib import GEMINI_MODEL, ChatSession, CustomerSession, ask, get_order_status, peek
from haru_lib.chat import manual_config, run_turn, user_message
from haru_lib.model import simulator_client
from haru_lib.model.simulator.korean import particle
from haru_lib.shop import load_shop

CLIENT = simulator_client()


def talk(*messages, customer="C007"):
    session = ChatSession("t", customer=customer, client=CLIENT, verbose=False)
    return [session.send(message) for message in messages][-1]


def calls(question, tools):
    return [(call.name, call.args) for call in peek(question, tools, client=CLIENT)]


@pytest.mark.parametrize("path", SETS, ids=lambda path: path.stem)
@pytest.mark.slow
def test_wordings(path):
    total, missed = misses(path)
    assert total == 100
    assert len(missed) <= 5
    assert [reply for _, reply in missed if not asks_back(reply)] == []


def test_every_product_is_found_by_what_it_is():
    for name, price in load_shop().products[["name", "price"]].to_numpy():
        kind = [word for word in name.split() if not word[0].isdigit()][-1]
        assert f"‘{name}’의 가격은 {price:,}원" in talk(f"{kind} 얼마예요?")


@pytest.mark.parametrize("question", ["{} 얼마예요?", "{} 재고 있나요"])
def test_every_product_is_found_by_its_whole_name(question):
    names = list(load_shop().products["name"])
    replies = {name: talk(question.format(name)) for name in names}
    assert len(names) == 100
    assert {name: reply for name, reply in replies.items() if not reply.startswith(f"‘{name}’의") or "?" in reply} == {}


@pytest.mark.parametrize(
    ("messages", "fact", "not_this"),
    [
        (["O000720 어떻게 됐어요?", "폼롤러 얼마예요?", "그 주문 운송장 번호는요?"], "O000720", "O000877"),
        (["폼롤러 얼마예요?", "그 주문 운송장 번호는요?"], "시겠어요?", "O000877"),
        (["그 주문 언제 와요?"], "시겠어요?", "O000877"),
        (["O000720 어떻게 됐어요?", "배송 중인 주문 있어요?"], "O000877", "O000720"),
        (["O000720 어떻게 됐어요?", "아직 안 온 주문 있어요?"], "O000877", "O000720"),
        (["O000720 어떻게 됐어요?", "다른 주문은 언제 와요?"], "O000877", "O000720"),
    ],
)
def test_a_reference_is_never_guessed(messages, fact, not_this):
    reply = talk(*messages)
    assert fact in reply and not_this not in reply


def test_facts_come_from_tool_results_alone():
    shop = load_shop().copy()
    shop.products.loc[0, ["name", "price"]] = ["은하수 망원경", 777]
    customer = CustomerSession("C007", shop=shop)
    assert "‘은하수 망원경’의 가격은 777원" in talk("7/11에 산 거 어떻게 됐어", "그거 가격은?", customer=customer)
    assert not re.search(r"\d", ask("손목 보호대 얼마예요?", tools=[], client=CLIENT))


def test_the_same_request_gets_the_same_reply():
    def reply():
        config = manual_config([get_order_status])
        return simulator_client().models.generate_content(model=GEMINI_MODEL, contents="O001203 상태", config=config)

    first = reply()
    talk("제 이름은 김하늘이에요", "O000533 상태")
    assert reply() == first


def test_parallel_calls_have_their_own_ids_and_only_the_first_is_signed():
    turn = run_turn(CLIENT, [], "O001203이랑 o000533 상태", [get_order_status])
    parts = turn.messages[1].parts
    assert len({part.function_call.id for part in parts}) == 2
    assert [bool(part.thought_signature) for part in parts] == [True, False]


def test_chains_then_reuses_a_result_and_fetches_again_once_it_is_dropped():
    def names(turn):
        return [part.function_call.name for message in turn.messages for part in message.parts if part.function_call]

    tools = CustomerSession("C007").tools()
    first = run_turn(CLIENT, [], "7월 11일에 산 거 다른 색도 있어?", tools)
    assert names(first) == ["get_my_orders", "search_products"]
    assert names(run_turn(CLIENT, first.messages, "가격은?", tools)) == []
    assert names(run_turn(CLIENT, [first.messages[0], first.messages[-1]], "가격은?", tools)) == ["search_products"]


def return_policy(category: str) -> dict:
    """분류별 반품 규정을 조회합니다."""
    return {"days": 7}


def shipping_fee(region: Literal["서울", "제주"], amount: int) -> int:
    """지역과 주문 금액으로 배송비를 계산합니다."""
    return 3000


def lookup(number: str) -> dict:
    """주문번호로 주문 상태를 조회합니다."""
    return {"status": "배송중"}


def gift_wrap(order_id: str) -> bool:
    """선물 포장이 되는지 확인합니다."""
    return True


def f(x: str) -> str:
    return x


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("의류 반품 며칠까지 돼요?", [("return_policy", {"category": "의류"})]),
        ("제주도에서 30,000원 사면 배송비는?", [("shipping_fee", {"region": "제주", "amount": 30000})]),
        ("O001203 어디쯤이에요", [("lookup", {"number": "O001203"})]),
        ("O001203 선물 포장 되나요", [("gift_wrap", {"order_id": "O001203"})]),
        ("반품 규정 알려줘", []),
        ("안녕하세요", []),
    ],
)
def test_a_students_tools_are_chosen_by_their_declarations(question, expected):
    assert calls(question, [f, return_policy, shipping_fee, gift_wrap, lookup]) == expected


@pytest.mark.parametrize(
    "messages",
    [
        ["그거 얼마예요?"],
        ["7월 12일에 주문한 손목 보호대 어떻게 됐어"],
        ["O001203 어디쯤이야"],
        ["전기장판 얼마예요"],
        ["킥보드 있어요?"],
        ["우산이랑 수건 가격", "그거 재고는?"],
        ["저는 학생이에요", "내 이름 뭐야?"],
        ["환불해 주세요"],
        ["Bonjour"],
    ],
)
def test_asks_back_rather_than_guess(messages):
    reply = talk(*messages)
    assert asks_back(reply)
    assert not re.search(r"\d원|\d개|상태입니다", reply)


@pytest.mark.parametrize(
    ("messages", "fact"),
    [
        (["그거 얼마예요?", "손목보호대요"], "12,900원"),
        (["전기장판 얼마야", "네"], "‘전기 면도기’의 가격은"),
        (["우산이랑 수건 가격", "그거 재고는?", "두 번째 거"], "호텔 수건"),
        (["저는 부산에 살아요", "텀블러 얼마야", "제가 어디 산다고 했죠?"], "부산"),
        (["손목 보호대 재고 있어?", "마지막으로 그거 가격은?"], "12,900원"),
    ],
)
def test_carries_a_conversation_on(messages, fact):
    assert fact in talk(*messages)


def test_tool_choice_modes_and_the_output_limit():
    def reply(mode, **more):
        choice = types.ToolConfig(function_calling_config=types.FunctionCallingConfig(mode=mode))
        config = manual_config([get_order_status]).model_copy(update={"tool_config": choice, **more})
        question = "안녕" if mode == "ANY" else "O001203 상태"
        return CLIENT.models.generate_content(model=GEMINI_MODEL, contents=user_message(question), config=config)

    assert reply("ANY").function_calls and not reply("NONE").function_calls
    assert reply("NONE", max_output_tokens=3).candidates[0].finish_reason == "MAX_TOKENS"


PIECES = re.findall(r"\S+", "그거 가격 재고 색 주문 최근 7/11 13월 0일 O001203 텀블러 랑 말고 내 이름 은 등급 ‘ ?")
PIECES += ["몇", "번", "질문", "택배사", "두", "번째", "네", "취소"]
SENTENCES = st.lists(st.sampled_from([*PIECES, " "]) | st.text(max_size=4), min_size=1, max_size=8).map("".join)


@given(st.lists(SENTENCES.filter(str.strip), min_size=1, max_size=3))
def test_any_conversation_ends_in_an_answer(messages):
    assert talk(*messages).strip()


@pytest.mark.parametrize(
    ("word", "pair", "expected"),
    [
        ("우산", "은/는", "우산은"),
        ("‘청소기’", "을/를", "‘청소기’를"),
        ("거울", "으로/로", "거울로"),
        ("O3", "이/가", "O3이"),
    ],
)
def test_particles(word, pair, expected):
    assert particle(word, pair) == expected
