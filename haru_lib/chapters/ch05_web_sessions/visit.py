"""One request to a student's handler, on a thread that a check can stop at any step and can see waiting for a lock."""

import dis
import inspect
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from types import FrameType
from typing import Any, Literal

# A wait for a lock is seen at once. Only another kind, such as a loop that sleeps, is given up on after this long.
# It is counted in naps and not read from the clock, so a busy or suspended machine stretches it.
PATIENCE_SECONDS = 3
_NAP_SECONDS = 0.004

_LOCKS = (type(threading.Lock()), type(threading.RLock()))

Moment = str | int  # a name that the stage announces, or the number of a step in the student's code
State = Literal["done", "held", "waiting"]


class Visit:
    """`work` calls `handler`. A step is the start of one of its lines, or the return of a built-in that it called."""

    def __init__(self, handler: Callable[..., Any], work: Callable[[], Any], until: Moment | None = None) -> None:
        self.outcome: Future[Any] = Future()
        self._module = getattr(inspect.unwrap(handler), "__module__", None)
        self._until, self._steps = until, 0
        self._is_held = self._is_abandoned = False
        self._acquiring: object = None  # a new object for each call of a lock's `acquire`, while it lasts
        self._stopped, self._gate = threading.Event(), threading.Semaphore(0)
        # A daemon, so that a deadlocked answer cannot keep the kernel from stopping.
        self._thread = threading.Thread(target=self._run, args=[work], daemon=True)

    def start(self) -> State:
        self._thread.start()
        return self.settle()

    def reach(self, moment: Moment) -> None:
        """Called on the request's own thread, which stays here if this is the moment to hold it."""
        if moment == self._until and threading.current_thread() is self._thread:
            self._until, self._is_held = None, True
            self._stopped.set()
            self._gate.acquire()

    def go(self, until: Moment | None = None) -> None:
        self._until = until
        if self._is_held:
            self._is_held = False
            self._stopped.clear()
            self._gate.release()

    def settle(self) -> State:
        """Run until it cannot. Ask only while every other request stands still, or a wait may be about to end."""
        before = None
        for _ in range(round(PATIENCE_SECONDS / _NAP_SECONDS)):
            if self._stopped.wait(_NAP_SECONDS):
                return "done" if self.outcome.done() else "held"
            now = self._lock_wait()
            if now and now == before:
                break
            before = now
        return "waiting"

    def finishes(self) -> bool:
        """For after a wait, which looks the same until the system wakes the thread. So only patience can tell."""
        for _ in range(round(PATIENCE_SECONDS / _NAP_SECONDS)):
            if self.outcome.done():
                return True
            self._thread.join(_NAP_SECONDS)
        return False

    def abandon(self) -> None:
        """End it at its next line, or an endless loop would slow every later check."""
        self._is_abandoned = True
        self.go()

    def _lock_wait(self) -> tuple[object, ...] | None:
        """Where the student's code is inside a lock, if it is.

        Taking a free lock, or failing to with `blocking=False`, lets no other Python thread run. So a thread that can
        be seen there at all is waiting, however slow the machine is.
        """
        acquiring = self._acquiring
        frame = sys._current_frames().get(self._thread.ident or 0)
        if frame is None or not self._is_students(frame):
            return None
        position = frame.f_lasti
        if acquiring or dis.opname[frame.f_code.co_code[position]] == "BEFORE_WITH":
            return acquiring, frame, position
        return None

    def _run(self, work: Callable[[], Any]) -> None:
        on_line, on_builtin = self._on_line, self._on_builtin  # kept, as Python 3.11 may still call a hook it dropped
        sys.settrace(on_line)
        sys.setprofile(on_builtin)
        try:
            self.outcome.set_result(work())
        except BaseException as error:
            self.outcome.set_exception(error)
        self._stopped.set()

    def _on_line(self, frame: FrameType, event: str, _: object) -> Any:
        if not self._is_students(frame):
            return None
        if event == "line":
            self._step()
        return self._on_line

    def _on_builtin(self, frame: FrameType, event: str, builtin: Any) -> None:
        self._acquiring = None
        if event == "c_call" and isinstance(getattr(builtin, "__self__", None), _LOCKS):
            self._acquiring = object()
        elif event == "c_return" and self._is_students(frame):
            self._step()

    def _step(self) -> None:
        if self._is_abandoned:
            raise SystemExit
        self._steps += 1
        self.reach(self._steps)

    def _is_students(self, frame: FrameType) -> bool:
        return frame.f_globals.get("__name__") == self._module
