"""The SDK works out each tool's declaration again for every request, which is a quarter of a scenario's time."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from google.genai import types

_PLAIN = (str, int, float, bool)

_declare = types.FunctionDeclaration.from_callable
_known: dict[str, types.FunctionDeclaration] = {}


@contextmanager
def declaring_once() -> Iterator[None]:
    """Inside, tools with the same name, docstring and signature are declared once."""
    with patch.object(types.FunctionDeclaration, "from_callable", staticmethod(_remembered)):
        yield


def _remembered(*, client: Any, callable: Any, **options: Any) -> types.FunctionDeclaration:
    signature = inspect.signature(callable)
    # A class of the student's may have been rewritten under the same name.
    if any(parameter.annotation not in _PLAIN for parameter in signature.parameters.values()):
        return _declare(client=client, callable=callable, **options)
    key = repr((callable.__name__, callable.__doc__, signature, options))
    if key not in _known:
        _known[key] = _declare(client=client, callable=callable, **options)
    return _known[key].model_copy(deep=True)
