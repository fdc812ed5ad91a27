"""Whether an exception of `think` comes out of a handler as it is."""

import dis
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from haru_lib.chapters.ch05_web_sessions.stage import ModelDown, Think
from haru_lib.checks.core import CheckFailed, Details, fail, trying

FAILURES = (ValueError, KeyError, RuntimeError, TimeoutError)  # what a handler may catch for reasons of its own


def lets_failure_out(call: Callable[[Think], object], given: Details, kind: type[Exception] = ModelDown) -> Think:
    """Gives `call` a `think` that raises `kind`, and returns that `think`."""

    def down() -> None:
        raise kind("모델에 연결할 수 없습니다.")

    think = Think(down)
    with trying(given), unwrapped(kind, given), suppress(kind):
        call(think)
        fail("think가 낸 예외는 삼키지 말고 그대로 내보내세요.", given, id="error-swallowed")
    return think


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


def _comes_from_a_raise(error: Exception) -> bool:
    """As opposed to a slip inside `except` or `finally`, such as releasing a lock twice."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    return last is not None and dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
