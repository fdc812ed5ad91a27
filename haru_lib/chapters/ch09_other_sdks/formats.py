"""One made-up conversation, written in Gemini's format and in OpenAI's. Neither is converted from the other.

Shapes are those of `histories`, and three more: r is like p, with the results in the opposite order; w has four calls
at once, with the results out of order; j is like c, with values that JSON and Python write differently. In m, only
the call's message holds text.
"""

import json
from dataclasses import dataclass, field
from typing import Any

from google.genai import types

Message = dict[str, Any]

ASIDE = "확인해 보겠습니다."
TOOL_NAMES = ("get_order_status", "get_delivery_status")

_STEPS = {"t": (), "c": (1,), "p": (2,), "r": (2,), "h": (1, 1), "m": (1,), "w": (4,), "j": (1,)}
_RESULT_ORDERS = {"r": (1, 0), "w": (2, 0, 3, 1)}
_JSON_VALUES = {"gift": True, "coupon": None, "memo": "'문 앞'에 \"꼭\" 두세요"}


@dataclass(frozen=True)
class Lookup:
    id: str
    name: str
    order_id: str
    options: Message = field(default_factory=dict)  # further arguments, which the result repeats

    @property
    def args(self) -> Message:
        return {"order_id": self.order_id, **self.options}

    @property
    def result(self) -> Message:
        return {"order_id": self.order_id, "status": "배송중", **self.options}


def steps_of(kind: str, number: int) -> list[list[Lookup]]:
    """The calls of turn `number`: a list for each message that holds some."""
    options = _JSON_VALUES if kind == "j" else {}
    return [
        [
            Lookup(
                f"call-{number}-{step}-{index}",
                TOOL_NAMES[(step + index) % 2],
                f"O{number:03}{step}{index:02}",
                options,
            )
            for index in range(1, width + 1)
        ]
        for step, width in enumerate(_STEPS[kind], 1)
    ]


def _as_answered(step: list[Lookup], kind: str) -> list[Lookup]:
    return [step[index] for index in _RESULT_ORDERS.get(kind, range(len(step)))]


def gemini_history(shape: str, *, in_call_order: bool = False) -> list[types.Content]:
    history = []
    for number, kind in enumerate(shape, 1):
        history.append(types.Content(role="user", parts=[types.Part(text=f"질문 {number}")]))
        for step in steps_of(kind, number):
            calls = [types.Part(function_call=types.FunctionCall(id=it.id, name=it.name, args=it.args)) for it in step]
            done = step if in_call_order else _as_answered(step, kind)
            results = [types.Part.from_function_response(id=it.id, name=it.name, response=it.result) for it in done]
            aside = [types.Part(text=ASIDE)] if kind == "m" else []
            history.append(types.Content(role="model", parts=aside + calls))
            history.append(types.Content(role="user", parts=results))
        history.append(types.Content(role="model", parts=[types.Part(text=f"답 {number}")]))
    return history


def openai_history(shape: str, system: str | None = "짧게 답하세요.") -> list[Message]:
    opening = [] if system is None else [{"role": "system", "content": system}]
    return [*opening, *(message for turn in openai_turns(shape) for message in turn)]


def openai_turns(shape: str) -> list[list[Message]]:
    return [_openai_turn(kind, number) for number, kind in enumerate(shape, 1)]


def _openai_turn(kind: str, number: int) -> list[Message]:
    messages: list[Message] = [{"role": "user", "content": f"질문 {number}"}]
    for step in steps_of(kind, number):
        calls = [
            {"id": it.id, "type": "function", "function": {"name": it.name, "arguments": json.dumps(it.args)}}
            for it in step
        ]
        messages.append({"role": "assistant", "content": ASIDE if kind == "m" else None, "tool_calls": calls})
        for it in _as_answered(step, kind):
            result = json.dumps(it.result, ensure_ascii=False)
            messages.append({"role": "tool", "tool_call_id": it.id, "content": result})
    return [*messages, {"role": "assistant", "content": f"답 {number}"}]
