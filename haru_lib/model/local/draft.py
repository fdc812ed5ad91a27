"""One reply of the local model: gathered from its chunks, then judged."""

import re
from dataclasses import dataclass, field
from enum import Enum

from haru_lib.model.local import advice
from haru_lib.model.local.advice import LocalError
from haru_lib.model.local.calls import Call, Malformed, add_fragment, loads, written_calls
from haru_lib.model.local.chunks import Chunk, Counts, Message
from haru_lib.model.local.question import Question
from haru_lib.model.local.text import without_thinking

MAX_REPLY_CHARS = 100_000

_FINISH_REASONS = {"length": "MAX_TOKENS", "content_filter": "SAFETY", "error": "OTHER", "abort": "OTHER"}
_FENCED = re.compile(r"(?s)```(?:json)?(.*)```")


class Flaw(Enum):
    """Why a reply cannot be used, in the words that ask the model to try again."""

    MALFORMED = "방금 쓴 도구 호출을 읽을 수 없습니다. 도구가 필요하면 인자를 올바른 JSON 객체로 적어 다시 호출하세요."
    FORBIDDEN = "그 도구는 지금 호출할 수 없습니다. 주어진 도구만 쓰고, 주어진 도구가 없으면 글로 답하세요."
    EMPTY = "답이 비어 있습니다. 앞의 말에 답하세요."
    NO_CALL = "글로 답하지 말고 주어진 도구 가운데 하나를 호출하세요."
    NOT_JSON = "다른 말 없이 스키마에 맞는 JSON만 쓰세요."


@dataclass(frozen=True)
class Verdict:
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    flaw: Flaw | None = None


@dataclass
class Draft:
    model: str
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    finish_reason: str = "STOP"
    usage: Counts | None = None
    has_unreadable_call: bool = False

    def add(self, chunk: Chunk) -> None:
        self.model = chunk.model or self.model  # llama-server answers with the model it has, whatever was asked for
        self.usage = chunk.usage or self.usage
        for choice in (chunk.choices or [])[:1]:
            message = choice.message or Message()
            self.text += message.text
            for fragment in message.tool_calls or []:
                add_fragment(self.calls, fragment, is_whole=chunk.is_whole)
            self.finish_reason = _FINISH_REASONS.get(choice.finish_reason or "", self.finish_reason)
        if len(self.text) + sum(len(call.arguments) + 1 for call in self.calls) > MAX_REPLY_CHARS:
            raise LocalError(advice.ENDLESS)

    def judge(self, question: Question) -> Verdict:
        try:
            text, calls = self._read(question)
        except Malformed:
            return Verdict(flaw=Flaw.MALFORMED)
        if calls:
            return _judge_calls(text, calls, question)
        if not text:
            return Verdict(flaw=Flaw.EMPTY)
        if question.must_call and question.tools:
            return Verdict(text, flaw=Flaw.NO_CALL)
        return Verdict(text) if question.schema is None else _judge_json(text, question)

    def _read(self, question: Question) -> tuple[str, list[Call]]:
        if self.has_unreadable_call:
            raise Malformed
        if question.schema is not None and not question.tools and loads(self.text) is not None:
            return self.text.strip(), self.calls  # a tag inside a JSON string is data
        text, written = written_calls(without_thinking(self.text), question.tool_names + question.withheld)
        calls = self.calls or written  # a server may leave in the text the call that it has read
        for call in calls:
            call.args()
        return text, calls


def _judge_calls(text: str, calls: list[Call], question: Question) -> Verdict:
    """A call of a tool that was never declared goes through: the tool loop answers it with an error result."""
    if not question.tools or any(call.name in question.withheld for call in calls):
        return Verdict(flaw=Flaw.FORBIDDEN)
    return Verdict(text, calls if question.options.get("parallel_tool_calls", True) else calls[:1])


def _judge_json(text: str, question: Question) -> Verdict:
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1].strip()
    value = loads(text)
    if question.is_enum:
        text = value if isinstance(value, str) else text
        is_right = text in (question.schema or {}).get("enum", [text])
    else:
        is_right = value is not None or text == "null"
    return Verdict(text, flaw=None if is_right else Flaw.NOT_JSON)
