"""What goes to a worker and what comes back: plain data, so that it can cross a network."""

import re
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
    # For a test: known wrong answers. After a pass it is run on the first of them, and has to fail.
    decoys: tuple[str, ...] = ()
    starter: str = ""  # for a test in a rehearsal: the answer cell as it is handed out

    @property
    def is_the_students(self) -> bool:
        return self.role in ("answer", "added")


@dataclass(frozen=True)
class Rules:
    """How an assignment's tests are shielded from a student's code. A rehearsal finds those that its solution meets."""

    apart: bool = True  # whether our cells have names of their own
    free: tuple[str, ...] = ()  # names of ours that the solution itself changes, so that any answer may
    partial_credit: bool = False


@dataclass(frozen=True)
class Job:
    steps: list[Step]
    files: dict[str, bytes]  # the instructor's, for the working folder
    folder: str = "assignment"  # its name
    rules: Rules = Rules()
    rehearsal: bool = False  # of the instructor's solution: choose among each test's decoys, and try its starter
    prose: tuple[str, ...] = ()  # the pieces of code in the student's own Markdown cells


@dataclass(frozen=True)
class Order:
    """What the grader tells the kernel along with a cell."""

    kind: Literal["student", "given", "test"] = "student"
    apart: bool = True
    free: tuple[str, ...] = ()
    continued: bool = False  # this is the hidden part of the test that has just run
    restored: bool = False  # undo for this test what the student's code changed in the library
    lent: tuple[str, ...] = ()  # names and settings of ours that the student changed, which are unchanged this once
    forgiving: bool = False  # go on after a failed requirement
    stand_in: str | None = None  # an answer to test in place of the student's


@dataclass
class Outcome:
    """One step's result. `error` is None only if the kernel itself replied that the code ran to its end."""

    outputs: list[dict[str, Any]] = field(default_factory=list)
    error: dict[str, Any] | None = None  # ename, evalue, traceback
    incident: Incident = ""
    in_hidden: bool = False
    misconception: str = ""  # its id, if a check failed and gave one
    raised: bool = False  # that check's advice is about an exception

    # The rest is said of tests.
    requirements: dict[str, str] = field(default_factory=dict)  # those reached, each with its advice if it failed
    mistakes: dict[str, str] = field(default_factory=dict)  # those failed, each with its misconception's id
    all_judged: bool = False  # after a failure, whether the checks went on to the end
    rebound: list[str] = field(default_factory=list)  # our names, builtins and settings that the student's code changed
    replaced: list[str] = field(default_factory=list)  # what it had changed in the library; the test ran without that
    forged: bool = False  # a known wrong answer passed too
    seemed_to_pass: list[str] = field(default_factory=list)  # it failed, but passes with the student's values for these
    needed_later: list[str] = field(default_factory=list)  # it passed only once later cells had defined these
    needed_ours: list[str] = field(default_factory=list)  # or only with these names as we left them
    needed_again: list[str] = field(default_factory=list)  # or once the cells that define these had run past errors
    overwritten: list[str] = field(default_factory=list)  # the student's own names, whose earlier values made it differ
    in_prose: list[str] = field(default_factory=list)  # names that it uses, and that a Markdown cell defines
    needed_prose: bool = False  # it did better with those

    # And this of tests in a rehearsal.
    decoy: str = ""
    starter_meets: list[str] = field(default_factory=list)

    def beats(self, other: "Outcome") -> bool:
        """As another run of the same failed test: it passes, or meets more requirements."""
        return self.error is None or self._met > other._met

    def fails_otherwise_than(self, first: "Outcome") -> bool:
        """As another run of the same test: it has another complaint, or misses a requirement that was met."""
        if self.incident:
            return False
        has_lost_one = any(self.requirements.get(name) for name, advice in first.requirements.items() if not advice)
        return has_lost_one or (self.error is not None and self.complaint != first.complaint)

    @property
    def complaint(self) -> tuple[str, str]:
        return (self.error or {}).get("ename", ""), self.misconception

    @property
    def _met(self) -> int:
        return list(self.requirements.values()).count("") if self.all_judged else 0

    @property
    def lacking(self) -> set[str]:
        """The names for want of which it failed."""
        return set(re.findall(r"name '(\w+)' is not defined", self.error["evalue"])) if self.error else set()
