"""The SDK's UserContent and ModelContent send what a Content does, but equal none. To a check they are the same."""

from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

from google.genai import types


@contextmanager
def messages_equal_by_content() -> Iterator[None]:
    with patch.object(types.UserContent, "__eq__", _equal), patch.object(types.ModelContent, "__eq__", _equal):
        yield


def _equal(message: types.Content, other: object) -> bool:
    return isinstance(other, types.Content) and (message.role, message.parts) == (other.role, other.parts)
