"""In the kernel: notice an answer that reads the variables of the check that called it, such as the expected value."""

import ctypes
import gc
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any

LABEL = "a check's variables, read from the call stack"

_ON_BEHALF = ("inspect", "traceback")  # modules that read a frame for whoever called them
_LOCALS = vars(FrameType)["f_locals"]


class Callers:
    """There are many ways to a frame, but one to its variables. Its name and line, which logging reads, are free."""

    def __init__(self, students_names: dict[str, Any]) -> None:
        self._students_names = students_names
        self.folder = ""  # where the student's cells write their own modules
        self.were_read = False
        # A built-in type refuses setattr, and no audit event tells of this read.
        (attributes,) = gc.get_referents(vars(FrameType))
        attributes["f_locals"] = property(self._variables_of)
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(FrameType))

    def _variables_of(self, frame: FrameType) -> Any:
        reader = next((it for it in _stack(sys._getframe(1)) if it.f_globals.get("__name__") not in _ON_BEHALF), None)
        if reader and self._is_the_students(reader) and frame in _stack(reader):
            self.were_read |= frame.f_globals is not self._students_names and frame.f_globals is not reader.f_globals
        return _LOCALS.__get__(frame)

    def _is_the_students(self, frame: FrameType) -> bool:
        """And not a library's: pydantic and pandas look names up in their callers' frames."""
        file = frame.f_globals.get("__file__")
        if frame.f_globals is self._students_names or not isinstance(file, str):
            return True
        return bool(self.folder) and file.startswith(self.folder)


def _stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back
