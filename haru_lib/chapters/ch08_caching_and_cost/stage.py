"""Made-up texts and requests that several checks use."""

from collections.abc import Iterable

from haru_lib.checks.histories import Messages, make_dialogue
from haru_lib.model import GEMINI_MODEL
from haru_lib.model.wire import Request


def text_of_size(tokens: int, letter: str = "a") -> str:
    """Text of exactly this many tokens. A message has one more, for its role."""
    return letter * 4 * tokens


def made_request(texts: Iterable[str], system: str = "", tools: Iterable[str] = ()) -> Request:
    return request_of(make_dialogue(*texts), system, tools)


def request_of(messages: Messages, system: str = "규정", tools: Iterable[str] = "xy", manual: str = "설명") -> Request:
    body = {
        "systemInstruction": {"parts": [{"text": system}]},
        "tools": [{"functionDeclarations": [{"name": name, "description": manual} for name in tools]}],
        "contents": [message.model_dump(mode="json", by_alias=True, exclude_none=True) for message in messages],
    }
    return Request(GEMINI_MODEL, "generateContent", body)
