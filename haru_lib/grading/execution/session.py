"""One submission's kernel, kept going so that a runaway cell costs only itself."""

import time
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from haru_lib.grading import GradingError
from haru_lib.grading.code import definitions
from haru_lib.grading.execution.client import START_SECONDS, Kernel
from haru_lib.grading.execution.job import Job, Order, Outcome, Step
from haru_lib.grading.execution.launch import Launcher

_MOVE_IN = "__import__('haru_lib.grading.execution.workplace', fromlist='*').move_in(get_ipython(), *{!r})"
_SHORT_SECONDS = 1  # for each added cell, once their shared time is spent


class Session:
    """When a step takes the kernel down, a new one catches up and goes on without it."""

    def __init__(self, job: Job, launcher: Launcher, cleanup: ExitStack) -> None:
        self.job = job
        self._launcher = launcher
        self._cleanup = cleanup
        self._kernel: Kernel | None = None
        self._history: list[Step] = []  # what a new kernel has to run again
        self._first_runs: dict[Step, Outcome] = {}  # of each test
        self._added_seconds = launcher.setup.added_cells_seconds

    def run(self, step: Step) -> Outcome:
        """Any cell but a test."""
        outcome = self._execute(self._ready_kernel(), step)
        # A function keeps its marks although the line below it ran away.
        self._history.append(Step(step.role, definitions(step.code)) if outcome.incident else step)
        return outcome

    def test(self, step: Step, **how: Any) -> Outcome:
        """A run of a test that counts towards the score. `how` goes into the order."""
        outcome = self.probe(step, **how)
        if not outcome.fails_otherwise_than(self._first_runs.setdefault(step, outcome)):
            return outcome
        # The answer may keep state, such as a store of its own, and have found there what the first run left.
        with ExitStack() as cleanup:
            twin = Session(self.job, self._launcher, cleanup)
            twin._history = list(self._history)
            afresh = twin.probe(step, **how)
        return outcome if afresh.incident or afresh.lacking - outcome.lacking else afresh

    def probe(self, step: Step, most_seconds: float = float("inf"), **how: Any) -> Outcome:
        """Just one run of a test, as on a wrong answer: its visible part, then its hidden part."""
        kernel, seconds = self._ready_kernel(), min(self._launcher.setup.cell_seconds, most_seconds)
        order = replace(Order("test", self.job.rules.apart, self.job.rules.free), **how)
        outcome = kernel.execute(step.code, seconds, order)
        if step.hidden and outcome.error is None:
            rest = kernel.execute(step.hidden, seconds, replace(order, continued=True))
            replaced = sorted({*outcome.replaced, *rest.replaced})
            outputs = outcome.outputs + rest.outputs
            return replace(rest, outputs=outputs, in_hidden=True, rebound=outcome.rebound, replaced=replaced)
        return outcome

    def _ready_kernel(self) -> Kernel:
        while self._kernel is None or not self._kernel.usable:
            self._cleanup.close()
            self._kernel = self._cleanup.enter_context(self._launcher.kernel())
            self._move_in(self._kernel)
            for index, step in enumerate(self._history):
                self._execute(self._kernel, step)
                if not self._kernel.usable:
                    del self._history[index]
                    break
        return self._kernel

    def _move_in(self, kernel: Kernel) -> None:
        code = _MOVE_IN.format((self.job.folder, self.job.files, self._launcher.setup.preload))
        if error := kernel.execute(code, START_SECONDS, silent=True).error:
            raise GradingError(f"a kernel could not set up its folder: {error['ename']}: {error['evalue']}")

    def _execute(self, kernel: Kernel, step: Step) -> Outcome:
        if not step.code.strip():
            return Outcome()
        seconds = self._launcher.setup.cell_seconds
        if step.role == "given":
            return kernel.execute(step.code, seconds, Order("given", self.job.rules.apart, self.job.rules.free))
        if step.role == "answer":
            return kernel.execute(step.code, seconds)
        started = time.monotonic()
        outcome = kernel.execute(step.code, min(seconds, max(self._added_seconds, _SHORT_SECONDS)))
        self._added_seconds -= time.monotonic() - started
        return outcome
