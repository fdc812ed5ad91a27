"""Write a generateContent reply, whole or piece by piece, as an interaction's steps and events."""

import json

from haru_lib.model.fields import Json
from haru_lib.model.wire import RESTART

_USAGE = {
    "total_input_tokens": "promptTokenCount",
    "total_cached_tokens": "cachedContentTokenCount",
    "total_output_tokens": "candidatesTokenCount",
    "total_thought_tokens": "thoughtsTokenCount",
    "total_tokens": "totalTokenCount",
}


class Writer:
    """`add` each piece of the reply, then `finish`. Both return the events that a stream has to send."""

    def __init__(self, position: int) -> None:
        """`position` is how many steps the conversation has so far. It names a call that comes without an id."""
        self.steps: list[Json] = []
        self._position = position
        self._calls: list[Json] = []  # held back until the model has finished, so that half a call is never handed out
        self._counts: Json = {}
        self._reason = ""

    def add(self, piece: Json) -> list[Json]:
        candidate: Json = next(iter(piece.get("candidates", [])), {})
        self._counts = piece.get("usageMetadata") or self._counts
        if self._reason in ("", "STOP"):
            self._reason = _failure_in(piece) or candidate.get("finishReason") or self._reason
        events = []
        for part in candidate.get("content", {}).get("parts", []):
            if "functionCall" in part:
                self._calls.append(part)
            elif part.get("partMetadata") == RESTART:  # a local model's words so far were not its answer
                self.steps[-1]["content"][0]["text"] = ""
            else:
                events += self._text(part) + self._signature(part)
        return events

    def finish(self) -> list[Json]:
        events = []
        for index, part in enumerate(self._calls if self._reason == "STOP" else []):
            events += self._signature(part) + self._call(part["functionCall"], f"call-{self._position}-{index}")
        return events + self._stop()

    def outcome(self) -> Json:
        """The interaction's status and usage, and why it failed if it did."""
        usage = {"usage": {name: self._counts.get(theirs, 0) for name, theirs in _USAGE.items()}}
        if self._reason == "STOP":
            return {"status": "requires_action" if self._calls else "completed", **usage}
        if self._reason == "MAX_TOKENS":
            return {"status": "incomplete", **usage}
        reason = self._reason or "FINISH_REASON_UNSPECIFIED"
        error = {"code": reason.lower(), "message": f"모델이 답을 끝맺지 못했습니다(이유: {reason})."}
        return {"status": "failed", "errors": [error], **usage}

    def _text(self, part: Json) -> list[Json]:
        if not part.get("text"):
            return []
        piece = {"type": "text", "text": part["text"]}
        kind, field = ("thought", "summary") if part.get("thought") else ("model_output", "content")
        events = []
        if not self.steps or field not in self.steps[-1]:
            events = self._start({"type": kind})
            self.steps[-1][field] = [{"type": "text", "text": ""}]
        self.steps[-1][field][0]["text"] += part["text"]
        return [*events, self._delta({"type": "thought_summary", "content": piece} if kind == "thought" else piece)]

    def _signature(self, part: Json) -> list[Json]:
        if not part.get("thoughtSignature"):
            return []
        events = self._start({"type": "thought"})
        self.steps[-1]["signature"] = part["thoughtSignature"]
        return [*events, self._delta({"type": "thought_signature", "signature": part["thoughtSignature"]})]

    def _call(self, call: Json, spare_id: str) -> list[Json]:
        step = {
            "type": "function_call",
            "id": call.get("id") or spare_id,
            "name": call.get("name", ""),
            "arguments": {},
        }
        events = self._start(step)
        self.steps[-1]["arguments"] = call.get("args") or {}
        arguments = json.dumps(self.steps[-1]["arguments"], ensure_ascii=False)
        return [*events, self._delta({"type": "arguments_delta", "arguments": arguments})]

    def _start(self, step: Json) -> list[Json]:
        events = [*self._stop(), {"event_type": "step.start", "index": len(self.steps), "step": step}]
        self.steps.append(dict(step))
        return events

    def _delta(self, delta: Json) -> Json:
        return {"event_type": "step.delta", "index": len(self.steps) - 1, "delta": delta}

    def _stop(self) -> list[Json]:
        return [{"event_type": "step.stop", "index": len(self.steps) - 1}] if self.steps else []


def _failure_in(piece: Json) -> str | None:
    """A blocked question, or an error in the middle of a stream."""
    if "error" in piece:
        return str(piece["error"].get("status", "UNKNOWN"))
    return str(piece.get("promptFeedback", {}).get("blockReason", "")) or None
