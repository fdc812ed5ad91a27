"""Notice an answer that catches an exception and raises a new one of the same kind, where it should let it out."""

from collections.abc import Iterator
from contextlib import contextmanager

from haru_lib.checks.core import Details, Mistake, fail

REPLACED = Mistake(
    "error-wrapped", "잡은 예외 대신 새 예외를 만들어 냈습니다. 뒤에 아무것도 없이 raise만 쓰면 그대로 나갑니다."
)


@contextmanager
def not_replaced(kind: type[BaseException], given: Details) -> Iterator[None]:
    """Advice for a `kind` that took the place of another. One that says the same, as after a second try, goes on."""
    try:
        yield
    except kind as error:
        if isinstance(error.__context__, kind) and repr(error) != repr(error.__context__):
            seen = {**given, "처음 예외": repr(error.__context__), "나온 예외": repr(error)}
            fail(REPLACED.advice, seen, id=REPLACED.id)
        raise
