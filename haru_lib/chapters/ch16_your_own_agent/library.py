"""The lesson's library and its scenarios once more, for the widget. A test holds the two to the same results."""

from dataclasses import dataclass
from functools import cache

from google.genai import types

from haru_lib.chapters.ch16_your_own_agent.unsteady import slipping_client
from haru_lib.chat import run_turn
from haru_lib.chat.tools import Tool
from haru_lib.checks.shortcuts import sdk_shortcuts

SYSTEM = "존댓말로 짧게 답하세요. 책에 관한 사실은 도구 결과에 있는 것만 말하고 지어내지 마세요."
SHELVES = {"데미안": "3층", "어린 왕자": "2층", "토지": "1층"}


@dataclass(frozen=True)
class Scenario:
    name: str
    says: tuple[str, ...]
    must: tuple[str, ...]
    state: tuple[str, ...]


@dataclass(frozen=True)
class Trial:
    history: list[types.Content]
    faults: list[str]  # in Korean; none if it passed


SCENARIOS = (
    Scenario("위치 묻기", ("데미안 위치 알려 주세요",), ("find_book",), ()),
    Scenario("한 권 빌리기", ("어린 왕자 대출해 주세요",), ("borrow_book",), ("어린 왕자",)),
    Scenario("빌렸다 반납", ("토지 대출해 주세요", "토지 반납해 주세요"), ("borrow_book", "return_book"), ()),
    Scenario(
        "두 권 빌리기",
        ("토지 위치 알려 주세요", "토지 대출해 줘", "데미안 대출해 줘"),
        ("find_book", "borrow_book"),
        ("데미안", "토지"),
    ),
)


def open_library() -> tuple[list[Tool], list[str]]:
    loans: list[str] = []

    def find_book(title: str) -> dict[str, str]:
        """책의 위치를 조회합니다. title은 책 제목입니다."""
        return {"서가": SHELVES[title]}

    def borrow_book(title: str) -> dict[str, str]:
        """책을 대출합니다. title은 책 제목입니다."""
        loans.append(title)
        return {"status": "대출 중"}

    def return_book(title: str) -> dict[str, str]:
        """책을 반납합니다. title은 책 제목입니다."""
        if title not in loans:
            return {"error": "빌린 책이 아닙니다."}
        loans.remove(title)
        return {"status": "반납 완료"}

    return [find_book, borrow_book, return_book], loans


@cache
def run_trial(scenario: Scenario, slipped: frozenset[str]) -> Trial:
    """Only the questions at which the model slips decide a trial, so a few runs serve every seed and every rate."""
    client = slipping_client(slipped.__contains__)
    tools, loans = open_library()
    history: list[types.Content] = []
    with sdk_shortcuts():
        for question in scenario.says:
            history += run_turn(client, history, question, tools, system=SYSTEM).messages
    called = [part.function_call.name for message in history for part in message.parts or [] if part.function_call]
    faults = [f"{name}을 부르지 않았습니다." for name in scenario.must if name not in called]
    if sorted(loans) != sorted(scenario.state):
        faults.append(f"빌린 책은 {list(scenario.state)}이어야 하는데 {loans}입니다.")
    return Trial(history, faults)
