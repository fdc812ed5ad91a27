"""The way to Gemini: a timeout, retries that honour RetryInfo, Korean advice, and recording."""

import asyncio
import logging
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager

import httpx2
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

logger = logging.getLogger(__name__)


class LiveError(RuntimeError):
    """Gemini could not be asked at all: no usable key, no connection, or no answer in time."""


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
        for attempt in range(ATTEMPTS):
            with _connection_advice():
                response = self._client.send(request, stream=True)
                if self._cassette or response.is_error:
                    response.read()
            wait = _wait_before_retry(response, attempt)
            if wait is None:
                break
            time.sleep(wait)
        return self._finish(request, response)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if saved := self._saved(request):
            return saved
        for attempt in range(ATTEMPTS):
            with _connection_advice():
                response = await self._async_client.send(request, stream=True)
                if self._cassette or response.is_error:
                    await response.aread()
            wait = _wait_before_retry(response, attempt)
            if wait is None:
                break
            await asyncio.sleep(wait)
        return self._finish(request, response)

    def close(self) -> None:
        self._client.close()

    async def aclose(self) -> None:
        await self._async_client.aclose()

    def _saved(self, request: httpx2.Request) -> httpx2.Response | None:
        reply = self._cassette.find(asked) if self._cassette and (asked := _recordable(request)) else None
        return reply.to_http() if reply else None

    def _finish(self, request: httpx2.Request, response: httpx2.Response) -> httpx2.Response:
        if self._is_gemini or response.headers.get(HEADER) not in list(Origin):
            response.headers[HEADER] = Origin.GEMINI if self._is_gemini else Origin.SERVER
        if response.is_error and (advice := _advice(response)):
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
            reply = Reply.from_http(response)
            if not (isinstance(reply.body, list) and any("error" in event for event in reply.body)):
                self._cassette.add(asked, reply)
        return response


def _recordable(request: httpx2.Request) -> Request | None:
    try:
        return Request.parse(request.url.path, request.content)
    except UnreadableChat:  # Gemini may take what we cannot read, such as an image
        return None


@contextmanager
def _connection_advice() -> Iterator[None]:
    try:
        yield
    except httpx2.TimeoutException as error:
        raise LiveError(
            f"모델이 제한 시간 안에 답하지 않았습니다. 잠시 뒤에 다시 해 보세요. {_OFFLINE_ADVICE}"
        ) from error
    except httpx2.TransportError as error:
        raise LiveError(f"모델 서버에 연결하지 못했습니다. 인터넷 연결을 확인하세요. {_OFFLINE_ADVICE}") from error


def _error(response: httpx2.Response) -> Json:
    try:
        return {"message": "", **json_of(response)["error"]}
    except (ValueError, KeyError, TypeError):  # a proxy's HTML page, say
        return {"code": response.status_code, "message": response.reason_phrase, "status": "UNKNOWN"}


def _is_daily_quota(response: httpx2.Response) -> bool:
    return response.status_code == 429 and "PerDay" in response.text


def _wait_before_retry(response: httpx2.Response, attempt: int) -> float | None:
    """Seconds to wait, or None when this response is final."""
    if response.status_code not in _RETRIED or attempt == ATTEMPTS - 1 or _is_daily_quota(response):
        return None
    asked = re.search(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"', response.text)
    asked = asked or re.fullmatch(r"(\d+)", response.headers.get("retry-after", ""))
    wait = float(asked[1]) if asked else FIRST_WAIT_SECONDS * 2.0**attempt
    if wait > LONGEST_WAIT_SECONDS:
        return None
    logger.warning("모델 서버가 %d 오류로 답했습니다. %g초 기다렸다가 다시 보냅니다.", response.status_code, wait)
    return wait


def _advice(response: httpx2.Response) -> str | None:
    """None for a 400 that faults the request itself: the lessons show those as they are."""
    code = response.status_code
    if code in (401, 403) or "API_KEY_INVALID" in response.text or "API key" in str(_error(response)["message"]):
        return f"API 키가 틀렸거나 이 키에는 권한이 없습니다. {_KEY_ADVICE}"
    if _is_daily_quota(response):
        return f"오늘 쓸 수 있는 사용 한도(quota)를 다 썼습니다. 내일 다시 해 보세요. {_OFFLINE_ADVICE}"
    if code == 429:
        return f"사용 한도(quota)를 넘었습니다. 몇 분 뒤에 다시 해 보세요. {_OFFLINE_ADVICE}"
    if code == 404:
        return (
            "이 모델은 서비스가 끝났거나 이름이 틀렸습니다. https://ai.google.dev/gemini-api/docs/models 에서 "
            "지금 쓸 수 있는 모델을 찾아 .env 파일에 GEMINI_MODEL=모델이름 한 줄을 적고 커널을 다시 시작하세요."
        )
    if code != 400 or _error(response).get("status") != "INVALID_ARGUMENT":
        return f"모델 서버가 지금은 요청을 처리하지 못합니다. 잠시 뒤에 다시 해 보세요. {_OFFLINE_ADVICE}"
    return None
