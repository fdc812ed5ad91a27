"""Keep an eye on the answers that a check was given, so that its failure can be put down to a slip in them."""

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from haru_lib.checks.mistake import Mistake
from haru_lib.checks.slips.doubtful import DOUBTS
from haru_lib.checks.slips.returned import AS_DICT, Ended, holds_dicts, holds_turns
from haru_lib.checks.slips.written import SLIPS, Slips, slip_written_in


class Watch:
    def __init__(self) -> None:
        self._answers: list[object] = []
        self._latest: Ended | None = None
        self._without_dicts: list[object] = []  # of the latest call's arguments, even if it raised
        self.refusal: Mistake | None = None  # why the model refused the latest call's last request

    def over(self, value: Any) -> Any:
        """What to give the check in place of `value`."""
        answer = inspect.unwrap(value) if inspect.isfunction(value) else value
        is_code = inspect.isfunction(answer) or inspect.isclass(answer)
        if not is_code or str(answer.__module__).startswith("haru_lib."):
            return value
        self._answers.append(answer)
        is_plain = inspect.isfunction(answer) and not inspect.iscoroutinefunction(answer)
        return self._noting(value, answer.__globals__) if is_plain else value

    def _noting(self, function: Callable[..., Any], names: dict[str, Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            self._latest, flat = None, [argument for argument in args if not holds_turns(argument)]
            self._without_dicts = [argument for argument in args if not holds_dicts(argument)]
            self.refusal = None
            result = function(*args, **kwargs)
            self._latest = Ended(result, any(map(holds_turns, flat)), names)
            return result

        return call

    def slip(self, misconception: str) -> tuple[Mistake, dict[str, str]] | None:
        """With its details. A line comes before a value, of which it may be the cause."""
        for mistake, line in self._lines_with(SLIPS):
            return mistake, {"살펴볼 줄": line}
        if any(map(holds_dicts, self._without_dicts)):
            return AS_DICT, {}
        shown = self._latest.slip(misconception) if self._latest else None
        return (shown, {}) if shown else None

    def doubts(self) -> dict[str, str]:
        """Details that may explain a failure, though nothing shows that they do."""
        found = {}
        if self._latest and self.refusal:
            found["함수가 삼킨 오류"] = self.refusal.advice
        for mistake, line in self._lines_with(DOUBTS):
            found["함께 살펴볼 줄"] = f"{line}\n    {mistake.advice}"
        return found

    def _lines_with(self, slips: Slips) -> Iterator[tuple[Mistake, str]]:
        return filter(None, (slip_written_in(answer, slips) for answer in self._answers))


_open: list[Watch] = []


def current_watch() -> Watch:
    return _open[-1] if _open else Watch()


@contextmanager
def watching() -> Iterator[Watch]:
    _open.append(Watch())
    try:
        yield _open[-1]
    finally:
        _open.pop()
