"""A stream of Gemini's events as the body of a response, in the format that was asked for."""

import asyncio
import json
import threading
from collections.abc import AsyncIterator, Generator, Iterator
from contextlib import closing

import httpx2

from haru_lib.model import chat_reply
from haru_lib.model.local.advice import LocalError
from haru_lib.model.wire import Json, Request


class EventBody(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    """Closing it closes the connection to the server, which then stops the model."""

    def __init__(self, first: Json, rest: Generator[Json, None, None], request: Request) -> None:
        self._rest = rest
        self._lines = _lines(first, rest, request)
        self._reading = threading.Lock()

    def __iter__(self) -> Iterator[bytes]:
        with closing(self):
            yield from iter(self._next, None)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            while line := await asyncio.to_thread(self._next):
                yield line
        finally:
            await self.aclose()

    def close(self) -> None:
        with self._reading:
            self._rest.close()

    async def aclose(self) -> None:
        """A cancelled task does not wait for the thread that is still reading."""
        threading.Thread(target=self.close, daemon=True).start()

    def _next(self) -> bytes | None:
        with self._reading:
            return next(self._lines, None)


def _lines(first: Json, rest: Iterator[Json], request: Request) -> Iterator[bytes]:
    if request.chat is None:
        yield _line(first)
        yield from map(_line, rest)
        return
    options = request.chat.get("stream_options")
    with_usage = isinstance(options, dict) and bool(options.get("include_usage"))
    opening = _as_chunks(first, with_usage)
    yield from map(_line, opening)
    try:
        for event in rest:
            chunks = _as_chunks(event, with_usage)
            del chunks[0]["choices"][0]["delta"]["role"]  # the SDK joins every string that comes twice
            yield from (_line({**chunk, "id": opening[0]["id"]}) for chunk in chunks)
    except LocalError as error:  # the openai SDK would put its own words in place of an exception's
        yield _line({"error": {"message": str(error)}})
    yield b"data: [DONE]\r\n\r\n"


def _as_chunks(event: Json, with_usage: bool) -> list[Json]:
    is_last = "finishReason" in event["candidates"][0]
    chunks = chat_reply.chunks([event], with_usage=with_usage and is_last)
    if not is_last:
        chunks[0]["choices"][0]["finish_reason"] = None
    return chunks


def _line(event: Json) -> bytes:
    return f"data: {json.dumps(event)}\r\n\r\n".encode("ascii")
