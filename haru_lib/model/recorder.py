"""Which live replies go into a cassette.

Gemini answers one request differently each time. Keeping the first good answer keeps whole every conversation that was
built on it, and lets a recording resume after the quota ran out.
"""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx2

from haru_lib.base.files import write_whole
from haru_lib.model import routes
from haru_lib.model.cassette import Cassette
from haru_lib.model.causes import ADVICE, Cause, LiveError, cause_of
from haru_lib.model.live_body import failed_midway
from haru_lib.model.origin import Origin
from haru_lib.model.wire import Json, Reply, Request, parts_of, readable

RESERVE = "HARU_RECORDING_RESERVE"  # `haru record --live` names here the cassette in which its replies outlast a run

logger = logging.getLogger(__name__)


class Recorder:
    def __init__(self, cassette: Cassette) -> None:
        self._cassette = cassette
        self._reserve = Cassette(Path(os.environ[RESERVE])) if os.environ.get(RESERVE) else None

    def check_source(self, origin: Origin) -> None:
        for cassette in filter(None, [self._cassette, self._reserve]):
            cassette.check_source(origin)

    def saved(self, request: httpx2.Request) -> httpx2.Response | None:
        asked = readable(request)
        if not asked:
            return None
        reply = self._cassette.find(asked)
        if reply and (self._reserve or not is_a_dud(asked, reply)):  # with a reserve, the cassette is this run's own
            return reply.to_http()
        reply = self._reserve.find(asked) if self._reserve else None
        if not reply or is_a_dud(asked, reply):
            return None
        self._cassette.add(asked, reply)
        return reply.to_http()

    def wants_another_try(self, request: httpx2.Request, response: httpx2.Response) -> bool:
        """A notebook's cassette must answer every request. A dud that comes twice is what the model has to say."""
        asked = readable(request)
        return bool(self._reserve and asked and response.is_success and is_a_dud(asked, Reply.from_http(response)))

    def save(self, request: httpx2.Request, response: httpx2.Response) -> None:
        """An answer, or a refusal of the request itself: both are worth replaying."""
        cause = cause_of(response.status_code, response.text) if response.is_error else None
        if failed_midway(response):
            cause = Cause.SERVER
        if cause not in (None, Cause.REQUEST):
            self._note_failure(ADVICE[cause] if cause != Cause.MODEL else None)  # a lesson may ask for no such model
        elif asked := readable(request):
            self._add(asked, Reply.from_http(response))

    @contextmanager
    def noting_failures(self) -> Iterator[None]:
        try:
            yield
        except LiveError as error:
            self._note_failure(str(error))
            raise

    def _add(self, request: Request, reply: Reply) -> None:
        is_dud = is_a_dud(request, reply)
        if is_dud and not self._reserve:
            logger.warning("모델의 응답이 비었거나 잘려서 녹음하지 않았습니다. 다시 실행하면 새로 묻습니다.")
            return
        if self._reserve and not is_dud:
            self._reserve.add(request, reply)
        self._cassette.add(request, reply)

    def _note_failure(self, advice: str | None) -> None:
        """A cell may catch the error and carry on, and its cassette would then pass for whole."""
        if self._reserve and advice:
            write_whole(failure_note(self._cassette.path), advice.encode())


def failure_note(cassette: Path) -> Path:
    return cassette.with_suffix(".failed")


def is_a_dud(request: Request, reply: Reply) -> bool:
    """Status 200, but empty or cut off, and perhaps not the next time. The simulator would only say the same again."""
    writes = request.converses and request.method != routes.COUNT
    if not writes or reply.status != 200 or reply.origin.source == Origin.SIMULATOR:
        return False
    ordinary = {None, "STOP", "stop", "tool_calls"}
    limited = {"MAX_TOKENS", "length"} if "maxOutputTokens" in request.body.get("generationConfig", {}) else set()
    events = reply.body if isinstance(reply.body, list) else [reply.body]
    answers = [answer for event in events for answer in event.get("candidates") or event.get("choices") or []]
    reasons = {answer.get("finishReason") or answer.get("finish_reason") for answer in answers}
    if reasons & limited:  # the request asked for that
        return False
    return not reasons <= ordinary or not any(map(_says_something, answers))


def _says_something(answer: Json) -> bool:
    """Of a candidate, or of a choice in the chat-completions format."""
    if message := answer.get("message") or answer.get("delta"):
        return bool(message.get("tool_calls") or (message.get("content") or "").strip())
    content = answer.get("content") or {}
    others = [part for kind in ("functionCall", "inlineData", "executableCode") for part in parts_of(content, kind)]
    return bool(others or "".join(parts_of(content, "text")).strip())
