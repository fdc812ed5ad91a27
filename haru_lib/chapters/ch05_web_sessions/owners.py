"""Checks that a thread is its owner's alone."""

import copy
from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Any

from haru_lib.chapters.ch05_web_sessions.failures import FAILURES, lets_failure_out
from haru_lib.chapters.ch05_web_sessions.stage import (
    UNTRIMMED,
    Think,
    answer_to,
    asked_once,
    nothing_trimmed,
    returns,
    returns_whole_answer,
    status_and_value,
    turn_for,
    turn_in_order,
)
from haru_lib.checks.core import Details, Function, check, fail, requirement, share_for, trying
from haru_lib.checks.histories import Messages, make_history
from haru_lib.checks.repeats import unshared

_OWNER_ONLY = "주인의 턴은 이력에 덧붙이고, 다른 고객에게는 답을 주지 않습니다."
_ANSWERS = "think에 고객 번호를 주고, 답의 글을 돌려줍니다."
_READS = "read는 주인에게만 이력을 주고, 없는 대화 스레드에는 빈 이력을 줍니다."
REFUSES_FIRST = "거절할 요청에는 think를 부르지 않고 (403, None)을 돌려줍니다."
NO_HISTORY = "줄 이력이 없을 때는 표에 적힌 값을 돌려줍니다."
UNCHANGED = "읽거나 거절하거나 실패한 요청은 threads를 바꾸지 않고, 예외는 그대로 내보냅니다."
_CHANGED = "thread-changed-without-turn"


@check(_OWNER_ONLY)
def ownership(say: Function, read: Function, steps: Sequence[tuple[str, str, str]]) -> None:
    """A step is a customer, a session_id, and 말하기, 읽기 or 실패 (speaking while the model is down)."""
    threads: dict[str, Any] = {}
    expected: dict[str, Any] = {}
    for number, (customer, tab, action) in enumerate(map(unshared, steps), 1):
        given = {"지금까지의 요청": " → ".join(" ".join(step) for step in steps[:number])}
        thread = expected.get(tab, {"owner": customer, "history": []})
        mine = thread["owner"] == customer
        history = thread["history"] if mine else None
        if action == "읽기":
            with requirement(_READS):
                reading(read, (threads, customer, tab), history, given)
        elif action == "실패" and mine:
            with requirement(UNCHANGED):
                lets_failure_out(partial(say, threads, customer, tab, "질문"), given)
        else:
            _speaking(say, (threads, customer, tab, f"질문 {number}"), history, given)
            if mine:
                expected[tab] = {"owner": customer, "history": thread["history"] + turn_for(f"질문 {number}")}
                _turn_saved(threads, expected, tab, given)
        is_claimed = action == "실패" and tab in threads and tab not in expected
        _nothing_else_changed(threads, expected, given, "owner-set-before-turn" if is_claimed else _CHANGED)


@check(_OWNER_ONLY)
def says_at_length(say: Function, turns: int, parts: Sequence[str]) -> None:
    """The owner goes on after `turns` turns, and the model's last message has a part for each of `parts`."""
    before, think = make_history("t" * turns), Think(parts=parts)
    threads: dict[str, Any] = {"탭1": {"owner": "C007", "history": list(before)}}
    given = {"앞선 턴 수": turns, "답의 조각": parts}
    with trying(given):
        result = say(threads, "C007", "탭1", "질문", think)
    with requirement(UNTRIMMED):
        nothing_trimmed(think, before, threads["탭1"]["history"], given)
    with requirement(_ANSWERS):
        returns_whole_answer(status_and_value(result, given)[1], parts, given)


@check(UNCHANGED)
def any_failure_changes_nothing(say: Function) -> None:
    """Each kind of failure, in a thread of one's own and in a new one."""
    for kind, tab in product(FAILURES, ["탭1", "새 탭"]):
        threads = {"탭1": {"owner": "C007", "history": make_history("t")}}
        before, given = copy.deepcopy(threads), {"session_id": tab, "think가 낸 예외": kind.__name__}
        asked_once(lets_failure_out(partial(say, threads, "C007", tab, "질문"), given, kind), given)
        _nothing_else_changed(threads, before, given)


def essentials(threads: dict[str, Any]) -> dict[str, Any]:
    """An answer may note more about a thread than its owner and its history."""
    return {
        tab: {key: thread.get(key) for key in ("owner", "history")} if isinstance(thread, dict) else thread
        for tab, thread in threads.items()
    }


def _turn_saved(threads: dict[str, Any], expected: dict[str, Any], tab: str, given: Details) -> None:
    if essentials(threads) != expected:
        kept = threads.get(tab)
        owner, actual = (kept.get("owner"), kept.get("history")) if isinstance(kept, dict) else (None, kept)
        seen = {**given, "실제 주인": owner, "기대한 이력": expected[tab]["history"], "실제 이력": actual}
        turn_in_order(actual, expected[tab]["history"], seen)
        if actual != expected[tab]["history"] and actual == expected[tab]["history"][-len(turn_for("질문")) :]:
            advice = "이번 턴만 남고 앞선 턴이 사라졌습니다. 앞선 이력 뒤에 이번 턴을 덧붙여 저장하세요."
            fail(advice, seen, id="earlier-turns-erased")
        fail("턴을 마치면 threads에 주인(owner)과 덧붙인 이력(history)을 넣어야 합니다.", seen, id="turn-not-saved")


def _nothing_else_changed(
    threads: dict[str, Any], expected: dict[str, Any], given: Details, id: str = _CHANGED
) -> None:
    with requirement(UNCHANGED):
        if essentials(threads) != expected:
            threads.clear()
            threads.update(copy.deepcopy(expected))  # so that the steps after this one are judged on their own
            fail(
                "읽기나 거절되거나 실패한 요청이 threads를 바꿨습니다. 주인은 첫 턴을 마친 고객입니다.",
                given,
                id=id,
            )


def reading(read: Function, args: tuple[object, ...], history: Messages | None, given: Details) -> None:
    """`history` is None where the thread is someone else's."""
    with trying(given):
        result = read(*args)
    if history is None and _is_a_refusal(result):
        with requirement(NO_HISTORY):
            returns(status_and_value(result, given), (403, None), given)
        return
    result = status_and_value(result, given)
    seen = {**given, "상태 코드": result[0], "돌려준 이력": result[1]}
    if history is None:
        fail("남의 대화 스레드는 읽기도 (403, None)으로 거절하세요.", seen, id="owner-not-checked")
    if result != (200, history):
        fail(
            "주인에게는 (200, 이력)을, 없는 대화 스레드에는 (200, [])를 돌려주세요.", seen, id="wrong-history-returned"
        )


def _is_a_refusal(result: object) -> bool:
    """An error status, in whatever shape, with nothing of the conversation beside it."""
    status, *rest = result if isinstance(result, tuple | list) and result else [result]
    is_bare = all(not value or (isinstance(value, str) and not _is_from_a_turn(value)) for value in rest)
    return isinstance(status, int) and status >= 400 and is_bare


def _is_from_a_turn(text: str) -> bool:
    """Every question and answer that these checks make up holds one of the two words."""
    return "질문" in text or "답" in text


def _speaking(say: Function, args: tuple[Any, ...], history: Messages | None, given: Details) -> None:
    think, (_, customer, _, message) = Think(), args
    with trying(given):
        result = say(*args, think)
    if history is None:
        with requirement(REFUSES_FIRST):
            if think.histories:
                fail(
                    "남의 대화 스레드인데 think를 불렀습니다. 주인인지부터 보고, 아니면 바로 거절하세요.",
                    given,
                    id="owner-checked-too-late",
                )
        with share_for(REFUSES_FIRST if _is_a_refusal(result) else None):
            returns(status_and_value(result, given), (403, None), given)
        return
    if _is_a_refusal(result):
        fail("주인이나 새 대화 스레드를 여는 고객을 거절했습니다.", given, id="owner-refused")
    if (sent := asked_once(think, given)) != history:
        fail(
            "이 대화 스레드의 앞선 턴이 think에 그대로 가지 않았습니다.",
            {**given, "think가 받은 이력": sent},
            id="earlier-turns-not-sent",
        )
    with requirement(_ANSWERS):
        if think.customers != [customer]:
            fail(
                "think의 셋째 인자로 로그인한 고객의 번호를 주세요.",
                {**given, "받은 값": think.customers[0]},
                id="wrong-customer",
            )
        returns(status_and_value(result, given), (200, answer_to(message)), given)
