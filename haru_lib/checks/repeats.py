"""Equal is not the same: `index`, `remove` and `in` confuse equal messages, and `is` parts equal strings."""

import pickle
import re
from copy import deepcopy
from typing import Any, TypeVar, cast

from google.genai import types

from haru_lib.checks.core import Function, Mistake, check, fail, trying

T = TypeVar("T")

REPEATS = "같은 말이 되풀이되는 대화도 바르게 다룹니다."
MIXED_UP = Mistake(
    "equal-messages-confused",
    "고객은 같은 말을 또 할 수 있습니다. index, remove, in은 내용이 같은 메시지를 구별하지 못하니 자리로 다루세요.",
)


@check(REPEATS)
def tells_repeats_apart(function: Function, history: list[Any], *arguments: object) -> None:
    """The function is compared with itself, on `history` and on the same with equal words, so no other slip counts."""
    given = {"이력": _with_equal_words(history), "그 밖의 인자": list(arguments)}
    with trying(given):
        expected = _with_equal_words(function(deepcopy(history), *arguments))
        actual = _with_equal_words(function(_with_equal_words(history), *arguments))
    if actual != expected:
        fail(MIXED_UP.advice, {**given, "기대한 결과": expected, "실제 결과": actual}, id=MIXED_UP.id)


def _with_equal_words(value: Any) -> Any:
    """A copy in which every question and every answer of a made-up history has the number 1."""
    match value:
        case str():
            return re.sub(r"(질문|답) \d+", r"\1 1", value)
        case list() | tuple():
            return [_with_equal_words(item) for item in value]
        case dict():
            return {key: _with_equal_words(item) for key, item in value.items()}
        case types.Content():
            parts = [part.model_copy(update={"text": _with_equal_words(part.text)}) for part in value.parts or []]
            return value.model_copy(update={"parts": parts})
    return value


def unshared(value: T) -> T:
    """A copy whose strings are new objects too, as those from a request are. Literals would pass a test by `is`."""
    return cast(T, pickle.loads(pickle.dumps(value)))
