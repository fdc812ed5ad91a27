"""The tool calls in a reply: those that the server sent as calls, and those that the model wrote as text."""

import json
import re
from dataclasses import dataclass
from typing import Any, NoReturn

from haru_lib.model.local.chunks import Fragment, Function
from haru_lib.model.local.text import CALL_TAG
from haru_lib.model.wire import Json

_ARGUMENT_KEYS = ("arguments", "parameters", "args")
_BARE_CALL = re.compile(r"""\{\s*["'](?:name|type|function|tool|tool_calls?|arguments|parameters)["']\s*:""")
_BETWEEN_CALLS = re.compile(rf"(?:{CALL_TAG.pattern}|</(?:tool_calls?|function_call)>|```(?:json)?|[\s,;\[\]])*")
_BEFORE_BARE_CALL = re.compile(r"(?:```(?:json)?)?\s{0,20}\[?\s{0,20}\Z")


class Malformed(Exception):
    """A call that cannot be read. It is never guessed at: a wrong guess could cancel the wrong order."""


@dataclass
class Call:
    name: str
    arguments: str  # as the model wrote them
    id: str = ""
    index: int | None = None

    def args(self) -> Json:
        value = loads(self.arguments.strip() or "{}")
        if isinstance(value, str):  # JSON text, encoded once more
            value = loads(value)
        if not self.name or not isinstance(value, dict):
            raise Malformed
        return value


def add_fragment(calls: list[Call], fragment: Fragment, *, is_whole: bool) -> None:
    """Ollama gives several calls the same index, and some servers give no id. So a new call is told by its name."""
    function = fragment.function or Function()
    piece = Call(function.name or "", _as_text(function.arguments), str(fragment.id or ""), fragment.index)
    candidates = [call for call in calls if piece.index in (None, call.index)]
    same_id = [call for call in candidates if piece.id and call.id == piece.id]
    last = next(reversed(same_id or candidates), None)
    if is_whole or last is None or _starts_another(piece, last):
        calls.append(piece)
    else:
        last.name, last.id = last.name or piece.name, last.id or piece.id
        last.arguments += piece.arguments


def written_calls(text: str, tool_names: list[str]) -> tuple[str, list[Call]]:
    """The words before any calls that end `text`, and those calls."""
    start = _start_of_calls(text, tool_names)
    if start is None:
        return text, []
    calls: list[Call] = []
    position = _skip(text, start)
    while position < len(text):
        try:
            value, end = _DECODER.raw_decode(text, position)
        except (ValueError, RecursionError):
            raise Malformed from None
        calls += _calls_in(value)
        position = _skip(text, end)
    if not calls:
        raise Malformed
    return text[:start].rstrip(), calls


def loads(text: str) -> Any:
    """None for text that is not JSON."""
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError):
        return None


def _starts_another(piece: Call, last: Call) -> bool:
    if not piece.name or not last.name:
        return False
    if piece.name != last.name or piece.id not in ("", last.id):
        return True
    return bool(piece.arguments) and loads(last.arguments) is not None


def _start_of_calls(text: str, tool_names: list[str]) -> int | None:
    if tag := CALL_TAG.search(text):
        return tag.start()
    if not tool_names:
        return None
    names = "|".join(map(re.escape, tool_names))
    if re.fullmatch(rf"(?s)(?:```\w*)?[\s\[`]*(?:{names})\s*[({{].*[)}}][\s\]`]*", text):  # get_order(id="O1")
        raise Malformed
    bare = _BARE_CALL.search(text)
    has_arguments = rf"""["'](?:{"|".join(_ARGUMENT_KEYS)})["']\s*:"""
    if bare and re.search(rf"""["'](?:{names})["']|{has_arguments}""", text[bare.start() :]):
        return len(_BEFORE_BARE_CALL.sub("", text[: bare.start()], count=1))
    return None


def _calls_in(value: Any) -> list[Call]:
    match value:
        case {"tool_calls": list(several)}:
            return [call for one in several for call in _calls_in(one)]
        case {"function": dict(inner)} | {"tool_call": dict(inner)}:
            return _calls_in(inner)
        case {"name": str(name), **rest}:
            rest.pop("type", None)
            rest.pop("id", None)
            keys = [key for key in _ARGUMENT_KEYS if key in rest]
            if keys or not rest:  # else it is a declaration read back, or the arguments are somewhere unknown
                return [Call(name, _as_text(rest[keys[0]]) if keys else "")]
    raise Malformed


def _skip(text: str, position: int) -> int:
    between = _BETWEEN_CALLS.match(text, position)
    return between.end() if between else position


def _as_text(arguments: Any) -> str:
    if arguments is None:
        return ""
    return arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


_DECODER = json.JSONDecoder(parse_constant=_refuse_constant, strict=False)
