"""Checks that make their own inputs. Each tries the plain case first, so that no other slip counts."""

import copy
import threading
from collections.abc import Sequence
from functools import partial
from itertools import permutations, product

from haru_lib.chapters.ch05_web_sessions.expiring import AT_THE_LIMIT, KEEPS_BUSY
from haru_lib.chapters.ch05_web_sessions.failures import fails_with
from haru_lib.chapters.ch05_web_sessions.owners import REFUSES_FIRST, UNCHANGED
from haru_lib.chapters.ch05_web_sessions.stage import STOPPED, ModelDown, StopButton, Think
from haru_lib.chapters.ch05_web_sessions.tabs import NO_TRACE
from haru_lib.checks.core import Function, check, fail, has_failed, trying
from haru_lib.checks.histories import make_history

ALIKE = ["C100", "C1000", "C001", "C200", "C101"]
_NOW = 1_800_000_000
_LIMITS = [600, 1.5, 2 * 86400]
_GAPS = [1, 1 / 2, 1 / 32, 1 / 1024]  # floats hold these exactly, so every right way to compare agrees


@check(NO_TRACE)
def fails_in_any_state(function: Function) -> None:
    """Each of two tabs is new, empty or has a turn, and the model is down or Stop is pressed."""
    for kind, own, other in product([ModelDown, StopButton], [None, "t", ""], [None, "t", ""]):
        shapes = {tab: shape for tab, shape in [("탭1", own), ("탭2", other)] if shape is not None}
        threads = {tab: make_history(shape) for tab, shape in shapes.items()}
        before = {tab: make_history(shape) for tab, shape in shapes.items()}
        given = {"말한 탭": "탭1", "처음 턴 수": {tab: len(shape) for tab, shape in shapes.items()}}
        fails_with(kind, partial(function, threads, "탭1", "질문"), given)
        seen = {**given, "실패한 뒤의 키": list(threads)}
        if threads != before and kind is StopButton:
            fail(f"정지 버튼에 끊기자 threads가 바뀌었습니다. {STOPPED}", seen, id="interrupt-not-handled")
        if threads != before:
            advice = "think가 실패했는데 threads가 바뀌었습니다. 원래 있던 것은 빈 이력이라도 그대로 두세요."
            fail(advice, seen, id="history-lost-on-failure")


@check(UNCHANGED)
def stopping_changes_nothing(say: Function) -> None:
    for tab in ("탭1", "새 탭"):
        threads = {"탭1": {"owner": "C007", "history": make_history("t")}}
        before, given = copy.deepcopy(threads), {"session_id": tab}
        fails_with(StopButton, partial(say, threads, "C007", tab, "질문"), given)
        if threads != before:
            fail(f"정지 버튼에 끊기자 threads가 바뀌었습니다. {STOPPED}", given, id="interrupt-not-handled")


@check(REFUSES_FIRST)
def tells_owners_apart(say: Function) -> None:
    """Every two of some customers whose numbers are alike."""
    if not _refuses(say, "C007", "C352"):
        return
    for owner, other in permutations(ALIKE, 2):
        if not _refuses(say, owner, other):
            advice = "번호가 비슷한 고객을 거절하지 않았습니다. 고객 번호 전체를 ==나 !=로 견주는지 확인하세요."
            fail(advice, {"주인": owner, "요청한 고객": other}, id="value-matched-loosely")


def _refuses(say: Function, owner: str, other: str) -> bool:
    threads = {"탭1": {"owner": owner, "history": make_history("t")}}
    try:
        return bool(say(threads, other, "탭1", "질문", Think())[0] == 403)
    except Exception:
        return False


@check(AT_THE_LIMIT)
def expires_near_the_limit(function: Function) -> None:
    """One thread has rested a little less than the limit, and one a little more. Then both histories are empty."""
    for limit, gap in product(_LIMITS, _GAPS):
        rests = [limit - gap, limit + gap]
        if (left := _left_by(function, rests, [False, False], limit)) != ["탭1"]:
            fail(
                "limit 가까이에서 틀렸습니다. 쉰 시간을 반올림하거나 단위를 바꾸지 않고 그대로 견주는지 확인하세요.",
                {"탭1과 탭2가 쉰 시간": rests, "limit": limit, "남아야 할 것": ["탭1"], "남은 것": left},
                id="idle-time-rounded",
            )
    if not has_failed() and (left := _left_by(function, [10, 900], [False, False], 600, shape="")) != ["탭1"]:
        advice = "이력이 빈 대화 스레드에서 틀렸습니다. 지울지는 쉰 시간과 락만 보고 정하세요."
        seen = {"탭1과 탭2가 쉰 시간": [10, 900], "limit": 600, "남아야 할 것": ["탭1"], "남은 것": left}
        fail(advice, seen, id="empty-thread-misjudged")


@check(KEEPS_BUSY)
def expires_around_busy(function: Function) -> None:
    """Three threads, each in use or idle, and each answering or not."""
    for rests, busy in product(product([900, 10], repeat=3), product([False, True], repeat=3)):
        staying = [f"탭{index + 1}" for index in range(3) if busy[index] or rests[index] == 10]
        if (left := _left_by(function, rests, busy, 600)) == staying:
            continue
        if any(busy):
            fail(
                "답하는 중인 대화 스레드가 섞이자 틀렸습니다. 대화 스레드마다 자기 락을 보는지 확인하세요.",
                {"쉰 시간": rests, "잠겼는지": busy, "limit": 600, "남아야 할 것": staying, "남은 것": left},
                id="busy-thread-misjudged",
            )
        return


def _left_by(
    function: Function, rests: Sequence[float], busy: Sequence[bool], limit: float, shape: str = "t"
) -> list[str]:
    threads, locks = {}, {}
    for number, (rest, is_busy) in enumerate(zip(rests, busy, strict=True), 1):
        tab = f"탭{number}"
        threads[tab], locks[tab] = {"started": 0, "used": _NOW - rest, "history": make_history(shape)}, threading.Lock()
        if is_busy:
            locks[tab].acquire()
    with trying({"쉰 시간": rests, "잠겼는지": busy, "limit": limit}):
        function(threads, locks, _NOW, limit)
    return sorted(threads)
