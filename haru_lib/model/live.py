"""The way to Gemini: a timeout, retries that honour RetryInfo, Korean advice, and recording."""

import logging
import re
import time
from typing import Any

import httpx2
import tenacity
from google.genai import errors

from haru_lib.base.settings import setting
from haru_lib.model import routes
from haru_lib.model.cassette import Cassette
from haru_lib.model.causes import ADVICE, KEY_ADVICE, OFFLINE_ADVICE, Cause, LiveError, cause_of
from haru_lib.model.live_body import connection_advice, with_checked_body, with_origin_field
from haru_lib.model.origin import HEADER, Origin
from haru_lib.model.recorder import Recorder
from haru_lib.model.settings import api_key
from haru_lib.model.wire import Json, json_of

__all__ = ["Cause", "LiveError", "LiveTransport", "base_url", "cause_of", "require_key"]

GEMINI_URL = "https://generativelanguage.googleapis.com/"
TIMEOUT_SECONDS = 60
ATTEMPTS = 4
FIRST_WAIT_SECONDS = 1.0
LONGEST_WAIT_SECONDS = 65

_RETRIED = {408, 429, 500, 502, 503, 504}
_PASSING = (Cause.QUOTA, Cause.SERVER)  # the causes that a short wait may mend
_NO_CONNECTION = f"모델 서버에 연결하지 못했습니다. 인터넷 연결을 확인하세요. {OFFLINE_ADVICE}"

logger = logging.getLogger(__name__)


def require_key() -> str:
    key = api_key()
    if not key:
        raise LiveError(f"실제 Gemini를 부르려면 API 키가 필요합니다. {KEY_ADVICE} {OFFLINE_ADVICE}")
    if not re.fullmatch(r"[!-~]+", key):
        raise LiveError(f"API 키에 한글이나 빈칸이 섞여 있습니다. {KEY_ADVICE}")
    return key


def base_url() -> str:
    return setting("GOOGLE_GEMINI_BASE_URL") or GEMINI_URL


class LiveTransport(httpx2.BaseTransport, httpx2.AsyncBaseTransport):
    """With a cassette it saves each answer, and gives the saved one again rather than ask twice."""

    def __init__(self, url: str, cassette: Cassette | None = None) -> None:
        self._is_gemini = httpx2.URL(url).host == httpx2.URL(GEMINI_URL).host
        self._recorder = Recorder(cassette) if cassette else None
        if self._recorder and self._is_gemini:
            self._recorder.check_source(Origin.GEMINI)
        # Whole clients, because only they honour the proxy settings of a school or company network.
        self._client = httpx2.Client()
        self._async_client = httpx2.AsyncClient(limits=httpx2.Limits(max_keepalive_connections=0))

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        retrying = tenacity.Retrying(sleep=time.sleep, **_retry_policy())
        if not self._recorder:
            return _with_advice(request, retrying(self._send, request))
        if saved := self._recorder.saved(request):
            return saved
        with self._recorder.noting_failures():
            response = retrying(self._send, request)
            if self._recorder.wants_another_try(request, response):
                response = retrying(self._send, request)
        self._recorder.save(request, response)
        return _with_advice(request, response)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        retrying = tenacity.AsyncRetrying(**_retry_policy())
        if not self._recorder:
            return _with_advice(request, await retrying(self._send_async, request))
        if saved := self._recorder.saved(request):
            return saved
        with self._recorder.noting_failures():
            response: httpx2.Response = await retrying(self._send_async, request)
            if self._recorder.wants_another_try(request, response):
                response = await retrying(self._send_async, request)
        self._recorder.save(request, response)
        return _with_advice(request, response)

    def close(self) -> None:
        self._client.close()

    async def aclose(self) -> None:
        await self._async_client.aclose()

    def _send(self, request: httpx2.Request) -> httpx2.Response:
        with connection_advice(_NO_CONNECTION):
            response = self._with_origin(with_checked_body(self._client.send(request, stream=True)))
        if self._recorder or response.is_error:
            response.read()
        return response

    async def _send_async(self, request: httpx2.Request) -> httpx2.Response:
        with connection_advice(_NO_CONNECTION):
            response = self._with_origin(with_checked_body(await self._async_client.send(request, stream=True)))
        if self._recorder or response.is_error:
            await response.aread()
        return response

    def _with_origin(self, response: httpx2.Response) -> httpx2.Response:
        if self._is_gemini or response.headers.get(HEADER) not in list(Origin):
            response.headers[HEADER] = Origin.GEMINI if self._is_gemini else Origin.SERVER
        return response


def _with_advice(request: httpx2.Request, response: httpx2.Response) -> httpx2.Response:
    """An error gets Korean advice and keeps the SDK's own type, so that a student's `except` still catches it."""
    is_interaction = routes.route_of(request.method, request.url.path).method in routes.INTERACTIONS
    if not response.is_error:
        return with_origin_field(response) if is_interaction else response
    cause, error = cause_of(response.status_code, response.text), _error(response)
    lost_interaction = is_interaction and cause == Cause.MODEL and "model" not in str(error["message"]).lower()
    if ADVICE[cause] is None or lost_interaction:
        return response
    body = {"error": {**error, "message": f"{ADVICE[cause]} (원문: {error['message']})"}}
    if is_interaction or "/openai/" in request.url.path:  # these make their own errors of a response
        return httpx2.Response(response.status_code, headers={HEADER: response.headers[HEADER]}, json=body)
    raise (errors.ServerError if response.is_server_error else errors.ClientError)(response.status_code, body, response)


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
    return response.status_code in _RETRIED and cause_of(response.status_code, response.text) in _PASSING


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
