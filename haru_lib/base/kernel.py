"""Run one's own cells in a real kernel, with no browser. Grading has kernels of its own, which trust nothing."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nbclient import NotebookClient
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_notebook

CELL_SECONDS = 600

_OPTIONS = [
    "--log-level=ERROR",  # or each kernel warns that its loopback ports are not encrypted
    "--HistoryManager.enabled=False",
    "--InteractiveShell.cache_size=0",  # or each reset collects garbage, which is slow
]


class KernelLost(RuntimeError):
    """A cell ended the kernel, or did not end in time."""


class Kernel:
    def __init__(self, extensions: Sequence[str], *, allow_errors: bool) -> None:
        self._reply: dict[str, Any] = {}
        self.client = NotebookClient(
            new_notebook(cells=[new_code_cell()]),  # room for the cell that is running
            allow_errors=allow_errors,
            shutdown_kernel="immediate",
            extra_arguments=[*_OPTIONS, *(f"--ext={name}" for name in extensions)],
            on_cell_executed=lambda execute_reply, **_: self._reply.update(execute_reply["content"]),
        )

    def run(self, cell: NotebookNode, seconds: int = CELL_SECONDS) -> dict[str, Any]:
        """Give the cell its outputs, and return the kernel's reply. That is empty if there was no code to run."""
        self._reply, self.client.timeout = {}, seconds
        try:
            self.client.execute_cell(cell, 0)
        except DeadKernelError:
            raise KernelLost(f"the kernel died in this cell:\n{cell.source[:300]}") from None
        except CellTimeoutError:
            raise KernelLost(f"this cell did not end in {seconds} s:\n{cell.source[:300]}") from None
        return self._reply


@contextmanager
def kernel_in(
    folder: Path, settings: Mapping[str, str], *, allow_errors: bool = False, extensions: Sequence[str] = ()
) -> Iterator[Kernel]:
    """Without `allow_errors`, a failing cell raises `CellExecutionError`."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("HARU_", "NBGRADER_"))}
    kernel = Kernel(extensions, allow_errors=allow_errors)
    with kernel.client.setup_kernel(cwd=str(folder), env={**environment, "HARU_STATIC": "1", **settings}):
        yield kernel
