"""What the checks of chapter 3 share."""

from collections.abc import Sequence

from haru_lib.chat import is_turn_start
from haru_lib.chat.describe import describe
from haru_lib.checks.core import Details, fail
from haru_lib.checks.histories import Messages
from haru_lib.model import Call

LOOK_UP = Call("get_membership")
CARRIES_ON = "넘겨받은 이력에서 대화를 이어 가고, 답의 글을 돌려줍니다."
LOOP_INTACT = "도구 루프는 고치기 전처럼 돌고, 한도에 닿은 턴도 실패한 턴으로 다룹니다."


def flattened(messages: Messages) -> Messages:
    """A turn that was appended as a list is spread out, so that the slip is charged in one place."""
    return [message for item in messages for message in (item if isinstance(item, list) else [item])]


def earlier_questions(sent: Messages) -> list[str]:
    return [describe(message) for message in sent[:-1] if is_turn_start(message)]


def own_questions(sent: Messages, expected: Sequence[str], seen: Details) -> None:
    earlier = earlier_questions(sent)
    if set(earlier) - set(expected):
        fail("다른 대화 스레드의 말이 요청에 섞였습니다. 이력은 대화 스레드마다 따로 두세요.", seen, id="threads-mixed")
    if 1 < len(earlier) < len(expected) and earlier == list(expected[-len(earlier) :]):
        fail("앞쪽의 턴이 요청에서 빠졌습니다. 이력을 자르지 말고 모두 실으세요.", seen, id="earlier-turns-not-sent")
    if earlier != list(expected):
        fail(
            "같은 대화 스레드의 앞선 턴이 요청에 한 번씩 실려야 합니다. 이력을 간직했다가 다시 쓰세요.",
            seen,
            id="earlier-turns-not-sent",
        )
