"""Run a notebook from top to bottom, for `record` and `verify`."""

import html
import re
from collections.abc import Mapping
from pathlib import Path

from nbformat import NotebookNode

from haru_lib.base.kernel import CELL_SECONDS, kernel_in
from haru_lib.grading.assignment.versions import read_source


def run_notebook(
    path: Path, settings: Mapping[str, str], *, allow_errors: bool = False, seconds: int = CELL_SECONDS
) -> NotebookNode:
    """The notebook with its outputs. The file is not changed."""
    notebook = read_source(path, [])
    with kernel_in(path.parent, settings, allow_errors=allow_errors) as kernel:
        for cell in notebook.cells:
            kernel.run(cell, seconds)
    return notebook


def output_text(cell: NotebookNode) -> str:
    """What a reader sees under the cell, with single spaces in place of markup and line breaks."""
    parts = []
    for output in cell.get("outputs", []):
        data = output.get("data", {})
        markup = re.sub(r"(?s)<style.*?</style>|<[^>]+>", " ", data.get("text/html", ""))
        parts.append(output.get("text") or html.unescape(markup) or data.get("text/plain", ""))
    return " ".join(" ".join(parts).split())
