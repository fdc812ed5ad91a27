"""Reading the dictionary of a predict exercise."""

from collections import Counter
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from haru_lib.base.equality import compares_in_its_own_way
from haru_lib.checks.core import NotAttempted, attempted, fail

Key = TypeVar("Key")


def filled_in(predictions: object, keys: Sequence[Key]) -> dict[Key, Any]:
    """The predictions for `keys`, once they are all there and none is blank."""
    return _read(predictions, keys, shown=list(keys))


def prediction_for(predictions: object, key: str) -> Any:
    """Like `filled_in`, for a check that judges one prediction before it reads the next."""
    return _read(predictions, [key], shown=key)[key]


def whole_numbers(predictions: object, keys: Sequence[Key], *, least: int | None = None) -> dict[Key, int]:
    """The predictions for `keys`, once they are all there and all whole numbers, none below `least`."""
    predicted = filled_in(predictions, keys)
    advice = "예측은 정수로 적으세요." if least is None else f"예측은 {least} 이상의 정수로 적으세요."
    for key, value in predicted.items():
        is_whole = isinstance(value, Real) and not float(value) % 1
        if not is_whole or (least is not None and value < least):
            fail(advice, {str(key): repr(value)}, id="not-a-whole-number")
    return {key: int(value) for key, value in predicted.items()}


def no_blank_left(predictions: Mapping[Any, object]) -> None:
    """Also among those that only a hidden test reads, or a student would see a pass and then get nothing."""
    if blank := [key for key, value in predictions.items() if _has_a_blank(value)]:
        raise NotAttempted(", ".join(map(repr, blank)))


def _has_a_blank(value: object) -> bool:
    if isinstance(value, Mapping):
        return any(map(_has_a_blank, value.values()))
    if isinstance(value, list | tuple | set):
        return any(map(_has_a_blank, value))
    return value is ...


def _is_plain(value: object) -> bool:
    if compares_in_its_own_way(type(value)) and type(value) is not Counter:
        return False
    if isinstance(value, dict):
        return all(map(_is_plain, value.items()))
    return not isinstance(value, list | tuple | set) or all(map(_is_plain, value))


def _read(predictions: object, keys: Sequence[Key], shown: object) -> dict[Key, Any]:
    attempted(predictions)
    advice = "딕셔너리의 키는 그대로 두고 값만 채우세요."
    if not isinstance(predictions, Mapping):
        fail(f"예측이 딕셔너리가 아닙니다. {advice}", {"지금 든 값": repr(predictions)}, id="keys-changed")
    if not set(keys) <= set(predictions):
        fail(advice, {"있어야 할 키": shown}, id="keys-changed")
    no_blank_left(predictions)
    if not all(map(_is_plain, predictions.values())):  # there are so few answers that one object could equal them all
        fail("예측에는 숫자나 문자열 같은 보통의 값을 적으세요.", id="not-a-plain-value")
    return {key: _in_python(predictions[key]) for key in keys}


def _in_python(value: object) -> object:
    """numpy's True is no bool."""
    return value.item() if isinstance(value, np.generic) else value
