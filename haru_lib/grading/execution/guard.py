"""In the kernel: run each cell as the grader's order says, and report what stood around a test."""

import contextlib
from collections.abc import Iterator
from typing import Any

from haru_lib.base.equality import examining
from haru_lib.base.tally import Tally, counting
from haru_lib.grading.execution import callers
from haru_lib.grading.execution.job import Order
from haru_lib.grading.execution.names import Given, Names
from haru_lib.grading.execution.originals import Originals
from haru_lib.grading.execution.surroundings import LABELS, Surroundings
from haru_lib.grading.execution.tables import Tables

Findings = dict[str, Any]


class _Module:
    """IPython takes a cell's globals from a module, and a real one cannot be given another dictionary."""


class Guard:
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._given = Given(shell.user_ns)
        self.callers = callers.Callers(shell.user_ns)
        self.originals = Originals(shell)
        self.surroundings = Surroundings()
        self._tables = Tables()
        self._tally, self._names = Tally(), Names({})  # of the test that is running

    @contextlib.contextmanager
    def around(self, order: Order) -> Iterator[Findings]:
        """The findings are filled in when the cell has ended."""
        findings: Findings = {}
        if order.kind == "student":
            yield findings
        elif order.kind == "given":
            with self._given_cell(order):
                yield findings
        else:
            with self._test(order, findings):
                yield findings

    @contextlib.contextmanager
    def _given_cell(self, order: Order) -> Iterator[None]:
        with self.originals.restored(order.free), self.surroundings.lent(LABELS.difference(order.free)):
            if order.apart:
                with self._given.defining(order.free) as names, self._seeing(names):
                    yield
            else:
                yield
            self.originals.remember(self._given.values)
            self._tables.remember(self.originals.helpers, self._given.values.values())
            self.surroundings.remember()

    @contextlib.contextmanager
    def _test(self, order: Order, findings: Findings) -> Iterator[None]:
        changed = [] if order.continued else [*self._given.changed(), *self.surroundings.changed()]
        findings["rebound"] = [name for name in changed if name not in order.free]
        if not order.continued:
            self._tally = Tally(order.forgiving)
        with contextlib.ExitStack() as stack:
            if order.restored:
                stack.enter_context(self.originals.restored(order.free))
            if order.apart:
                stack.enter_context(self._seeing(self._names_for(order)))
                findings["rebound"] += stack.enter_context(self._tables.restored(order.free))
            stack.enter_context(self._given.lent(order.lent))
            stack.enter_context(self.surroundings.lent(order.lent))
            self.callers.were_read = False
            with counting(self._tally), examining():
                yield
            # Of a stand-in, only its verdict is of use, and the search is a tenth of a short test's time.
            findings["replaced"] = self._replaced(order.free) if order.stand_in is None else []
        self._given.keep_own_state()
        failures = self._tally.failures
        findings["requirements"] = {name: str(failure or "") for name, failure in failures.items()}
        findings["mistakes"] = {name: getattr(it, "misconception", "") for name, it in failures.items() if it}

    def _replaced(self, free: tuple[str, ...]) -> list[str]:
        labels = sorted({change.label for change in self.originals.changes(free)})
        if self.callers.were_read and callers.LABEL not in free:
            labels.append(callers.LABEL)
        return labels

    def _names_for(self, order: Order) -> Names:
        if not order.continued:
            self._names = self._given.for_a_test(order.free) if order.stand_in is None else self._standing_in(order)
        return self._names

    def _standing_in(self, order: Order) -> Names:
        names = self._given.alone(order.free)
        with contextlib.suppress(BaseException):  # the test then fails for want of a name, which proves nothing
            exec(order.stand_in or "", names)
        return names

    @contextlib.contextmanager
    def _seeing(self, names: Names) -> Iterator[None]:
        shell, module = self._shell, _Module()
        module.__dict__ = names
        theirs = shell.user_module, shell.user_ns
        shell.user_module, shell.user_ns = module, names
        try:
            yield
        finally:
            shell.user_module, shell.user_ns = theirs
