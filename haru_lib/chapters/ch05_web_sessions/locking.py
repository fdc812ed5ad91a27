"""Checks of a handler that refuses a request while it answers another."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from haru_lib.chapters.ch05_web_sessions import races
from haru_lib.chapters.ch05_web_sessions.failures import FAILURES, fails_with, lets_failure_out
from haru_lib.chapters.ch05_web_sessions.stage import (
    ANSWERING,
    STOPPED,
    Stage,
    StopButton,
    Think,
    asked_once,
    nothing_trimmed,
    returns_whole_answer,
    status_and_value,
    turn_for,
)
from haru_lib.checks.core import Details, Function, check, fail, requirement, share_for, trying
from haru_lib.checks.histories import make_history

_SURVIVES = "think의 예외는 그대로 내보내고, 그 뒤의 요청은 다시 받습니다."


@check("답하는 중에 온 요청은 락을 풀지 않고 바로 거절하며, 하던 턴은 마칩니다.")
def overlap(function: Function, shape: str, moments: Iterable[str]) -> None:
    """Request A is held while request B comes to the same thread.

    First at each of `moments` (답하는 중, 꺼낸 직후, 넣기 직전), whose mistakes have names, and then at every step.
    """
    any_moment = "요청이 어느 순간에 겹쳐도 기다리거나 턴을 잃지 않습니다."
    for moment in moments:
        with share_for(None if moment == ANSWERING else any_moment):
            races.at_moment(function, shape, moment)
    with requirement(any_moment):
        races.at_every_step(function, shape)


@check("다른 탭은 막지 않습니다.")
def other_tab_goes_on(function: Function, shape: str) -> None:
    given = {"상황": "탭1에 답하는 중에 탭2의 요청이 왔습니다"}
    with Stage(function, shape, given) as stage:
        stage.open_with("질문 A", until=ANSWERING)
        waited = stage.send("질문 B", "탭2") == "waiting"
        results = stage.results()
    asked_once(stage.thinks["질문 A"], given)
    if waited or results["질문 B"][0] != 200:
        fail("한 탭이 다른 탭을 막습니다. 락은 대화 스레드마다 따로 두세요.", given, id="one-lock-for-all")
    if stage.threads != {"탭1": make_history(shape) + turn_for("질문 A"), "탭2": turn_for("질문 B")}:
        fail("두 탭의 턴이 저마다의 이력에 남아야 합니다.", given, id="turn-not-saved")


@check("턴이 끝나면 락을 풉니다.")
def unlocks(function: Function, shape: str) -> None:
    given = {"상황": "탭1이 하나씩 차례로 보냈습니다"}
    with Stage(function, shape, given) as stage:
        for _ in range(2):
            if status_and_value(_send(stage, Think()), given)[0] != 200:
                fail("앞의 턴이 끝났는데도 받지 않습니다. 턴을 마치면 락을 푸세요.", given, id="lock-not-released")
        with requirement(_SURVIVES):
            lets_failure_out(partial(_send, stage), given)
            _takes_the_next(stage, given)


@check(_SURVIVES)
def unlocks_after_any_failure(function: Function, shape: str) -> None:
    for kind in FAILURES:
        given = {"탭1의 이력": make_history(shape), "think가 낸 예외": kind.__name__}
        with Stage(function, shape, given) as stage:
            asked_once(lets_failure_out(partial(_send, stage), given, kind), given)
            if stage.threads.get("탭1", []) != make_history(shape):
                advice = "think가 실패하자 이력이 바뀌었습니다. 앞선 턴은 threads에서 빼지 말고 그대로 두세요."
                fail(advice, given, id="history-lost-on-failure")
            _takes_the_next(stage, given)


@check(_SURVIVES)
def unlocks_after_stopping(function: Function) -> None:
    given = {"상황": "think가 도는 동안 정지 버튼을 눌렀습니다"}
    with Stage(function, "t", given) as stage:
        fails_with(StopButton, partial(_send, stage), given)
        if status_and_value(_send(stage, Think()), given)[0] != 200:
            advice = f"정지 버튼에 끊긴 뒤로 계속 잠겨 있습니다. {STOPPED} finally에서 락을 푸세요."
            fail(advice, given, id="interrupt-not-handled")


@check("긴 이력도, 조각이 여럿인 답도 자르지 않습니다.")
def answers_at_length(function: Function, turns: int, parts: Sequence[str]) -> None:
    """One request after `turns` turns. The model's last message has a part for each of `parts`."""
    think, given = Think(parts=parts), {"앞선 턴 수": turns, "답의 조각": parts}
    with Stage(function, "t" * turns, given) as stage, trying(given):
        _, answer = status_and_value(_send(stage, think), given)
    nothing_trimmed(think, make_history("t" * turns), stage.threads.get("탭1", []), given)
    returns_whole_answer(answer, parts, given)


def _send(stage: Stage, think: Think) -> Any:
    """A request while no other is being answered. One that waits counts as refused."""
    message = f"질문 {len(stage.visits) + 1}"
    is_done = stage.send(message, think=think) == "done"
    return stage.visits[message].outcome.result() if is_done else (409, None)


def _takes_the_next(stage: Stage, given: Details) -> None:
    if status_and_value(_send(stage, Think()), given)[0] != 200:
        fail(
            "think가 한 번 실패한 뒤로 계속 잠겨 있습니다. finally에서 락을 푸세요.",
            given,
            id="lock-kept-after-failure",
        )
