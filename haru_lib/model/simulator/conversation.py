"""What the request's messages hold. Nothing else is known."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from haru_lib.model.rules import starts_turn
from haru_lib.model.simulator.korean import FORMS
from haru_lib.model.wire import Json, parts_of, text_of


class NeedCalls(Exception):
    """Its arguments are the calls whose results are lacking."""


class Lookup(NamedTuple):
    name: str
    args: Json
    result: Any
    failed: bool

    @property
    def fields(self) -> Json:
        return self.result if isinstance(self.result, dict) else {}

    @property
    def awaits(self) -> list[str]:
        """The fields which say that nothing happens until the user agrees."""
        return [k for k, v in self.fields.items() if v and FORMS["awaits"].search(str(v) if k == "status" else k)]

    @property
    def records(self) -> list[Json]:
        values = [self.result]
        for value in values:
            if isinstance(value, dict | list):
                values += value.values() if isinstance(value, dict) else value
        return [value for value in values if isinstance(value, dict)]


@dataclass
class Turn:
    question: str
    answer: str = ""
    lookups: list[Lookup] = field(default_factory=list)


def turns_of(contents: list[Json]) -> list[Turn]:
    turns = [Turn("")]  # a history cut by messages may open on an answer
    calls: list[Json] = []
    for content in contents:
        if starts_turn(content):
            turns.append(Turn(text_of(content)))
            continue
        calls += parts_of(content, "functionCall")
        for reply in parts_of(content, "functionResponse"):
            call = max(calls, key=lambda it: (it["name"] == reply["name"], it.get("id") == reply.get("id")))
            calls.remove(call)
            result = reply.get("response", {})
            while isinstance(result, dict) and list(result) in (["result"], ["output"]):
                (result,) = result.values()
            error = isinstance(result, dict) and result.get("error")
            turns[-1].lookups.append(Lookup(call["name"], call.get("args", {}), error or result, bool(error)))
        turns[-1].answer += text_of(content)
    return turns
