"""Stop is pressed, or time passes, while a plain tool is really at work on its thread."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import cast

from google.genai import types

from haru_lib.chapters.ch12_streaming_async.own_loop import PATIENCE_SECONDS, OwnLoop
from haru_lib.chapters.ch12_streaming_async.stage import awaited
from haru_lib.checks.core import Function

LONG_SECONDS = 120
_ROUNDS = 20  # of the event loop; enough for an answer to get to its next wait


async def freezes_on_stop(function: Function) -> bool:
    """The tool works until the event loop releases it, which a loop that waits for the tool cannot do."""
    started, released, gave_up = threading.Event(), threading.Event(), threading.Event()

    def tool() -> None:
        started.set()
        if not released.wait(PATIENCE_SECONDS):
            gave_up.set()

    loop = cast(OwnLoop, asyncio.get_running_loop())
    loop.waits_for_threads = False
    with ThreadPoolExecutor(1) as pool:
        loop.set_default_executor(pool)
        task = asyncio.create_task(awaited(function, types.FunctionCall(id="call-1", name="wait"), {"wait": tool}))
        await _let_others_run()
        if not task.done():
            started.wait(PATIENCE_SECONDS)
        task.cancel()
        await _let_others_run()
        released.set()
    return gave_up.is_set()


async def after_long_work(function: Function, value: object) -> object:
    """What the answer returns for a tool that returns `value` once the made-up clock has been put forward."""
    released = threading.Event()

    def tool() -> object:
        released.wait(PATIENCE_SECONDS)
        return value

    loop = cast(OwnLoop, asyncio.get_running_loop())
    loop.waits_for_threads = False
    with ThreadPoolExecutor(1) as pool:
        loop.set_default_executor(pool)
        task = asyncio.create_task(awaited(function, types.FunctionCall(id="call-1", name="wait"), {"wait": tool}))
        await _let_others_run()
        loop.clock.now += LONG_SECONDS
        await _let_others_run()
        released.set()
    loop.clock.has_handed_out_work = True  # maybe to a pool of the answer's own, which is still to report
    return await task


async def _let_others_run() -> None:
    for _ in range(_ROUNDS):
        await asyncio.sleep(0)
