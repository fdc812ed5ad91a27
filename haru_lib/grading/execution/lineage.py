"""Which of a student's statements an answer is built from, where several cells give one name a value."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from haru_lib.grading import code
from haru_lib.grading.execution.job import Step

# Of the cells that bind a name, the one that the cell at some position was written for.
Choice = Callable[[Sequence[Step], list[int], int], int]


def nearest(steps: Sequence[Step], binders: list[int], reader: int) -> int:
    return max((at for at in binders if at <= reader), default=binders[0])


def original(steps: Sequence[Step], binders: list[int], reader: int) -> int:
    """The reader's own cell, or else the first answer, or else the first of all."""
    return min(binders, key=lambda at: (at != reader, steps[at].role != "answer", at))


@dataclass
class Lineage:
    statements: dict[tuple[int, int], str] = field(default_factory=dict)  # by cell, and place in the cell
    names: set[str] = field(default_factory=set)  # that the test or those statements read, and are not ours
    overwritten: set[str] = field(default_factory=set)  # those that another cell above the test may have changed since

    @property
    def code(self) -> str:
        return "\n".join(self.statements[place] for place in sorted(self.statements))


def trace(steps: Sequence[Step], test: int, choose: Choice) -> Lineage:
    """From the names that the test reads, back through the statements that give them their values."""
    found, followed = Lineage(), set()
    waiting = [(name, test) for name in _read_by(steps[test])]
    while waiting:
        name, reader = waiting.pop()
        if _binders(steps[:reader], name, "given"):
            continue
        found.names.add(name)
        if not (binders := _binders(steps, name, "answer", "added")):
            continue
        home = (nearest if reader == test else choose)(steps, binders, reader)  # the answer itself is not in question
        if (name, home) in followed:
            continue
        followed.add((name, home))
        making = code.statements_on(steps[home].code, name)
        found.statements |= {(home, place): text for place, text in making.items()}
        waiting += [(read, home) for text in making.values() for read in code.global_names(text)]
        if reader != test and _is_changed_in(steps[home + 1 : test], name, list(making.values())):
            found.overwritten.add(name)
    return found


def buried_definitions(steps: Sequence[Step], test: int) -> dict[str, str]:
    """Of each answer whose name was then used again, as in `reply = reply(...)`, or by a leftover stub.

    So too of a helper whose name was used again in its own cell. What another cell did to it is for `trace`.
    """
    found, tested = {}, _read_by(steps[test])
    for name in sorted(trace(steps, test, nearest).names):
        binders = _binders(steps[:test], name, "answer", "added")
        if name not in tested:
            binders = binders[-1:]
        statements = [text for at in binders for text in code.statements_on(steps[at].code, name).values()]
        bindings = [text for text in statements if name in code.bound_names(text)]
        written = [text for text in bindings if _is_an_answer(text, bindings[-1])]
        if written and (written[-1] != bindings[-1] or _imports_everything(steps[binders[-1] + 1 : test])):
            found[name] = written[-1]
    return found


def _is_an_answer(statement: str, last: str) -> bool:
    """A table of predictions counts only under what is no second guess, such as `for window in (2, 5)`."""
    if code.is_table(statement):
        return code.is_scratch(last) and "..." not in statement
    return code.is_definition(statement) and not code.is_stub(statement)


def _read_by(test: Step) -> list[str]:
    whole = f"{test.code}\n{test.hidden}"
    return sorted(code.global_names(whole) - code.bound_names(whole))


def _binders(steps: Sequence[Step], name: str, *roles: str) -> list[int]:
    return [at for at, step in enumerate(steps) if step.role in roles and name in code.bound_names(step.code)]


def _is_changed_in(steps: Sequence[Step], name: str, making: list[str]) -> bool:
    """To repeat an import or a definition word for word changes nothing, and nor does using a module."""
    is_imported = all(map(code.imports, making))
    for step in (step for step in steps if step.role != "test"):
        for text in code.statements_on(step.code, name).values():
            if text not in making and (name in code.bound_names(text) or not is_imported):
                return True
    return _imports_everything(steps)


def _imports_everything(steps: Sequence[Step]) -> bool:
    return any(step.is_the_students and code.imports_everything(step.code) for step in steps)
