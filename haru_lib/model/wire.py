"""Gemini's REST messages as plain values, and the transport that answers them without a socket."""

import base64
import inspect
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import httpx2
from google.genai import types
from pydantic.alias_generators import to_camel

from haru_lib.model import chat_reply, chat_request
from haru_lib.model.origin import HEADER, Origin

Json = dict[str, Any]

# The metadata of a streamed part that takes back the text before it. Only local mode sends one.
RESTART = {"haru": "restart"}

STATUS_NAMES = {
    400: "INVALID_ARGUMENT",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
    503: "UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
}
_PATH = re.compile(r"/v1(?:beta|alpha)?/models/([^/:]+):(generateContent|streamGenerateContent|countTokens)$")
# Below these fields the keys are the user's own, and stay as they are.
_USER_DATA = {
    "args",
    "response",
    "parameters",
    "parametersJsonSchema",
    "responseJsonSchema",
    "responseSchema",
    "labels",
    "chatOptions",
}


@dataclass(frozen=True)
class Request:
    """A request in one spelling, so that two that mean the same are equal."""

    model: str
    method: str
    body: Json
    chat: Json | None = field(default=None, compare=False, repr=False)  # a chat-completions request, as it was sent

    @classmethod
    def parse(cls, path: str, content: bytes) -> "Request":
        if chat_request.is_chat(path):
            return cls._parse_chat(content)
        match = _PATH.search(path.partition("?")[0])
        if not match:
            raise Refusal(
                "Only generateContent, streamGenerateContent, countTokens and chat/completions work offline.", 404
            )
        try:
            body = _normalise(json.loads(content))
        except (ValueError, RecursionError) as error:
            raise Refusal(f"Invalid JSON payload received. {error}") from None
        if not isinstance(body, dict):
            raise Refusal("Invalid JSON payload received. Root element must be a message.")
        return cls(match[1], match[2], body)

    @classmethod
    def _parse_chat(cls, content: bytes) -> "Request":
        try:
            sent = json.loads(content)
            if not isinstance(sent, dict):
                raise ValueError("Root element must be a message.")
            model, method, body = chat_request.translate(sent)
            return cls(model, method, _normalise(body), sent)
        except (ValueError, RecursionError) as error:
            raise UnreadableChat(f"Invalid JSON payload received. {error}") from None

    @property
    def contents(self) -> list[Json]:
        return list(self.body.get("contents", []))

    @property
    def messages(self) -> list[types.Content]:
        """`contents` as the SDK's objects."""
        return [types.Content.model_validate_json(json.dumps(content)) for content in self.contents]

    @property
    def declarations(self) -> list[Json]:
        return [item for tool in self.body.get("tools", []) for item in tool.get("functionDeclarations", [])]

    @property
    def system(self) -> str:
        return text_of(self.body.get("systemInstruction", {}))

    @property
    def streams(self) -> bool:
        return self.method in ("streamGenerateContent", chat_request.STREAM_METHOD)

    def key(self) -> str:
        return json.dumps([self.model, self.method, self.body], sort_keys=True)


@dataclass(frozen=True)
class Reply:
    body: Json | list[Json]  # a list holds the events of a stream
    origin: Origin
    status: int = 200

    @classmethod
    def from_http(cls, response: httpx2.Response) -> "Reply":
        origin = Origin(response.headers[HEADER])
        if "text/event-stream" not in response.headers.get("content-type", ""):
            return cls(json_of(response), origin, response.status_code)
        return cls(_events_of(response), origin, response.status_code)

    def as_asked(self, request: Request) -> "Reply":
        """In the format of `request`. An error has one form in both."""
        if request.chat is None or self.status != 200 or chat_reply.is_written(self.body):
            return self
        if isinstance(self.body, dict):
            return replace(self, body=chat_reply.completion(self.body))
        options = request.chat.get("stream_options")
        with_usage = isinstance(options, dict) and bool(options.get("include_usage"))
        return replace(self, body=chat_reply.chunks(self.body, with_usage=with_usage))

    def to_http(self) -> httpx2.Response:
        if isinstance(self.body, list):  # not with fastapi.sse, which would load FastAPI into every lesson
            kind, content = "text/event-stream", "".join(f"data: {json.dumps(event)}\r\n\r\n" for event in self.body)
            content += "data: [DONE]\r\n\r\n" if chat_reply.is_written(self.body) else ""
        else:
            kind, content = "application/json", json.dumps(self.body)
        headers = {"content-type": kind, HEADER: self.origin.value}
        return httpx2.Response(self.status, headers=headers, content=content.encode("ascii"))


class Refusal(Exception):
    """A request that gets an error body instead of an answer."""

    def __init__(self, message: str, code: int = 400) -> None:
        super().__init__(message)
        self.code = code

    def reply(self, origin: Origin) -> Reply:
        error = {"code": self.code, "message": str(self), "status": STATUS_NAMES.get(self.code, "UNKNOWN")}
        return Reply({"error": error}, origin, self.code)


class UnreadableChat(Refusal):
    """A chat-completions request that cannot be put as a Gemini request."""


Backend = Callable[[Request], Reply]


def respond(backend: Backend, path: str, content: bytes) -> httpx2.Response:
    try:
        request = Request.parse(path, content)
        return backend(request).as_asked(request).to_http()
    except Refusal as refusal:
        return refusal.reply(Origin.SIMULATOR).to_http()


def transport_for(backend: Backend) -> httpx2.MockTransport:
    """Serves a sync and an async client alike."""
    return httpx2.MockTransport(lambda request: respond(backend, request.url.path, request.content))


def json_of(response: httpx2.Response) -> Any:
    """Gemini's chat-completions route puts an error inside a list."""
    body = response.json()
    return body[0] if response.is_error and isinstance(body, list) and len(body) == 1 else body


def _events_of(response: httpx2.Response) -> list[Json]:
    # A copy, because EventSource wants a request, and drops a last event that no blank line follows.
    whole = httpx2.Response(
        200,
        headers={"content-type": "text/event-stream"},
        content=response.content + b"\n\n",
        request=httpx2.Request("POST", "/"),
    )
    events = httpx2.EventSource(whole, max_event_size=None)
    return [json.loads(event.data) for event in events if event.data not in ("", "[DONE]")]


def parts_of(content: Json, kind: str) -> list[Any]:
    """The values of a message's parts of one kind: "text", "functionCall" or "functionResponse"."""
    return [part[kind] for part in content.get("parts", []) if kind in part and not part.get("thought")]


def text_of(content: Json) -> str:
    return "".join(parts_of(content, "text"))


def _normalise(value: Any) -> Any:
    if isinstance(value, list):
        return [_normalise(item) for item in value]
    if not isinstance(value, dict):
        return value
    result = {}
    for name, item in value.items():
        name = to_camel(name) if "_" in name else name
        if name not in _USER_DATA:
            item = _normalise(item)
        if name == "description" and isinstance(item, str):
            item = inspect.cleandoc(item).strip()  # Python 3.13 dedents a docstring itself; earlier ones do not
        if name == "thoughtSignature" and isinstance(item, str):
            item = _standard_base64(item)
        if item is not None and (name, item) != ("generationConfig", {}):
            result[name] = item
    return result


def _standard_base64(text: str) -> str:
    """The SDK sends back in the URL-safe alphabet what Gemini sent in the standard one."""
    try:
        return base64.b64encode(base64.urlsafe_b64decode(text + "==")).decode("ascii")
    except ValueError:
        return text
