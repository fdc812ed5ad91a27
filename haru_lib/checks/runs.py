"""What each cell of this notebook last ran.

A kernel keeps an old answer's variables after the cell has been broken or rewritten. This is how `progress` knows.
"""

import symtable
import sys
import time
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary


@dataclass(frozen=True)
class Run:
    source: str
    error: type[BaseException] | None
    at: float


@dataclass
class Runs:
    latest: dict[str, Run] = field(default_factory=dict)  # by cell id, which not every front end sends
    _names: dict[str, set[str]] = field(default_factory=dict)  # that each cell defines now
    _ever: dict[str, set[str]] = field(default_factory=dict)  # and has ever defined
    _passes: set[str] | None = None  # what the running cell's checks have said

    def begin(self, _info: Any) -> None:
        self._passes = set()

    def is_news(self, passed: str) -> bool:
        """A test cell may call one check many times. Its line is worth reading once."""
        if self._passes is None:
            return True
        is_new = passed not in self._passes
        self._passes.add(passed)
        return is_new

    def note(self, result: Any) -> None:
        self._passes = None
        if result is None or not (cell := result.info.cell_id):
            return
        error = result.error_before_exec or result.error_in_exec
        self.latest[cell] = Run(result.info.raw_cell, type(error) if error else None, time.time())
        self._names[cell] = _defined(getattr(result.info, "transformed_cell", None) or result.info.raw_cell)
        self._ever.setdefault(cell, set()).update(self._names[cell])

    def left_over(self, cell: str) -> set[str]:
        """Names that an earlier version of this cell defined, and that no cell defines any more."""
        return self._ever.get(cell, set()).difference(*self._names.values())


_by_shell: WeakKeyDictionary[Any, Runs] = WeakKeyDictionary()


def watch_cells() -> Runs:
    """The record of this kernel, kept from the first call on. Outside IPython it stays empty."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is None:
        return Runs()
    if shell not in _by_shell:
        _by_shell[shell] = Runs()
        shell.events.register("pre_run_cell", _by_shell[shell].begin)
        shell.events.register("post_run_cell", _by_shell[shell].note)
    return _by_shell[shell]


def _defined(source: str) -> set[str]:
    try:
        symbols = symtable.symtable(source, "<cell>", "exec").get_symbols()
    except (SyntaxError, ValueError, RecursionError):
        return set()
    return {symbol.get_name() for symbol in symbols if symbol.is_assigned() or symbol.is_imported()}
