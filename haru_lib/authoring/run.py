"""Run an author's cells with no browser: the one way for `record` and `verify`. Grading has kernels of its own."""

import html
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nbclient import NotebookClient
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_notebook

from haru_lib.grading import GradingError
from haru_lib.grading.assignment.versions import read_source
from haru_lib.grading.execution import misconceptions

CELL_TIMEOUT_SECONDS = 600

_KERNEL_OPTIONS = [
    "--log-level=ERROR",  # or each kernel warns that its loopback ports are not encrypted
    "--HistoryManager.enabled=False",
    "--InteractiveShell.cache_size=0",  # or each reset collects garbage, which is slow
    f"--ext={misconceptions.__name__}",
]


class Kernel:
    def __init__(self, *, allow_errors: bool) -> None:
        self._reply: dict[str, Any] = {}
        self.client = NotebookClient(
            new_notebook(cells=[new_code_cell()]),  # room for the cell that is running
            timeout=CELL_TIMEOUT_SECONDS,
            interrupt_on_timeout=True,
            allow_errors=allow_errors,
            shutdown_kernel="immediate",
            extra_arguments=_KERNEL_OPTIONS,
            on_cell_executed=lambda execute_reply, **_: self._reply.update(execute_reply["content"]),
        )

    def run(self, cell: NotebookNode) -> dict[str, Any]:
        """Give the cell its outputs, and return the kernel's reply. That is empty if there was no code to run."""
        self._reply = {}
        try:
            self.client.execute_cell(cell, 0)
        except DeadKernelError:
            raise GradingError(f"the kernel died in this cell:\n{cell.source[:300]}") from None
        return self._reply


@contextmanager
def kernel_in(folder: Path, settings: Mapping[str, str], *, allow_errors: bool = False) -> Iterator[Kernel]:
    """Without `allow_errors`, a failing cell raises `CellExecutionError`."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("HARU_", "NBGRADER_"))}
    kernel = Kernel(allow_errors=allow_errors)
    with kernel.client.setup_kernel(cwd=str(folder), env={**environment, "HARU_STATIC": "1", **settings}):
        yield kernel


def run_notebook(path: Path, settings: Mapping[str, str], *, allow_errors: bool = False) -> NotebookNode:
    """The notebook with its outputs. The file is not changed."""
    notebook = read_source(path, [])
    with kernel_in(path.parent, settings, allow_errors=allow_errors) as kernel:
        for cell in notebook.cells:
            kernel.run(cell)
    return notebook


def output_text(cell: NotebookNode) -> str:
    """What a reader sees under the cell, with single spaces in place of markup and line breaks."""
    parts = []
    for output in cell.get("outputs", []):
        data = output.get("data", {})
        markup = re.sub(r"(?s)<style.*?</style>|<[^>]+>", " ", data.get("text/html", ""))
        parts.append(output.get("text") or html.unescape(markup) or data.get("text/plain", ""))
    return " ".join(" ".join(parts).split())
