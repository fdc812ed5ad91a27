"""In the kernel: the names that our cells see.

A student's cells and functions keep the notebook's own namespace. Ours run in another, where what the instructor
defined and the builtins stay as they were, and every other name is looked up in the student's.
"""

import builtins
import contextlib
import dataclasses
import pickle
from collections.abc import Collection, Iterator
from typing import Any

from haru_lib.base.equality import vetted

_DATA = (list, dict, set, tuple)


class Names(dict[str, Any]):
    """The globals of our cells. What they assign reaches the student's namespace too, as in any notebook.

    But a test leaves alone a name to which the student has given a value: they cannot know what a hidden one uses.
    """

    def __init__(self, theirs: dict[str, Any]) -> None:
        super().__init__()
        self.theirs = theirs
        self.free: Collection[str] = ()
        self.used_theirs = False
        self.ours: Collection[str] | None = None  # in a test, the names that it may overwrite in any case
        self._written: dict[str, Any] = {}  # to the student's namespace
        self._withheld: dict[str, tuple[Any, Any]] = {}  # our value, and the student's that it left in place

    def __missing__(self, name: str) -> Any:
        if name in vars(builtins) and name not in self.free:
            raise KeyError(name)  # Python goes on to the builtins
        value = self.theirs[name]
        self.used_theirs = True
        if name in self._withheld and self._withheld[name][1] is value:
            return self._withheld[name][0]  # an earlier test's variable
        return vetted(value)

    def __setitem__(self, name: str, value: Any) -> None:
        super().__setitem__(name, value)
        if self._is_the_students(name):
            self._withheld[name] = value, self.theirs[name]
        else:
            self._withheld.pop(name, None)
            self.theirs[name] = self._written[name] = value

    def __delitem__(self, name: str) -> None:
        self.pop(name, None)
        if self._withheld.pop(name, None) is None:
            del self.theirs[name]

    def _is_the_students(self, name: str) -> bool:
        if self.ours is None or name in self.ours or name not in self.theirs:
            return False
        return name not in self._written or self._written[name] is not self.theirs[name]


class Given:
    """What the instructor's cells have defined."""

    def __init__(self, theirs: dict[str, Any]) -> None:
        self._theirs = theirs
        self._ipythons = dict(theirs)  # get_ipython, In, Out and the like
        self._names = Names(theirs)
        self.values: dict[str, Any] = {}
        self._shared: dict[str, Any] = {}  # the objects that the student was given, before any was restored
        self._pickles: dict[str, bytes] = {}
        self._spoilt: set[str] = set()  # the student has the changed object, and our cells a copy from before

    def changed(self) -> list[str]:
        """Our names and the builtins that the student's code has bound to something else, or changed in place."""
        rebound = {name for name, value in self._shared.items() if self._theirs.get(name) is not value}
        shadowed = (self._theirs.keys() & vars(builtins).keys()) - self._ipythons.keys() - self.values.keys()
        if "open" not in self.values and self._theirs.get("open") is not self._ipythons.get("open"):
            shadowed.add("open")  # the one builtin of which IPython puts a version of its own among the names
        mutated = {name for name, saved in self._pickles.items() if _pickled(self.values[name]) != saved}
        return sorted(rebound | shadowed | mutated | self._spoilt)

    @contextlib.contextmanager
    def lent(self, names: Collection[str]) -> Iterator[None]:
        """For a while the student's functions too see these names as we left them."""
        theirs = {name: self._theirs.pop(name) for name in names if name in self._theirs}
        self._theirs.update({name: self.values[name] for name in names if name in self.values})
        try:
            yield
        finally:
            for name in names:
                self._theirs.pop(name, None)
            self._theirs.update(theirs)

    def for_a_test(self, free: Collection[str]) -> Names:
        """The one namespace of all our cells, since functions that an earlier one defined look their names up in it."""
        for name, saved in self._pickles.items():
            if name not in free and _pickled(self.values[name]) != saved:
                self.values[name] = pickle.loads(saved)
                self._spoilt.add(name)
                self._pickles[name] = _pickled(self.values[name])
        names = self._names
        names.clear()
        names.update(self._ipythons | self.values)
        for name in free:
            names.pop(name, None)
        names.free, names.used_theirs, names.ours = free, False, {*free, *self.values}
        return names

    def alone(self, free: Collection[str]) -> Names:
        """Our names with none of the student's, in a namespace that is then thrown away.

        Its data is a copy: what a wrong answer does to it must not reach later tests, or be blamed on the student.
        """
        names = Names({})
        names.update(self.values | self.for_a_test(free))
        for name, saved in self._pickles.items():
            current = _pickled(self.values[name]) if name in free else saved  # the others were just restored
            names[name] = pickle.loads(current or saved)
        return names

    @contextlib.contextmanager
    def defining(self, free: Collection[str]) -> Iterator[Names]:
        """For one of the instructor's cells. What it works out from a student's answer stays the student's."""
        names = self.for_a_test(free)
        names.ours = None
        before = dict(names)
        try:
            yield names
        finally:
            assigned = {name: value for name, value in names.items() if _is_new(name, value, before, self._theirs)}
            for name in (before.keys() - names.keys()) | assigned.keys():
                self.values.pop(name, None)
                self._shared.pop(name, None)
                self._spoilt.discard(name)
            if not names.used_theirs:
                self.values |= assigned
                self._shared |= assigned
            data = {name: _pickled(value) for name, value in self.values.items() if _is_data(value)}
            self._pickles = {name: saved for name, saved in data.items() if saved}

    def keep_own_state(self) -> None:
        """After a test: a given name that our own code assigned again keeps its new value."""
        for name in self.values.keys() & self._names.keys():
            if self._names[name] is not self.values[name]:
                self.values[name] = self._names[name]
                self._pickles.pop(name, None)


def _is_new(name: str, value: Any, before: dict[str, Any], theirs: dict[str, Any]) -> bool:
    """Assigned by the cell. IPython's own bookkeeping, such as `_i3`, does not reach the student's namespace."""
    if name not in theirs or theirs[name] is not value:
        return False
    return name not in before or before[name] is not value


def _is_data(value: Any) -> bool:
    """A container, a dataclass or a pydantic model, such as a message. A copy of a client or a server would not do."""
    kind = type(value)
    return kind in _DATA or dataclasses.is_dataclass(kind) or hasattr(kind, "__pydantic_fields__")


def _pickled(value: Any) -> bytes:
    """Empty for what cannot be pickled, which is then left unguarded."""
    try:
        return pickle.dumps(value)
    except Exception:  # any object can refuse in its own way
        return b""
