"""A turn as server-sent events."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future

from fastapi.sse import EventSourceResponse, format_sse_event

from haru_lib.web.desk import Emit, Json
from haru_lib.web.errors import refusal_for


async def stream_turn(submit: Callable[[Emit], Future[Json]]) -> EventSourceResponse:
    """A refusal before the first event is raised, and so gets its own status. After that it is an `error` event."""
    loop = asyncio.get_running_loop()
    queue: asyncio.Queue[tuple[str, Json]] = asyncio.Queue()

    def emit(name: str, data: Json) -> None:
        with contextlib.suppress(RuntimeError):  # the server has stopped, and the turn may still finish
            loop.call_soon_threadsafe(queue.put_nowait, (name, data))

    def finish(future: Future[Json]) -> None:
        if error := future.exception():
            emit("error", {"error": str(error), "status": refusal_for(error).status})
        else:
            emit("done", future.result())

    async def events(name: str, data: Json) -> AsyncIterator[bytes]:
        while True:
            yield format_sse_event(event=name, data_str=json.dumps(data, ensure_ascii=False))
            if name in ("done", "error"):
                return
            name, data = await queue.get()

    turn = submit(emit)
    turn.add_done_callback(finish)
    name, data = await queue.get()
    if name == "error":
        turn.result()
    return EventSourceResponse(events(name, data))
