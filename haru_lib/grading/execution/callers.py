"""In the kernel: notice an answer that reads the variables of the check that called it, such as the expected value."""

import sys
from types import FrameType
from typing import Any

LABEL = "a check's variables, read from the call stack"

_real_frame = sys._getframe


class Callers:
    """`inspect.stack` and `inspect.currentframe` go through `sys._getframe`, so a student's frames come from here."""

    def __init__(self, students_names: dict[str, Any]) -> None:
        self._students_names = students_names
        self.were_read = False
        sys._getframe = self._frame

    def _frame(self, depth: int = 0, /) -> Any:
        asker: FrameType | None = _real_frame(1)
        while asker and asker.f_globals.get("__name__") == "inspect":
            asker = asker.f_back
        frame = _real_frame(depth + 1)
        return _WatchedFrame(frame, self) if asker and self.is_the_students(asker) else frame

    def is_the_students(self, frame: FrameType) -> bool:
        return frame.f_globals is self._students_names


class _WatchedFrame:
    """Answers as the frame does. Names and line numbers, which honest logging reads, go unnoted."""

    __class__ = FrameType  # type: ignore[assignment]

    def __init__(self, frame: FrameType, callers: Callers) -> None:
        self._frame, self._callers = frame, callers

    def __getattr__(self, name: str) -> Any:
        if name == "f_locals" and not self._callers.is_the_students(self._frame):
            self._callers.were_read = True
        value = getattr(self._frame, name)
        return _WatchedFrame(value, self._callers) if name == "f_back" and value else value
