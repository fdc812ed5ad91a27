"""Run a submission so that a runaway cell costs only itself."""

import time
from contextlib import ExitStack
from dataclasses import replace

from haru_lib.grading.code import definitions
from haru_lib.grading.execution.client import Kernel
from haru_lib.grading.execution.job import Job, Outcome, Step
from haru_lib.grading.execution.launch import Launcher

_WRITE_FILES = """
import pathlib
for name, data in files.items():
    pathlib.Path(name).parent.mkdir(parents=True, exist_ok=True)
    pathlib.Path(name).write_bytes(data)
"""
_SHORT_SECONDS = 1  # for each added cell, once their shared time is spent


def run(job: Job, launcher: Launcher) -> list[Outcome]:
    """One outcome for each step. When a step takes the kernel down, a new one catches up and goes on without it."""
    with ExitStack() as cleanup:
        session = _Session(job, launcher, cleanup)
        return [session.run(step) for step in job.steps]


class _Session:
    def __init__(self, job: Job, launcher: Launcher, cleanup: ExitStack) -> None:
        self._files = job.files
        self._launcher = launcher
        self._cleanup = cleanup
        self._kernel: Kernel | None = None
        self._history: list[Step] = []  # what a new kernel has to run again
        self._added_seconds = launcher.setup.added_cells_seconds

    def run(self, step: Step) -> Outcome:
        outcome = self._execute(self._ready_kernel(), step)
        if step.role != "test":  # a function keeps its marks although the line below it ran away
            self._history.append(Step(step.role, definitions(step.code)) if outcome.incident else step)
        return outcome

    def _ready_kernel(self) -> Kernel:
        while self._kernel is None or not self._kernel.usable:
            self._cleanup.close()
            self._kernel = self._cleanup.enter_context(self._launcher.kernel())
            if self._files:
                code = f"exec({_WRITE_FILES!r}, {{'files': {self._files!r}}})"
                self._kernel.execute(code, self._launcher.setup.cell_seconds, silent=True)
            for index, step in enumerate(self._history):
                self._execute(self._kernel, step)
                if not self._kernel.usable:
                    del self._history[index]
                    break
        return self._kernel

    def _execute(self, kernel: Kernel, step: Step) -> Outcome:
        seconds = self._launcher.setup.cell_seconds
        if step.role == "added":
            seconds = min(seconds, max(self._added_seconds, _SHORT_SECONDS))
        started = time.monotonic()
        outcome = kernel.execute(step.code, seconds) if step.code.strip() else Outcome()
        if step.hidden and outcome.error is None:
            rest = kernel.execute(step.hidden, seconds)
            outcome = replace(rest, outputs=outcome.outputs + rest.outputs, in_hidden=True)
        if step.role == "added":
            self._added_seconds -= time.monotonic() - started
        return outcome
