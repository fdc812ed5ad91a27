"""The kernel that runs students' code: ipykernel with capped output, limits and a guard."""

import functools
import gc
import os
import sys
from typing import Any

sys.modules.setdefault("debugpy", None)  # type: ignore[arg-type]  # slow to load, and nobody can attach
gc.set_threshold(20_000)  # a kernel is short-lived, and most of what it makes is modules, which stay

import zmq  # noqa: E402
from ipykernel.iostream import OutStream  # noqa: E402
from ipykernel.ipkernel import IPythonKernel  # noqa: E402
from ipykernel.kernelapp import IPKernelApp  # noqa: E402
from traitlets.config import Config  # noqa: E402

from haru_lib.grading.execution import misconceptions  # noqa: E402
from haru_lib.grading.execution.guard import Guard  # noqa: E402
from haru_lib.grading.execution.job import Order  # noqa: E402
from haru_lib.grading.execution.surroundings import keep_the_stack, keeping_the_streams  # noqa: E402


class CappedStream(OutStream):
    """Drops a cell's text past the limit where it is written, so that a flood fills nobody's memory."""

    limit = 0
    _cell = None
    _written = 0
    _is_flushed = True

    def write(self, string: str) -> int | None:  # type: ignore[override]
        cell = self.parent_header.get("msg_id")
        if cell != self._cell:
            self._cell, self._written = cell, 0
        if self._written <= self.limit:  # one character too many tells the grader that text was cut
            super().write(string[: self.limit + 1 - self._written])
            self._is_flushed = False
        self._written += len(string)
        return len(string)

    def flush(self) -> None:
        """A flush waits for another thread. Each cell ends in four, mostly with nothing to send."""
        if not self._is_flushed:
            self._is_flushed = True
            super().flush()  # type: ignore[no-untyped-call]

    def close(self) -> None:
        """A cell may take it for the file that an earlier cell put in its place."""


class GuardedKernel(IPythonKernel):
    """Takes the grader's order from a request's metadata, and adds its findings to the reply."""

    guard: Guard

    async def do_execute(self, *args: Any, cell_meta: Any = None, **kwargs: Any) -> dict[str, Any]:
        with self.guard.around(Order(**cell_meta["haru"])) as findings, keeping_the_streams():
            reply: dict[str, Any] = await super().do_execute(*args, **kwargs)  # type: ignore[no-untyped-call]
        return reply | {"haru": findings}

    def _publish_execute_input(self, code: str, parent: Any, execution_count: int) -> None:
        """Private in ipykernel. The grader knows what it sent."""

    def _publish_status(self, status: str, channel: str, parent: Any = None) -> None:
        """Private too. The grader waits only for the end of a cell."""
        if status != "busy":
            super()._publish_status(status, channel, parent)  # type: ignore[no-untyped-call]


class GradingKernel(IPKernelApp):
    def init_heartbeat(self) -> None:
        """The grader watches the process instead."""

    def load_config_file(self, *args: Any, **kwargs: Any) -> None:
        """No machine's IPython settings may change a score."""

    def parse_command_line(self, argv: Any = None) -> None:
        """There is none, and its parser is slow to build."""


class ForkedKernel(GradingKernel):
    """Listens on sockets that the grader opened, so it shares no file and no network with the outside."""

    listeners: dict[int, int]  # descriptor by ZeroMQ socket type

    def _try_bind_socket(self, s: zmq.Socket[bytes], port: int) -> int:
        """Private in ipykernel, which has no setting for a socket that is open already."""
        if s is self.shell_socket or s is self.iopub_socket:
            s.setsockopt(zmq.USE_FD, self.listeners[s.socket_type])
            s.bind(f"ipc://inherited-{s.socket_type}")
        return 1

    def init_connection_file(self) -> None:
        """There is none: the grader chose the sockets and the key."""

    def write_connection_file(self, **kwargs: Any) -> None:
        """As above."""


def serve(app: GradingKernel, *, memory_mb: int, disk_mb: int, output_chars: int) -> None:
    CappedStream.limit = output_chars
    config = Config()
    config.HistoryManager.enabled = False
    config.InteractiveShell.xmode = "Plain"
    config.InteractiveShell.colors = "nocolor"
    config.Kernel._execute_sleep = 0  # private; a pause after each cell for its output, which the grader awaits anyway
    app.update_config(config)
    app.outstream_class = f"{__name__}.CappedStream"
    app.kernel_class = GuardedKernel
    app.capture_fd_output = False
    app.initialize([])  # type: ignore[no-untyped-call]
    misconceptions.load_ipython_extension(app.shell)
    _tokenize_once(app.shell)
    app.kernel.guard = Guard(app.shell)
    keep_the_stack()
    _limit(memory_mb, disk_mb)
    app.start()  # type: ignore[no-untyped-call]


def _tokenize_once(shell: Any) -> None:
    """IPython looks for its own syntax twice in each run of a cell, and a test runs several times."""
    transformers = shell.input_transformer_manager
    transform = transformers.do_token_transforms
    remembered = functools.cache(lambda *lines: transform(list(lines)))
    transformers.do_token_transforms = lambda lines: remembered(*lines)


def _limit(memory_mb: int, disk_mb: int) -> None:
    if sys.platform == "win32":
        return
    import resource

    import psutil

    wanted = {resource.RLIMIT_FSIZE: disk_mb << 20, resource.RLIMIT_CORE: 0}
    if sys.platform == "linux":  # elsewhere only the grader's watch on memory applies
        wanted[resource.RLIMIT_DATA] = psutil.Process().memory_info().data + (memory_mb << 20)
    for kind, most in wanted.items():
        ceiling = resource.getrlimit(kind)[1]
        if ceiling == resource.RLIM_INFINITY or most < ceiling:
            resource.setrlimit(kind, (most, most))


if __name__ == "__main__":
    connection_file, memory, disk, output = sys.argv[1:]
    plain = GradingKernel.instance(connection_file=os.path.abspath(connection_file))
    serve(plain, memory_mb=int(memory), disk_mb=int(disk), output_chars=int(output))
