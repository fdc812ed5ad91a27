"""How long one load or save waits for a store that someone else has locked."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from haru_lib.chat.stores.record import StoreError

WAIT_SECONDS = 10.0


class StoreBusy(StoreError):
    """The store was waited for until the deadline. Whoever is next in line would only wait as long again."""


class Deadline:
    """One limit for all the waits of a load or a save. With a limit each, callers in a queue would add theirs up."""

    def __init__(self, place: str) -> None:
        self._place = place
        self._end = time.monotonic() + WAIT_SECONDS

    def seconds_left(self) -> float:
        return max(self._end - time.monotonic(), 0)

    def missed(self) -> StoreBusy:
        return StoreBusy(f"다른 프로그램이 {self._place}을(를) {WAIT_SECONDS:g}초 넘게 쓰고 있습니다.")

    @contextmanager
    def holding(self, lock: threading.Lock) -> Iterator[None]:
        if not lock.acquire(timeout=self.seconds_left()):
            raise self.missed()
        try:
            yield
        finally:
            lock.release()
