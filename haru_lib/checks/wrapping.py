"""Notice an answer that turns an exception into another, where it should let it out as it is."""

import dis
from collections.abc import Iterator
from contextlib import contextmanager
from types import TracebackType

from haru_lib.checks.core import CheckFailed, Details, Mistake, fail

REPLACED = Mistake(
    "error-wrapped", "잡은 예외 대신 새 예외를 만들어 냈습니다. 뒤에 아무것도 없이 raise만 쓰면 그대로 나갑니다."
)


@contextmanager
def unwrapped(kind: type[Exception], given: Details) -> Iterator[None]:
    """Advice for an answer that catches `kind` and raises something else. Any other exception goes on."""
    try:
        yield
    except (CheckFailed, kind):
        raise
    except Exception as error:
        if not isinstance(error.__context__, kind) or not _comes_from_a_raise(error):
            raise
        fail(
            "예외를 잡아서 다른 예외로 바꿔 냈습니다. 잡지 않거나 그냥 raise만 쓰면 그대로 나갑니다.",
            {**given, "나온 예외": f"{type(error).__name__}: {error}"},
            id="error-wrapped",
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


def is_the_answers_own(error: Exception) -> bool:
    """A `raise` in the notebook made it, and not a stub's."""
    last = _innermost(error)
    is_in_the_notebook = last is not None and last.tb_frame.f_globals.get("__name__") == "__main__"
    return is_in_the_notebook and _comes_from_a_raise(error) and not isinstance(error, NotImplementedError)


def _comes_from_a_raise(error: Exception) -> bool:
    """As opposed to a slip inside `except` or `finally`, such as releasing a lock twice."""
    last = _innermost(error)
    return last is not None and dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"


def _innermost(error: Exception) -> TracebackType | None:
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    return last
