"""Checks of what Stop leaves behind."""

import asyncio
from collections.abc import Sequence
from itertools import product
from typing import Any

from google.genai import types

from haru_lib.chapters.ch12_streaming_async.stage import SlowTools, Unforeseen, awaited, perform, stopped_after
from haru_lib.chat import user_message
from haru_lib.checks.core import Details, Function, Mistake, check, explaining, fail, has_failed, requirement, share_for
from haru_lib.checks.histories import Messages, make_history
from haru_lib.checks.slips.returned import AS_DICT, holds_dicts

_AS_BEFORE = "도구를 함께 실행하고 결과를 호출의 순서대로 붙입니다."
_ANY_CALLS = "호출이 몇 개든, 서로 같든, 글과 섞여 있든, 늦게 멈추든 바르게 다룹니다."
_ANY_STATE = "앞의 턴이 없거나 어떻게 끝났든 새 턴을 시작하고, 다른 턴은 건드리지 않습니다."
_ONLY_RESULTS = '결과는 role이 "user"인 메시지에 담고, 그 뒤에는 아무것도 붙이지 않습니다.'
_ODD_CALLS = {
    "^InvalidStateError": Mistake(
        "unfinished-task-read",
        "취소를 받고 아직 뒷정리하는 태스크는 cancelled()가 False이고 결과도 없습니다. done()인지도 확인하세요.",
    ),
    "'NoneType' object has no attribute '(id|name)'": Mistake(
        "part-kind-not-checked", "글 조각의 function_call은 None입니다. 마지막 메시지에서 호출이 든 조각만 고르세요."
    ),
}


def _different_tools(seconds: Sequence[float]) -> SlowTools:
    tools = SlowTools(seconds, wrapped=True)
    for place, call in enumerate(tools.calls):
        call.name = f"look_up_{len(seconds) - place}"
    return tools


def _waiting_history(tools: SlowTools, *, mixed: bool) -> Messages:
    """A `mixed` one has words among the calls, and a call in an earlier turn."""
    calls = [types.Part(function_call=call.model_copy(deep=True)) for call in tools.calls]
    calls[0].thought_signature = b"\xffsigned"
    words = [types.Part(text="확인해 보겠습니다.")] if mixed else []
    if mixed and len({call.name for call in tools.calls}) > 1:
        words.insert(0, types.Part(text="먼저 조회해야겠다.", thought=True))
        calls.insert(1, types.Part(text="배송도 보겠습니다."))
    asked = types.Content(role="model", parts=[*words, *calls])
    return [*make_history("c" if mixed else "t"), user_message("주문들 상태 알려 주세요"), asked]


def _results_added(history: Messages, before: Messages, given: Details) -> list[types.Part]:
    seen = {**given, "남은 이력": history}
    if history[: len(before)] != before:
        fail("이력에 있던 메시지는 지우거나 바꾸지 마세요. 실행된 도구의 기록이 사라집니다.", seen, id="turn-erased")
    added = history[len(before) :]
    if not added:
        fail(
            "결과 없는 도구 호출이 남아서 다음 요청이 모두 거절됩니다. 어떻게 끝나든 받은 history에 결과를 붙이세요. "
            "CancelledError는 except Exception에 잡히지 않고, 취소된 태스크의 result()에서도 납니다.",
            seen,
            id="call-left-open",
        )
    with requirement(_ONLY_RESULTS):
        if len(added) > 1 and getattr(added[-1], "role", None) == "model":
            added.pop()
            advice = "이 문제에서는 도구 결과 메시지만 붙입니다. 12장처럼 모델의 답까지 붙이지 마세요."
            fail(advice, seen, id="answer-added")
    if len(added) > 1:
        fail("모든 결과를 메시지 하나에 담아 한 번만 붙이세요.", seen, id="results-split")
    if holds_dicts(added):
        fail(AS_DICT.advice, seen, id=AS_DICT.id)
    is_a_message = isinstance(added[0], types.Content)
    with share_for(_ONLY_RESULTS if is_a_message else None):
        if not is_a_message or added[0].role != "user":
            fail('도구 결과는 role이 "user"인 메시지에 담으세요.', seen, id="wrong-role")
    return added[0].parts or []


@check("중지해도 모든 호출에 결과가 남습니다.")
def stopped_midway(function: Function, seconds: Sequence[float], stop_at: float, stopped: dict[str, str]) -> None:
    """`stopped` is what a call that did not end gets as its result."""
    _stops(function, _different_tools(seconds), seconds, stop_at, stopped, mixed=False)


@check(_ANY_CALLS)
def stops_any_calls(function: Function, seconds: Sequence[float], stop_at: float, stopped: dict[str, str]) -> None:
    """As `stopped_midway`, but among words, and the calls differ only in their ids. Then every mix of one to three."""
    tools = SlowTools(seconds, wrapped=True)
    for call in tools.calls:
        call.args = tools.calls[0].args
    _stops(function, tools, seconds, stop_at, stopped, mixed=True)
    for mix in (mix for count in (1, 2, 3) for mix in product([stop_at / 2, stop_at * 2], repeat=count)):
        if max(mix) > stop_at:
            tools = SlowTools(mix, wrapped=True)
            tools.alternate_two_calls()
            _stops(function, tools, mix, stop_at, stopped, mixed=True)
    if not has_failed():
        _ends(function, SlowTools(seconds, wrapped=True), seconds, mixed=True)
        _stops_a_tool_that_tidies_up(function, stop_at, stopped)


def _stops_a_tool_that_tidies_up(function: Function, stop_at: float, stopped: dict[str, str]) -> None:
    """`gather` ends with the first cancelled call, and the other is then neither done nor cancelled."""
    seconds = [stop_at * 2, stop_at * 2]
    tools = SlowTools(seconds, wrapped=True)
    tools.tidying[1] = stop_at / 2
    _stops(function, tools, seconds, stop_at, stopped, mixed=True)


def _stops(
    function: Function,
    tools: SlowTools,
    seconds: Sequence[float],
    stop_at: float,
    stopped: dict[str, str],
    *,
    mixed: bool,
) -> None:
    given = {"도구마다 걸리는 초": seconds, "중지를 누른 때": f"{stop_at}초"}
    history = _waiting_history(tools, mixed=mixed)

    async def scene() -> tuple[bool, Messages]:
        try:
            with explaining(_ODD_CALLS if mixed else {}, given):
                was_cancelled = await stopped_after(stop_at, awaited(function, history, tools.execute))
        except UnboundLocalError as error:
            advice = (
                "값을 받지 못한 변수를 읽었습니다. 취소되면 gather의 결과를 받던 변수에는 아무것도 들어가지 않습니다. "
                "끝난 결과는 따로 남기고, except로 잡았다면 그 끝에서 raise하세요."
            )
            fail(advice, {**given, "오류": str(error)}, id="cancelled-gather-read")
        left = list(history)
        await asyncio.sleep(max(seconds))  # time for a tool that was not cancelled to end
        return was_cancelled, left

    was_cancelled, left = perform(scene(), given)
    parts = _results_added(left, _waiting_history(tools, mixed=mixed), given)
    outcomes, seen = tools.outcomes(parts, given), {**given, "남은 이력": left}
    if not tools.events:
        fail("도구가 실행되지 않았습니다. 호출마다 execute를 불러 기다리세요.", seen, id="tool-not-run")
    in_time = [place for place in tools.places("끝") if seconds[place] < stop_at]
    ran_on = [place for place in tools.places("끝") if place not in in_time]
    _reported_the_stopped(tools, outcomes, stopped, seen)
    with requirement("중지하기 전에 끝난 도구의 결과는 살립니다."):
        _kept_the_finished(tools, outcomes, in_time, stopped, seen)
    with requirement("중지하면 남은 도구를 멈추고 취소를 올려 보냅니다."):
        if ran_on:
            tools.ran_once(given)
            fail("중지한 뒤에도 도구가 끝까지 돌았습니다. 남은 태스크도 취소하세요.", seen, id="tool-left-running")
        if not was_cancelled:
            fail("취소를 삼켰습니다. 뒷정리한 다음 raise로 다시 올려 보내세요.", seen, id="cancellation-swallowed")
    with requirement(_AS_BEFORE):
        tools.kept_in_order(parts, seen)


def _reported_the_stopped(tools: SlowTools, outcomes: Sequence[Any], stopped: dict[str, str], seen: Details) -> None:
    finished = [tools.wrapped_value(place) for place in tools.places("끝")]
    for place in tools.places("취소"):
        if outcomes[place] in finished:
            advice = "다른 호출의 결과가 들어갔습니다. 도구 이름, 인자, 끝난 순서가 아니라 call.id로 짝지으세요."
            fail(advice, seen, id="result-mismatched")
        if outcomes[place] == tools.wrapped_value(place):  # which only an earlier run can have given it
            advice = (
                "끝나지 못한 호출에 지난번에 부른 때의 결과가 들어갔습니다. 결과를 모으는 곳은 함수 안에서 만드세요."
            )
            with requirement(_ANY_CALLS):
                fail(advice, {**seen, f"{place}번의 실제 결과": outcomes[place]}, id="state-outlives-call")
        elif outcomes[place] != stopped:
            advice = "끝나지 못한 호출의 결과로는 STOPPED를 그대로 넣으세요."
            fail(advice, {**seen, f"{place}번의 실제 결과": outcomes[place]}, id="stopped-call-misreported")


def _kept_the_finished(
    tools: SlowTools, outcomes: Sequence[Any], places: Sequence[int], stopped: dict[str, str], seen: Details
) -> None:
    for place in places:
        expected = tools.wrapped_value(place)
        if outcomes[place] == {"result": expected}:
            advice = '이 문제의 execute는 {"result": …}를 돌려줍니다. 한 번 더 감싸지 말고 그대로 넣으세요.'
            fail(advice, seen, id="result-wrapped-twice")
        if outcomes[place] != expected:
            advice = "이미 끝난 도구에는 그 도구의 진짜 결과를 넣으세요."
            fail(
                advice,
                {**seen, f"{place}번의 기대한 결과": expected, "실제 결과": outcomes[place]},
                id="all-reported-stopped" if all(it == stopped for it in outcomes) else "finished-result-lost",
            )


@check(_AS_BEFORE)
def not_stopped(function: Function, seconds: Sequence[float]) -> None:
    _ends(function, _different_tools(seconds), seconds, mixed=False)


def _ends(function: Function, tools: SlowTools, seconds: Sequence[float], *, mixed: bool) -> None:
    given = {"도구마다 걸리는 초": seconds, "중지": "누르지 않음"}
    history, before = _waiting_history(tools, mixed=mixed), _waiting_history(tools, mixed=mixed)
    perform(awaited(function, history, tools.execute), given)
    if history == before:
        fail("중지하지 않았을 때도 결과를 history에 붙이세요.", given, id="results-not-added")
    parts = _results_added(history, before, given)
    tools.ran_together(given)
    if tools.outcomes(parts, given) != [tools.wrapped_value(place) for place in range(len(seconds))]:
        fail(
            "호출마다 execute가 돌려준 딕셔너리를 그대로 넣으세요.",
            {**given, "남은 이력": history},
            id="good-result-lost",
        )
    tools.kept_in_order(parts, given)


class _Turns:
    """An earlier turn in some `state`, and a new one. Both note what happens to them."""

    def __init__(self, state: str, tidying_seconds: float) -> None:
        self.events: list[str] = []
        self.given = {"앞의 턴": state}
        self.waited = 0.0  # the seconds from the new message to the start of its turn
        self._asked_at = 0.0
        self._state, self._tidying_seconds = state, tidying_seconds
        self._new_turn: asyncio.Task[Any] | None = None

    async def _earlier(self) -> None:
        if self._state == "끝남":
            return
        if self._state == "오류로 끝남":
            raise ConnectionError("앞의 턴의 오류")
        try:
            await asyncio.sleep(600)
            self.events.append("앞의 턴이 끝까지 감")
        except asyncio.CancelledError:
            self.events.append("앞의 턴 취소")
            await asyncio.sleep(self._tidying_seconds)
            self.events.append("뒷정리 끝")
            if self._state == "뒷정리하다 오류":
                raise Unforeseen from None
            if self._state != "뒷정리하고 오류 없이 끝남":
                raise

    async def _start(self) -> str:
        self.events.append("새 턴 시작")
        self.waited = asyncio.get_running_loop().time() - self._asked_at
        self._new_turn = asyncio.current_task()
        await asyncio.sleep(5)
        self.events.append("새 턴 끝")
        return "새 답"

    async def play(self, function: Function) -> None:
        running = None if self._state == "없음" else asyncio.create_task(self._earlier())
        await asyncio.sleep(1)
        if running and self._state == "취소됨":
            running.cancel()
            await asyncio.wait([running])
        bystander = asyncio.create_task(asyncio.sleep(900))  # another customer's turn
        self._asked_at = asyncio.get_running_loop().time()
        task = await self._switch(function, running)
        if "새 턴 끝" in self.events:
            advice = "새 턴이 끝날 때까지 기다렸습니다. 태스크를 await하지 말고 돌려주세요."
            fail(advice, self.given, id="new-turn-awaited")
        if task is None and self._state in ("없음", "끝남", "뒷정리하고 오류 없이 끝남"):
            advice = "앞의 턴이 없거나 오류 없이 끝나도 새 태스크를 돌려주세요. return이 if나 except 안에만 있나요?"
            fail(advice, self.given, id="returns-only-after-cancelling")
        if not isinstance(task, asyncio.Future) or task is running:
            advice = "asyncio.create_task로 만든 새 태스크를 돌려주세요. 코루틴만으로는 턴이 시작되지 않습니다."
            fail(advice, {**self.given, "돌려준 값": task}, id="task-not-returned")
        await asyncio.sleep(1000)  # for all that was started to end
        if self.events.count("새 턴 시작") != 1 or task is not self._new_turn or "새 턴 끝" not in self.events:
            fail("start()를 한 번만 불러 그 태스크를 돌려주세요.", self.seen(), id="new-turn-not-started")
        if bystander.cancelled():
            with requirement(_ANY_STATE):
                advice = "다른 고객의 턴까지 취소했습니다. 받은 running만 취소하세요."
                fail(advice, self.given, id="other-turn-cancelled")

    async def _switch(self, function: Function, running: asyncio.Task[None] | None) -> Any:
        try:
            return await awaited(function, running, self._start)
        except ConnectionError:
            advice = (
                "앞의 턴의 오류 때문에 새 턴이 시작되지 못했습니다. 오류로 끝난 태스크를 await하면 그 오류가 납니다."
            )
            fail(advice, self.given, id="old-error-escapes")
        except Unforeseen:
            advice = "앞의 턴은 뒷정리하다가도, 어떤 종류의 오류로든 끝날 수 있습니다. 그래도 새 턴을 시작하세요."
            fail(advice, self.given, id="tidying-error-escapes")
        except (AttributeError, TypeError):
            if running is None:
                fail("첫 메시지일 때는 running이 None입니다. 따로 다루세요.", self.given, id="no-task-not-handled")
            raise

    def seen(self) -> Details:
        return {**self.given, "일어난 순서": " → ".join(self.events)}


@check("앞의 턴을 취소하고 새 턴을 태스크로 시작합니다.")
def switch_turn(function: Function, tidying_seconds: float) -> None:
    """The earlier turn is under way, and needs that long to tidy up once it is cancelled."""
    turns = _Turns("진행 중", tidying_seconds)
    perform(turns.play(function), turns.given)
    if "앞의 턴 취소" not in turns.events:
        fail("앞의 턴이 끝까지 돌았습니다. 먼저 cancel()로 취소하세요.", turns.seen(), id="old-turn-not-cancelled")
    with requirement("앞의 턴이 뒷정리를 마친 뒤에 새 턴을 시작합니다."):
        if "뒷정리 끝" not in turns.events[: turns.events.index("새 턴 시작")]:
            advice = (
                "뒷정리가 끝나기 전에 새 턴이 시작됐습니다. cancel()은 한 번만 부르고, 그 태스크를 await해 끝을 보세요."
            )
            never_waited = turns.waited < 1 and "뒷정리 끝" in turns.events
            fail(advice, turns.seen(), id="tidying-not-awaited" if never_waited else "tidying-cut-short")


@check(_ANY_STATE)
def switch_after(function: Function, states: Sequence[str]) -> None:
    """A state is 없음, 끝남, 취소됨, 오류로 끝남, 뒷정리하다 오류 or 뒷정리하고 오류 없이 끝남."""
    for state in states:
        turns = _Turns(state, 1)
        perform(turns.play(function), turns.given)
