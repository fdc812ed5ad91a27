"""Refuse a value that equals anything, such as `unittest.mock.ANY`. It would pass every comparison of a test.

Checks and the grading kernel both use this, and neither may import the other.
"""

import functools
import inspect
from collections.abc import Callable, Iterable
from types import WrapperDescriptorType
from typing import Any

_SCALARS = frozenset({str, int, float, bool, bytes, type(None)})
_WORD = "\0아무도 쓰지 않을 값\0"
_STRANGERS = (object(), _WORD, -73_519_286_417, -0.73519286417, [_WORD], (_WORD,), {_WORD}, {_WORD: _WORD})
_LIKELY = (*range(13), 100, 200, 400, 1000, 3000, 10_000)


class EqualsAnything(AssertionError):
    misconception = "equals-anything"

    def __init__(self) -> None:
        super().__init__("무엇과 견주어도 같다고 하는 값은 답이 될 수 없습니다. 실제 값을 쓰세요.")


def vetted(value: Any) -> Any:
    """`value`, unless something in it equals anything. For a function, one whose every result is vetted in turn."""
    _refuse([value], set())
    return _watched(value) if _needs_watching(value) else value


def _needs_watching(value: object) -> bool:
    if not callable(value) or inspect.isclass(value) or inspect.iscoroutinefunction(value):
        return False
    if inspect.isfunction(value):  # not by its __module__, which functools.wraps copies
        return not value.__globals__.get("__name__", "").startswith("haru_lib.")
    return not inspect.isbuiltin(value) and not isinstance(value, str)  # LangChain's `.text` can be called


def _watched(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        holders = [argument for argument in args if isinstance(argument, list | dict)]  # it may answer in these
        given = {id(item) for holder in holders for item in holder}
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
        if compares_in_its_own_way(type(value)) and (_equals_a_stranger(value) or _equals_several(value)):
            raise EqualsAnything
        pending += _contents(value)


def _contents(value: Any) -> Iterable[Any]:
    if isinstance(value, dict):
        return [*dict.keys(value), *dict.values(value)]
    if isinstance(value, list | tuple | set | frozenset):
        return value
    if hasattr(type(value), "__pydantic_fields__") or hasattr(type(value), "__dataclass_fields__"):
        return [field for field in getattr(value, "__dict__", {}).values() if field is not None]
    return ()


def compares_in_its_own_way(kind: type) -> bool:
    """Not Python's own types, nor pydantic's models, nor arrays, which compare element by element."""
    methods = [method for method in (kind.__eq__, kind.__ne__) if not isinstance(method, WrapperDescriptorType)]
    modules = {getattr(method, "__globals__", {}).get("__name__", "").partition(".")[0] for method in methods}
    return bool(modules - {"pydantic", "pandas", "numpy", "fractions"})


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
