"""In the kernel: make it like the folder where the student worked, so that what ran there runs here."""

import contextlib
import gc
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from haru_lib.base.folder import data_folder
from haru_lib.base.scratch import ignore_stops, lay_out


def move_in(shell: Any, folder: str, files: Mapping[str, bytes], imports: Sequence[str]) -> None:
    """Into work/FOLDER/ of a scratch course, with the instructor's files beside the notebook and data/ two above."""
    work = lay_out(Path.cwd() / "course", folder, files, data_folder())
    os.chdir(work)

    sys.path.append(str(work))  # last, so that no file there can stand in for the library
    shell.events.register("pre_execute", lambda: sys.path_importer_cache.pop(str(work), None))  # a cell may write one
    gc.disable()  # collecting while modules load would find nothing, and slow them down
    for statement in imports:  # before any student's cell, so that what they import is seen unchanged
        with contextlib.suppress(Exception):  # the notebook's own cell will report it
            exec(statement, {})
    gc.freeze()
    gc.enable()
    shell.kernel.guard.callers.folder = str(work)
    originals = shell.kernel.guard.originals
    originals.helpers = {name.removesuffix(".py").removesuffix("/__init__").replace("/", ".") for name in files}
    originals.remember({})
    shell.kernel.guard.surroundings.remember()
    ignore_stops(shell)
