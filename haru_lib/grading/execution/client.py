"""The grader's end of one kernel. It trusts the kernel with nothing: not to answer, nor to answer briefly."""

import contextlib
import json
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from typing import Any

import psutil
import zmq
from jupyter_client.session import DELIM, Session

from haru_lib.grading import GradingError
from haru_lib.grading.execution.job import Incident, Order, Outcome, Setup
from haru_lib.grading.execution.misconceptions import misconception_in, raised_in

START_SECONDS = 120
MAX_PROCESSES = 64
_GRACE_SECONDS = 2  # for an interrupt to work, and for output to follow the reply
_WATCH_SECONDS = 0.25
_STUDENTS = Order()
_MAX_FINDINGS, _MAX_FINDING_CHARS = 200, 300
_CUT = {"output_type": "stream", "name": "stdout", "text": "\n... 출력이 너무 길어 여기서 줄였습니다 ...\n"}


class Kernel:
    def __init__(self, pid: int, setup: Setup, stop: threading.Event, interrupt: Callable[[], None] | None = None):
        self._process = psutil.Process(pid)
        self._setup = setup
        self._stop = stop
        self._interrupt = interrupt or (lambda: self._process.send_signal(signal.SIGINT))
        self._shell: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.DEALER)
        self._iopub: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.SUB)
        self._poller = zmq.Poller()
        self.usable = True

    def connect(self, shell: str, iopub: str, key: str) -> None:
        self._session = Session(key=key.encode(), username="grader")
        self._iopub.subscribe(b"")
        for channel, address in ((self._shell, shell), (self._iopub, iopub)):
            channel.rcvhwm = 16
            channel.connect(address)
            self._poller.register(channel, zmq.POLLIN)
        deadline = time.monotonic() + START_SECONDS
        while not self._iopub.poll(100):  # ipykernel greets each subscriber; after that no output is lost
            if self._stop.is_set():
                raise CancelledError
            if not self._alive() or time.monotonic() > deadline:
                raise GradingError("a kernel did not start; check the installation with `haru doctor`")
        self._resting_mb = self._process.memory_info().rss >> 20

    def execute(self, code: str, seconds: float, order: Order = _STUDENTS, *, silent: bool = False) -> Outcome:
        content = {"code": code, "silent": silent, "allow_stdin": False, "stop_on_error": False}
        request = self._session.msg("execute_request", content, metadata={"haru": vars(order)})
        with contextlib.suppress(zmq.Again):  # a dead kernel is noticed below
            self._shell.send_multipart(self._session.serialize(request), zmq.NOBLOCK)
        cell = _RunningCell(request["msg_id"], _Outputs(self._setup.output_chars), time.monotonic() + seconds)
        while not cell.is_over:
            if self._stop.is_set():
                raise CancelledError
            self._listen(cell)
            self._watch(cell)

        reply, incident = cell.reply or {}, cell.incident
        if reply.get("ename") == "MemoryError":
            incident = incident or "out of memory"
        # What a runaway cell piled up would starve the cells after it.
        if cell.reply is None or (incident and self._used()[0] > self._setup.memory_mb / 4):
            self.usable = False
        error = self._error(reply, incident)
        misconception, raised = misconception_in(reply) or "", raised_in(reply)
        return Outcome(
            cell.outputs.kept, error, incident, misconception=misconception, raised=raised, **_findings(reply)
        )

    def _listen(self, cell: "_RunningCell") -> None:
        for channel, _ in self._poller.poll(50):
            kind, content = self._receive(channel, cell.request_id)
            if kind == "execute_reply" and channel is self._shell:
                cell.reply, cell.deadline = content, time.monotonic() + _GRACE_SECONDS
            elif kind == "status":
                cell.idle = content.get("execution_state") == "idle"
            else:
                cell.outputs.add(kind, content)

    def _watch(self, cell: "_RunningCell") -> None:
        """Give up on a cell past a limit. One that is only late is interrupted first."""
        now = time.monotonic()
        if cell.reply is None and now > cell.watched_at + _WATCH_SECONDS:
            cell.watched_at = now
            if fault := self._fault():
                cell.incident, cell.given_up = cell.incident or fault, True
        if now <= cell.deadline:
            return
        if cell.reply or cell.incident:
            cell.given_up = True
        else:
            cell.incident, cell.deadline = "timed out", now + _GRACE_SECONDS
            with contextlib.suppress(psutil.Error, OSError):
                self._interrupt()

    def _receive(self, channel: zmq.Socket[bytes], request_id: str) -> tuple[str, dict[str, Any]]:
        frames = channel.recv_multipart(copy=False)
        if channel is self._iopub and sum(map(len, frames)) > 20 * self._setup.output_chars + 10_000:
            return "oversized", {}
        parts = [frame.bytes for frame in frames]
        try:  # not with the slow Session.deserialize: dates are of no use, and a student can forge the signature
            _, header, parent, _, content = parts[parts.index(DELIM) + 1 :][:5]
            if json.loads(parent).get("msg_id") == request_id:
                return json.loads(header)["msg_type"], dict(json.loads(content))
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            pass  # not a message of the protocol
        return "", {}

    def _error(self, reply: dict[str, Any], incident: Incident) -> dict[str, Any] | None:
        if incident:
            return {"ename": "Stopped", "evalue": incident, "traceback": [f"Stopped: {incident}"]}
        if reply.get("status") == "ok":
            return None
        most = self._setup.output_chars // 10
        name, value = str(reply.get("ename", "Error"))[:100], str(reply.get("evalue", ""))[:most]
        trace = "\n".join(map(str, reply.get("traceback") or [f"{name}: {value}"]))
        return {"ename": name, "evalue": value, "traceback": [trace[-most:]]}

    def _alive(self) -> bool:
        try:
            return bool(self._process.is_running() and self._process.status() != psutil.STATUS_ZOMBIE)
        except psutil.Error:
            return False

    def _family(self) -> list[psutil.Process]:
        try:
            return [self._process, *self._process.children(recursive=True)]
        except psutil.Error:
            return []

    def _used(self) -> tuple[int, int]:
        """Megabytes taken since the start, and the number of processes."""
        family, grown = self._family(), 0
        for process in family:
            with contextlib.suppress(psutil.Error):  # a forked child shares what the kernel began with
                grown += max(0, (process.memory_info().rss >> 20) - self._resting_mb)
        return grown, len(family)

    def _fault(self) -> Incident:
        megabytes, processes = self._used()
        if not self._alive() or processes > MAX_PROCESSES:
            return "crashed"
        return "out of memory" if megabytes > self._setup.memory_mb else ""

    def close(self, *, with_children: bool) -> None:
        for process in self._family() if with_children else [self._process]:
            with contextlib.suppress(psutil.Error):
                process.kill()
        if with_children and sys.platform != "win32":
            with contextlib.suppress(OSError):  # children that a crashed kernel left behind
                os.killpg(self._process.pid, signal.SIGKILL)
        self._shell.close(linger=0)
        self._iopub.close(linger=0)


def _findings(reply: dict[str, Any]) -> dict[str, Any]:
    """What the kernel's guard reported, cut down to short texts."""

    def short(text: object) -> str:
        return str(text).partition("\n")[0][:_MAX_FINDING_CHARS]

    def by_requirement(texts: dict[str, Any]) -> dict[str, str]:
        return {short(name): short(text) for name, text in list(texts.items())[:_MAX_FINDINGS]}

    match reply.get("haru"):
        case {
            "rebound": list(rebound),
            "replaced": list(replaced),
            "requirements": dict(advice),
            "mistakes": dict(ids),
        }:
            return {
                "rebound": list(map(short, rebound[:_MAX_FINDINGS])),
                "replaced": list(map(short, replaced[:_MAX_FINDINGS])),
                "requirements": by_requirement(advice),
                "mistakes": by_requirement(ids),
            }
    return {}


@dataclass
class _RunningCell:
    request_id: str
    outputs: "_Outputs"
    deadline: float
    watched_at: float = field(default_factory=time.monotonic)
    reply: dict[str, Any] | None = None
    idle: bool = False
    incident: Incident = ""
    given_up: bool = False

    @property
    def is_over(self) -> bool:
        return self.given_up or bool(self.reply and self.idle)


class _Outputs:
    """A cell's outputs, in forms that cannot sway nbgrader: it reads stderr as failure and a result as a score."""

    def __init__(self, room: int) -> None:
        self.kept: list[dict[str, Any]] = []
        self._room = room

    def add(self, kind: str, content: dict[str, Any]) -> None:
        if self._room < 0:
            return
        if kind == "stream":
            text = str(content.get("text", ""))
            self.kept.append({"output_type": "stream", "name": "stdout", "text": text[: self._room]})
            self._room -= max(len(text), 100)
        elif kind in ("display_data", "execute_result") and isinstance(content.get("data"), dict):
            # No HTML, SVG or script: Formgrader would run it with the instructor's rights.
            safe = ("text/plain", "image/png", "image/jpeg")
            data = {form: value for form, value in content["data"].items() if form in safe and isinstance(value, str)}
            self._room -= max(sum(map(len, data.values())), 100)
            if self._room >= 0:
                self.kept.append({"output_type": "display_data", "data": data, "metadata": {}})
        elif kind == "oversized":
            self._room = -1
        if self._room < 0:
            self.kept.append(dict(_CUT))
