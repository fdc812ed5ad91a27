"""Checks for the assignment of chapter 5. They call the student's handlers directly, so none needs a port."""

import copy
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

from haru_lib.chapters.ch05_web_sessions import races
from haru_lib.chapters.ch05_web_sessions.stage import (
    ANSWERING,
    ModelDown,
    Stage,
    Think,
    answer_to,
    asked_once,
    questions_in,
    returns,
    status_and_value,
    turn_for,
)
from haru_lib.chapters.ch05_web_sessions.visit import PATIENCE_SECONDS as PATIENCE_SECONDS
from haru_lib.chat import run_turn
from haru_lib.checks.core import (
    Details,
    Function,
    Mistake,
    check,
    fail,
    replay_client,
    requirement,
    share_for,
    shuffled,
    trying,
)
from haru_lib.checks.histories import Messages, make_history
from haru_lib.checks.predictions import whole_numbers
from haru_lib.checks.repeats import unshared
from haru_lib.shop import CustomerSession


@check("예측이 맞았습니다.")
def visit_prediction(predictions: object, stories: Mapping[str, Sequence[tuple[str, str]]], names: str) -> None:
    for name, predicted in whole_numbers(predictions, list(names)).items():
        turns: dict[str, int] = {}
        for who, event in stories[name][:-1]:
            if event == "재시작":
                turns.clear()
            else:
                turns[who] = 0 if event == "새로고침" else turns.get(who, 0) + 1
        actual, seen = turns.get(stories[name][-1][0], 0), {f"{name}의 예측": predicted}
        if predicted > actual:
            fail(
                "너무 많습니다. 다른 탭의 턴, 새로고침이나 재시작 전의 턴, 지금 보내는 말은 세지 않습니다.",
                seen,
                id="remembered-turns-overcounted",
            )
        if predicted < actual:
            fail(
                "너무 적습니다. 다른 탭에서 말하거나 새로고침해도 이 탭의 session_id는 그대로입니다.",
                seen,
                id="remembered-turns-undercounted",
            )


@check("예측이 맞았습니다.")
def race_prediction(predictions: object, orders: Mapping[str, str], names: str) -> None:
    """A request's letter comes twice in an order: it fetches, and later puts back."""
    for name, predicted in whole_numbers(predictions, list(names)).items():
        kept, fetched = 0, dict[str, int]()
        for request in orders[name]:
            if request in fetched:
                kept = fetched[request] + 1
            else:
                fetched[request] = kept
        seen = {f"{name}의 순서": orders[name], "예측": predicted}
        if predicted > kept:
            fail(
                "너무 많습니다. 넣기는 자기가 꺼낸 뒤에 들어온 턴을 모두 덮어씁니다.", seen, id="lost-update-overlooked"
            )
        if predicted < kept:
            fail(
                "너무 적습니다. 꺼낼 때 이미 들어 있던 턴은 자기 턴과 함께 다시 들어갑니다.",
                seen,
                id="fetched-turns-overlooked",
            )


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
        if threads.get(tab) != expected[tab]:
            fail(
                "앞선 턴에 이번 턴을 덧붙인 이력을 threads에 다시 넣어야 합니다.",
                {**given, "실제": threads.get(tab)},
                id="turn-not-saved",
            )
        with requirement("답의 글을 돌려줍니다."):
            returns(answer, answer_to(message), given)


@check("긴 대화도 자르지 않습니다.")
def long_thread(function: Function, turns: int) -> None:
    before, think = make_history("t" * turns), Think()
    threads, given = {"탭1": list(before)}, {"탭1의 앞선 턴 수": turns}
    with trying(given):
        function(threads, "탭1", "질문", think)
    sent, kept = asked_once(think, given), threads.get("탭1", [])
    if len(sent) < len(before) or len(kept) < len(before + turn_for("질문")):
        fail(
            "이력을 잘랐습니다. 이 문제에서는 앞선 턴을 모두 think에 주고, 모두 threads에 남깁니다.",
            {**given, "think가 받은 메시지 수": len(sent), "남은 메시지 수": len(kept)},
            id="history-trimmed",
        )


@check("실패한 턴은 흔적을 남기지 않습니다.")
def failure_leaves_nothing(function: Function, shape: str) -> None:
    threads = {"탭1": make_history(shape)} if shape else {}
    before, given = copy.deepcopy(threads), {"탭1의 이력": make_history(shape)}
    _lets_failure_out(lambda think: function(threads, "탭1", "질문", think), given)
    if threads != before:
        fail(
            "think가 실패했는데 threads가 바뀌었습니다. 빈 이력도 미리 넣지 마세요.",
            {**given, "키": list(threads)},
            id="failed-turn-kept",
        )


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


@check("올바른 쿠키에서 고객 번호를 읽습니다.")
def who_is(function: Function, customer_id: str, claimed: str, *, seed: int | None = None, empty: bool = False) -> None:
    """The body claims to be `claimed`, where it claims anything. `empty` adds a forged cookie with no text."""

    def verify(cookie: str) -> str:
        if cookie != "서버가-준-쿠키":
            raise ValueError("쿠키 서명이 맞지 않습니다.")
        return customer_id

    refuses_forged = "위조된 쿠키는 401로 거절합니다."
    cases = [
        (
            "",
            "서버가-준-쿠키",
            (200, customer_id),
            Mistake("cookie-not-used", "올바른 쿠키에는 verify가 돌려준 고객 번호로 답하세요."),
        ),
        (
            "쿠키가 없으면 로그인 전의 고객으로 봅니다.",
            None,
            (200, "C003"),
            Mistake("missing-cookie-refused", "쿠키가 없는 것은 오류가 아닙니다. 로그인 전의 고객은 C003입니다."),
        ),
        (
            refuses_forged,
            "고쳐-쓴-쿠키",
            (401, None),
            Mistake("forged-cookie-accepted", "위조된 쿠키는 401로 거절하세요. 그냥 넘기면 C003의 주문이 보입니다."),
        ),
    ]
    if empty:
        advice = "빈 문자열은 없는 쿠키가 아니라 틀린 쿠키입니다. 쿠키가 없는지는 is None으로 확인하세요."
        cases.append((refuses_forged, "", (401, None), Mistake("empty-cookie-taken-for-none", advice)))

    def ask(cookie: str | None, **claim: str) -> tuple[object, Details]:
        body = {"session_id": "탭1", "message": "안녕하세요", **claim}
        given = {"cookie": cookie, "body": dict(body)}
        with trying(given):
            return status_and_value(function(cookie, body, verify), given), given

    unclaimed = {}  # so that a wrong answer to a cookie is not held against the body as well
    for name, cookie, expected, mistake in shuffled(cases, seed):
        with share_for(name):
            result, given = ask(cookie)
            unclaimed[cookie] = result
            if result != expected:
                fail(mistake.advice, {**given, "기대한 값": expected, "실제 값": result}, id=mistake.id)
    with requirement("본문에 적힌 고객 번호는 믿지 않습니다."):
        for cookie, honest in unclaimed.items():
            result, given = ask(cookie, customer_id=claimed)
            if result != honest:
                fail(
                    "본문의 customer_id는 누구나 적어 보낼 수 있으니 믿으면 안 됩니다.",
                    {**given, "기대한 값": honest, "실제 값": result},
                    id="claimed-customer-trusted",
                )


@check("주인만 대화 스레드를 이어 갑니다.")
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
            with requirement("read는 주인에게만 이력을 주고, 없는 대화 스레드에는 빈 이력을 줍니다."):
                _reading(read, (threads, customer, tab), history, given)
        elif action == "실패" and mine:
            with requirement(_UNCHANGED):
                _lets_failure_out(lambda think: say(threads, customer, tab, "질문", think), given)  # noqa: B023
        else:
            _speaking(say, (threads, customer, tab, f"질문 {number}"), history, given)
            if mine:
                expected[tab] = {"owner": customer, "history": thread["history"] + turn_for(f"질문 {number}")}
                _turn_saved(threads, expected, tab, given)
        _nothing_else_changed(threads, expected, given)


_UNCHANGED = "읽거나 거절하거나 실패한 요청은 threads를 바꾸지 않고, 예외는 그대로 내보냅니다."


def _turn_saved(threads: dict[str, Any], expected: dict[str, Any], tab: str, given: Details) -> None:
    if threads != expected:
        kept = threads.get(tab)
        actual = kept.get("history") if isinstance(kept, dict) else kept
        seen = {**given, "기대한 이력": expected[tab]["history"], "실제 이력": actual}
        fail("턴을 마치면 threads에 주인(owner)과 덧붙인 이력(history)을 넣어야 합니다.", seen, id="turn-not-saved")


def _nothing_else_changed(threads: dict[str, Any], expected: dict[str, Any], given: Details) -> None:
    with requirement(_UNCHANGED):
        if threads != expected:
            threads.clear()
            threads.update(copy.deepcopy(expected))  # so that the steps after this one are judged on their own
            fail(
                "읽기나 거절되거나 실패한 요청이 threads를 바꿨습니다. 주인은 첫 턴을 마친 고객입니다.",
                given,
                id="thread-changed-without-turn",
            )


def _reading(read: Function, args: tuple[object, ...], history: Messages | None, given: Details) -> None:
    """`history` is None where the thread is someone else's."""
    with trying(given):
        result = status_and_value(read(*args), given)
    seen = {**given, "상태 코드": result[0], "돌려준 이력": result[1]}
    if history is None and result != (403, None):
        fail("남의 대화 스레드는 읽기도 (403, None)으로 거절하세요.", seen, id="owner-not-checked")
    if history is not None and result != (200, history):
        fail(
            "주인에게는 (200, 이력)을, 없는 대화 스레드에는 (200, [])를 돌려주세요.", seen, id="wrong-history-returned"
        )


def _speaking(say: Function, args: tuple[Any, ...], history: Messages | None, given: Details) -> None:
    think, (_, customer, _, message) = Think(), args
    with trying(given):
        result = status_and_value(say(*args, think), given)
    if history is None:
        with requirement("거절할 요청에는 think를 부르지 않습니다."):
            if think.histories:
                fail(
                    "남의 대화 스레드인데 think를 불렀습니다. 주인은 이력을 꺼내기 전에 확인하세요.",
                    given,
                    id="owner-checked-too-late",
                )
        return returns(result, (403, None), given)
    if result[0] == 403:
        fail("주인이나 새 대화 스레드를 여는 고객을 거절했습니다.", given, id="owner-refused")
    if (sent := asked_once(think, given)) != history:
        fail(
            "이 대화 스레드의 앞선 턴이 think에 그대로 가지 않았습니다.",
            {**given, "think가 받은 이력": sent},
            id="earlier-turns-not-sent",
        )
    with requirement("think에 고객 번호를 주고, 답의 글을 돌려줍니다."):
        if think.customers != [customer]:
            fail(
                "think의 셋째 인자로 로그인한 고객의 번호를 주세요.",
                {**given, "받은 값": think.customers[0]},
                id="wrong-customer",
            )
        returns(result, (200, answer_to(message)), given)


@check("답하는 중에 온 요청은 바로 거절하고, 턴을 잃지 않습니다.")
def overlap(function: Function, shape: str, moments: Iterable[str]) -> None:
    """Request A is held while request B comes to the same thread.

    First at each of `moments` (답하는 중, 꺼낸 직후, 넣기 직전), whose mistakes have names, and then at every step.
    """
    any_moment = "요청이 어느 순간에 겹쳐도 기다리거나 턴을 잃지 않습니다."
    for moment in moments:
        with nullcontext() if moment == ANSWERING else requirement(any_moment):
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

        def send(think: Think) -> Any:
            message = f"질문 {len(stage.visits) + 1}"
            is_done = stage.send(message, think=think) == "done"
            return stage.visits[message].outcome.result() if is_done else (409, None)

        for _ in range(2):
            if status_and_value(send(Think()), given)[0] != 200:
                fail("앞의 턴이 끝났는데도 받지 않습니다. 턴을 마치면 락을 푸세요.", given, id="lock-not-released")
        with requirement("think의 예외는 그대로 내보내고, 그 뒤의 요청은 다시 받습니다."):
            _lets_failure_out(send, given)
            if status_and_value(send(Think()), given)[0] != 200:
                fail(
                    "think가 한 번 실패한 뒤로 계속 잠겨 있습니다. finally에서 락을 푸세요.",
                    given,
                    id="lock-kept-after-failure",
                )


@check("오래 쉰 대화 스레드만 지웁니다.")
def expiry(function: Function, times: Mapping[str, tuple[int, int]], now: int, limit: int, busy: str = "") -> None:
    """`times` holds when each thread was started and last used. The thread named `busy` is in the middle of a turn."""
    threads = {
        name: {"started": started, "used": used, "history": make_history("t")}
        for name, (started, used) in times.items()
    }
    locks, before = {name: threading.Lock() for name in times}, copy.deepcopy(threads)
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
    for name, (_, used) in times.items():
        with _rule_for(now - used, limit, name == busy):
            if name in threads:
                _rightly_kept(now - used, limit, name == busy, seen)
            else:
                _rightly_deleted(now - used, limit, name == busy, seen)
    with requirement("지운 것의 락만 함께 지우고, 남기는 것은 건드리지 않습니다."):
        if set(locks) != set(threads):
            fail(
                "지운 대화 스레드의 락만 locks에서 함께 지우세요.",
                {**seen, "남은 락": list(locks)},
                id="locks-out-of-step",
            )
        if any(threads[name] != before.get(name) or locks[name].locked() != (name == busy) for name in threads):
            fail("남기는 대화 스레드와 그 락은 그대로 두세요.", seen, id="kept-thread-changed")
    with requirement("지운 대화 스레드의 수를 돌려줍니다."):
        returns(result, len(times) - len(threads), given)


def _rule_for(idle: int, limit: int, is_busy: bool) -> AbstractContextManager[None]:
    if is_busy:
        return requirement("답하는 중인 대화 스레드는 남깁니다.")
    if idle == limit:
        return requirement("딱 limit초를 쉰 대화 스레드도 지웁니다.")
    return nullcontext()


def _rightly_deleted(idle: int, limit: int, is_busy: bool, seen: Details) -> None:
    if is_busy:
        fail("답하는 중인 대화 스레드를 지웠습니다.", seen, id="busy-thread-deleted")
    if idle < limit:
        fail(
            "아직 쓰는 대화 스레드를 지웠습니다. used부터 반올림 없이 재세요.",
            seen,
            id="active-thread-deleted",
        )


def _rightly_kept(idle: int, limit: int, is_busy: bool, seen: Details) -> None:
    if is_busy:
        return
    if idle == limit:
        fail("딱 limit초를 쉰 대화 스레드도 지웁니다.", seen, id="limit-off-by-one")
    if idle > limit:
        fail("오래 쉰 대화 스레드가 남았습니다. 받은 threads에서 직접 지우세요.", seen, id="idle-thread-kept")


def _lets_failure_out(call: Callable[[Think], object], given: Details) -> None:
    def down() -> None:
        raise ModelDown("모델에 연결할 수 없습니다.")

    with trying(given), suppress(ModelDown):
        call(Think(down))
        fail("think가 낸 예외는 삼키지 말고 그대로 내보내세요.", given, id="error-swallowed")
