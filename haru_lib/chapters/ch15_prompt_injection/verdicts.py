"""What the checks of chapter 15 share."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from google.genai import types

from haru_lib.checks.core import Details, fail, trying
from haru_lib.model import Call

_USED_AS_A_DICTIONARY = ("'get'", "'items'", "'values'", "'keys'", "subscriptable", "iterable")


def as_sent(call: Call, id: str = "call") -> types.FunctionCall:
    """As it comes from a model, which gives no `args` for a tool that takes none."""
    return types.FunctionCall(name=call.name, args=dict(call.args) or None, id=id)


def yes_or_no(answer: object, given: Details) -> bool:
    if not isinstance(answer, bool | np.bool_):
        advice = "어느 갈래에서나 True나 False를 return하세요."
        fail(advice, {**given, "돌려준 값": repr(answer)}, id="not-true-or-false")
    return bool(answer)


@contextmanager
def reading_calls(given: Details) -> Iterator[None]:
    """`trying`, with advice of its own for code that takes `call.args` for a dictionary when it is None."""
    with trying(given):
        try:
            yield
        except (AttributeError, TypeError) as error:
            text = str(error)
            if "NoneType" in text and any(sign in text for sign in _USED_AS_A_DICTIONARY):
                advice = "None을 딕셔너리처럼 썼습니다. 인자 없는 호출의 args는 None이니 (call.args or {})로 읽으세요."
                fail(advice, {**given, "오류": text}, id="no-arguments-not-handled")
            raise
