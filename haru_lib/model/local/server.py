"""HTTP to the local model's server. Every request is built here, so no header of the SDK's, and no Gemini key, goes."""

import json
import logging
import ssl
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Any

import httpx2

from haru_lib.model.local import advice
from haru_lib.model.local.advice import LocalError
from haru_lib.model.local.chunks import Chunk
from haru_lib.model.local.settings import LocalSettings
from haru_lib.model.wire import Json

CONNECT_SECONDS = 10

logger = logging.getLogger("haru.local")


class Server:
    def __init__(self, settings: LocalSettings) -> None:
        self.settings = settings
        self._announced: set[str] = set()
        self._client = httpx2.Client(
            headers={"authorization": f"Bearer {settings.key}"} if settings.key else {},
            # Over plain HTTP no certificate is met, and parsing the roots would take longer than all the rest.
            verify=settings.url.startswith("https:") or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            trust_env=not settings.is_on_this_machine,  # a school's proxy cannot reach this machine's loopback
            limits=httpx2.Limits(max_keepalive_connections=0),  # so that a client which is never closed holds no socket
        )

    def announce(self, notice: str) -> None:
        """Once for each client."""
        if notice not in self._announced:
            self._announced.add(notice)
            logger.warning("%s", notice)

    def fetch(self, path: str, body: Json | None = None, *, native: bool = False) -> Any:
        """The JSON at `path`, with POST if there is a body. Ollama's `native` paths lie beside /v1, not under it."""
        base = self.settings.url.removesuffix("/v1") if native else self.settings.url
        with self._open(base + path, body, None) as response:
            return self._parse(response.read(), body)

    def chunks(self, body: Json, timeout: float | None = None) -> Generator[Chunk, None, None]:
        """The reply to a chat-completions request, as it comes."""
        with self._open(f"{self.settings.url}/chat/completions", body, timeout) as response:
            if "text/event-stream" not in response.headers.get("content-type", ""):
                whole = Chunk.model_validate(self._parse(response.read(), body))
                if whole.choices is None:
                    raise LocalError(advice.NOT_A_MODEL_SERVER)
                yield whole.model_copy(update={"is_whole": True})
                return
            has_finished = False
            for event in httpx2.EventSource(response):
                if event.data.strip() == "[DONE]":
                    return
                if event.data.strip():
                    chunk = Chunk.model_validate(self._parse(event.data.encode(), body))
                    has_finished = has_finished or any(choice.finish_reason for choice in chunk.choices or [])
                    yield chunk
            if not has_finished:
                raise LocalError(advice.CUT_SHORT)

    @contextmanager
    def _open(self, url: str, body: Json | None, timeout: float | None) -> Iterator[httpx2.Response]:
        sending = self._client.stream(
            "GET" if body is None else "POST",
            url,
            content=None if body is None else json.dumps(body),
            headers={"content-type": "application/json"},
            timeout=httpx2.Timeout(timeout or self.settings.timeout, connect=CONNECT_SECONDS),
        )
        with _advising(url), sending as response:
            if not response.is_success:
                raise self._error(response.status_code, response.read(), body)
            yield response

    def _parse(self, content: bytes, body: Json | None) -> Any:
        value = json.loads(content)
        if isinstance(value, dict) and value.get("error"):  # after status 200 has gone out
            raise self._error(500, content, body)
        return value

    def _error(self, status: int, content: bytes, body: Json | None) -> LocalError:
        said = content[:2000].decode(errors="replace").strip()
        if said.startswith("<"):  # a web page says nothing about the model
            said = "(HTML)"
        error = advice.error_for(status, said, (body or {}).get("model", self.settings.model))
        if self.settings.key:
            said = said.replace(self.settings.key, "(키)")
        error.add_note(f"서버의 말(오류 {status}): {said[:300]}")
        return error


@contextmanager
def _advising(url: str) -> Iterator[None]:
    try:
        try:
            yield
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError):
            raise LocalError(advice.NO_SERVER) from None
        except httpx2.TimeoutException:
            raise LocalError(advice.TOO_SLOW) from None
        except httpx2.RequestError:
            raise LocalError(advice.CUT_SHORT) from None
        except (ValueError, RecursionError):  # not JSON, or not of the format's shape
            raise LocalError(advice.NOT_A_MODEL_SERVER) from None
    except LocalError as error:
        error.add_note(f"주소: {url}")
        raise
