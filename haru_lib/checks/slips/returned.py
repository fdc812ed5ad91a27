"""Slips that show in what a student's function returned, or left in its arguments."""

from collections.abc import Mapping
from dataclasses import dataclass

from google.genai import types

from haru_lib.checks.mistake import Mistake
from haru_lib.checks.slips.raised import NESTED, NOT_CALLED

# What checks say of a value that they cannot use. Under any other id, None or a function may be a fair result.
_UNUSABLE = {"wrong-return-shape", "wrong-return-value", "result-part-missing", "wrong-result-envelope"}
_WRAPPERS = (types.Candidate, types.GenerateContentResponse)
_DEPTH = 4  # a list may hold itself

_NOTHING = Mistake(
    "nothing-returned",
    "함수가 None을 돌려주었습니다. 어느 갈래로 가든 return에 닿는지 보세요. print는 값을 돌려주지 않습니다.",
)
_ERROR = Mistake("error-returned", "오류를 return으로 돌려주었습니다. 오류는 raise로 내야 부른 쪽이 알아챕니다.")
_QUOTED = Mistake("variable-name-quoted", "변수의 값이 아니라 이름을 글자로 돌려주었습니다. 따옴표를 떼세요.")
_WRAPPER = Mistake(
    "non-message-in-history", "이력에 메시지가 아닌 것이 들어 있습니다. 응답에서 candidates[0].content를 꺼내 넣으세요."
)
AS_DICT = Mistake("dict-for-message", "메시지를 딕셔너리로 넣었습니다. 이력에는 types.Content로 만들어 넣으세요.")


@dataclass
class Ended:
    """A call of a student's function that returned."""

    result: object
    has_nested_an_argument: bool
    names: Mapping[str, object]  # the function's globals

    def slip(self, misconception: str) -> Mistake | None:
        """`misconception` is what the check made of it."""
        held = contents(self.result)
        if isinstance(self.result, Exception):
            return _ERROR
        if self.has_nested_an_argument or any(map(_is_half_nested, held)):
            return NESTED
        if isinstance(self.result, list) and (stranger := _stranger_in(self.result)):
            return stranger
        if self._is_a_name(self.result) or (type(self.result) is dict and self._is_a_name(self.result.get("error"))):
            return _QUOTED
        if misconception not in _UNUSABLE:
            return None
        if self.result is None:
            return _NOTHING
        return NOT_CALLED if any(callable(it) and not isinstance(it, str) for it in held) else None

    def _is_a_name(self, value: object) -> bool:
        return isinstance(value, str) and value.isupper() and isinstance(self.names.get(value), str)


def contents(value: object, depth: int = _DEPTH) -> list[object]:
    """`value` and what it holds, down to messages. Of a message, only its tool results."""
    inside: list[object] = []
    if isinstance(value, types.Content) and isinstance(value.parts, list):
        inside = [result.response for part in value.parts if (result := getattr(part, "function_response", None))]
    elif type(value) is dict:
        inside = list(value.values())
    elif type(value) is list or type(value) is tuple:
        inside = list(value)
    return [value, *(it for item in inside if depth for it in contents(item, depth - 1))]


def holds_turns(value: object) -> bool:
    """Whether there is a list of lists of messages in it."""
    if type(value) is list and all(type(it) is types.Content for it in value):  # nearly every argument of a check
        return False
    return any(isinstance(it, list) and any(map(_is_a_history, it)) for it in contents(value, 2))


def holds_dicts(value: object) -> bool:
    """Whether it is a list with a Gemini message written as a dictionary, which the SDK would accept."""
    return isinstance(value, list) and any(isinstance(it, dict) and it.keys() >= {"role", "parts"} for it in value)


def _stranger_in(history: list[object]) -> Mistake | None:
    if any(isinstance(it, _WRAPPERS) for it in history):
        return _WRAPPER
    return AS_DICT if holds_dicts(history) and any(isinstance(it, types.Content) for it in history) else None


def _is_half_nested(value: object) -> bool:
    return _is_a_history(value) and isinstance(value, list) and any(isinstance(item, list) for item in value)


def _is_a_history(value: object) -> bool:
    return isinstance(value, list) and any(map(_is_a_message, value))


def _is_a_message(value: object) -> bool:
    return isinstance(value, types.Content) or (isinstance(value, dict) and "role" in value)
