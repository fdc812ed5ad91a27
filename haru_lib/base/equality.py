"""Refuse a value that equals anything, such as `unittest.mock.ANY`. It would pass every comparison of a test.

Checks and the grading kernel both use this, and neither may import the other.
"""

import contextlib
import functools
import inspect
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from types import WrapperDescriptorType
from typing import Any

_SCALARS = frozenset({str, int, float, bool, bytes, type(None)})
_WORD = "\0아무도 쓰지 않을 값\0"
_STRANGERS = (object(), _WORD, -73_519_286_417, -0.73519286417, [_WORD], (_WORD,), {_WORD}, {_WORD: _WORD})
_LIKELY = (*range(13), 100, 200, 400, 1000, 3000, 10_000)
_CONTAINERS = (list, tuple, set, frozenset, deque)
_HONEST = ("pydantic.", "pandas.", "numpy.", "fractions.", "haru_lib.checks.subclasses.")  # modules that define an ==

_examined: list[dict[type, dict[str, Any]]] = []  # for each open `examining`: by class, the attributes that it had


class EqualsAnything(AssertionError):
    misconception = "equals-anything"

    def __init__(self) -> None:
        super().__init__("무엇과 견주어도 같다고 하는 값은 답이 될 수 없습니다. 실제 값을 쓰세요.")


def vetted(value: Any) -> Any:
    """`value`, unless something in it equals anything. For a function, one whose every result is vetted in turn."""
    _refuse([value], set())
    return _watched(value) if _needs_watching(value) else value


@contextlib.contextmanager
def examining() -> Iterator[None]:
    """Inside, a vetted value that compares in its own way is questioned whenever it claims to equal one of ours.

    No list of strangers made beforehand would do: a class can accept just what looks like an answer.
    """
    _examined.append({})
    try:
        yield
    finally:
        for kind, attributes in reversed(_examined.pop().items()):
            for name in ("__eq__", "__ne__"):
                if name in attributes:
                    type.__setattr__(kind, name, attributes[name])
                else:
                    type.__delattr__(kind, name)


def _examine(kind: type) -> None:
    if not _examined or any(kind in classes for classes in _examined):
        return
    attributes = dict(vars(kind))
    methods = {"__eq__": _questioned(kind, "__eq__"), "__ne__": _questioned(kind, "__ne__")}
    with contextlib.suppress(TypeError):  # a class written in C cannot be changed
        for name, method in methods.items():
            type.__setattr__(kind, name, method)
        _examined[-1][kind] = attributes


def _questioned(kind: type, name: str) -> Callable[[Any, Any], Any]:
    """The method `name`, which has to tell near misses apart. For a subclass of `list` and the like, that decides."""
    own, equal = inspect.getattr_static(kind, name), name == "__eq__"
    base: Any = next(parent for parent in kind.__mro__ if not compares_in_its_own_way(parent))

    def compare(value: Any, other: Any) -> Any:
        ask = own.__get__(value, type(value)) if hasattr(own, "__get__") else own

        def accepts(candidate: object) -> bool:
            with contextlib.suppress(Exception):  # an honest class may refuse a stranger in any way
                reply = ask(candidate)
                return reply is not NotImplemented and bool(reply) is equal
            return False

        if isinstance(other, kind) or _is_its_own_business(sys._getframe(1).f_globals, kind):
            return ask(other)
        if accepts(other) and any(map(accepts, _near_misses(other))):
            raise EqualsAnything
        return ask(other) if base.__eq__ is object.__eq__ else getattr(base, name)(value, other)

    return compare


def _is_its_own_business(caller: dict[str, Any], kind: type) -> bool:
    """In a student's own code, a class compares as it likes. The globals of a grader's cells are no plain dict."""
    return type(caller) is dict and caller.get("__name__") in ("__main__", kind.__module__, __name__)


def _near_misses(value: Any) -> list[Any]:
    """Values that look as much like an answer as `value` does, and are plainly not it."""
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int | float):
        return [other for other in (value + 1, 2 * value + 1, value - 1) if abs(other - value) > abs(value) * 1e-5]
    if isinstance(value, str):
        return [value[:-1] + ("1" if value.endswith("0") else "0"), value + "0"]
    if isinstance(value, dict):
        return [{**value, key: other} for key in list(value)[-3:] for other in _near_misses(value[key])]
    if type(value) in (list, tuple) and value:
        changed = [type(value)([*value[:-1], other]) for other in _near_misses(value[-1])]
        return changed if value[-1] in value[:-1] else [value[:-1], *changed]
    return []


def _needs_watching(value: object) -> bool:
    if not callable(value) or inspect.isclass(value) or inspect.iscoroutinefunction(value):
        return False
    if inspect.isfunction(value):  # not by its __module__, which functools.wraps copies
        return not value.__globals__.get("__name__", "").startswith("haru_lib.")
    return not inspect.isbuiltin(value) and not isinstance(value, str)  # LangChain's `.text` can be called


def _watched(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        holders = [argument for argument in (*args, *kwargs.values()) if isinstance(argument, list | dict)]
        given = {id(item) for holder in holders for item in holder}  # it may answer in the holders too
        result = function(*args, **kwargs)
        _refuse([result, *holders], given)
        is_closure = inspect.isfunction(result) and _needs_watching(result)  # any other object keeps its attributes
        return _watched(result) if is_closure else result

    return call


def _refuse(pending: list[Any], seen: set[int]) -> None:
    while pending:
        value = pending.pop()
        if type(value) in _SCALARS or id(value) in seen:
            continue
        seen.add(id(value))
        if compares_in_its_own_way(type(value)):
            if _equals_a_stranger(value) or _equals_several(value):
                raise EqualsAnything
            _examine(type(value))
        pending += _contents(value)


def _contents(value: Any) -> Iterable[Any]:
    if isinstance(value, dict):
        return [*dict.keys(value), *dict.values(value)]
    if isinstance(value, _CONTAINERS):  # a subclass could hide them from a loop
        container: Any = next(kind for kind in _CONTAINERS if isinstance(value, kind))
        return list(container.__iter__(value)) if issubclass(type(value), container) else ()
    if hasattr(type(value), "__pydantic_fields__") or hasattr(type(value), "__dataclass_fields__"):
        return [field for field in getattr(value, "__dict__", {}).values() if field is not None]
    return ()


def compares_in_its_own_way(kind: type) -> bool:
    """Not Python's own types, nor pydantic's models, nor arrays, which compare element by element."""
    methods = [method for method in (kind.__eq__, kind.__ne__) if not isinstance(method, WrapperDescriptorType)]
    modules = [getattr(method, "__globals__", {}).get("__name__", "") for method in methods]
    return not all(f"{module}.".startswith(_HONEST) for module in modules)


def _equals_a_stranger(value: Any) -> bool:
    return any(_equals(value, stranger) for stranger in _STRANGERS)


def _equals_several(value: Any) -> bool:
    """Among likely answers, and those that its own comparison lists. No honest value equals two different ones."""
    constants = getattr(getattr(type(value).__eq__, "__code__", None), "co_consts", ())
    listed = [item for constant in constants if isinstance(constant, tuple | frozenset) for item in constant]
    return sum(_equals(value, other) for other in {*_LIKELY, *listed}) > 1


def _equals(value: Any, other: object) -> bool:
    try:
        return bool(value == other or not value != other)  # noqa: SIM202 - a class may answer each in its own way
    except Exception:  # an honest class may refuse a stranger in any way
        return False
