"""In the kernel: what the constants of the checks hold, such as their cases. A cell can change that in place."""

import contextlib
import dataclasses
import operator
import sys
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from typing import Any

_OF_CHECKS = ("haru_lib.checks.", "haru_lib.chapters.")
_MUTABLE = (list, dict, set)
_SUFFIX = "[...]"


def is_label(name: str) -> bool:
    return name.endswith(_SUFFIX)


class _Table:
    """One constant's lists, dicts and sets at any depth, each with a shallow copy."""

    def __init__(self, containers: list[Any]) -> None:
        self._containers = containers
        self._dicts = [it for it in containers if type(it) is dict]
        self._copies = self.contents()
        self._sizes, self._items = list(map(len, containers)), list(self._all_items())

    def contents(self) -> list[Any]:
        return [container.copy() for container in self._containers]

    def is_untouched(self) -> bool:
        """By identity, since an expected value may have been swapped for one that equals anything."""
        has_its_sizes = list(map(len, self._containers)) == self._sizes
        return has_its_sizes and all(map(operator.is_, self._all_items(), self._items))

    def restore(self) -> None:
        self.fill(self._copies)
        self._items = list(self._all_items())  # a set that was refilled may have another order

    def fill(self, contents: list[Any]) -> None:
        for container, content in zip(self._containers, contents, strict=True):
            container.clear()
            (container.extend if type(container) is list else container.update)(content)

    def _all_items(self) -> Iterator[Any]:
        return chain.from_iterable(chain(self._containers, map(dict.values, self._dicts)))


class Tables:
    def __init__(self) -> None:
        self._tables: dict[str, _Table] = {}
        self._modules: set[str] = set()
        self._seen: set[int] = set()

    def remember(self, helpers: Collection[str], given: Iterable[Any]) -> None:
        """Of the modules imported since the last time. What was `given` to the student is guarded as given data."""
        new = [name for name in sys.modules.keys() - self._modules if name.startswith(_OF_CHECKS) or name in helpers]
        self._modules.update(new)
        seen = self._seen | set(map(id, given))
        for module in sorted(new):
            for name, value in vars(sys.modules[module]).items():
                if name.isupper() and (containers := list(_containers_in(value, seen))):
                    self._tables[f"{module}.{name}{_SUFFIX}"] = _Table(containers)
                    self._seen.update(map(id, containers))

    @contextlib.contextmanager
    def restored(self, free: Collection[str]) -> Iterator[list[str]]:
        """Gives the labels of those that were changed. They are as the student left them again afterwards."""
        changed = {label: it for label, it in self._tables.items() if not it.is_untouched() and label not in free}
        theirs = {label: table.contents() for label, table in changed.items()}
        for table in changed.values():
            table.restore()
        try:
            yield list(changed)
        finally:
            for label, table in changed.items():
                table.fill(theirs[label])


def _containers_in(value: Any, seen: set[int]) -> Iterator[Any]:
    """An empty one is left out: it holds no case, and may be a cache."""
    if dataclasses.is_dataclass(type(value)):
        value = getattr(value, "__dict__", None)
    if not (type(value) in _MUTABLE or isinstance(value, tuple)) or not value or id(value) in seen:
        return
    seen.add(id(value))
    if type(value) in _MUTABLE:
        yield value
    for item in value.values() if type(value) is dict else value:
        yield from _containers_in(item, seen)
