"""What the request's messages hold: turns, and the calls made in them. Nothing else is known."""

from dataclasses import dataclass, field
from typing import Any

from haru_lib.model.rules import starts_turn
from haru_lib.model.simulator.korean import FORMS
from haru_lib.model.wire import Json, parts_of, text_of


@dataclass(frozen=True)
class Lookup:
    """A tool call with its result."""

    name: str
    args: Json
    result: Any
    failed: bool

    @property
    def fields(self) -> Json:
        return self.result if isinstance(self.result, dict) else {}

    @property
    def awaits(self) -> list[str]:
        """The fields which say, by name or as the status, that nothing happens until the user agrees."""
        said = {name: str(value) if name == "status" else name for name, value in self.fields.items() if value}
        return [name for name, text in said.items() if FORMS["awaits"].search(text)]

    @property
    def records(self) -> list[Json]:
        """Every object in the result, at any depth."""
        values = [] if self.failed else [self.result]
        for value in values:
            if isinstance(value, dict | list):
                values += value.values() if isinstance(value, dict) else value
        return [value for value in values if isinstance(value, dict)]


@dataclass
class Turn:
    question: str
    answer: str = ""
    lookups: list[Lookup] = field(default_factory=list)


class NeedCalls(Exception):
    """The answer needs results that the history does not hold. Its arguments are the calls."""


def turns_of(contents: list[Json]) -> list[Turn]:
    turns = [] if starts_turn(contents[0]) else [Turn("")]  # a history cut by messages may open on an answer
    calls: list[Json] = []
    for content in contents:
        if starts_turn(content):
            turns.append(Turn(text_of(content)))
            continue
        calls += parts_of(content, "functionCall")
        for result in parts_of(content, "functionResponse"):
            named = [call for call in calls if call["name"] == result["name"]]
            call = next((call for call in named if call.get("id") == result.get("id")), named[0])
            calls.remove(call)
            turns[-1].lookups.append(_lookup(call, result.get("response", {})))
        turns[-1].answer += text_of(content)
    return turns


def _lookup(call: Json, result: Any) -> Lookup:
    while isinstance(result, dict) and len(result) == 1 and result.keys() & {"result", "output"}:
        (result,) = result.values()
    failed = isinstance(result, dict) and bool(result.get("error"))
    return Lookup(call["name"], call.get("args", {}), result["error"] if failed else result, failed)


def results(known: list[Lookup], name: str, arguments: list[Json]) -> list[Lookup]:
    """The latest result of each call. Those that are not `known` yet are asked for, all at once."""
    found = [[it for it in known if (it.name, it.args) == (name, args)] for args in arguments]
    if missing := [args for args, lookups in zip(arguments, found, strict=True) if not lookups]:
        raise NeedCalls(*({"name": name, "args": args} for args in missing))
    return [lookups[-1] for lookups in found]
