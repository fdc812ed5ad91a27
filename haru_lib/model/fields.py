"""What the readers of other request formats share. Each raises a ValueError that names the field it cannot read."""

import json
from typing import Any

Json = dict[str, Any]

_KINDS: dict[type, str] = {str: "a string", list: "an array", dict: "an object"}


def expect(value: Any, kind: type, where: str) -> Any:
    if not isinstance(value, kind):
        raise ValueError(f"Invalid value at '{where}': expected {_KINDS[kind]}.")
    return value


def json_or_text(text: str) -> Any:
    """The value that `text` holds as JSON, else the text itself."""
    try:
        return json.loads(text)
    except ValueError:
        return text


def without_empty(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value}
