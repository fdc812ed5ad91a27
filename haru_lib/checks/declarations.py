"""The SDK works out each tool's declaration again for every request, which is up to a quarter of a check's time."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from google.genai import types

_PLAIN = (str, int, float, bool, dict, dict[str, Any], inspect.Signature.empty)

_declare = types.FunctionDeclaration.from_callable
_known: dict[str, types.FunctionDeclaration] = {}


@contextmanager
def declaring_once() -> Iterator[None]:
    """Inside, tools with the same name, docstring and signature are declared once."""
    with patch.object(types.FunctionDeclaration, "from_callable", staticmethod(_remembered)):
        yield


def _remembered(*, client: Any, callable: Any, **options: Any) -> types.FunctionDeclaration:
    signature = inspect.signature(callable)
    annotations = [signature.return_annotation, *(it.annotation for it in signature.parameters.values())]
    if any(annotation not in _PLAIN for annotation in annotations):  # a class can be rewritten under the same name
        return _declare(client=client, callable=callable, **options)
    key = repr((callable.__name__, callable.__doc__, signature, options))
    if key not in _known:
        _known[key] = _declare(client=client, callable=callable, **options)
    return _known[key].model_copy(deep=True)
