"""The loop on which chapter 12's checks run an answer: it never waits for the wall clock, and it always ends."""

import asyncio
import os
import selectors
import subprocess
import sys
import threading
import time
from multiprocessing.pool import ThreadPool

import pytest

from haru_lib.chapters.ch12_streaming_async import checks
from haru_lib.chapters.ch12_streaming_async.busy_thread import after_long_work
from haru_lib.chapters.ch12_streaming_async.own_loop import PATIENCE_SECONDS, run_to_the_end
from haru_lib.checks import CheckFailed
from haru_lib.checks.runaway import Runaway

SPIN_THRICE = "await asyncio.gather(spin(), spin(), spin(), return_exceptions=True)"


def answer(*body, define="async def"):
    """A `switch_turn` as a notebook would define it."""
    names = {"__name__": "__main__"}
    exec(f"import asyncio, time\n{define} answer(running, start):\n    " + "\n    ".join(body), names)
    return names["answer"]


async def time_after(*waits):
    await asyncio.gather(*waits)
    return asyncio.get_running_loop().time()


def test_hours_pass_on_its_own_clock_even_inside_a_running_loop():
    async def cell():
        return run_to_the_end(time_after(asyncio.sleep(3600), asyncio.sleep(7200)))

    assert asyncio.run(cell()) == 7200


def test_a_wait_that_nothing_can_end_is_given_up_soon(monkeypatch):
    waits, select = [], selectors.SelectSelector.select
    monkeypatch.setattr(selectors.SelectSelector, "select", lambda self, wait: waits.append(wait) or select(self, 0))
    with pytest.raises(Runaway):
        run_to_the_end(asyncio.Event().wait())
    assert max(waits) == PATIENCE_SECONDS


def test_a_worker_that_is_older_than_the_loop_may_wake_it():
    async def scene():
        loop = asyncio.get_running_loop()
        done = loop.create_future()
        pool.apply_async(time.sleep, [0.05], callback=lambda _: loop.call_soon_threadsafe(done.set_result, 7))
        return await done

    with ThreadPool(1) as pool:
        assert run_to_the_end(scene()) == 7


def test_work_on_a_thread_never_runs_into_a_time_limit():
    def work():
        threading.Event().wait(0.01)
        return threading.current_thread()

    async def scene():
        return await asyncio.wait_for(asyncio.to_thread(work), 0.001) is not threading.current_thread()

    assert run_to_the_end(scene())


def test_what_is_left_running_is_cancelled_even_if_it_resists_once():
    async def stubborn():
        try:
            await asyncio.sleep(60)
        except asyncio.CancelledError:
            await asyncio.sleep(60)

    async def scene():
        task = asyncio.create_task(stubborn())
        await asyncio.sleep(1)
        return task

    assert run_to_the_end(scene()).cancelled()


@pytest.mark.parametrize(
    ("function", "misconception"),
    [
        (answer("await asyncio.Event().wait()"), "waits-forever"),
        (answer("while True: await asyncio.sleep(1)"), "never-stops"),
        (answer("while True: pass"), "event-loop-blocked"),
        (answer("async def spin():", "    while True: pass", SPIN_THRICE), "event-loop-blocked"),
        (answer("async def spin():", "    while True: time.sleep(0.001)", SPIN_THRICE), "event-loop-blocked"),
        (answer("while not running.done(): time.sleep(0.001)"), "event-loop-blocked"),
        (answer("while True:", "    try: running.result()", "    except Exception: pass"), "event-loop-blocked"),
        (answer("return asyncio.run(running)"), "loop-started-twice"),
        (answer("await running.cancel()"), "awaited-a-plain-value"),
        (answer("return asyncio.create_task(start)"), "coroutine-expected"),
        (answer("running.cancel()", define="def"), "not-async"),
        (answer("running.cancel()", "return asyncio.create_task(start())", define="def"), "not-async"),
        (answer("raise SystemExit"), "raised-SystemExit"),
        (answer("raise NotImplementedError"), "not-attempted"),
    ],
)
def test_a_slip_ends_in_its_advice(function, misconception):
    with pytest.raises(CheckFailed) as caught:
        checks.switch_turn(function, 2)
    assert caught.value.misconception == misconception


COLLECTING_ALL_THE_TIME = """
import gc
from haru_lib.chapters.ch12_streaming_async import checks, own_loop
from haru_lib.checks import CheckFailed

async def answer(running, start):
    while True: pass

own_loop.MOST_STEPS = 2000
gc.freeze()
gc.callbacks.append(eval("lambda phase, counts: None", {}))  # stands for any finaliser that is written in Python
for allocations in list(range(1, 60)) * 4:
    gc.set_threshold(allocations, 1, 1)
    try:
        checks.switch_turn(answer, 2)
    except CheckFailed as failure:
        print(failure.misconception)
"""


@pytest.mark.slow
def test_python_survives_a_garbage_collection_while_an_endless_loop_is_stopped():
    env = {**os.environ, "PYTHONMALLOC": "debug"}  # so that using freed memory always crashes
    run = subprocess.run([sys.executable, "-c", COLLECTING_ALL_THE_TIME], env=env, capture_output=True, text=True)
    assert (run.returncode, run.stdout.split()) == (0, ["event-loop-blocked"] * 59 * 4)


OWN_POOL = """
import asyncio, inspect, time
from concurrent.futures import ThreadPoolExecutor

POOL = ThreadPoolExecutor(1)

async def polled(work):
    while not work.done():
        await asyncio.sleep(0.01)
    return work.result()

async def answer(call, by_name):
    tool = by_name[call.name]
    if inspect.iscoroutinefunction(tool):
        return {"result": await tool()}
    work = POOL.submit(lambda: time.sleep(0.01) or tool())
    return {"result": WAIT}
"""


def with_its_own_pool(wait):
    names = {"__name__": "__main__"}
    exec(OWN_POOL.replace("WAIT", wait), names)
    return names["answer"]


@pytest.mark.parametrize("wait", ["await asyncio.wrap_future(work)", "await polled(work)"])
def test_a_pool_that_outlives_the_call_is_waited_for(wait, capsys):
    function = with_its_own_pool(wait)
    for _ in range(3):
        checks.execute_any(function, None)
    assert "✅" in capsys.readouterr().out


@pytest.mark.parametrize(
    "wait",
    [
        "await asyncio.wrap_future(work)",
        "await polled(work)",
        "await asyncio.get_running_loop().run_in_executor(POOL, work.result)",
    ],
)
def test_a_slow_tool_on_a_pool_that_outlives_the_call_is_waited_for(wait):
    function = with_its_own_pool(wait)
    assert [run_to_the_end(after_long_work(function, "끝")) for _ in range(3)] == [{"result": "끝"}] * 3


def test_waiting_for_a_pool_without_await_blocks_the_loop():
    with pytest.raises(CheckFailed) as caught:
        checks.execute_any(with_its_own_pool("work.result()"), None)
    assert caught.value.misconception == "event-loop-blocked"


@pytest.mark.parametrize("pause", [0, 0.001, 1])
def test_an_answer_may_poll(pause, capsys):
    waiting = f"while not running.done(): await asyncio.sleep({pause})"
    checks.switch_turn(answer("running.cancel()", waiting, "return asyncio.create_task(start())"), 70)
    assert "✅" in capsys.readouterr().out
