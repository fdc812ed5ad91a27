"""A notebook's cells as plain JSON, and how one that was handed out is known again."""

import json
from typing import Any

from haru_lib.base.text import decode
from haru_lib.grading.handing_out.manifest import checksum
from haru_lib.grading.repair.notebook_file import check_size, essence, read_cells

Cell = dict[str, Any]
Notebook = dict[str, Any]


def read_notebook(data: bytes) -> Notebook:
    """With nothing left out, unlike `read_cells`. Raises Unreadable."""
    check_size(len(data))
    read_cells(data)
    notebook: Notebook = json.loads(decode(data)[0].rstrip("\0\x1a"), strict=False)
    for cell in notebook["cells"]:
        cell.setdefault("cell_type", "code")
        if not isinstance(cell.get("metadata"), dict):
            cell["metadata"] = {}
    return notebook


def notebook_bytes(notebook: Notebook) -> bytes:
    return f"{json.dumps(notebook, ensure_ascii=False, indent=1)}\n".encode(errors="backslashreplace")


def text(cell: Cell) -> str:
    source = cell.get("source") or ""
    return "".join(map(str, source)) if isinstance(source, list) else str(source)


def wording(cell: Cell) -> str:
    return essence(text(cell))


def cell_id(cell: Cell) -> str:
    """Colab keeps it in the metadata."""
    return str(cell.get("id") or cell["metadata"].get("id") or "")


def nbgrader(cell: Cell) -> dict[str, Any]:
    found = cell["metadata"].get("nbgrader")
    return found if isinstance(found, dict) else {}


def grade_id(cell: Cell) -> str:
    return str(nbgrader(cell).get("grade_id") or "")


def is_answer(cell: Cell) -> bool:
    return bool(nbgrader(cell).get("solution"))


def fingerprints(notebook: Notebook) -> set[str]:
    return {_fingerprint(grade_id(cell) or cell_id(cell), cell) for cell in notebook["cells"]}


def is_among(cell: Cell, known: set[str]) -> bool:
    """A cell that was handed out without an id has been given one by the student's editor."""
    return any(_fingerprint(name, cell) in known for name in (grade_id(cell), cell_id(cell), ""))


def matches_its_checksum(cell: Cell) -> bool:
    """nbgrader's own record of a cell as it was handed out."""
    if not {"checksum", "grade_id"} <= nbgrader(cell).keys():
        return False
    from nbformat import from_dict  # here, since a start without an update should not wait for these
    from nbgrader.utils import compute_checksum

    return bool(compute_checksum(from_dict(cell | {"source": text(cell)})) == nbgrader(cell)["checksum"])


def _fingerprint(name: str, cell: Cell) -> str:
    return checksum(f"{name}\n{wording(cell)}".encode(errors="replace"))[:12]
