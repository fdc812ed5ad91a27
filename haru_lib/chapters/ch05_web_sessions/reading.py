"""Checks of `read` alone, so that it earns its point whatever has become of `say`."""

import copy
from collections.abc import Mapping
from itertools import product
from typing import Any

from haru_lib.chapters.ch05_web_sessions.owners import NO_HISTORY, essentials, reading
from haru_lib.chapters.ch05_web_sessions.sweeps import ALIKE
from haru_lib.chapters.ch05_web_sessions.verbatim import ID_TIDIED, UNTIDY_ID
from haru_lib.checks.core import CheckFailed, Function, Mistake, check, fail, has_failed, requirement, share_for
from haru_lib.checks.histories import make_history
from haru_lib.checks.repeats import unshared

_NEW_TAB = "새 탭"
_LOOSELY = Mistake("value-matched-loosely", "번호가 비슷한 고객에서 틀렸습니다. 고객 번호 전체를 ==나 !=로 견주세요.")
_TRIMMED = Mistake("history-trimmed", "이력이 길어지자 틀렸습니다. 자르지 말고 모두 돌려주세요.")


@check("주인에게만 이력을 줍니다.")
def reads(read: Function, owners: Mapping[str, str]) -> None:
    """`owners` holds each thread's. Every one of them reads every thread, and one that does not exist."""
    before = _threads_of(owners, turns=1)
    for customer, tab in map(unshared, product(dict.fromkeys(owners.values()), [*owners, _NEW_TAB])):
        threads, given = copy.deepcopy(before), {"주인": dict(owners), "요청": f"{customer} {tab} 읽기"}
        with share_for(None if tab in owners else NO_HISTORY):
            reading(read, (threads, customer, tab), _due(before, customer, tab), given)
        with requirement("읽기는 threads를 바꾸지 않습니다."):
            if essentials(threads) != before:
                advice = "읽기가 threads를 바꿨습니다. 주인은 첫 턴을 마친 고객입니다."
                fail(advice, given, id="thread-changed-without-turn")


@check("번호나 이름이 비슷해도 가려내고, 이력이 길든 비었든 똑같이 다룹니다.")
def reads_exactly(read: Function) -> None:
    if has_failed():
        return
    for owners, turns, mistake in [
        ({f"탭{number}": owner for number, owner in enumerate(ALIKE, 1)}, 1, _LOOSELY),
        ({UNTIDY_ID: "C007"}, 1, ID_TIDIED),
        ({"탭1": "C007"}, 110, _TRIMMED),
    ]:
        for customer, tab in product(owners.values(), owners):
            threads = _threads_of(owners, turns)
            try:
                reading(read, (threads, customer, tab), _due(_threads_of(owners, turns), customer, tab), {})
            except CheckFailed:
                fail(mistake.advice, {"주인": owners, "요청": (customer, tab), "턴 수": turns}, id=mistake.id)
    _guards_empty_thread(read)


def _guards_empty_thread(read: Function) -> None:
    for customer, due in [("C007", list[Any]()), ("C003", None)]:
        try:
            reading(read, ({"탭1": {"owner": "C007", "history": []}}, customer, "탭1"), due, {})
        except CheckFailed:
            advice = "이력이 빈 대화 스레드에서 틀렸습니다. threads에 있으면 이력이 비었어도 owner를 보고 정하세요."
            fail(advice, {"주인": "C007", "이력": [], "요청한 고객": customer}, id="empty-thread-misjudged")


def _threads_of(owners: Mapping[str, str], turns: int) -> dict[str, Any]:
    """The first has `turns` turns, and each of the others one more, so that no two histories are equal."""
    return {
        tab: {"owner": owner, "history": make_history("c" + "t" * (length - 1))}
        for length, (tab, owner) in enumerate(owners.items(), turns)
    }


def _due(threads: Mapping[str, Any], customer: str, tab: str) -> Any:
    """None for someone else's thread."""
    thread = threads.get(tab, {"owner": customer, "history": []})
    return thread["history"] if thread["owner"] == customer else None
