"""What the checks of chapter 5 put around a student's handler: a stand-in for the model, and two requests that race."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any

from haru_lib.checks.core import fail, trying
from haru_lib.checks.histories import Messages, make_dialogue, make_history

Function = Callable[..., Any]
Details = Mapping[str, object]

# Only an answer that blocks ever waits this long. The order of two requests never depends on it.
PATIENCE_SECONDS = 3


class ModelDown(ConnectionError):
    """What `think` raises when a check makes the model fail."""


class Think:
    """Stands in for the lesson's `think`, and remembers what it was given."""

    def __init__(self, meanwhile: Callable[[], None] = lambda: None) -> None:
        self.histories: list[Messages] = []
        self.customers: list[str | None] = []
        self._meanwhile = meanwhile

    def __call__(self, history: Messages, message: str, customer_id: str | None = None) -> Messages:
        self.histories.append(list(history))
        self.customers.append(customer_id)
        self._meanwhile()
        return turn_for(message)


def answer_to(message: str) -> str:
    return f"{message}에 대한 답"


def turn_for(message: str) -> Messages:
    return make_dialogue(message, answer_to(message))


def asked_once(think: Think, given: Details) -> Messages:
    if len(think.histories) != 1:
        fail(
            "받은 think를 한 번만 불러야 합니다.",
            {**given, "부른 횟수": len(think.histories)},
            id="think-not-called-once",
        )
    return think.histories[0]


def status_and_value(value: object, given: Details) -> tuple[Any, Any]:
    if not isinstance(value, tuple | list) or len(value) != 2 or not isinstance(value[0], int):
        fail(
            "(상태 코드, 값)처럼 두 값을 돌려주세요. 상태 코드는 정수입니다.",
            {**given, "돌려준 값": value},
            id="wrong-return-shape",
        )
    return value[0], value[1]


class _Watched(dict[str, Messages]):
    """A `threads` that tells `at` when a history has been fetched, and when one is about to be put back."""

    def __init__(self, threads: Mapping[str, Messages], at: Callable[[str], None]) -> None:
        super().__init__(threads)
        self._at = at

    def _fetched(self, value: Any) -> Any:
        self._at("꺼낸 직후")
        return value

    def get(self, *args: Any) -> Any:
        return self._fetched(super().get(*args))

    def setdefault(self, *args: Any) -> Any:
        return self._fetched(super().setdefault(*args))

    def __getitem__(self, key: str) -> Any:
        return self._fetched(super().__getitem__(key))

    def __setitem__(self, key: str, value: Messages) -> None:
        self._at("넣기 직전")
        super().__setitem__(key, value)


def race(
    function: Function, shape: str, moment: str, tab_of_b: str, given: Details
) -> tuple[dict[str, Messages], dict[str, tuple[Any, Any]], bool]:
    """The threads afterwards, what each request returned, and whether B had to wait for A."""
    door, jobs, locks = threading.Barrier(2), list[Future[Any]](), dict[str, object]()
    held = False

    def request_b() -> Any:
        """Once more if refused, which shows a refusal that frees A's lock."""
        try:
            first = status_and_value(function(threads, locks, tab_of_b, "질문 B", Think()), given)
            return function(threads, locks, tab_of_b, "질문 B", Think()) if first[0] == 409 else first
        finally:
            with suppress(threading.BrokenBarrierError):
                door.wait()

    def at(now: str) -> None:
        """Hold A here until B has finished."""
        nonlocal held
        if now == moment and not held:
            held = True
            jobs.append(start(request_b))
            with suppress(threading.BrokenBarrierError):
                door.wait(PATIENCE_SECONDS)

    def result(job: Future[Any]) -> tuple[Any, Any]:
        if not wait([job], 3 * PATIENCE_SECONDS).done:
            fail("요청이 끝나지 않습니다. 풀리지 않는 잠금을 기다리고 있지 않은지 보세요.", given, id="deadlock")
        with trying(given):
            return status_and_value(job.result(), given)

    threads = _Watched({"탭1": make_history(shape)} if shape else {}, at)
    think = Think(lambda: at("답하는 중"))
    results = {"질문 A": result(start(lambda: function(threads, locks, "탭1", "질문 A", think)))}
    if moment == "답하는 중":
        asked_once(think, given)
    if jobs:  # a history that is changed in place is never put back
        results["질문 B"] = result(jobs[0])
    return dict(threads.items()), results, door.broken


def start(work: Callable[[], Any]) -> Future[Any]:
    """On a daemon thread, not in a pool, so that a deadlocked answer cannot keep the kernel from stopping."""
    job: Future[Any] = Future()

    def run() -> None:
        try:
            job.set_result(work())
        except BaseException as error:
            job.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return job
