"""The body of a live response, which may break off after its status has said 200."""

import json
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager

import httpx2

from haru_lib.model.causes import OFFLINE_ADVICE, LiveError
from haru_lib.model.origin import FIELD, HEADER

_CUT_SHORT = "모델의 답을 받다가 연결이 끊겼습니다. 다시 해 보세요."
# How a stream ends. Neither can match the model's own words, in which JSON escapes the quotes.
_FINISHED = re.compile(
    rb'"(?:finishReason|finish_reason|blockReason)":\s*".*[\r\n]|\ndata: ?\[DONE\]'
    rb'|"event_type":\s*"(?:interaction\.completed|error)".*[\r\n]'
)
_FAILED = re.compile(rb'(?m)^(?:data: ?)?\[?\{\s*"error":')


class _CheckedBody(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    """A response's body, which raises LiveError if it breaks off. The SDK reads it after the transport has returned."""

    def __init__(self, response: httpx2.Response) -> None:
        self._response = response
        self._received = bytearray()

    def __iter__(self) -> Iterator[bytes]:
        with connection_advice(_CUT_SHORT):
            for chunk in self._response.iter_bytes():
                self._received += chunk
                yield chunk
        self._check_end()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with connection_advice(_CUT_SHORT):
            async for chunk in self._response.aiter_bytes():
                self._received += chunk
                yield chunk
        self._check_end()

    def close(self) -> None:
        self._response.close()

    async def aclose(self) -> None:
        await self._response.aclose()

    def _check_end(self) -> None:
        """A proxy may end a broken stream in good order. Half an answer would then pass for a whole one."""
        if _is_stream(self._response) and not (_FINISHED.search(self._received) or _FAILED.search(self._received)):
            raise LiveError(_CUT_SHORT)


def with_checked_body(response: httpx2.Response) -> httpx2.Response:
    headers = response.headers.copy()
    if headers.pop("content-encoding", None):  # the checked body comes unpacked
        headers.pop("content-length", None)
    body = _CheckedBody(response)
    return httpx2.Response(response.status_code, headers=headers, stream=body, request=response.request)


def _is_stream(response: httpx2.Response) -> bool:
    return response.is_success and "text/event-stream" in response.headers.get("content-type", "")


@contextmanager
def connection_advice(when_broken: str) -> Iterator[None]:
    try:
        yield
    except httpx2.TimeoutException as error:
        raise LiveError(
            f"모델이 제한 시간 안에 답하지 않았습니다. 잠시 뒤에 다시 해 보세요. {OFFLINE_ADVICE}"
        ) from error
    except httpx2.RequestError as error:
        raise LiveError(when_broken) from error


def failed_midway(response: httpx2.Response) -> bool:
    return _is_stream(response) and bool(_FAILED.search(response.content))


def with_origin_field(response: httpx2.Response) -> httpx2.Response:
    """For Interactions, whose objects keep no headers: the origin is added to the reply, or to each of its events."""
    headers = response.headers.copy()
    headers.pop("content-length", None)
    return httpx2.Response(response.status_code, headers=headers, stream=_LabelledBody(response))


class _LabelledBody(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response) -> None:
        self._response = response

    def __iter__(self) -> Iterator[bytes]:
        if not _is_stream(self._response):
            yield self._labelled(self._response.read())
            return
        for event in httpx2.EventSource(self._response, max_event_size=None):
            yield b"data: " + self._labelled(event.data.encode()) + b"\n\n"

    async def __aiter__(self) -> AsyncIterator[bytes]:
        if not _is_stream(self._response):
            yield self._labelled(await self._response.aread())
            return
        async for event in httpx2.EventSource(self._response, max_event_size=None):
            yield b"data: " + self._labelled(event.data.encode()) + b"\n\n"

    def close(self) -> None:
        self._response.close()

    async def aclose(self) -> None:
        await self._response.aclose()

    def _labelled(self, data: bytes) -> bytes:
        if not data.lstrip().startswith(b"{"):
            return data
        return json.dumps({**json.loads(data), FIELD: self._response.headers[HEADER]}).encode("ascii")
