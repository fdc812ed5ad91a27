"""The way to Gemini: a timeout, retries that honour RetryInfo, Korean advice, and recording."""

import logging
import re
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from enum import Enum, auto
from typing import Any

import httpx2
import tenacity
from google.genai import errors

from haru_lib.base.settings import setting
from haru_lib.model.cassette import Cassette
from haru_lib.model.chat_request import is_chat
from haru_lib.model.origin import HEADER, Origin
from haru_lib.model.settings import api_key
from haru_lib.model.wire import Json, Reply, Request, UnreadableChat, json_of

GEMINI_URL = "https://generativelanguage.googleapis.com/"
TIMEOUT_SECONDS = 60
ATTEMPTS = 4
FIRST_WAIT_SECONDS = 1.0
LONGEST_WAIT_SECONDS = 65

_RETRIED = {408, 429, 500, 502, 503, 504}
_KEY_ADVICE = (
    "https://aistudio.google.com/apikey 에서 키를 받아, "
    "start.py 옆의 .env 파일에 GEMINI_API_KEY=받은키 한 줄을 적으세요."
)
_OFFLINE_ADVICE = "HARU_MODE를 offline으로 바꾸면 키와 인터넷 없이 계속 공부할 수 있습니다."
_CUT_SHORT = "모델의 답을 받다가 연결이 끊겼습니다. 다시 해 보세요."
_NO_CONNECTION = f"모델 서버에 연결하지 못했습니다. 인터넷 연결을 확인하세요. {_OFFLINE_ADVICE}"
# How a stream ends. Neither can match the model's own words, in which JSON escapes the quotes.
_FINISHED = re.compile(rb'"(?:finishReason|finish_reason|blockReason)":\s*".*[\r\n]|\ndata: ?\[DONE\]')
_FAILED = re.compile(rb'(?m)^(?:data: ?)?\[?\{\s*"error":')

logger = logging.getLogger(__name__)


class LiveError(RuntimeError):
    """Gemini could not be asked at all: no usable key, no connection, or no whole answer in time."""


class Cause(Enum):
    """Why the model's server answered with an error."""

    KEY = auto()
    DAILY_QUOTA = auto()
    QUOTA = auto()
    MODEL = auto()
    ACCOUNT = auto()  # its region or its billing
    REQUEST = auto()
    SERVER = auto()


_TRY_LATER = f"모델 서버가 지금은 요청을 처리하지 못합니다. 잠시 뒤에 다시 해 보세요. {_OFFLINE_ADVICE}"
# None for a fault of the request itself: the lessons show those as they are.
_ADVICE = {
    Cause.KEY: f"API 키가 틀렸거나 이 키에는 권한이 없습니다. {_KEY_ADVICE}",
    Cause.DAILY_QUOTA: f"오늘 쓸 수 있는 사용 한도(quota)를 다 썼습니다. 내일 다시 해 보세요. {_OFFLINE_ADVICE}",
    Cause.QUOTA: f"사용 한도(quota)를 넘었습니다. 몇 분 뒤에 다시 해 보세요. {_OFFLINE_ADVICE}",
    Cause.MODEL: (
        "이 모델은 서비스가 끝났거나 이름이 틀렸습니다. https://ai.google.dev/gemini-api/docs/models 에서 "
        "지금 쓸 수 있는 모델을 찾아 .env 파일에 GEMINI_MODEL=모델이름 한 줄을 적고 커널을 다시 시작하세요."
    ),
    Cause.ACCOUNT: _TRY_LATER,
    Cause.REQUEST: None,
    Cause.SERVER: _TRY_LATER,
}


def cause_of(code: int, body: str) -> Cause:
    if code in (401, 403) or "API_KEY_INVALID" in body or "API key" in body:
        return Cause.KEY
    if code == 429:
        return Cause.DAILY_QUOTA if "PerDay" in body else Cause.QUOTA
    if code == 404:
        return Cause.MODEL
    if code == 400 and "INVALID_ARGUMENT" in body:
        return Cause.REQUEST
    if code == 400 and "FAILED_PRECONDITION" in body:
        return Cause.ACCOUNT
    return Cause.SERVER


def require_key() -> str:
    key = api_key()
    if not key:
        raise LiveError(f"실제 Gemini를 부르려면 API 키가 필요합니다. {_KEY_ADVICE} {_OFFLINE_ADVICE}")
    if not re.fullmatch(r"[!-~]+", key):
        raise LiveError(f"API 키에 한글이나 빈칸이 섞여 있습니다. {_KEY_ADVICE}")
    return key


def base_url() -> str:
    return setting("GOOGLE_GEMINI_BASE_URL") or GEMINI_URL


class LiveTransport(httpx2.BaseTransport, httpx2.AsyncBaseTransport):
    """With a cassette it saves each answer, and gives the saved one again rather than ask twice.

    Gemini answers one request differently each time. Keeping the first answer keeps whole every conversation that
    was built on it, and lets a recording resume after the quota ran out.
    """

    def __init__(self, url: str, cassette: Cassette | None = None) -> None:
        self._is_gemini = httpx2.URL(url).host == httpx2.URL(GEMINI_URL).host
        self._cassette = cassette
        if cassette and self._is_gemini:
            cassette.check_source(Origin.GEMINI)
        # Whole clients, because only they honour the proxy settings of a school or company network.
        self._client = httpx2.Client()
        self._async_client = httpx2.AsyncClient(limits=httpx2.Limits(max_keepalive_connections=0))

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        if saved := self._saved(request):
            return saved
        retrying = tenacity.Retrying(sleep=time.sleep, **_retry_policy())
        return self._finish(request, retrying(self._send, request))

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if saved := self._saved(request):
            return saved
        retrying = tenacity.AsyncRetrying(**_retry_policy())
        return self._finish(request, await retrying(self._send_async, request))

    def close(self) -> None:
        self._client.close()

    async def aclose(self) -> None:
        await self._async_client.aclose()

    def _send(self, request: httpx2.Request) -> httpx2.Response:
        with _connection_advice(_NO_CONNECTION):
            response = _with_checked_body(self._client.send(request, stream=True))
        if self._cassette or response.is_error:
            response.read()
        return response

    async def _send_async(self, request: httpx2.Request) -> httpx2.Response:
        with _connection_advice(_NO_CONNECTION):
            response = _with_checked_body(await self._async_client.send(request, stream=True))
        if self._cassette or response.is_error:
            await response.aread()
        return response

    def _saved(self, request: httpx2.Request) -> httpx2.Response | None:
        reply = self._cassette.find(asked) if self._cassette and (asked := _recordable(request)) else None
        return reply.to_http() if reply else None

    def _finish(self, request: httpx2.Request, response: httpx2.Response) -> httpx2.Response:
        if self._is_gemini or response.headers.get(HEADER) not in list(Origin):
            response.headers[HEADER] = Origin.GEMINI if self._is_gemini else Origin.SERVER
        if response.is_error and (advice := _ADVICE[cause_of(response.status_code, response.text)]):
            # The SDK's own error type, so that a student's `except errors.ClientError` still catches it.
            error = _error(response)
            body = {"error": {**error, "message": f"{advice} (원문: {error['message']})"}}
            if is_chat(request.url.path):  # the openai SDK makes its own error of this
                return httpx2.Response(response.status_code, headers={HEADER: response.headers[HEADER]}, json=body)
            raise (errors.ServerError if response.is_server_error else errors.ClientError)(
                response.status_code, body, response
            )
        # An answer, or a refusal of the request itself: both are worth replaying.
        if self._cassette and (asked := _recordable(request)):
            failed_midway = _is_stream(response) and _FAILED.search(response.content)
            if not failed_midway:
                self._cassette.add(asked, Reply.from_http(response))
        return response


class _CheckedBody(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    """A response's body, which raises LiveError if it breaks off. The SDK reads it after the transport has returned."""

    def __init__(self, response: httpx2.Response) -> None:
        self._response = response
        self._received = bytearray()

    def __iter__(self) -> Iterator[bytes]:
        with _connection_advice(_CUT_SHORT):
            for chunk in self._response.iter_bytes():
                self._received += chunk
                yield chunk
        self._check_end()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with _connection_advice(_CUT_SHORT):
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


def _with_checked_body(response: httpx2.Response) -> httpx2.Response:
    headers = response.headers.copy()
    if headers.pop("content-encoding", None):  # the checked body comes unpacked
        headers.pop("content-length", None)
    body = _CheckedBody(response)
    return httpx2.Response(response.status_code, headers=headers, stream=body, request=response.request)


def _is_stream(response: httpx2.Response) -> bool:
    return response.is_success and "text/event-stream" in response.headers.get("content-type", "")


def _recordable(request: httpx2.Request) -> Request | None:
    try:
        return Request.parse(request.url.path, request.content)
    except UnreadableChat:  # Gemini may take what we cannot read, such as an image
        return None


@contextmanager
def _connection_advice(when_broken: str) -> Iterator[None]:
    try:
        yield
    except httpx2.TimeoutException as error:
        raise LiveError(
            f"모델이 제한 시간 안에 답하지 않았습니다. 잠시 뒤에 다시 해 보세요. {_OFFLINE_ADVICE}"
        ) from error
    except httpx2.RequestError as error:
        raise LiveError(when_broken) from error


def _error(response: httpx2.Response) -> Json:
    try:
        return {"message": "", **json_of(response)["error"]}
    except (ValueError, KeyError, TypeError):  # a proxy's HTML page, say
        return {"code": response.status_code, "message": response.reason_phrase, "status": "UNKNOWN"}


def _retry_policy() -> dict[str, Any]:
    """Tenacity's settings. When it gives up, the last response is the result."""
    return {
        "retry": tenacity.retry_if_result(_is_worth_retrying),
        "wait": _seconds_to_wait,
        "stop": _should_give_up,
        "before_sleep": _warn_of_wait,
        "retry_error_callback": _last_response,
    }


def _should_give_up(state: tenacity.RetryCallState) -> bool:
    return state.attempt_number >= ATTEMPTS or state.upcoming_sleep > LONGEST_WAIT_SECONDS


def _is_worth_retrying(response: httpx2.Response) -> bool:
    return response.status_code in _RETRIED and cause_of(response.status_code, response.text) != Cause.DAILY_QUOTA


def _seconds_to_wait(state: tenacity.RetryCallState) -> float:
    response = _last_response(state)
    asked = re.search(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"', response.text)
    asked = asked or re.fullmatch(r"(\d+)", response.headers.get("retry-after", ""))
    return float(asked[1]) if asked else tenacity.wait_exponential(FIRST_WAIT_SECONDS)(state)


def _warn_of_wait(state: tenacity.RetryCallState) -> None:
    code = _last_response(state).status_code
    logger.warning("모델 서버가 %d 오류로 답했습니다. %g초 기다렸다가 다시 보냅니다.", code, state.upcoming_sleep)


def _last_response(state: tenacity.RetryCallState) -> httpx2.Response:
    assert state.outcome  # tenacity calls us only after an attempt
    response: httpx2.Response = state.outcome.result()
    return response
