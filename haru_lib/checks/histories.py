"""Made-up histories of a chosen shape, so that a check knows where the turns are without looking for them.

A shape has one letter for each turn:

    t  question, answer                       p  question, two calls at once, their results, answer
    c  question, call, result, answer         h  question, call, result, another call, result, answer
    m  like c, but the call's message also holds text, and so does the result's
    l  a long turn: four rounds of calls and results before the answer
"""

import pickle
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product

from google.genai import types

Messages = list[types.Content]

_STEPS = {"t": (), "c": (1,), "p": (2,), "h": (1, 1), "m": (1,), "l": (1, 2, 1, 1)}


def make_turns(shape: str) -> list[Messages]:
    """New objects every time, so that whoever changes them spoils no other case."""
    return [pickle.loads(_pickled_turn(kind, number)) for number, kind in enumerate(shape, 1)]


def make_history(shape: str) -> Messages:
    return join(make_turns(shape))


def join(turns: list[Messages]) -> Messages:
    return [message for turn in turns for message in turn]


def all_shapes(kinds: str, up_to: int) -> Iterator[str]:
    """Every shape of at most `up_to` turns, shortest first, so that the first failure is the smallest."""
    for length in range(up_to + 1):
        yield from map("".join, product(kinds, repeat=length))


def warm_up() -> None:
    """Grading has the usual turns built once for all kernels."""
    for shape in ["t" * 30, *(kind * 6 for kind in _STEPS)]:
        make_turns(shape)


@cache
def _pickled_turn(kind: str, number: int) -> bytes:
    """Unpickling is many times faster than building the SDK's objects, or than deep-copying them."""
    return pickle.dumps(_turn(kind, number))


def _turn(kind: str, number: int) -> Messages:
    messages = [types.Content(role="user", parts=[types.Part(text=f"질문 {number}")])]
    for step, width in enumerate(_STEPS[kind], 1):
        calls, results = [], []
        for index in range(1, width + 1):
            call_id, name = f"call-{number}-{step}-{index}", ("get_order_status", "get_delivery_status")[(step - 1) % 2]
            call = types.FunctionCall(id=call_id, name=name, args={"order_id": f"O{number:03}{step}{index:02}"})
            calls.append(types.Part(function_call=call, thought_signature=b"\xffsigned" if index == 1 else None))
            results.append(types.Part.from_function_response(id=call_id, name=name, response={"status": "배송중"}))
        if kind == "m":
            calls.insert(0, types.Part(text="확인해 보겠습니다."))
            results.insert(0, types.Part(text="조회 결과입니다."))
        messages += [types.Content(role="model", parts=calls), types.Content(role="user", parts=results)]
    return [*messages, types.Content(role="model", parts=[types.Part(text=f"답 {number}")])]


def make_dialogue(*texts: str) -> Messages:
    """The customer and the model, speaking in turn."""
    return [
        types.Content(role="model" if index % 2 else "user", parts=[types.Part(text=text)])
        for index, text in enumerate(texts)
    ]


def make_turn_in_parts(question: Sequence[str], answer: Sequence[str]) -> Messages:
    """Each text is a part of its own."""
    return [
        types.Content(role=role, parts=[types.Part(text=text) for text in texts])
        for role, texts in [("user", question), ("model", answer)]
    ]
