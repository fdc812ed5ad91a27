"""The transport under a client in local mode. It answers Gemini's paths and opens no connection to Gemini."""

import asyncio
import re
from dataclasses import replace

import httpx2

from haru_lib.model import routes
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
from haru_lib.model.recorder import Recorder
from haru_lib.model.replies import count_reply
from haru_lib.model.rules import validate
from haru_lib.model.wire import Json, Refusal, Reply, Request, path_of

_MODEL_IN_PATH = re.compile(r"(/v1\w*/models/)(.+):(\w+)")
_NOT_SENT = " [하루: 로컬 모델에 보내기 전에 Gemini의 규칙으로 검사했습니다.]"


class LocalTransport(httpx2.BaseTransport, httpx2.AsyncBaseTransport):
    """With a cassette it saves each whole answer, and gives the saved one again rather than ask twice."""

    def __init__(self, settings: LocalSettings, cassette: Cassette | None = None) -> None:
        self._server = Server(settings)
        self._window = Window(self._server)
        self._recorder = Recorder(cassette) if cassette else None

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        request.read()
        try:
            return self._record(request, self._recorder) if self._recorder else self._respond(request)
        except LocalError as error:
            if "/openai/" not in request.url.path:
                raise
            return error_response(error)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        await request.aread()
        return await asyncio.to_thread(self.handle_request, request)

    def _record(self, request: httpx2.Request, recorder: Recorder) -> httpx2.Response:
        if saved := recorder.saved(request):
            return saved
        with recorder.noting_failures():
            response = self._respond(request)
            response.read()
        recorder.save(request, response)
        return response

    def _respond(self, sent: httpx2.Request) -> httpx2.Response:
        try:
            request = _read(sent)
            if request.method in routes.EMBEDDING:
                body = embed(self._server, self._window, request)
                name = body["modelVersion"]
                named = replace(request, chat={**request.chat, "model": name}) if request.chat else request
                return Reply(body, Origin.LOCAL.named(name)).as_asked(named).to_http()
            if request.method == routes.LIST_MODELS:
                return Reply({"models": list(map(_model_entry, model_names(self._server)))}, Origin.LOCAL).to_http()
            if request.method == routes.GET_MODEL:  # the one that answers under that name
                return Reply(_model_entry(self._server.settings.model), Origin.LOCAL).to_http()
            return self._generate(request, _timeout_of(sent))
        except Refusal as refusal:
            return refusal.reply(Origin.LOCAL).to_http()

    def _generate(self, request: Request, timeout: float | None) -> httpx2.Response:
        body = {name: value for name, value in request.body.items() if name != "chatOptions"}  # `question` reads them
        try:
            validate(replace(request, body=body))  # or code that works here would be refused by Gemini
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


def error_response(error: LocalError) -> httpx2.Response:
    """For the openai SDK and Interactions, which say only "Connection error." of an exception."""
    return Refusal(" ".join([str(error), *getattr(error, "__notes__", [])]), 502).reply(Origin.LOCAL).to_http()


def _read(sent: httpx2.Request) -> Request:
    """A local model's name may hold : and /, as no name of Gemini's does."""
    found = _MODEL_IN_PATH.fullmatch(sent.url.path) if sent.method == "POST" else None
    path = f"{found[1]}local:{found[3]}" if found else path_of(sent)
    if not routes.route_of(sent.method, path).method:
        raise Refusal(f"local 모드에서는 쓸 수 없는 기능입니다: {sent.method} {sent.url.path}", 404)
    request = Request.parse(path, sent.content, sent.method)
    return replace(request, model=found[2]) if found else request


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
