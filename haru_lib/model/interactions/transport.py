"""A transport that keeps interactions itself, and asks the transport inside it only for generateContent."""

import hashlib
import itertools
import json
from collections.abc import AsyncIterator, Iterator
from typing import Protocol
from urllib.parse import quote

import httpx2
from google.genai import errors

from haru_lib.model import interaction_request, routes
from haru_lib.model.fields import Json
from haru_lib.model.interactions.store import InteractionStore, Stored
from haru_lib.model.interactions.writing import Writer
from haru_lib.model.local import LocalError
from haru_lib.model.local.transport import error_response
from haru_lib.model.origin import FIELD, HEADER, NOTICE_HEADER, Origin
from haru_lib.model.wire import Refusal, Reply, Request, path_of, server_sent

# For every client of this process: as with Gemini, an interaction outlives the client that made it.
_SHARED = InteractionStore()
_streams_begun = itertools.count()


class Transport(Protocol):
    def handle_request(self, request: httpx2.Request) -> httpx2.Response: ...
    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response: ...
    def close(self) -> None: ...
    async def aclose(self) -> None: ...


class WithInteractions(httpx2.BaseTransport, httpx2.AsyncBaseTransport):
    """Every other request goes to `inner` as it is. Its responses must name their origin, as all of ours do."""

    def __init__(self, inner: Transport, store: InteractionStore = _SHARED) -> None:
        self.inner = inner
        self._store = store
        self._created = itertools.count()

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        if not _is_ours(request):
            return self.inner.handle_request(request)
        turn = self._begin(request)
        if isinstance(turn, httpx2.Response):
            return turn
        try:
            response = self.inner.handle_request(turn.request)
        except errors.APIError as error:
            return _as_response(error)
        except LocalError as error:
            return error_response(error)
        if response.is_error:
            return response
        if turn.streams:
            return turn.stream_of(response)
        response.read()
        return turn.whole(response)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if not _is_ours(request):
            return await self.inner.handle_async_request(request)
        turn = self._begin(request)
        if isinstance(turn, httpx2.Response):
            return turn
        try:
            response = await self.inner.handle_async_request(turn.request)
        except errors.APIError as error:
            return _as_response(error)
        except LocalError as error:
            return error_response(error)
        if response.is_error:
            return response
        if turn.streams:
            return turn.stream_of(response)
        await response.aread()
        return turn.whole(response)

    def close(self) -> None:
        self.inner.close()

    async def aclose(self) -> None:
        await self.inner.aclose()

    def _begin(self, request: httpx2.Request) -> "_Turn | httpx2.Response":
        """A response, if the model need not be asked."""
        try:
            asked = Request.parse(path_of(request), request.content, request.method)
            if asked.interaction is not None:
                return _Turn(request, asked.interaction, self._store, next(self._created))
            if asked.method == routes.DELETE_INTERACTION:
                return Reply({}, self._store.delete(asked.body["id"])).to_http()
            return self._look_up(asked.body).to_http()
        except Refusal as refusal:
            return refusal.reply(Origin.SIMULATOR).to_http()

    def _look_up(self, query: Json) -> Reply:
        if query.get("stream") == "true":
            raise Refusal("Streaming a stored interaction is available only in live mode.")
        stored = self._store.get(query["id"])
        asked = {"input": stored.asked} if query.get("includeInput") == "true" else {}
        return Reply(stored.interaction | asked, Origin(stored.origin))


class _Turn:
    """One `create`: the request for the model, and the way back from its reply."""

    def __init__(self, outer: httpx2.Request, sent: Json, store: InteractionStore, number: int) -> None:
        previous = sent.get("previous_interaction_id")
        self._sent, self._store = sent, store
        self._earlier = store.get(str(previous)).conversation if previous else []
        model, body = interaction_request.translate(sent, self._earlier)
        self.streams = bool(sent.get("stream"))
        self.request = _model_request(outer, model, body, streams=self.streams)
        self._asked = interaction_request.input_steps(sent)
        self._writer = Writer(len(self._earlier) + len(self._asked))
        self._facts = [number, model, body, sent.get("store") is False]
        self._head = {"object": "interaction", "model": model, "previous_interaction_id": previous}

    def whole(self, response: httpx2.Response) -> httpx2.Response:
        self._open(response)
        self._writer.add(response.json())
        self._writer.finish()
        whole = Reply(self._close(), self._origin).to_http()
        whole.headers.update(_notice_of(response))
        return whole

    def stream_of(self, response: httpx2.Response) -> httpx2.Response:
        self._open(response)
        response.request = self.request  # EventSource wants one
        headers = {"content-type": "text/event-stream", HEADER: self._origin.value, **_notice_of(response)}
        return httpx2.Response(200, headers=headers, stream=_Events(self, response))

    def opening(self) -> bytes:
        interaction = {**self._head, "status": "in_progress"}
        return self._encode([{"event_type": "interaction.created", "interaction": interaction}])

    def middle(self, data: str) -> bytes:
        return self._encode(self._writer.add(json.loads(data))) if data else b""

    def ending(self) -> bytes:
        events = self._writer.finish()
        interaction = self._close()
        events += [{"event_type": "error", "error": error} for error in interaction.get("errors", [])]
        events.append({"event_type": "interaction.completed", "interaction": interaction})
        return self._encode(events) + b"data: [DONE]\r\n\r\n"

    def _open(self, response: httpx2.Response) -> None:
        self._origin = Origin(response.headers[HEADER])
        self._head |= {"id": self._new_id(response), FIELD: self._origin.value}

    def _new_id(self, response: httpx2.Response) -> str:
        """With no clock and no chance, so that a rerun gets the same ids, but two conversations never share one.

        A stream needs its id before the reply is known, unless that came all at once, as an offline model's does.
        """
        reply = Reply.from_http(response).body if response.is_stream_consumed else next(_streams_begun)
        facts = json.dumps([*self._facts, reply], sort_keys=True)
        return "haru-" + hashlib.sha256(facts.encode("ascii")).hexdigest()[:20]

    def _close(self) -> Json:
        interaction = {**self._head, **self._writer.outcome(), "steps": self._writer.steps}
        interaction |= {
            name: self._sent[name] for name in ("labels", "system_instruction", "tools") if name in self._sent
        }
        if self._sent.get("store") is not False:
            self._store.put(Stored(interaction, self._asked, self._earlier, self._origin))
        return interaction

    def _encode(self, events: list[Json]) -> bytes:
        return server_sent([{**event, FIELD: self._origin.value} for event in events]).encode("ascii")


class _Events(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    """Each piece is passed on as it comes. A stream that is left before its end stores nothing."""

    def __init__(self, turn: _Turn, response: httpx2.Response) -> None:
        self._turn, self._response = turn, response

    def __iter__(self) -> Iterator[bytes]:
        yield self._turn.opening()
        for event in httpx2.EventSource(self._response, max_event_size=None):
            yield self._turn.middle(event.data)
        yield self._turn.ending()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        yield self._turn.opening()
        async for event in httpx2.EventSource(self._response, max_event_size=None):
            yield self._turn.middle(event.data)
        yield self._turn.ending()

    def close(self) -> None:
        self._response.close()

    async def aclose(self) -> None:
        await self._response.aclose()


def _is_ours(request: httpx2.Request) -> bool:
    return routes.route_of(request.method, request.url.path).method in routes.INTERACTIONS


def _notice_of(response: httpx2.Response) -> dict[str, str]:
    return {name: value for name, value in response.headers.items() if name == NOTICE_HEADER}


def _model_request(outer: httpx2.Request, model: str, body: Json, *, streams: bool) -> httpx2.Request:
    """To the same server, with the same key and timeout."""
    method = f"{routes.STREAM}?alt=sse" if streams else routes.GENERATE
    url = outer.url.join(f"models/{quote(model, safe='', errors='replace')}:{method}")
    headers = {name: value for name, value in outer.headers.items() if name not in ("content-length", "accept")}
    content = json.dumps(body).encode("ascii")
    return httpx2.Request("POST", url, headers=headers, content=content, extensions=outer.extensions)


def _as_response(error: errors.APIError) -> httpx2.Response:
    """A live transport raises generateContent's kind of error, with advice. Interactions has its own kinds."""
    origin = getattr(error.response, "headers", {}).get(HEADER, Origin.SERVER)
    return Reply(error.details, Origin(origin), error.code).to_http()
