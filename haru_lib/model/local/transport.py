"""The transport under a client in local mode. It answers Gemini's paths and opens no connection to Gemini."""

import asyncio
import re
from contextlib import suppress

import httpx2

from haru_lib.model import chat_request
from haru_lib.model.cassette import Cassette
from haru_lib.model.live import TIMEOUT_SECONDS
from haru_lib.model.local import advice
from haru_lib.model.local.advice import LocalError
from haru_lib.model.local.answer import Answer
from haru_lib.model.local.body import EventBody
from haru_lib.model.local.embeddings import embed
from haru_lib.model.local.server import Server
from haru_lib.model.local.settings import LocalSettings
from haru_lib.model.local.window import Window
from haru_lib.model.origin import HEADER, Origin
from haru_lib.model.replies import count_reply
from haru_lib.model.rules import validate
from haru_lib.model.wire import Json, Refusal, Reply, Request

_PATH = re.compile(r"/v1(?:beta|alpha)?/models/(.+):(\w+)")
_GENERATING = ("generateContent", "streamGenerateContent", "countTokens")
_EMBEDDING = ("batchEmbedContents", "embedContent")
_NOT_SENT = " [하루: 로컬 모델에 보내기 전에 Gemini의 규칙으로 검사했습니다.]"


class LocalTransport(httpx2.BaseTransport, httpx2.AsyncBaseTransport):
    """With a cassette it saves each whole answer, and gives the saved one again rather than ask twice."""

    def __init__(self, settings: LocalSettings, cassette: Cassette | None = None) -> None:
        self._server = Server(settings)
        self._window = Window(self._server)
        self._cassette = cassette

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        request.read()
        try:
            return self._record(request, self._cassette) if self._cassette else self._respond(request)
        except LocalError as error:
            if not chat_request.is_chat(request.url.path):
                raise
            # The openai SDK would say only "Connection error." of an exception.
            return Refusal(" ".join([str(error), *getattr(error, "__notes__", [])]), 502).reply(Origin.LOCAL).to_http()

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        await request.aread()
        return await asyncio.to_thread(self.handle_request, request)

    def _record(self, request: httpx2.Request, cassette: Cassette) -> httpx2.Response:
        asked = None
        with suppress(Refusal):
            asked = Request.parse(request.url.path, request.content)
        if asked and (saved := cassette.find(asked)):
            return saved.to_http()
        response = self._respond(request)
        response.read()
        if asked and _is_worth_saving(reply := Reply.from_http(response)):
            cassette.add(asked, reply)
        return response

    def _respond(self, request: httpx2.Request) -> httpx2.Response:
        path = request.url.path
        found = _PATH.fullmatch(path)
        try:
            if chat_request.is_chat(path):
                return self._generate(Request.parse(path, request.content), _timeout_of(request))
            if found and found[2] in _GENERATING:
                asked = Request.parse(f"/v1/models/local:{found[2]}", request.content)  # the name may hold : and /
                return self._generate(Request(found[1], asked.method, asked.body), _timeout_of(request))
            if found and found[2] in _EMBEDDING:
                body = embed(self._server, self._window, request.content, is_batch=found[2] == _EMBEDDING[0])
                return Reply(body, Origin.LOCAL.named(body["modelVersion"])).to_http()
            if request.method == "GET" and re.fullmatch(r"/v1\w*/models/?", path):
                return Reply({"models": list(map(_model_entry, model_names(self._server)))}, Origin.LOCAL).to_http()
            raise Refusal(f"local 모드에서는 쓸 수 없는 기능입니다: {request.method} {path}", 404)
        except Refusal as refusal:
            return refusal.reply(Origin.LOCAL).to_http()

    def _generate(self, request: Request, timeout: float | None) -> httpx2.Response:
        try:
            validate(request)  # or code that works here would be refused by Gemini
        except Refusal as refusal:
            raise Refusal(f"{refusal}{_NOT_SENT}") from None
        if request.method == "countTokens":
            self._server.announce("local 모드의 count_tokens는 로컬 모델이 센 값이 아니라 하루의 추정치입니다.")
            return count_reply(request, Origin.LOCAL).to_http()
        model = self._server.settings.model
        if not request.model.startswith("gemini") and request.model != model:
            self._server.announce(f"local 모드에서는 {request.model} 대신 HARU_LOCAL_MODEL의 {model} 모델을 부릅니다.")
        events = Answer(self._server, self._window, request, timeout).events()
        first = next(events)  # it names the model, and a fault before it is the request's, not the stream's
        origin = Origin.LOCAL.named(first["modelVersion"])
        if not request.streams:
            return Reply(first, origin).as_asked(request).to_http()
        headers = {"content-type": "text/event-stream", HEADER: origin.value}
        return httpx2.Response(200, headers=headers, stream=EventBody(first, events, request))


def model_names(server: Server) -> list[str]:
    try:
        return [str(entry["id"]) for entry in server.fetch("/models")["data"] or []]
    except (LookupError, TypeError):
        raise LocalError(advice.NOT_A_MODEL_SERVER) from None


def _model_entry(name: str) -> Json:
    return {"name": f"models/{name}", "displayName": name, "description": "로컬 모델 서버에 있는 모델"}


def _timeout_of(request: httpx2.Request) -> float | None:
    """The caller's own. The one that our clients set for Gemini is too short for a laptop."""
    seconds: float | None = request.extensions.get("timeout", {}).get("read")
    return None if seconds == TIMEOUT_SECONDS else seconds


def _is_worth_saving(reply: Reply) -> bool:
    """Not a reply that said nothing or broke off: a recording would keep that accident for good."""
    if reply.status != 200:
        return True
    events = reply.body if isinstance(reply.body, list) else [reply.body]
    if any("error" in event for event in events):
        return False
    choices = [choice for event in events for choice in event.get("candidates") or event.get("choices") or []]
    if choices and choices[-1].get("finishReason") == "MALFORMED_FUNCTION_CALL":
        return False
    return not choices or any(map(_says_something, choices))


def _says_something(choice: Json) -> bool:
    said = choice.get("content") or choice.get("message") or choice.get("delta") or {}
    return any(said.get(name) for name in ("parts", "content", "tool_calls"))
