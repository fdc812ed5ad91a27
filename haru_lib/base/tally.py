"""Which named requirements a test's checks reached, and which of them failed.

Checks write it and the grading kernel reads it, and neither may import the other.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field


@dataclass
class Tally:
    """The first requirement reached is the basic one: once it has failed, the others no longer matter."""

    forgiving: bool = False  # whether the checks go on after a failure
    failures: dict[str, BaseException | None] = field(default_factory=dict)  # the first of each, in the order reached

    def reach(self, requirement: str) -> None:
        self.failures.setdefault(requirement, None)

    def forgives(self, requirement: str, failure: BaseException) -> bool:
        """Note a failure, unless it belongs to a requirement inside this one. True if the check is to go on."""
        if failure not in self.failures.values() and not self.failures[requirement]:
            self.failures[requirement] = failure
        basic_failure = next(iter(self.failures.values()))
        return self.forgiving and basic_failure is None


_open: list[Tally] = []


def current_tally() -> Tally:
    """Outside grading nobody reads it, and it forgives nothing."""
    return _open[-1] if _open else Tally()


@contextmanager
def counting(tally: Tally) -> Iterator[None]:
    _open.append(tally)
    try:
        yield
    finally:
        _open.pop()
