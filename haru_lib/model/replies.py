"""Wrap an offline model's parts as Gemini would: ids, a signature, usage, and events when streaming."""

import base64
import hashlib
import re
from collections.abc import Sequence

from haru_lib.model.origin import Origin
from haru_lib.model.settings import lasting_name
from haru_lib.model.tokens import estimate_contents, estimate_prompt
from haru_lib.model.wire import Json, Reply, Request


def build_reply(
    request: Request, parts: list[Json], origin: Origin, finish_reason: str | None = "STOP", ignored: Sequence[str] = ()
) -> Reply:
    """What the model `ignored` is announced beside the answer, never in it."""
    parts = _stamp(request, _until_a_stop_sequence(request, parts))
    prompt, output = estimate_prompt(request), estimate_contents([{"parts": parts}]) - 1
    usage = {"promptTokenCount": prompt, "candidatesTokenCount": output, "totalTokenCount": prompt + output}
    groups = [[piece] for part in parts for piece in _pieces(part)] if request.streams else [parts]
    events = [_event(group, origin) for group in groups or [[]]]
    if finish_reason:
        events[-1]["candidates"][0]["finishReason"] = finish_reason
    events[-1]["usageMetadata"] = {name: count for name, count in usage.items() if count}  # Gemini omits zeros
    notice = f"시뮬레이터가 따르지 못한 것: {', '.join(ignored)}" if ignored else ""
    if notice:
        events[-1]["modelStatus"] = {"message": notice}
    return Reply(events if request.streams else events[0], origin, notice=notice)


def count_reply(request: Request, origin: Origin) -> Reply:
    return Reply({"totalTokens": estimate_prompt(request)}, origin)


def _event(parts: list[Json], origin: Origin) -> Json:
    content = {"role": "model", "parts": parts} if parts else {"role": "model"}
    return {"candidates": [{"content": content, "index": 0}], "modelVersion": f"haru-{origin}"}


def _until_a_stop_sequence(request: Request, parts: list[Json]) -> list[Json]:
    stops = [stop for stop in request.body.get("generationConfig", {}).get("stopSequences", []) if stop]
    for index, part in enumerate(parts):
        text = part.get("text", "")
        if found := [text.index(stop) for stop in stops if stop in text]:
            return [*parts[:index], {**part, "text": text[: min(found)]}]
    return parts


def _stamp(request: Request, parts: list[Json]) -> list[Json]:
    """Give each call an id, and sign the first. Both derive from the messages, so the reply stays repeatable."""
    seed = Request(lasting_name(request.model), "", {"contents": request.contents}).key()
    stamped: list[Json] = []
    for index, part in enumerate(parts):
        if "functionCall" in part:
            digest = hashlib.sha256(f"{index}{seed}".encode("ascii")).digest()
            part = {"functionCall": {"id": digest[:4].hex(), **part["functionCall"]}}
            if not any("functionCall" in earlier for earlier in stamped):
                # 0xFF first: like a real signature, these bytes are not text.
                part["thoughtSignature"] = base64.b64encode(b"\xff" + digest[4:21]).decode("ascii")
        stamped.append(part)
    return stamped


def _pieces(part: Json) -> list[Json]:
    """Text streams a few words at a time; a call arrives whole."""
    words = re.findall(r"\s*(?:\S+\s*){1,3}", part.get("text", ""))
    return [{"text": piece} for piece in words] or [part]
