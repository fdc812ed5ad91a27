"""Things that the SDK does the long way, and that take up to half of a check's or a widget's time."""

import inspect
import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from types import CodeType
from typing import Any, cast
from unittest.mock import patch

import pydantic
from google.genai import models, types
from google.genai._common import BaseModel, get_value_by_path

_PLAIN = (str, int, float, bool, dict, dict[str, Any])

_declare = types.FunctionDeclaration.from_callable
_known: dict[tuple[CodeType, str], bytes] = {}
_wrappers: dict[str, type[pydantic.BaseModel]] = {}


def _unchecked(cls: type, data: Any) -> Any:
    return data


_type_warner = inspect.unwrap(vars(BaseModel).get("_check_field_type_mismatches", _unchecked))
_WARNING_CODE = _type_warner.__code__


@contextmanager
def sdk_shortcuts() -> Iterator[None]:
    """Inside, the SDK sends the same requests sooner."""
    serializers = sys.modules.get("google.genai._gaos.utils.serializers")  # only once the Interactions API was used
    with (
        patch.object(types.FunctionDeclaration, "from_callable", staticmethod(_remembered)),
        patch.object(models, "getv", _field, create=True),
        _without_type_warnings(),
        patch.object(serializers, "create_model", _wrapper, create=True) if serializers else nullcontext(),
    ):
        yield


@contextmanager
def _without_type_warnings() -> Iterator[None]:
    """Before pydantic validates a model, the SDK goes through all its fields, only to log a warning.

    The compiled schemas hold that function itself, so its code is what has to be replaced.
    """
    _type_warner.__code__ = _unchecked.__code__
    try:
        yield
    finally:
        _type_warner.__code__ = _WARNING_CODE


def _field(data: Any, keys: list[str], **options: Any) -> Any:
    """For each field that it reads, the SDK asks `key in data`, which goes through all the fields of a model."""
    if len(keys) == 1 and isinstance(data, BaseModel) and keys[0] in vars(data):
        return vars(data)[keys[0]]
    return get_value_by_path(data, keys, **options)


def _wrapper(name: str, **fields: Any) -> type[pydantic.BaseModel]:
    """The Interactions client builds a class around the type of every body that it sends or reads."""
    key = repr((name, fields))
    if key not in _wrappers:
        _wrappers[key] = pydantic.create_model(name, **fields)
    return _wrappers[key]


def _remembered(*, client: Any, callable: Any, **options: Any) -> types.FunctionDeclaration:
    """A tool that is written the same is declared once, and not for every request."""
    function = getattr(callable, "__func__", callable)
    if not _says_all_of_itself(function):
        return _declare(client=client, callable=callable, **options)
    written = (function.__name__, function.__doc__, function.__annotations__, inspect.ismethod(callable))
    key = function.__code__, repr((written, function.__defaults__, function.__kwdefaults__, options))
    if key not in _known:
        _known[key] = pickle.dumps(_declare(client=client, callable=callable, **options))
    return cast(types.FunctionDeclaration, pickle.loads(_known[key]))  # many times faster than a deep copy


def _says_all_of_itself(function: Any) -> bool:
    """Not if it borrows its signature, or names a class, which can be rewritten under the same name."""
    if not inspect.isfunction(function) or vars(function).keys() & {"__wrapped__", "__signature__"}:
        return False
    return all(annotation in _PLAIN for annotation in function.__annotations__.values())
