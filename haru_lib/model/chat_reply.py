"""Write an offline model's reply in OpenAI's chat-completions format."""

import hashlib
import json

from haru_lib.model.fields import Json

_FINISH_REASONS = {
    "MAX_TOKENS": "length",
    **dict.fromkeys(["SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII"], "content_filter"),
}


def is_written(body: Json | list[Json]) -> bool:
    """It is in that format already, as a cassette's reply is."""
    return any("choices" in event for event in (body if isinstance(body, list) else [body]))


def completion(reply: Json) -> Json:
    choice = {"index": 0, "message": _message(reply), "finish_reason": _finish_reason([reply])}
    return {**_head([reply], "chat.completion"), "choices": [choice], "usage": _usage(reply)}


def chunks(events: list[Json], *, with_usage: bool) -> list[Json]:
    head = _head(events, "chat.completion.chunk")
    deltas = [_message(event) for event in events]
    for delta in deltas[1:]:
        del delta["role"]  # the SDK joins every string that comes twice
    for index, call in enumerate(call for delta in deltas for call in delta.get("tool_calls", [])):
        call["index"] = index
    choices: list[Json] = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
    choices[-1]["finish_reason"] = _finish_reason(events)
    written = [{**head, "choices": [choice]} for choice in choices]
    return [*written, {**head, "choices": [], "usage": _usage(events[-1])}] if with_usage else written


def _head(events: list[Json], kind: str) -> Json:
    """No clock and no random id, so that a recording can be repeated."""
    digest = hashlib.sha256(json.dumps(events, sort_keys=True).encode("ascii")).hexdigest()[:12]
    return {"id": f"chatcmpl-{digest}", "object": kind, "created": 0, "model": events[0].get("modelVersion", "")}


def _candidate(event: Json) -> Json:
    return next(iter(event.get("candidates", [])), {})


def _parts(event: Json) -> list[Json]:
    return [part for part in _candidate(event).get("content", {}).get("parts", []) if not part.get("thought")]


def _message(event: Json) -> Json:
    message: Json = {"role": "assistant", "content": "".join(part.get("text", "") for part in _parts(event)) or None}
    if calls := [_call(part) for part in _parts(event) if "functionCall" in part]:
        message["tool_calls"] = calls
    return message


def _call(part: Json) -> Json:
    call = part["functionCall"]
    function = {"name": call["name"], "arguments": json.dumps(call.get("args", {}), ensure_ascii=False)}
    written = {"id": call.get("id", ""), "type": "function", "function": function}
    if signature := part.get("thoughtSignature"):
        written["extra_content"] = {"google": {"thought_signature": signature}}
    return written


def _finish_reason(events: list[Json]) -> str | None:
    """A failure that OpenAI has no word for keeps Gemini's, so that it never reads as an ordinary end."""
    if events[-1].get("promptFeedback", {}).get("blockReason"):
        return "content_filter"
    reason = _candidate(events[-1]).get("finishReason")
    if reason != "STOP":
        return _FINISH_REASONS.get(reason, reason.lower()) if reason else None
    return "tool_calls" if any("functionCall" in part for event in events for part in _parts(event)) else "stop"


def _usage(event: Json) -> Json:
    """As OpenAI counts: cached tokens are part of the prompt's, and thinking is part of the completion's."""
    counts = event.get("usageMetadata", {})
    thoughts = counts.get("thoughtsTokenCount", 0)
    return {
        "prompt_tokens": counts.get("promptTokenCount", 0),
        "completion_tokens": counts.get("candidatesTokenCount", 0) + thoughts,
        "total_tokens": counts.get("totalTokenCount", 0),
        "prompt_tokens_details": {"cached_tokens": counts.get("cachedContentTokenCount", 0)},
        "completion_tokens_details": {"reasoning_tokens": thoughts},
    }
