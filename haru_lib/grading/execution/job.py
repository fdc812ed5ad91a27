"""What goes to a worker and what comes back: plain data, so that it can cross a network."""

from dataclasses import dataclass, field
from typing import Any, Literal

Incident = Literal["", "timed out", "crashed", "out of memory"]


@dataclass(frozen=True)
class Setup:
    """How the kernels of one assignment are started and limited."""

    kernel: str = "auto"
    cell_seconds: float = 30
    added_cells_seconds: float = 60
    memory_mb: int = 1024
    disk_mb: int = 100
    output_chars: int = 100_000
    preload: tuple[str, ...] = ()  # import statements
    data: str = ""  # the course's own data/ folder
    private: tuple[str, ...] = ()  # folders to hide even when they lie inside a visible one


@dataclass(frozen=True)
class Step:
    role: Literal["given", "answer", "added", "test"]
    code: str
    hidden: str = ""  # the rest of a test, run only when `code` has passed


@dataclass(frozen=True)
class Job:
    steps: list[Step]
    files: dict[str, bytes]  # the instructor's, for the working folder


@dataclass
class Outcome:
    """One step's result. `error` is None only if the kernel itself replied that the code ran to its end."""

    outputs: list[dict[str, Any]] = field(default_factory=list)
    error: dict[str, Any] | None = None  # ename, evalue, traceback
    incident: Incident = ""
    in_hidden: bool = False
    misconception: str = ""  # its id, if a check failed and gave one
