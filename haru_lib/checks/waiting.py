"""An answer may rightly pause before it tries again, but a scripted fault does not need the time to pass."""

import inspect
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch


@contextmanager
def without_waiting(answer: object = None) -> Iterator[None]:
    """`time.sleep` returns at once on this thread, also where the notebook of `answer` has imported it by name."""
    sleep, mine = time.sleep, threading.get_ident()
    names = getattr(inspect.unwrap(answer), "__globals__", {}) if callable(answer) else {}
    imported = [name for name, value in names.items() if value is sleep]

    def pause(seconds: float) -> None:
        sleep(0 if threading.get_ident() == mine else seconds)

    names.update(dict.fromkeys(imported, pause))
    try:
        with patch("time.sleep", pause):
            yield
    finally:
        names.update(dict.fromkeys(imported, sleep))
