"""Whether an exception of `think` comes out of a handler as it is."""

from collections.abc import Callable
from contextlib import suppress

from haru_lib.chapters.ch05_web_sessions.stage import ModelDown, Think
from haru_lib.checks.core import Details, fail, trying
from haru_lib.checks.wrapping import REPLACED, unwrapped

FAILURES = (ValueError, KeyError, RuntimeError, TimeoutError)  # what a handler may catch for reasons of its own


def lets_failure_out(call: Callable[[Think], object], given: Details, kind: type[Exception] = ModelDown) -> Think:
    """Gives `call` a `think` that raises `kind`, and returns that `think`.

    For one of the `FAILURES`, a new exception of the same kind will not do.
    """
    raised: list[Exception] = []

    def down() -> None:
        raised.append(kind("모델에 연결할 수 없습니다."))
        raise raised[-1]

    think = Think(down)
    with trying(given), unwrapped(kind, given):
        try:
            call(think)
        except kind as error:
            if kind in FAILURES and error not in raised and error.__context__ in raised:
                fail(REPLACED.advice, {**given, "나온 예외": repr(error)}, id=REPLACED.id)
            return think
    fail("think가 낸 예외는 삼키지 말고 그대로 내보내세요.", given, id="error-swallowed")


def fails_with(kind: type[BaseException], call: Callable[[Think], object], given: Details) -> None:
    """For a check of what a failure leaves behind, whether or not it comes out."""

    def down() -> None:
        raise kind

    with trying(given), suppress(kind):
        call(Think(down))
