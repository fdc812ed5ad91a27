"""Checks of running tools without holding up each other, or the event loop."""

import asyncio
import threading
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, cast

from google.genai import types

from haru_lib.chapters.ch12_streaming_async.busy_thread import LONG_SECONDS, after_long_work, freezes_on_stop
from haru_lib.chapters.ch12_streaming_async.own_loop import PATIENCE_SECONDS, OwnLoop
from haru_lib.chapters.ch12_streaming_async.stage import (
    FAILURE,
    NOT_AWAITABLE,
    NOT_AWAITED,
    ODD_VALUES,
    SlowTools,
    Unforeseen,
    awaited,
    holds_a_coroutine,
    perform,
    slip_in,
    stopped_after,
)
from haru_lib.checks.core import Details, Function, Mistake, check, fail, has_failed, requirement, share_for

_ESCAPED = "도구 하나의 오류가 함수 밖으로 나와서 다른 결과까지 잃었습니다. 호출마다 오류를 잡아 도구 결과로 바꾸세요."
_LISTED = Mistake(
    "only-listed-errors-caught",
    "도구가 낼 오류의 종류는 미리 알 수 없습니다. 나열하지 말고 except Exception으로 잡으세요.",
)
_RETRIED = Mistake("failed-tool-retried", "오류를 낸 도구를 다시 실행했습니다. 한 번만 실행하고 그 오류를 알리세요.")
_ODD_VALUE = Mistake(
    "value-taken-for-failure",
    '도구가 오류를 내지 않았으면 성공입니다. 값이 비어 있거나 "error" 키가 있어도 그대로 {"result": 값}에 담으세요.',
)
_ANY_VALUE = "도구가 돌려준 값은 무엇이든 성공으로 담습니다."
_ANY_CALL = "어떤 인자든 이름으로 넘기고, 도구가 끝나기를 기다려 어떤 값이든 성공으로 담습니다."
_IN_TIME = "제한 시간을 넘긴 도구는 취소하고 오류로 알립니다."
_COMMON_ERRORS = (TimeoutError, TypeError, ValueError, RuntimeError)
_TOOL = "look_up"
_STUCK_SECONDS = 600  # longer than any limit that an answer may set by mistake
_SHELF_SECONDS = 0.2  # what an async tool takes; less than any time limit that an answer may add


def _run(function: Function, tools: SlowTools, limit: float, given: Details) -> tuple[Any, float, list[int]]:
    """What the function returns, when, and the calls that are running still."""

    async def scene() -> tuple[Any, float, list[int]]:
        try:
            parts = await awaited(function, list(tools.calls), tools.execute, limit)
        except TimeoutError:
            advice = "TimeoutError가 함수 밖으로 나왔습니다. 제한 시간은 호출마다 걸고, 그 오류도 도구 결과로 바꾸세요."
            fail(advice, given, id="timeout-escapes")
        except Exception as error:
            if isinstance(error, Unforeseen):
                fail(_LISTED.advice, given, id=_LISTED.id)
            if FAILURE in error.args:
                fail(_ESCAPED, given, id="one-failure-ruins-all")
            raise
        returned_at = asyncio.get_running_loop().time()
        await asyncio.sleep(0.001)  # a tool that has just been cancelled learns of it
        ended = tools.places("끝") + tools.places("취소")
        return parts, returned_at, [place for place in tools.places("시작") if place not in ended]

    return perform(scene(), given)


def _succeeded(tools: SlowTools, outcomes: Sequence[Any], places: Sequence[int], given: Details) -> None:
    for place in places:
        expected = {"result": tools.value(place)}
        seen = {**given, f"{place}번의 기대한 결과": expected, "실제 결과": outcomes[place]}
        if "error" in outcomes[place]:
            fail("제때 성공한 도구의 결과가 오류로 바뀌었습니다. 성공한 결과는 살리세요.", seen, id="good-result-lost")
        if outcomes[place] in [{"result": tools.value(other)} for other in places if other != place]:
            fail("다른 호출의 값이 들어갔습니다. 끝난 순서는 호출의 순서와 다릅니다.", seen, id="result-mismatched")
        if outcomes[place] != expected:
            fail('성공한 도구의 값은 {"result": 값}으로 감싸세요.', seen, id="result-not-wrapped")


def _wraps(value: object, outcome: object) -> None:
    if outcome != {"result": value}:
        fail(_ODD_VALUE.advice, {"도구의 값": repr(value), "실제 결과": outcome}, id=_ODD_VALUE.id)


def _is_an_error(outcome: Any, seen: Details) -> None:
    if not isinstance(outcome, dict) or set(outcome) != {"error"}:
        fail('실패는 {"error": 글}로 알리세요.', {**seen, "실제 결과": outcome}, id="failure-not-reported")
    with requirement("실패의 까닭을 비어 있지 않은 글로 적습니다."):
        if isinstance(outcome["error"], int):
            advice = '"error"에 글이 아니라 숫자가 들어갔습니다. error.args[0]은 오류 번호일 수 있으니 글로 바꾸세요.'
            fail(advice, {**seen, "실제 결과": outcome}, id="error-number-for-words")
        if not isinstance(outcome["error"], str) or not outcome["error"].strip():
            advice = '"error"에는 비어 있지 않은 글을 넣으세요. 오류 객체는 글이 아니고, str(error)는 빌 수 있습니다.'
            fail(advice, {**seen, "실제 결과": outcome}, id="error-not-in-words")


@check("도구를 함께 실행해 호출마다 결과를 돌려줍니다.")
def run_together(function: Function, seconds: Sequence[float], limit: float) -> None:
    """Every tool ends within `limit`."""
    tools, given = SlowTools(seconds), {"도구마다 걸리는 초": seconds, "seconds": limit}
    parts, returned_at, _ = _run(function, tools, limit, given)
    outcomes = tools.outcomes(parts, given)
    if not tools.events and "error" in outcomes[0]:
        advice = "도구가 시작하지도 않았는데 결과가 오류입니다. except가 내 코드의 오류를 잡았는지 그 글을 읽어 보세요."
        fail(advice, {**given, "첫 결과": outcomes[0]}, id="own-error-swallowed")
    tools.ran_together(given)
    _succeeded(tools, outcomes, [place for place in range(len(seconds)) if place not in ODD_VALUES], given)
    with requirement(_ANY_VALUE):
        for place, outcome in enumerate(outcomes):
            _wraps(tools.value(place), outcome)
    if returned_at >= limit:
        fail("도구가 모두 끝났으면 제한 시간까지 기다리지 말고 돌려주세요.", given, id="waits-out-the-limit")
    with requirement("결과를 호출의 순서대로 놓습니다."):
        tools.kept_in_order(parts, given)


@check("도구 하나가 실패해도 나머지 결과는 살립니다.")
def survives_failure(function: Function, seconds: Sequence[float], failing: Sequence[int]) -> None:
    tools, given = SlowTools(seconds, failing), {"도구마다 걸리는 초": seconds, "오류를 내는 호출": failing}
    outcomes = tools.outcomes(_run(function, tools, max(seconds) + 1, given)[0], given)
    _succeeded(tools, outcomes, [place for place in range(len(seconds)) if place not in failing], given)
    for place in failing:
        _is_an_error(outcomes[place], given)
    if len(tools.places("시작")) > len(seconds):
        fail(_RETRIED.advice, {**given, "일어난 순서": tools.story()}, id=_RETRIED.id)


@check(_IN_TIME)
def limits_time(function: Function, seconds: Sequence[float], limit: float) -> None:
    _limits(function, SlowTools(seconds), seconds, limit, {"도구마다 걸리는 초": seconds, "seconds": limit})


@check(_IN_TIME)
def ends_any_mix(function: Function) -> None:
    """One call or two, each of which succeeds, fails or is late. Then longer mixes, with equal calls among them."""
    limits_time(function, [0.2, 0.8, 0.4], limit=0.5)
    limits_time(function, [130, 110], limit=120)
    if has_failed():
        return
    mixes = [mix for count in (1, 2) for mix in product(["성공", "오류", "늦음"], repeat=count)]
    for mix in [*mixes, ("늦음",) * 4, ("성공", "늦음", "성공", "늦음", "오류")]:
        seconds = [60 if fate == "늦음" else 4 - place / 2 for place, fate in enumerate(mix)]
        tools = SlowTools(seconds, [place for place, fate in enumerate(mix) if fate == "오류"])
        tools.alternate_two_calls()
        given = {"호출": [(call.name, call.args) for call in tools.calls], "호출마다 일어나는 일": mix, "seconds": 5}
        _limits(function, tools, seconds, 5, given)


def _limits(function: Function, tools: SlowTools, seconds: Sequence[float], limit: float, given: Details) -> None:
    parts, returned_at, running = _run(function, tools, limit, given)
    late = [place for place, taken in enumerate(seconds) if taken > limit]
    if returned_at > limit + 0.5 or set(late) & set(tools.places("끝")):
        seen = {**given, "돌려주기까지 걸린 초": round(returned_at, 1)}
        # The limit was the right one, but counted from when another call had ended.
        if tools.cancelled_at and round(tools.cancelled_at[0] - limit) in [0, *seconds]:
            advice = (
                "제한 시간을 차례로 걸어서 뒤의 호출이 시간을 더 받았습니다. 호출마다 건 wait_for를 함께 기다리세요."
            )
            fail(advice, seen, id="limits-set-in-turn")
        _, waited, _ = _run(function, SlowTools([_STUCK_SECONDS]), limit, given)
        advice = "받은 seconds가 지나면 느린 도구를 더 기다리지 마세요."
        fail(advice, seen, id="no-time-limit" if waited >= _STUCK_SECONDS else "wrong-time-limit")
    outcomes = tools.outcomes(parts, given)
    failed = [*late, *tools.failing]
    _succeeded(tools, outcomes, [place for place in range(len(seconds)) if place not in failed], given)
    for place in failed:
        _is_an_error(outcomes[place], given)
    if running:
        fail("제한 시간을 넘긴 도구가 뒤에서 계속 돕니다. 취소하세요.", given, id="tool-left-running")


class _Shelf:
    """A plain tool or an async one, which notes the thread that it ran on. Its name does not tell which it is."""

    def __init__(self, kind: str, error: Exception | None = None) -> None:
        def plain(*values: object, **arguments: object) -> dict[str, object]:
            return self.plain_tool(values or arguments)

        async def waiting(*values: object, **arguments: object) -> dict[str, object]:
            return await self.async_tool(values or arguments)

        tool = waiting if kind == "async_tool" else plain
        tool.__name__ = _TOOL
        self.by_name: dict[str, Function] = {"get_points": dict, _TOOL: tool, "search": dict}
        self.threads: list[threading.Thread] = []
        self.loop_thread: threading.Thread | None = None
        self._error = error

    def plain_tool(self, arguments: object) -> dict[str, object]:
        self.threads.append(threading.current_thread())
        if self._error:
            raise self._error
        return {"받은 인자": arguments}

    async def async_tool(self, arguments: object) -> dict[str, object]:
        if threading.current_thread() is self.loop_thread:  # on any other loop the seconds would be real
            await asyncio.sleep(_SHELF_SECONDS)
        return self.plain_tool(arguments)

    async def ask(self, function: Function, name: str, arguments: Mapping[str, Any] | None) -> Any:
        self.loop_thread = threading.current_thread()
        call = types.FunctionCall(id="call-1", name=name, args=None if arguments is None else dict(arguments))
        return await awaited(function, call, dict(self.by_name))


class _WatchfulShelf(_Shelf):
    """On a thread of the answer's own, its tool works until the event loop has done something else."""

    def __init__(self, kind: str) -> None:
        super().__init__(kind)
        self.has_freed_the_loop = True
        self._other_work = threading.Event()

    def plain_tool(self, arguments: object) -> dict[str, object]:
        if threading.current_thread() is not self.loop_thread and not self._loop.has_used_a_thread:
            self.has_freed_the_loop = self._other_work.wait(PATIENCE_SECONDS)
        return super().plain_tool(arguments)

    async def ask(self, function: Function, name: str, arguments: Mapping[str, Any] | None) -> Any:
        self._loop = cast(OwnLoop, asyncio.get_running_loop())
        self._loop.call_soon(self._other_work.set)
        return await super().ask(function, name, arguments)


@check("보통 도구는 다른 스레드에서 실행하고, async 도구는 await합니다.")
def execute_any(function: Function, arguments: Mapping[str, Any] | None) -> None:
    is_ordinary = arguments and all(arguments.values())
    with share_for(None if is_ordinary else _ANY_CALL):
        _executes_both_kinds(function, arguments)


def _executes_both_kinds(function: Function, arguments: Mapping[str, Any] | None) -> None:
    for name, kind in [("plain_tool", "def로 만든 도구"), ("async_tool", "async def로 만든 도구")]:
        shelf, given = _WatchfulShelf(name), {"도구": kind, "call.args": arguments}
        outcome = perform(shelf.ask(function, _TOOL, arguments), given)
        seen = {**given, "돌려준 값": outcome}
        on_the_loop = shelf.loop_thread in shelf.threads
        if mistake := _mishandled(name, outcome, on_the_loop=on_the_loop):
            fail(mistake.advice, seen, id=mistake.id)
        _called_with(arguments or {}, outcome, seen)
        if len(shelf.threads) != 1:
            fail("도구는 한 번만 실행하세요.", seen, id="tool-run-twice")
        if name == "async_tool" and not on_the_loop:
            fail("async 도구는 스레드로 보내면 취소할 수 없습니다. 바로 await하세요.", seen, id="async-tool-in-thread")
        if not shelf.has_freed_the_loop:
            advice = "스레드를 join()이나 result()로 기다리면 이벤트 루프가 막힙니다. asyncio.to_thread를 await하세요."
            fail(advice, seen, id="event-loop-blocked")


def _called_with(arguments: Mapping[str, Any], outcome: object, seen: Details) -> None:
    """`outcome` is what the answer made of the value of a tool on the shelf."""
    if outcome == {"result": {"받은 인자": arguments}}:
        return
    if outcome == {"result": {"받은 인자": tuple(arguments.values())}}:
        with requirement(_ANY_CALL):
            advice = "인자의 값만 순서대로 넘겼습니다. 모델이 적는 순서는 매개변수와 다를 수 있으니 **로 풀어 넘기세요."
            fail(advice, seen, id="arguments-passed-by-position")
        return
    if isinstance(outcome, dict) and "error" in outcome:
        advice = "도구는 오류를 내지 않는데 결과가 오류입니다. except가 내 코드의 오류를 잡았는지 그 글을 읽어 보세요."
        fail(advice if arguments else f"{advice} call.args는 None일 수도 있습니다.", seen, id="result-not-returned")
    fail('도구에 call.args를 모두 **로 풀어 넘기고 {"result": 값}을 돌려주세요.', seen, id="result-not-returned")


@check(_ANY_CALL)
def wraps_any_value(function: Function, values: Sequence[object]) -> None:
    """A plain tool and an async one each return each of `values`."""

    def plain(value: object) -> object:
        return value

    async def waiting(value: object) -> object:
        return value

    for value, tool in product(values, [plain, waiting]):
        call = types.FunctionCall(id="call-1", name=_TOOL, args={"value": value})
        _wraps(value, perform(awaited(function, call, {_TOOL: tool}), {"도구의 값": repr(value)}))
    _passes_any_names(function)
    if not has_failed():
        _waits_for_slow_tools(function)


def _waits_for_slow_tools(function: Function) -> None:
    async def waiting() -> str:
        await asyncio.sleep(LONG_SECONDS)
        return "끝"

    given, call = {"도구가 걸리는 초": LONG_SECONDS}, types.FunctionCall(id="call-1", name=_TOOL)
    outcomes = [
        perform(awaited(function, call, {_TOOL: waiting}), given),
        perform(after_long_work(function, "끝"), given),
    ]
    for outcome in outcomes:
        if outcome != {"result": "끝"}:
            advice = "오래 걸린 도구의 값을 돌려주지 않았습니다. 이 문제에는 제한 시간이 없으니 끝까지 기다리세요."
            fail(advice, {**given, "돌려준 값": outcome}, id="time-limit-added")


def _passes_any_names(function: Function) -> None:
    """Names that a helper of the answer's is likely to use for parameters of its own."""
    arguments = dict.fromkeys(["func", "fn", "tool", "call", "name", "args", "timeout"], 1)
    for kind in ("plain_tool", "async_tool"):
        given = {"call.args": arguments}
        outcome = perform(_Shelf(kind).ask(function, _TOOL, arguments), given)
        if outcome != {"result": {"받은 인자": arguments}}:
            advice = "인자가 도구에 그대로 닿지 않았습니다. 인자의 이름이 다른 함수의 매개변수와 겹치는지 확인하세요."
            fail(advice, {**given, "돌려준 값": outcome}, id="argument-name-clashes")


def _mishandled(name: str, outcome: object, *, on_the_loop: bool) -> Mistake | None:
    slip = slip_in(str(outcome))
    if name == "plain_tool" and on_the_loop:
        if slip == NOT_AWAITABLE:
            advice = "보통 도구를 직접 불러 await했습니다. iscoroutinefunction(tool)이 False이면 to_thread에 맡기세요."
            return Mistake("plain-tool-awaited", advice)
        advice = (
            "보통 도구가 이벤트 루프를 막습니다. 직접 부르지 말고, 함수와 인자를 asyncio.to_thread에 따로 넘기세요."
        )
        return Mistake("event-loop-blocked", advice)
    if holds_a_coroutine(outcome):
        if name == "plain_tool":
            return NOT_AWAITED
        advice = (
            "async 도구가 코루틴만 만들고 실행되지 않았습니다. 찾은 함수를 iscoroutinefunction에 넘겨 가려내고, "
            "to_thread 없이 바로 await하세요."
        )
        return Mistake(NOT_AWAITED.id, advice)
    if isinstance(outcome, types.Part):
        return Mistake("part-for-dictionary", "이 문제에서는 result_part로 감싸지 말고 딕셔너리를 그대로 돌려주세요.")
    return slip


@check("없는 도구와 도구의 오류는 도구 결과로 알립니다.")
def reports_errors(function: Function, unknown_name: str) -> None:
    async def scene(shelf: _Shelf, name: str) -> Any:
        try:
            return await shelf.ask(function, name, {"query": "텀블러"})
        except KeyError:
            if name == _TOOL:
                fail(_LISTED.advice, {"도구 이름": name}, id=_LISTED.id)
            advice = "없는 도구의 이름을 try 밖에서 찾다가 KeyError가 났습니다. 이것도 도구 결과로 알리세요."
            fail(advice, {"도구 이름": name}, id="unknown-tool-raises")
        except ConnectionError:
            fail(_ESCAPED, {"도구 이름": name}, id="one-failure-ruins-all")
        except Exception as error:
            if isinstance(error, Unforeseen) or error.args == (FAILURE,):
                fail(_LISTED.advice, {"도구 이름": name, "오류": repr(error)}, id=_LISTED.id)
            raise

    errors = [ConnectionError(111, FAILURE), Unforeseen(), *(kind(FAILURE) for kind in _COMMON_ERRORS)]
    for kind, error in product(["plain_tool", "async_tool"], errors):
        given = {"도구": kind, "도구가 내는 오류": repr(error)}
        shelf = _Shelf(kind, error)
        _is_an_error(perform(scene(shelf, _TOOL), given), given)
        if len(shelf.threads) > 1:
            fail(_RETRIED.advice, given, id=_RETRIED.id)
    for name in (unknown_name, _TOOL.upper(), _TOOL[:-1], f"{_TOOL} "):
        given = {"부른 이름": repr(name), "있는 도구": _TOOL}
        _is_an_error(perform(scene(_Shelf("plain_tool"), name), given), given)


@check("취소는 도구 결과로 바꾸지 않고 올려 보냅니다.")
def lets_stop_through(function: Function) -> None:
    advice = "취소를 삼켜서 중지 버튼이 듣지 않습니다. 그냥 except:나 except BaseException은 CancelledError도 잡습니다."
    given = {"상황": "async 도구를 기다리는 중에 취소"}
    if not perform(stopped_after(_SHELF_SECONDS / 2, _Shelf("async_tool").ask(function, _TOOL, {})), given):
        fail(advice, given, id="cancellation-swallowed")
    given = {"상황": "보통 도구를 기다리는 중에 취소"}
    if perform(_ignores_stop_on_a_thread(function), given):
        fail(advice, given, id="cancellation-swallowed")
    if perform(freezes_on_stop(function), given):
        advice = (
            "취소한 뒤 도구가 끝날 때까지 이벤트 루프가 막혔습니다. "
            "with ThreadPoolExecutor()는 블록을 나갈 때 스레드를 기다립니다. asyncio.to_thread를 await하세요."
        )
        fail(advice, given, id="event-loop-blocked")


async def _ignores_stop_on_a_thread(function: Function) -> bool:
    """A thread takes no time on the made-up clock, so Stop is pressed at the answer's first wait."""
    task = asyncio.create_task(_Shelf("plain_tool").ask(function, _TOOL, {}))
    await asyncio.sleep(0)
    was_waiting = task.cancel()
    await asyncio.wait([task])
    return was_waiting and not task.cancelled()
