"""Give a made-up history other words, ids and order numbers, so that its shape no longer tells what it holds."""

import json
import re
from hashlib import sha256

from google.genai import types

from haru_lib.chapters.ch09_other_sdks.formats import Message

_MADE_UP = re.compile(r"(질문 |답 |지시 |call-|O)\d[\d-]*")


def reworded_chat(messages: list[Message], seed: int | None) -> list[Message]:
    """With no seed the words stay as they are."""
    return list(json.loads(_reworded(json.dumps(messages, ensure_ascii=False), seed)))


def reworded_gemini(history: list[types.Content], seed: int | None) -> list[types.Content]:
    """The same seed gives the same words as in `reworded_chat`."""
    texts = [_reworded(message.model_dump_json(exclude_none=True), seed) for message in history]
    return [types.Content.model_validate_json(text) for text in texts]


def _reworded(text: str, seed: int | None) -> str:
    def other(match: re.Match[str]) -> str:
        number = int(sha256(f"{seed} {match[0]}".encode()).hexdigest(), 16) % 1_000_000
        return f"{match[1]}{number:06}"

    return text if seed is None else _MADE_UP.sub(other, text)
