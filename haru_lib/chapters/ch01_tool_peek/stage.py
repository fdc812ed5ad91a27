"""What the checks of chapter 1 share: tools that keep a record, and ways to read a request or a reply."""

from collections.abc import Sequence

from google.genai import types

from haru_lib.chat.describe import describe
from haru_lib.checks.core import Details, Function, fail
from haru_lib.model import Call
from haru_lib.model.wire import Json, Request

Message = str | list[str | Call]  # one reply of a scripted model
QUESTION = "제 주문을 봐 주세요"
ANSWER = "확인해 드렸습니다."


def watched_tools() -> tuple[list[Function], list[str]]:
    """Tools that only note that they ran, and that list. Closures, because the SDK would copy an object."""
    ran: list[str] = []

    def watched(name: str, manual: str) -> Function:
        def tool(order_id: str = "") -> Json:
            ran.append(name)
            return {"order_id": order_id, "status": "배송중"}

        tool.__name__, tool.__doc__ = name, manual
        return tool

    manuals = {
        "get_order_status": "주문번호로 주문 상태를 조회합니다.",
        "cancel_order": "주문을 취소합니다.",
        "refund_order": "주문을 환불합니다.",
        "get_membership": "회원 등급을 조회합니다.",
    }
    return [watched(*entry) for entry in manuals.items()], ran


def sent_the_question(messages: list[types.Content]) -> None:
    if [describe(message) for message in messages] != [QUESTION]:
        fail("받은 question을 그대로 보내세요.", {"question": QUESTION, "보낸 것": messages}, id="question-not-sent")


def used_client(requests: Sequence[Request], given: Details) -> None:
    if not requests:
        fail("받은 client로 요청을 보내세요. peek과 ask에는 client=client를 건넵니다.", given, id="client-not-used")


def declared_in(request: Request) -> set[str]:
    return {declared["name"] for declared in request.declarations}


def calls_in(reply: Message) -> list[Call]:
    return [item for item in reply if isinstance(item, Call)]


def in_words(reply: Message) -> str:
    items = [reply] if isinstance(reply, str) else reply
    return ", ".join(f"글 {item!r}" if isinstance(item, str) else f"호출 {item.name} {item.args}" for item in items)
