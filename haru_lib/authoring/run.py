"""Run a notebook from top to bottom with no browser."""

import html
import os
import re
from collections.abc import Mapping
from pathlib import Path

from nbclient import NotebookClient
from nbformat import NotebookNode

from haru_lib.grading.assignment.versions import read_source

CELL_TIMEOUT_SECONDS = 600


def run_notebook(path: Path, settings: Mapping[str, str], *, allow_errors: bool = False) -> NotebookNode:
    """The notebook with its outputs. A failing cell raises `CellExecutionError`; the file is not changed."""
    notebook = read_source(path, [])
    client = NotebookClient(
        notebook,
        timeout=CELL_TIMEOUT_SECONDS,
        allow_errors=allow_errors,
        shutdown_kernel="immediate",
        resources={"metadata": {"path": str(path.parent)}},
    )
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("HARU_", "NBGRADER_"))}
    client.extra_arguments = ["--log-level=ERROR"]  # or each kernel warns that its loopback ports are not encrypted
    client.execute(env={**environment, "HARU_STATIC": "1", **settings})
    return notebook


def output_text(cell: NotebookNode) -> str:
    """What a reader sees under the cell, with single spaces in place of markup and line breaks."""
    parts = []
    for output in cell.get("outputs", []):
        data = output.get("data", {})
        markup = re.sub(r"(?s)<style.*?</style>|<[^>]+>", " ", data.get("text/html", ""))
        parts.append(output.get("text") or html.unescape(markup) or data.get("text/plain", ""))
    return " ".join(" ".join(parts).split())
