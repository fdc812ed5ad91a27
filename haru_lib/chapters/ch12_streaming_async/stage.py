"""What the checks of chapter 12 share: running an answer, and tools that note what happens to them."""

import asyncio
import inspect
from collections.abc import Coroutine, Sequence
from itertools import cycle
from typing import Any, TypeVar

from google.genai import types

from haru_lib.base.equality import vetted
from haru_lib.chapters.ch12_streaming_async.own_loop import run_to_the_end
from haru_lib.checks.core import Details, Function, Mistake, fail
from haru_lib.checks.mistake import mistake_in
from haru_lib.checks.runaway import Runaway, stopping

T = TypeVar("T")

FAILURE = "택배사 서버가 응답하지 않습니다."
_FINDS_NOTHING = 5  # the place of a call whose value is empty
# What a tool may return that looks like a failure, by the place of the call.
ODD_VALUES: dict[int, object] = {_FINDS_NOTHING: {}, 6: None, 7: {"error": "없는 주문입니다."}}

NOT_AWAITED = Mistake(
    "await-missing", "await가 빠졌습니다. async 함수는 부르기만 하면 코루틴만 생기고, await해야 결과가 나옵니다."
)
_NOT_UNPACKED = Mistake(
    "gather-given-a-list", "gather에는 리스트가 아니라 코루틴을 하나씩 넘깁니다. 앞에 *를 붙이세요."
)
NOT_AWAITABLE = Mistake(
    "awaited-a-plain-value",
    "기다릴 수 없는 값에 await를 붙였습니다. 보통 함수와 cancel()은 await 없이 부르세요.",
)
_NOT_CALLED = Mistake(
    "coroutine-expected",
    "코루틴이 올 자리에 다른 것을 넘겼습니다. 함수를 괄호까지 붙여 부르되 await는 하지 말고 넘기세요.",
)
_SECOND_LOOP = Mistake("loop-started-twice", "이벤트 루프는 이미 돌고 있습니다. asyncio.run 대신 await를 쓰세요.")
_VALUE_NOT_AWAITED = Mistake(
    NOT_AWAITED.id,
    "도구의 값 자리에 코루틴이 들어 있습니다. await를 빠뜨렸거나, async 함수를 to_thread에 넘긴 것입니다.",
)
_NOT_A_TASK = Mistake(
    "coroutine-taken-for-task",
    "코루틴에는 done(), cancel(), result()가 없습니다. asyncio.create_task로 태스크를 만드세요.",
)
_FUNCTION_AWAITED = Mistake(
    "function-not-called", "함수를 부르지 않고 await했습니다. 괄호와 인자를 붙여 부른 것을 await하세요."
)
_NO_PREFIX = Mistake(
    "asyncio-prefix-missing", "asyncio에 든 이름입니다. asyncio.CancelledError처럼 앞에 asyncio.을 붙이세요."
)
_FROM_THE_LESSON = Mistake(
    "lesson-function-used",
    "12장에서 만든 함수는 result_part 말고는 이 노트북에 없습니다. 필요한 코드는 답 셀에 직접 쓰세요.",
)
# By a sign in Python's own error, of which some are worded anew in later versions. The first that fits is taken.
_SLIPS = {
    "cannot be called from a running event loop": _SECOND_LOOP,
    "event loop is already running": _SECOND_LOOP,
    **{
        f"name '{name}' is not": _NO_PREFIX
        for name in ["CancelledError", "create_task", "gather", "to_thread", "wait_for"]
    },
    **{f"name '{name}' is not": _FROM_THE_LESSON for name in ["calls_in", "execute_safely", "merge"]},
    **{
        f"'coroutine' object has no attribute '{name}'": _NOT_A_TASK
        for name in ["cancel", "cancelled", "done", "result"]
    },
    **{f"object {kind} can't be used in 'await'": _FUNCTION_AWAITED for kind in ["function", "method"]},
    **{f"'{kind}' object can't be awaited": _FUNCTION_AWAITED for kind in ["function", "method"]},
    "input_type=builtin_function_or_method": Mistake(
        "method-not-called", "값 대신 메서드를 넣었습니다. task.result()처럼 괄호를 붙여 부르세요."
    ),
    "run_in_executor() got": Mistake(
        "executor-given-keywords",
        "run_in_executor는 이름 붙인 인자를 도구에 넘겨주지 않습니다. asyncio.to_thread를 쓰세요.",
    ),
    "'coroutine' object": NOT_AWAITED,
    "non-iterable coroutine": NOT_AWAITED,
    "got coroutine": NOT_AWAITED,
    "input_type=coroutine": NOT_AWAITED,
    "'async_generator' object is not iterable": Mistake("for-not-async", "client.aio의 스트림은 async for로 돕니다."),
    "'await' expression": NOT_AWAITABLE,
    "can't be awaited": NOT_AWAITABLE,
    "a coroutine was expected": _NOT_CALLED,
    "a coroutine or an awaitable is required": _NOT_CALLED,
}


def perform(scene: Coroutine[Any, Any, T], given: Details) -> T:
    """Run a coroutine that calls the student's, and turn whatever goes wrong into advice."""
    with stopping(given):
        try:
            result: T = vetted(run_to_the_end(scene))
        except asyncio.CancelledError:
            fail(
                "취소된 태스크를 await하거나 그 result()를 꺼내면 CancelledError가 납니다. "
                "이 오류는 except Exception에 잡히지 않습니다.",
                given,
                id="cancellation-not-caught",
            )
        except Exception as error:
            if mistake := _slip_behind(error):
                fail(mistake.advice, {**given, "오류": f"{type(error).__name__}: {error}"}, id=mistake.id)
            raise
    return result


def _slip_behind(error: Exception) -> Mistake | None:
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if last and last.tb_frame.f_code is asyncio.gather.__code__ and "unhashable" in str(error):
        return _NOT_UNPACKED
    return slip_in(str(error))


def slip_in(error: str) -> Mistake | None:
    """Also for the text of an error that an answer caught and made a tool result."""
    return mistake_in(error, _SLIPS)


async def awaited(function: Function, *arguments: object) -> Any:
    pending = function(*arguments)
    if not inspect.isawaitable(pending) or isinstance(pending, asyncio.Task):
        raise Runaway("함수를 async def로 정의하세요. 검사는 이 함수를 await합니다.", id="not-async")
    return await pending


async def stopped_after(seconds: float, work: Coroutine[Any, Any, Any]) -> bool:
    """Press Stop on `work`, and wait for it to end. True if it let the cancellation through."""
    task = asyncio.create_task(work)
    await asyncio.wait([task], timeout=seconds)
    task.cancel()
    await asyncio.wait([task])
    if not task.cancelled():
        task.result()  # its error, if it raised one
    return task.cancelled()


def holds_a_coroutine(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(holds_a_coroutine, value.values()))
    if isinstance(value, list | tuple):
        return any(map(holds_a_coroutine, value))
    return inspect.isawaitable(value)


def _scrambled(place: int) -> int:
    """Distinct numbers that neither rise nor fall, so that no sorting gives the order of the calls."""
    return (place * 37 + 50) % 101


def _order_id(place: int) -> str:
    return f"O{_scrambled(place):06}"


class Unforeseen(Exception):
    """Of a kind that no answer can list. It is raised without a message, so its `str` is empty."""


class SlowTools:
    """Calls of one tool that take so many seconds each on the made-up clock. Those at `failing` then raise."""

    def __init__(self, seconds: Sequence[float], failing: Sequence[int] = (), *, wrapped: bool = False) -> None:
        self.calls = [
            types.FunctionCall(
                id=f"call-{_scrambled(place)}", name="get_order_status", args={"order_id": _order_id(place)}
            )
            for place in range(len(seconds))
        ]
        self.events: list[tuple[str, int]] = []  # 시작, 끝 or 취소, and the call's place
        self.cancelled_at: list[float] = []
        self.tidying: dict[int, float] = {}  # by its place, the seconds that a cancelled call takes to end
        self._seconds, self.failing, self._wrapped = seconds, failing, wrapped

    def alternate_two_calls(self) -> None:
        """Two tools take turns, with the same arguments. So every other call is the same but for its id."""
        for call, name in zip(self.calls, cycle(["get_order_status", "get_delivery_status"])):
            call.name, call.args = name, self.calls[0].args

    def value(self, place: int) -> object:
        return ODD_VALUES.get(place, {"order_id": _order_id(place), "status": "배송중"})

    def wrapped_value(self, place: int) -> dict[str, Any]:
        return {"error": "없는 주문입니다."} if place == _FINDS_NOTHING else {"result": self.value(place)}

    async def execute(self, call: types.FunctionCall, *more: object, **named: object) -> object:
        if more or named:
            advice = "이 문제의 execute는 12장의 것과 달리 call 하나만 받습니다. 시간은 넘기지 마세요."
            raise Runaway(advice, id="execute-given-seconds")
        if isinstance(call, types.FunctionCall) and call.id and call.id not in [it.id for it in self.calls]:
            raise Runaway("지나간 턴의 호출을 또 실행했습니다. 마지막 메시지의 호출만 실행하세요.", id="old-call-run")
        if call not in self.calls:
            raise Runaway("execute에는 도구 호출(FunctionCall) 하나를 그대로 넘기세요.", id="call-not-passed")
        place = self.calls.index(call)
        self.events.append(("시작", place))
        try:
            await asyncio.sleep(self._seconds[place])
        except asyncio.CancelledError:
            self.events.append(("취소", place))
            self.cancelled_at.append(asyncio.get_running_loop().time())
            if place in self.tidying:
                await asyncio.sleep(self.tidying[place])
            raise
        self.events.append(("끝", place))
        if place in self.failing:
            raise (ConnectionError(111, FAILURE), KeyError(FAILURE), ValueError(FAILURE), Unforeseen())[place % 4]
        return self.wrapped_value(place) if self._wrapped else self.value(place)

    def places(self, event: str) -> list[int]:
        return [place for name, place in self.events if name == event]

    def story(self) -> str:
        return " → ".join(f"{place}번 {name}" for name, place in self.events) or "(도구가 실행되지 않았습니다)"

    def ran_once(self, seen: Details) -> None:
        started = self.places("시작")
        if len(started) > len(set(started)):
            advice = (
                "같은 호출을 두 번 실행했습니다. execute를 또 부르지 말고 만들어 둔 코루틴이나 태스크를 기다리세요."
            )
            fail(advice, {**seen, "일어난 순서": self.story()}, id="tool-run-twice")

    def ran_together(self, seen: Details) -> None:
        """Each started once, and all before any ended."""
        seen = {**seen, "일어난 순서": self.story()}
        self.ran_once(seen)
        if not self.events:
            fail("도구가 실행되지 않았습니다. execute(call)이 만든 코루틴을 await하세요.", seen, id="tool-not-run")
        if [name for name, _ in self.events[: len(self.calls)]] != ["시작"] * len(self.calls):
            fail(
                "도구가 함께 시작하지 않았습니다. 반복문 안에서 await하면 그 도구가 끝나야 다음 도구가 시작합니다. "
                "한꺼번에 실행하는 수에도 한도를 두지 마세요.",
                seen,
                id="tools-run-in-turn",
            )

    def outcomes(self, returned: object, seen: Details) -> list[Any]:
        """What the `returned` parts say of each call, in the order of the calls."""
        parts = _result_parts(returned, seen)
        results = {(part.function_response.name, part.function_response.id): part.function_response for part in parts}
        if len(parts) != len(self.calls):
            advice = "호출마다 결과가 하나씩 있어야 합니다. 끝나지 못한 호출도 빼면 안 됩니다."
            fail(advice, {**seen, "호출 수": len(self.calls), "결과 수": len(parts)}, id="results-miscounted")
        if set(results) != {(call.name, call.id) for call in self.calls}:
            fail("도구 결과마다 제 호출의 name과 id를 적으세요.", seen, id="result-mismatched")
        outcomes = [results[call.name, call.id].response or {} for call in self.calls]
        for outcome in outcomes:
            if mistake := _VALUE_NOT_AWAITED if holds_a_coroutine(outcome) else slip_in(str(outcome.get("error"))):
                fail(mistake.advice, {**seen, "도구 결과": outcome}, id=mistake.id)
        return outcomes

    def kept_in_order(self, parts: Sequence[Any], seen: Details) -> None:
        if [part.function_response.id for part in parts] != [call.id for call in self.calls]:
            fail(
                "결과는 끝난 순서나 id의 순서가 아니라 호출의 순서대로 놓으세요.", seen, id="results-in-finishing-order"
            )


def _result_parts(parts: object, seen: Details) -> Sequence[Any]:
    if holds_a_coroutine(parts):
        fail(NOT_AWAITED.advice, seen, id=NOT_AWAITED.id)
    if isinstance(parts, list | tuple) and any(part is None for part in parts):
        advice = "조각이 올 자리에 None이 있습니다. 호출 하나를 맡은 함수가 try에서도 except에서도 return하는지 보세요."
        fail(advice, seen, id="part-not-returned")
    if not isinstance(parts, list | tuple) or not all(map(_is_a_result, parts)):
        advice = "result_part(call, 딕셔너리)로 만든 도구 결과 조각의 리스트가 필요합니다."
        fail(advice, {**seen, "받은 값": parts}, id="not-result-parts")
    return parts


def _is_a_result(part: object) -> bool:
    return isinstance(part, types.Part) and part.function_response is not None
