"""Running many jobs at once on this machine."""

import os
import re
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Protocol

import psutil

from haru_lib.base.files import digest, visible_files
from haru_lib.base.folder import LIBRARY, data_of
from haru_lib.grading.execution import runner
from haru_lib.grading.execution.job import Job, Outcome, Setup
from haru_lib.grading.execution.launch import Launcher


class Pool(Protocol):
    workers: int
    unconfined_because: str

    def submit(self, job: Job) -> Future[list[Outcome]]: ...

    def close(self) -> None: ...


class LocalPool:
    """The kernels do the work; a thread for each only talks to it."""

    def __init__(self, setup: Setup, workers: int = 0) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self.workers = workers or max(1, min(cores, (psutil.virtual_memory().total >> 20) // setup.memory_mb))
        self._launcher = Launcher(setup)
        self.unconfined_because = self._launcher.unconfined_because
        self._threads = ThreadPoolExecutor(self.workers)

    def submit(self, job: Job) -> Future[list[Outcome]]:
        return self._threads.submit(runner.run, job, self._launcher)

    def close(self) -> None:
        self._launcher.stop.set()
        self._threads.shutdown(cancel_futures=True)
        self._launcher.close()


def library_digest() -> str:
    """Changes with any code of haru_lib, since a mended check can change a score."""
    code = [path for path in LIBRARY.rglob("*") if path.suffix in (".py", ".toml")]
    # A wheel also carries the course, a checkout has JupyterLab's checkpoints, and Windows sorts paths without case.
    own = [path for path in code if not re.search(r"^template/|(^|/)\.", path.relative_to(LIBRARY).as_posix())]
    return digest(LIBRARY, sorted(own, key=Path.as_posix))


def data_files(setup: Setup) -> tuple[Path, list[Path]]:
    folder = Path(setup.data or data_of(None))
    return folder, visible_files(folder)
