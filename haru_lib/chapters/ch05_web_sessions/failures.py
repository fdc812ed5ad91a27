"""Whether an exception of `think` comes out of a handler as it is."""

from collections.abc import Callable
from contextlib import suppress

from haru_lib.chapters.ch05_web_sessions.stage import ModelDown, Think
from haru_lib.checks.core import Details, fail, trying
from haru_lib.checks.wrapping import unwrapped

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


def fails_with(kind: type[BaseException], call: Callable[[Think], object], given: Details) -> None:
    """For a check of what a failure leaves behind, whether or not it comes out."""

    def down() -> None:
        raise kind

    with trying(given), suppress(kind):
        call(Think(down))
