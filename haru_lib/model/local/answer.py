"""Ask the local model until its reply can be used, and give that reply as Gemini's events."""

import base64
import hashlib
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace

from haru_lib.model.local.advice import UnreadableCall
from haru_lib.model.local.chunks import Counts, Details
from haru_lib.model.local.draft import Draft, Flaw, Verdict
from haru_lib.model.local.question import Question, question_of
from haru_lib.model.local.server import Server, logger
from haru_lib.model.local.text import has_begun_thinking_unmarked, may_be_unmarked_thinking, safe_to_show
from haru_lib.model.local.window import Window
from haru_lib.model.tokens import estimate_contents, estimate_prompt
from haru_lib.model.wire import RESTART, Json, Request, parts_of

ATTEMPTS = 3
# Gemini signs a message's first call, and the lessons teach that the signature goes back. This one signs nothing.
SIGNATURE = base64.b64encode(b"\xffharu-local-stand-in").decode("ascii")

_GIVING_UP = {
    Flaw.MALFORMED: "읽을 수 있는 도구 호출을 쓰지 못했습니다",
    Flaw.FORBIDDEN: "주어지지 않은 도구만 호출했습니다",
    Flaw.EMPTY: "빈 답만 보냈습니다",
    Flaw.NO_CALL: "도구를 꼭 호출하라는 설정(ANY)을 따르지 않았습니다",
    Flaw.NOT_JSON: "정해 준 형식(JSON)으로 답하지 않았습니다",
}

# The servers and models that were seen to think with no opening tag. Their streams wait for the closing one.
_unmarked_thinkers: set[tuple[str, str]] = set()


class Answer:
    """The answer to one request."""

    def __init__(self, server: Server, window: Window, request: Request, timeout: float | None = None) -> None:
        self._server, self._window, self._request, self._timeout = server, window, request, timeout
        self._asked = (server.settings.url, server.settings.model)
        self._shown = ""  # the text that has gone out

    def events(self) -> Generator[Json, None, None]:
        """One event, or for a stream one for each piece of text. Calls come whole, in the last."""
        question = question_of(self._request)
        if question.ignored:
            self._server.announce(f"local 모드는 다음 설정을 쓰지 못해서 빼고 보냅니다: {', '.join(question.ignored)}")
        draft, verdict = yield from self._ask_until_usable(question)
        if question.schema is not None and question.tools and not question.must_call and not verdict.calls:
            # No tool is needed any more, so the server can hold the model to the schema.
            draft, verdict = yield from self._ask_until_usable(replace(question, tools=[]))
        is_cut = draft.finish_reason != "STOP"
        if verdict.flaw and not is_cut:
            logger.warning("로컬 모델이 %d번 모두 %s. 더 큰 모델을 써 보세요.", ATTEMPTS, _GIVING_UP[verdict.flaw])
            if verdict.flaw in (Flaw.MALFORMED, Flaw.FORBIDDEN):
                draft.finish_reason = "MALFORMED_FUNCTION_CALL"
        calls = self._call_parts(verdict)
        event = _event(draft, self._text_parts(verdict.text) + calls)
        event["candidates"][0]["finishReason"] = draft.finish_reason
        yield {**event, "usageMetadata": self._usage(draft, [{"text": verdict.text}, *calls])}

    def _ask_until_usable(self, question: Question) -> Generator[Json, None, tuple[Draft, Verdict]]:
        """At temperature 0 the same request would get the same reply, so the model is told what was wrong."""
        messages = question.messages
        for _ in range(ATTEMPTS):
            draft = yield from self._ask(replace(question, messages=messages))
            verdict = draft.judge(question)
            is_asked_again_anyway = verdict.flaw is Flaw.NOT_JSON and question.tools
            if not verdict.flaw or draft.finish_reason != "STOP" or is_asked_again_anyway:
                break
            tried = {"role": "assistant", "content": verdict.text or "…"}
            messages = [*messages, tried, {"role": "user", "content": verdict.flaw.value}]
        return draft, verdict

    def _ask(self, question: Question) -> Generator[Json, None, Draft]:
        body = {"model": self._server.settings.model, **question.body(), "stream": self._request.streams}
        if self._request.streams:
            body["stream_options"] = {"include_usage": True}
        self._window.require_room(body)
        draft = Draft(self._server.settings.model)
        try:
            with closing(self._server.chunks(body, self._timeout)) as chunks:
                for chunk in chunks:
                    draft.add(chunk)
                    if self._request.streams and (parts := self._news(draft.text, question)):
                        yield _event(draft, parts)
        except UnreadableCall:
            draft.has_unreadable_call = True
        if has_begun_thinking_unmarked(draft.text):
            _unmarked_thinkers.add(self._asked)
        if draft.usage and draft.usage.prompt_tokens:
            self._window.review(body, draft.usage.prompt_tokens, draft.usage.completion_tokens or 0)
        return draft

    def _news(self, text: str, question: Question) -> list[Json]:
        if self._must_wait(text, question):
            return []
        shown = safe_to_show(text, has_tools=bool(question.tools or question.withheld))
        return [] if self._shown.startswith(shown) else self._text_parts(shown)

    def _must_wait(self, text: str, question: Question) -> bool:
        if question.must_call or question.is_enum:
            return True
        if question.schema is not None:
            return bool(question.tools) or not text.lstrip().startswith(("{", "["))
        if self._asked in _unmarked_thinkers and not has_begun_thinking_unmarked(text):
            return True
        asked = " ".join(message["content"] for message in question.messages if message["role"] == "user")
        return may_be_unmarked_thinking(text, asked)

    def _text_parts(self, text: str) -> list[Json]:
        """What must go out for the reader to have `text`."""
        parts: list[Json] = []
        if not text.startswith(self._shown):
            logger.warning("로컬 모델이 먼저 보낸 글은 답이 아니었습니다. 그 뒤에 오는 것이 답입니다.")
            parts.append({"text": "", "thought": True, "partMetadata": RESTART})
            self._shown = ""
        if text != self._shown:
            parts.append({"text": text.removeprefix(self._shown)})
        self._shown = text
        return parts

    def _call_parts(self, verdict: Verdict) -> list[Json]:
        """Each call has an id that no other call of the conversation has."""
        earlier = [call for content in self._request.contents for call in parts_of(content, "functionCall")]
        taken = {"", *(call.get("id") for call in earlier)}
        parts: list[Json] = []
        for index, call in enumerate(verdict.calls):
            made = hashlib.sha256(f"{index}{self._request.key()}".encode("ascii")).hexdigest()[:9]
            call_id = made if call.id in taken else call.id
            taken.add(call_id)
            parts.append({"functionCall": {"id": call_id, "name": call.name, "args": call.args()}})
        if parts:
            parts[0]["thoughtSignature"] = SIGNATURE
        return parts

    def _usage(self, draft: Draft, parts: list[Json]) -> Json:
        counts = draft.usage or Counts()
        prompt, output = counts.prompt_tokens, counts.completion_tokens or 0
        if not prompt:
            self._server.announce("로컬 모델 서버가 토큰 수를 알려 주지 않아서 하루가 추정한 값을 적습니다.")
            prompt, output = estimate_prompt(self._request), estimate_contents([{"parts": parts}]) - 1
        thoughts = min((counts.completion_tokens_details or Details()).reasoning_tokens or 0, output)
        usage = {
            "promptTokenCount": prompt,
            "cachedContentTokenCount": (counts.prompt_tokens_details or Details()).cached_tokens,
            "candidatesTokenCount": output - thoughts,
            "thoughtsTokenCount": thoughts,
            "totalTokenCount": prompt + output,
        }
        return {name: count for name, count in usage.items() if count}  # Gemini omits zeros


def _event(draft: Draft, parts: list[Json]) -> Json:
    content = {"role": "model", "parts": parts} if parts else {"role": "model"}
    return {"candidates": [{"content": content, "index": 0}], "modelVersion": draft.model}
