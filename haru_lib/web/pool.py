"""A few Python threads and a queue of limited length, for the work that must stay off the event loop."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import Context
from typing import Generic, TypeVar

from haru_lib.chat.stores.waiting import StoreBusy
from haru_lib.web.errors import Refused, refusal_for

T = TypeVar("T")

IDLE_SECONDS = 30
LOOP_SECONDS = 1  # the longest that a job waits for an event loop, which may have stopped


class Pool(Generic[T]):
    """Not a ThreadPoolExecutor: Python waits for those at exit, so a slow model would hold up Ctrl-C."""

    def __init__(self, name: str, max_running: int, max_waiting: int) -> None:
        self._name, self._max_running, self._max_waiting = name, max_running, max_waiting
        self._queue: deque[tuple[Callable[[], T], Future[T], asyncio.AbstractEventLoop]] = deque()
        self._changed = threading.Condition()  # guards the queue and both counts
        self._starting = threading.Lock()
        self._threads = 0
        self._unfinished = 0

    def submit(self, job: Callable[[], T]) -> Future[T]:
        """Call it on the event loop. Raises Refused if the queue is full; a job that fails leaves one in its future."""
        loop = asyncio.get_running_loop()
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()  # so that a browser that leaves cannot cancel it
        with self._changed:
            if self._unfinished >= self._max_running + self._max_waiting:
                raise Refused(503, "지금은 문의가 많습니다. 잠시 뒤에 다시 보내 주세요.")
            if self._threads <= self._unfinished and self._threads < self._max_running:
                threading.Thread(target=self._work, name=self._name, daemon=True).start()
                self._threads += 1
            self._unfinished += 1
            self._queue.append((job, future, loop))
            self._changed.notify()
        return future

    def refuse_waiting(self, refusal: Refused) -> None:
        """Fail the jobs that no thread is free for."""
        with self._changed:
            refused = []
            while self._queue and self._unfinished > self._max_running:
                refused.append(self._queue.pop())
                self._unfinished -= 1
        for _, future, _ in refused:
            future.set_exception(Refused(refusal.status, str(refusal)))  # one each, as each gets its own traceback

    def _work(self) -> None:
        while True:
            with self._changed:
                if not self._changed.wait_for(lambda: self._queue, IDLE_SECONDS):
                    self._threads -= 1
                    return
                job, future, loop = self._queue.popleft()
            self._give_way_to(loop)
            self._run(job, future)

    def _give_way_to(self, loop: asyncio.AbstractEventLoop) -> None:
        """Start one job for each round of the event loop.

        The loop shares Python's interpreter lock with the jobs, and queues for it again after every read and write.
        Behind a full pool of busy jobs it would take in requests no faster than they are answered, and refuse none.
        """
        came_round = threading.Event()
        with self._starting, suppress(RuntimeError):  # the loop is closed
            loop.call_soon_threadsafe(came_round.set)
            came_round.wait(LOOP_SECONDS)

    def _run(self, job: Callable[[], T], future: Future[T]) -> None:
        try:
            result = Context().run(job)  # an empty context, so that one customer's turn leaves nothing to the next
        except BaseException as error:
            refusal = refusal_for(error)
            if isinstance(error, StoreBusy):  # or each batch in the queue would take its turn at the same wait
                self.refuse_waiting(refusal)
            self._free_a_place()
            future.set_exception(refusal)
        else:
            self._free_a_place()
            future.set_result(result)

    def _free_a_place(self) -> None:
        """Before the answer leaves, or a quick next message could find the queue still full."""
        with self._changed:
            self._unfinished -= 1
