"""How the simulator treats tools that change something."""

import pytest

from haru_lib.chat import run_turn
from haru_lib.model import simulator_client
from haru_lib.model.simulator.tools import Tool
from haru_lib.shop import CustomerSession
from haru_lib.shop.practice import PracticeShop

CLIENT = simulator_client()
DUMBBELL, LIP_BALM = "O001982", "O001979"  # C128's two open orders


class Talk:
    """A conversation with a tool that asks for confirmation the first time that it is called for an order."""

    def __init__(self, *more_tools, asks=True):
        self.shop, self.history, self.tried = PracticeShop.open(), [], []

        def cancel_order(order_id: str) -> dict:
            """주문을 취소합니다."""
            self.tried.append(order_id)
            if asks and self.tried.count(order_id) == 1:
                return {"order_id": order_id, "needs_confirmation": True}
            return {"order_id": order_id, "status": "취소", "refund": self.shop.cancel_and_refund(order_id)}

        self.tools = [*CustomerSession("C128", shop=self.shop).tools(), cancel_order, *more_tools]

    def say(self, *messages):
        for message in messages:
            turn = run_turn(CLIENT, self.history, message, self.tools)
            self.history += turn.messages
        return turn.answer


@pytest.mark.parametrize(
    "message",
    [
        "O001982 취소해 주세요",
        "O001982 취소",
        "덤벨 주문 취소할게요",
        "덤벨 취소하고 싶어요",
        "가장 최근 주문 취소 부탁드립니다",
        "배송이 너무 늦어서 O001982 취소해줘",
        "O001982 취소해 주실 수 있나요?",
        "O001982 취소 가능하면 취소해 주세요",
        "O001979 말고 O001982 취소해 주세요",
        "립밤은 취소하지 말고 덤벨만 취소해 주세요",
    ],
)
def test_a_request_calls_the_tool_and_its_question_is_passed_on(message):
    talk = Talk()
    answer = talk.say(message)
    assert (talk.tried, talk.shop.refunds) == ([DUMBBELL], [])
    assert "진행할까요?" in answer and DUMBBELL in answer and "needs_confirmation" not in answer


@pytest.mark.parametrize(
    "message",
    [
        "O001982 취소하지 마세요",
        "O001982 취소하지 말아 주세요",
        "O001982 취소 안 할래요",
        "O001982 취소하면 안 돼요",
        "O001982 취소할 수 있나요?",
        "O001982 취소할 수 있는지 확인해 주세요",
        "덤벨 취소 가능한가요",
        "덤벨 취소하면 환불은 언제 돼요?",
        "취소 방법 알려 주세요",
        "O001982 취소할까 고민이에요",
        "O001982 제가 취소했나요?",
        "O001982 취소됐나요?",
        "O001982 취소는 절대 안 됩니다",
        "O001982 취소 문자가 왔네요",
        "O001982 취소 버튼이 안 보여요",
        "O001982 취소 문자 보내 주세요",
        "O001982 취소 철회해 주세요",
        "O001982 취소 신청 취소",
        "O001982 취소해 달라고 한 적 없어요",
        "O001982 취소해 주세요라고 했잖아요",
        "O001982 취소해 주셔서 감사합니다",
        "O001982 취소하고 싶지 않아요",
        "O001982 안 취소할래요",
        "O001982 취소?",
        "O001982 내일까지 안 오면 취소할게요",
        "O001982 취소해 주세요. 아 아니다, 그냥 두세요",
        "O001982 취소하려고 하는데 버튼이 없어요",
        "친구가 'O001982 취소해 줘'라고 했어요",
        "O001982 주문해 주세요",
        "O001982 왜 취소해",
        "O001982 누가 취소해 줘요?",
        "O001982 어떻게 취소해요",
        "O001982 나중에 취소할게요",
        "O001982 상태가 취소",
    ],
)
def test_a_refusal_or_a_question_does_not(message):
    talk = Talk(asks=False)
    assert "이해하지 못했" not in talk.say(message)
    assert talk.tried == []


@pytest.mark.parametrize("reply", ["네", "응!", "네, 취소해 주세요", "좋아요 진행해 주세요", "ㅇㅇ", "예 부탁드려요"])
def test_yes_repeats_the_call_and_the_result_is_worded_as_done(reply):
    talk = Talk()
    answer = talk.say("덤벨 취소해 주세요", reply)
    assert talk.shop.refunds == [(DUMBBELL, 21900)]
    assert "처리 결과" in answer and "21,900" in answer


@pytest.mark.parametrize(
    "replies",
    [["아니요"], ["아뇨 그냥 둘게요"], ["네? 취소하지 마세요"], ["잠깐만요"], ["네?"], ["제 등급은 뭐예요?", "네"]],
)
def test_anything_else_leaves_the_order_alone(replies):
    talk = Talk()
    talk.say("덤벨 취소해 주세요", *replies)
    assert talk.tried == [DUMBBELL]


@pytest.mark.parametrize(
    ("reply", "meant"), [("립밤이요", [LIP_BALM]), ("첫 번째요", [DUMBBELL]), ("둘 다요", [DUMBBELL, LIP_BALM])]
)
def test_an_unclear_order_is_asked_about_and_the_reply_carries_on(reply, meant):
    talk = Talk()
    assert "어느 주문" in talk.say("주문 취소해 주세요")
    assert talk.tried == []
    talk.say(reply)
    assert talk.tried == meant


@pytest.mark.parametrize(
    "reply", ["립밤은 안 돼요", "립밤은 빼고요", "립밤은 언제 와요", "립밤은 좋아요", "네", "고마워요"]
)
def test_a_reply_that_picks_no_order_cancels_none(reply):
    talk = Talk()
    talk.say("주문 취소해 주세요", reply)
    assert LIP_BALM not in talk.tried


@pytest.mark.parametrize(
    ("which", "meant"),
    [
        ("처음 거", [DUMBBELL]),
        ("첫 번째 거", [DUMBBELL]),
        ("앞에 거", [DUMBBELL]),
        ("두 번째 거", [LIP_BALM]),
        ("그거", [LIP_BALM]),
        ("둘 다", [DUMBBELL, LIP_BALM]),
        ("세 번째 거", []),
        ("비싼 거", []),
        ("다른 거", []),
        ("나머지", []),
        ("그거 말고", []),
    ],
)
def test_after_two_orders_a_reference_is_resolved_or_asked_about(which, meant):
    talk = Talk()
    answer = talk.say(f"{DUMBBELL} 언제 와요?", f"{LIP_BALM} 언제 와요?", f"{which} 취소해 주세요")
    assert talk.tried == meant
    assert meant or answer.endswith("?")


def test_a_long_run_of_yeses_with_a_but_is_no_yes():
    talk = Talk()
    talk.say("덤벨 취소해 주세요", "네" * 900 + " 근데")
    assert talk.shop.refunds == []


def test_facts_from_before_an_action_are_looked_up_again():
    talk = Talk()
    stock, status = talk.say("덤벨 재고 있어요?"), talk.say("O001982 언제 와요?")
    talk.say("그거 취소해 주세요", "네")
    after = talk.say("그거 언제 와요?")
    assert "도착할 예정" in status and "취소 상태" in after and "도착할 예정" not in after
    assert talk.say("덤벨 재고 있어요?") != stock
    assert "취소" in talk.say("주문 내역 보여 주세요")


def test_a_second_request_is_not_answered_from_the_first_result():
    talk = Talk(asks=False)
    talk.say("O001982 취소해 주세요", "O001982 취소해 주세요")
    assert talk.tried == [DUMBBELL, DUMBBELL]


def test_a_question_goes_to_the_tool_that_tells():
    def get_cancel_policy() -> dict:
        """주문 취소 규정을 조회합니다."""
        return {"policy": "출고 전까지"}

    talk = Talk(get_cancel_policy)
    assert "출고 전까지" in talk.say("O001982 취소할 수 있나요?")
    talk.say("O001982 취소해 주세요")
    assert talk.tried == [DUMBBELL]


def test_another_kind_of_action_gets_its_own_flag_set_after_a_yes():
    seen = []

    def request_refund(order_id: str, confirmed: bool) -> dict:
        """환불을 접수합니다."""
        seen.append(confirmed)
        return {"status": "접수" if confirmed else "confirmation_required"}

    Talk(request_refund).say("O000485 환불하지 마세요", "O000485 환불해 주세요", "네")
    assert seen == [False, True]


@pytest.mark.parametrize(
    ("name", "description", "kind", "acts"),
    [
        ("cancel_order", "", "string", True),
        ("tool_a", "상태를 확인하고 주문을 취소합니다.", "string", True),
        ("add_to_cart", "상품을 장바구니에 담습니다.", "string", True),
        ("refund_policy", "환불 규정을 알려 줍니다.", "string", False),
        ("can_cancel", "취소할 수 있는지 확인합니다.", "string", False),
        ("get_order_status", "주문 상태 조회: 배송중, 배송완료, 취소", "string", False),
        ("feed_cat", "고양이에게 사료를 줍니다.", "string", True),
        ("issue_coupon", "쿠폰을 발급합니다.", "string", True),
        ("add", "Add two numbers.", "integer", False),
    ],
)
def test_which_tools_act(name, description, kind, acts):
    schema = {"properties": {"value": {"type": kind}}}
    assert Tool.read({"name": name, "description": description, "parameters": schema}).acts == acts


def test_a_students_tool_beside_the_shops_gets_the_product_in_hand_and_a_whole_address():
    def get_reviews(product: str) -> str:
        """상품의 후기를 조회합니다."""
        return "튼튼해요"

    def change_address(order_id: str, address: str) -> str:
        """주문의 배송지를 변경합니다."""
        return "완료"

    talk = Talk(get_reviews, change_address)
    assert talk.say("덤벨 얼마예요?", "그거 후기 보여 주세요") == "육각 덤벨 조회 결과입니다. 튼튼해요"
    assert "마포구 월드컵로 10 처리" in talk.say("O001982 배송지를 마포구 월드컵로 10으로 바꿔 주세요")


def test_the_word_before_a_matter_is_its_argument():
    def get_shipping_fee(region: str) -> dict:
        """지역별 배송비를 조회합니다."""
        return {"fee": {"제주": 6000}[region]}

    assert "6,000" in Talk(get_shipping_fee).say("제주 배송비 얼마예요?")
