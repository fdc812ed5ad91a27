"""A stand-in for the folder where a student works, so that what ran there runs here: for grading and its trial runs."""

import os
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from haru_lib.base.files import visible_files


def lay_out(course: Path, assignment: str, files: Mapping[str, bytes], data: Path) -> Path:
    """Returns `course`/work/`assignment`, which holds the instructor's `files` and has data/ two folders above."""
    work = course / "work" / assignment
    work.mkdir(parents=True)
    for name, content in files.items():
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        (work / name).write_bytes(content)
    is_read_only = sys.platform == "linux" and not os.access(data, os.W_OK)  # as in the sandbox, where a link is safe
    lend = os.symlink if is_read_only else shutil.copyfile
    for path in visible_files(data):
        target = course / "data" / path.relative_to(data)
        target.parent.mkdir(parents=True, exist_ok=True)
        lend(path, target)
    return work


def supporting_files(folder: Path) -> dict[str, bytes]:
    """What lies beside an assignment's notebook."""
    paths = [path for path in visible_files(folder) if path.suffix != ".ipynb"]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def ignore_stops(shell: Any) -> None:
    """In a kernel where nobody can answer a debugger, and where a stray exit() or restart is to end nothing."""
    import pdb

    from IPython.core import debugger

    def go_on(*args: object, **kwargs: object) -> None:
        pass

    sys.breakpointhook = pdb.set_trace = debugger.set_trace = go_on
    shell.debugger = shell.ask_exit = shell.kernel.do_shutdown = go_on
