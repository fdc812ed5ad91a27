"""Token counts for the offline models. They are estimates: Gemini's tokenizer is not used."""

import json
import math
from collections.abc import Iterable

from haru_lib.model.wire import Json, Request

_to_json = json.JSONEncoder(ensure_ascii=False).encode  # json.dumps would make an encoder for each part


def estimate_text(text: str) -> int:
    """One token for four ASCII characters, and two for three of any other."""
    narrow = len(text.encode("ascii", "ignore"))
    return math.ceil(narrow / 4 + (len(text) - narrow) * 2 / 3)


def estimate_contents(contents: Iterable[Json]) -> int:
    """The sum over messages: one for the role, plus the parts. Signatures and ids are free."""
    return sum(1 + sum(map(_estimate_part, content.get("parts", []))) for content in contents)


def estimate_prompt(request: Request) -> int:
    """The system text and the tool declarations are sent, and counted, with every request."""
    fixed = estimate_text(request.system) + sum(map(_estimate_json, request.declarations))
    return fixed + estimate_contents(request.contents)


def _estimate_part(part: Json) -> int:
    tool = part.get("functionCall") or part.get("functionResponse")
    if tool:
        return _estimate_json([tool.get("name"), tool.get("args") or tool.get("response") or {}])
    return estimate_text(part.get("text", ""))


def _estimate_json(value: object) -> int:
    return estimate_text(_to_json(value))
