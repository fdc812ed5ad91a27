"""Run a student's coroutine from a plain check, on an event loop whose clock is made up.

The clock jumps to the next timer whenever nothing else can run. So `asyncio.sleep(60)` takes no time, events come in
the same order on any machine, and a wait that nothing can end is seen in moments.
"""

import asyncio
import selectors
import sys
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import FrameType
from typing import Any, TypeVar

from haru_lib.checks.runaway import Runaway

T = TypeVar("T")

MOST_ROUNDS = 20_000  # of the event loop
FREE_ROUNDS = 1000  # each later one takes a tick, or polling with sleep(0) would hold the clock still
TICK_SECONDS = 0.05
MOST_STEPS = 600_000  # instructions of the notebook's own code
MOST_SLEEPS = 10  # calls of time.sleep
THREAD_SECONDS = 10  # real ones, and only for an answer that starts threads of its own
PATIENCE_SECONDS = 2  # real ones, which only a blocked or a stuck event loop waits out

_STUCK = "끝나지 않을 것을 await로 기다리고 있습니다. 멈춰야 할 태스크를 cancel()하지 않고 기다리는지 보세요."
_ENDLESS = "반복문이 끝나지 않습니다. 끝나는 조건을 확인하세요."
_HOGGING = (
    "await 없이 도는 반복문이 이벤트 루프를 막고 있습니다. 그동안 다른 태스크는 나아가지 못합니다. await로 기다리세요."
)
_SLEEPING = "time.sleep은 이벤트 루프를 막아서 그동안 다른 태스크가 나아가지 못합니다. await로 기다리세요."


class _Clock(selectors.SelectSelector):
    """An event loop does all its waiting in its selector."""

    def __init__(self) -> None:
        super().__init__()
        self.now = 0.0
        self.rounds = 0
        self.has_handed_out_work = False  # to a pool, whose threads may be older than the loop
        self._threads = set(threading.enumerate())

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        self.rounds += 1
        if self.rounds > MOST_ROUNDS:
            raise Runaway(_ENDLESS)
        if ready := super().select(self._patience() if timeout is None else 0):
            return ready
        if timeout is None:
            raise Runaway(_STUCK, id="waits-forever")
        self.now += timeout if self.rounds <= FREE_ROUNDS else max(timeout, TICK_SECONDS)
        return []

    def _patience(self) -> float:
        """Real seconds in which a thread may wake the loop. Even with no sign of one, an older worker might."""
        started = set(threading.enumerate()) - self._threads - {threading.current_thread()}
        return THREAD_SECONDS if started or self.has_handed_out_work else PATIENCE_SECONDS


class OwnLoop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        self.clock = _Clock()
        self.has_used_a_thread = False
        self.waits_for_threads = True
        super().__init__(self.clock)
        self.set_exception_handler(lambda loop, context: None)  # the advice says it better than asyncio's log

    def time(self) -> float:
        return self.clock.now

    def run_in_executor(self, executor: Any, func: Callable[..., T], *args: Any) -> asyncio.Future[T]:  # type: ignore[override]
        """On another thread, as ever, but the clock stands still until the work is done."""
        self.has_used_a_thread = True
        if not self.waits_for_threads:
            return super().run_in_executor(executor, func, *args)
        with ThreadPoolExecutor(1) as pool:
            work = pool.submit(func, *args)
        return asyncio.wrap_future(work, loop=self)

    def wind_up(self) -> None:
        """End whatever the answer left running. One that refuses to end is dropped."""
        self.clock.rounds = MOST_ROUNDS - 100
        with suppress(Runaway):
            while tasks := asyncio.all_tasks(self):
                for task in tasks:
                    task.cancel()
                self.run_until_complete(asyncio.sleep(0))
            self.run_until_complete(self.shutdown_asyncgens())
        self.close()


class _Meter:
    """Counts what the notebook's own code does, since a loop with no `await` never comes back to the clock."""

    def __init__(self, clock: _Clock) -> None:
        self._clock = clock
        self.steps_left = MOST_STEPS
        self.runaway: Runaway | None = None  # kept, because a task or `gather` may swallow it
        self._sleeps_left = MOST_SLEEPS
        # Bound once, and kept. Python 3.11 crashes if a hook that it is about to call is freed by a garbage collection
        # in which that hook is replaced.
        self.trace = self._trace
        self.profile = self._profile

    def _trace(self, frame: FrameType, event: str, argument: object) -> Any:
        if not _is_the_notebooks(frame):
            return None
        frame.f_trace_opcodes = True  # `while True: pass` never reaches a new line
        self.steps_left -= 1
        if self.steps_left < 0:
            self._stop(_HOGGING)
        return self.trace

    def _profile(self, frame: FrameType, event: str, argument: object) -> None:
        if self.runaway:
            sys.settrace(self.trace)  # Python drops a tracer that has raised, and other tasks may be as endless
        elif event == "c_call" and argument is time.sleep and _is_the_notebooks(frame):
            self._sleeps_left -= 1
            if self._sleeps_left < 0:
                self._stop(_SLEEPING)
        elif frame.f_code is ThreadPoolExecutor.submit.__code__ and frame.f_back and _is_the_notebooks(frame.f_back):
            self._clock.has_handed_out_work = True

    def _stop(self, advice: str) -> None:
        self.runaway = self.runaway or Runaway(advice, id="event-loop-blocked")
        self.steps_left = 0
        sys.setprofile(self.profile)  # which brings the tracer back
        raise self.runaway


def _is_the_notebooks(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__") == "__main__"


def run_to_the_end(scene: Coroutine[Any, Any, T]) -> T:
    """Like `asyncio.run`, but also inside a kernel, and it raises `Runaway` where that would hang."""
    loop = OwnLoop()
    meter = _Meter(loop.clock)

    def run() -> T:
        sys.settrace(meter.trace)
        sys.setprofile(meter.profile)
        try:
            return loop.run_until_complete(scene)
        finally:
            loop.wind_up()
            if meter.runaway:
                raise meter.runaway

    pool = ThreadPoolExecutor(1)  # the kernel's thread is running an event loop already
    try:
        return pool.submit(run).result()
    except KeyboardInterrupt:
        meter.steps_left = 0  # or the thread would go on after the cell was interrupted
        raise
    finally:
        pool.shutdown(wait=False)
