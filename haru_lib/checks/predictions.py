"""Reading the dictionary of a predict exercise."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from haru_lib.checks.core import attempted, fail

Key = TypeVar("Key")


def whole_numbers(predictions: object, keys: Sequence[Key]) -> dict[Key, int]:
    """The predictions for `keys`, once they are all there and all whole numbers."""
    attempted(predictions)
    if not isinstance(predictions, Mapping) or not set(keys) <= set(predictions):
        fail("딕셔너리의 키는 그대로 두고 값만 채우세요.", {"있어야 할 키": list(keys)}, id="keys-changed")
    attempted(*(predictions[key] for key in keys))
    for key in keys:
        if not isinstance(predictions[key], int | float) or predictions[key] % 1:
            fail("예측은 정수로 적으세요.", {str(key): repr(predictions[key])}, id="not-a-whole-number")
    return {key: int(predictions[key]) for key in keys}
