"""Checks of a handler that keeps a history for each tab."""

import copy
from collections.abc import Sequence
from functools import partial

from haru_lib.chapters.ch05_web_sessions.failures import FAILURES, lets_failure_out
from haru_lib.chapters.ch05_web_sessions.stage import (
    UNTRIMMED,
    ModelDown,
    Think,
    answer_to,
    asked_once,
    nothing_trimmed,
    questions_in,
    returns,
    returns_whole_answer,
    turn_for,
    turn_in_order,
)
from haru_lib.chat import run_turn
from haru_lib.checks.core import Details, Function, check, fail, replay_client, requirement, trying
from haru_lib.checks.histories import Messages, make_history
from haru_lib.shop import CustomerSession

_ANSWERS = "답의 글을 돌려줍니다."
NO_TRACE = "실패한 턴은 흔적을 남기지 않습니다."


@check("탭마다 자기 대화만 기억합니다.")
def tabs_apart(function: Function, tabs: Sequence[str]) -> None:
    """`tabs` says which tab speaks at each step."""
    threads: dict[str, Messages] = {}
    expected: dict[str, Messages] = {}
    for step, tab in enumerate(tabs, 1):
        think, before = Think(), expected.get(tab, [])
        message, given = f"{tab}의 질문 {tabs[:step].count(tab)}", {"말한 탭의 순서": list(tabs[:step])}
        with trying(given):
            answer = function(threads, tab, message, think)
        sent = asked_once(think, given)
        seen = {**given, "기대한 이력": before, "think가 받은 이력": sent}
        if any(item not in before for item in sent):
            fail(
                "think가 받은 이력에 이 탭의 앞선 턴이 아닌 것이 있습니다. 여러 탭이 한 리스트를 쓰나요?",
                seen,
                id="threads-mixed",
            )
        if sent != before:
            fail("이 탭의 앞선 턴이 think에 그대로 가지 않았습니다.", seen, id="earlier-turns-not-sent")
        expected[tab] = before + turn_for(message)
        turn_in_order(threads.get(tab), expected[tab], {**given, "실제": threads.get(tab)})
        if threads.get(tab) != expected[tab]:
            fail(
                "앞선 턴에 이번 턴을 덧붙인 이력을 threads에 다시 넣어야 합니다.",
                {**given, "실제": threads.get(tab)},
                id="turn-not-saved",
            )
        with requirement(_ANSWERS):
            returns(answer, answer_to(message), given)


@check(_ANSWERS)
def whole_answer(function: Function, parts: Sequence[str]) -> None:
    """The model's last message has a part for each of `parts`."""
    given = {"답의 조각": parts}
    with trying(given):
        answer = function({}, "탭1", "질문", Think(parts=parts))
    returns_whole_answer(answer, parts, given)


@check(UNTRIMMED)
def long_thread(function: Function, turns: int) -> None:
    before, think = make_history("t" * turns), Think()
    threads, given = {"탭1": list(before)}, {"탭1의 앞선 턴 수": turns}
    with trying(given):
        function(threads, "탭1", "질문", think)
    nothing_trimmed(think, before, threads.get("탭1", []), given)


@check(NO_TRACE)
def failure_leaves_nothing(function: Function, shape: str) -> None:
    threads = {"탭1": make_history(shape)} if shape else {}
    _fails_cleanly(function, threads, ModelDown, {"탭1의 이력": make_history(shape)})


@check(NO_TRACE)
def any_failure_leaves_nothing(function: Function, tabs: Sequence[str]) -> None:
    """`tabs` have spoken before. 탭1 meets each kind of failure, and must not try again."""
    for kind in FAILURES:
        threads = {tab: make_history("t") for tab in tabs}
        given = {"이력이 있는 탭": tabs, "think가 낸 예외": kind.__name__}
        asked_once(_fails_cleanly(function, threads, kind, given), given)


def _fails_cleanly(function: Function, threads: dict[str, Messages], kind: type[Exception], given: Details) -> Think:
    before = copy.deepcopy(threads)
    think = lets_failure_out(partial(function, threads, "탭1", "질문"), given, kind)
    if threads != before:
        fail(
            "think가 실패했는데 threads가 바뀌었습니다. 빈 이력도 미리 넣지 마세요.",
            {**given, "키": list(threads)},
            id="failed-turn-kept",
        )
    return think


@check("녹음된 대화에서 두 탭의 '그거'가 갈렸습니다.")
def recorded_tabs(function: Function, visits: Sequence[tuple[str, str]]) -> None:
    client, tools = replay_client("ps05_web_sessions"), CustomerSession("C007").tools()
    threads: dict[str, Messages] = {}
    for tab, message in visits:
        function(threads, tab, message, lambda history, message: run_turn(client, history, message, tools).messages)
    for tab in dict(visits):
        asked, kept = [message for who, message in visits if who == tab], questions_in(threads.get(tab, []))
        if kept != asked:
            fail(
                "녹음된 대화와 남은 턴이 다릅니다.",
                {"탭": tab, "기대한 질문": asked, "실제": kept},
                id="replay-differs",
            )
