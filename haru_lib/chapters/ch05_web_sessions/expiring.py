"""The check of dropping idle threads."""

import copy
import threading
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext

from haru_lib.chapters.ch05_web_sessions.stage import returns
from haru_lib.checks.core import Details, Function, check, fail, requirement, trying
from haru_lib.checks.histories import make_history

KEEPS_BUSY = "답하는 중인 대화 스레드만 건너뜁니다."
AT_THE_LIMIT = "딱 limit초를 쉰 때부터 지웁니다."


@check("오래 쉰 대화 스레드만 지웁니다.")
def expiry(function: Function, times: Mapping[str, tuple[int, int]], now: int, limit: int, busy: str = "") -> None:
    """`times` holds when each thread was started and last used. The thread named `busy` is in the middle of a turn."""
    threads = {
        name: {"started": started, "used": used, "history": make_history("t")}
        for name, (started, used) in times.items()
    }
    locks = {name: threading.Lock() for name in reversed(threads)}  # only its key ties a lock to a thread
    before, own_locks = copy.deepcopy(threads), dict(locks)
    if busy:
        locks[busy].acquire()
    given = {"(started, used)": dict(times), "now": now, "limit": limit, "잠긴 것": busy or "없음"}
    with trying(given):
        try:
            result = function(threads, locks, now, limit)
        except RuntimeError as error:
            if "during iteration" not in str(error):
                raise
            fail(
                "딕셔너리를 도는 도중에는 지울 수 없습니다. 지울 키를 먼저 모으세요.",
                given,
                id="deleted-while-iterating",
            )
    seen = {**given, "남은 것": list(threads)}
    is_past_busy = False
    for name, (_, used) in times.items():
        with _rule_for(now - used, limit, name == busy):
            if name in threads:
                _rightly_kept(now - used, limit, name == busy, is_past_busy, seen)
            else:
                _rightly_deleted(now - used, limit, name == busy, seen)
        is_past_busy = is_past_busy or name == busy
    with requirement("지운 것의 락만 함께 지우고, 남기는 것은 건드리지 않습니다."):
        if set(locks) != set(threads):
            fail(
                "지운 대화 스레드의 락만 locks에서 함께 지우세요.",
                {**seen, "남은 락": list(locks)},
                id="locks-out-of-step",
            )
        if any(threads[name] != before.get(name) or locks[name].locked() != (name == busy) for name in threads):
            fail("남기는 대화 스레드와 그 락은 그대로 두세요.", seen, id="kept-thread-changed")
        _same_locks(locks, own_locks, seen)
    with requirement("지운 대화 스레드의 수를 돌려줍니다."):
        returns(result, len(times) - len(threads), given)


def _same_locks(locks: Mapping[str, object], before: Mapping[str, object], seen: Details) -> None:
    if any(lock is not before.get(name) for name, lock in locks.items()):
        fail("남기는 대화 스레드의 락을 새 락으로 바꿨습니다. 있던 락을 그대로 두세요.", seen, id="kept-lock-replaced")


def _rule_for(idle: int, limit: int, is_busy: bool) -> AbstractContextManager[None]:
    if is_busy:
        return requirement(KEEPS_BUSY)
    if abs(idle - limit) < 1 or limit == 0:
        return requirement(AT_THE_LIMIT)
    return nullcontext()


def _rightly_deleted(idle: int, limit: int, is_busy: bool, seen: Details) -> None:
    if is_busy:
        fail("답하는 중인 대화 스레드를 지웠습니다.", seen, id="busy-thread-deleted")
    if idle < limit:
        fail(
            "limit초를 다 쉬지 않은 대화 스레드를 지웠습니다. 쉰 시간은 now에서 used를 뺀 값 그대로입니다.",
            seen,
            id="active-thread-deleted",
        )


def _rightly_kept(idle: int, limit: int, is_busy: bool, is_past_busy: bool, seen: Details) -> None:
    if is_busy:
        return
    if idle == limit:
        fail("딱 limit초를 쉰 대화 스레드도 지웁니다.", seen, id="limit-off-by-one")
    if idle > limit and is_past_busy:
        advice = "답하는 중인 것 뒤의 오래 쉰 대화 스레드가 남았습니다. break나 return 대신 continue로 건너뛰세요."
        with requirement(KEEPS_BUSY):
            fail(advice, seen, id="stopped-at-busy-thread")
    elif idle > limit:
        fail(
            "오래 쉰 대화 스레드가 남았습니다. 끝까지 살펴서 받은 threads에서 직접 지우세요.",
            seen,
            id="idle-thread-kept",
        )
