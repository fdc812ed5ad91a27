"""Score the simulator on tools such as students write, declared as the SDK declares a Python function.

    python benchmarks/own_tools.py [--misses] [FILE.toml]

Each request is offered its own tool and the three that follow it in the file, and then those three alone.
"""

import argparse
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from google.genai import types

from haru_lib import GEMINI_MODEL
from haru_lib.model.simulator import simulate
from haru_lib.model.wire import Json, Request, parts_of

FILE = Path(__file__).with_suffix(".toml")


class Case(NamedTuple):
    messages: list[str]
    tools: list[Json]  # the first is its own
    args: Json | None  # None if no call should be made


def cases_in(path: Path) -> Iterator[Case]:
    entries = tomllib.loads(path.read_text(encoding="utf-8"))["tool"]
    declarations = [_declared(entry["signature"], entry["doc"]) for entry in entries]
    for index, entry in enumerate(entries):
        tools = (declarations * 2)[index : index + 4]
        names = tools[0].get("parametersJsonSchema", {}).get("properties", {})
        for request, wanted in entry["requests"].items():
            given, named = eval(f"(lambda *given, **named: (given, named))({wanted.strip('?')})")
            yield Case(
                request.split(" / "), tools, None if wanted == "?" else dict(zip(names, given, strict=False)) | named
            )


def _declared(signature: str, doc: str) -> Json:
    scope = {"Literal": Literal}
    exec(f"def {signature}: {doc!r}", scope)
    declaration = types.FunctionDeclaration.from_callable_with_api_option(
        callable=scope[signature.partition("(")[0]], use_json_schema=True
    )
    return declaration.model_dump(mode="json", by_alias=True, exclude_none=True)


def last_calls(messages: list[str], tools: list[Json]) -> list[Json]:
    """The calls that the last message brings."""
    contents: list[Json] = []

    def send(parts: list[Json]) -> list[Json]:
        contents.append({"role": "user", "parts": parts})
        body = {"contents": contents, "tools": [{"functionDeclarations": sorted(tools, key=lambda it: it["name"])}]}
        contents.append(simulate(Request(GEMINI_MODEL, "generateContent", body)).body["candidates"][0]["content"])
        return parts_of(contents[-1], "functionCall")

    for message in messages:
        if calls := send([{"text": message}]):
            send([{"functionResponse": {"name": call["name"], "response": {"result": "ok"}}} for call in calls])
    return [{"name": call["name"], "args": call["args"]} for call in calls]


def outcomes(case: Case) -> Iterator[tuple[str, list[Json]]]:
    calls = last_calls(case.messages, case.tools)
    if case.args is None:
        yield "needless call" if calls else "rightly no call", calls
        return
    if calls == [{"name": case.tools[0]["name"], "args": case.args}]:
        yield "right call", calls
    else:
        yield "wrong call" if calls else "missed call", calls
    calls = last_calls(case.messages, case.tools[1:])
    yield "call of another tool" if calls else "no call without its tool", calls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=FILE)
    parser.add_argument("--misses", action="store_true", help="print each miss")
    args = parser.parse_args()
    counts: Counter[str] = Counter()
    for case in cases_in(args.file):
        for outcome, calls in outcomes(case):
            counts[outcome] += 1
            if args.misses and not outcome.startswith(("right", "no call")):
                print(f"{outcome}: {' / '.join(case.messages)} {calls or ''}")
    print(", ".join(f"{outcome} {count}" for outcome, count in sorted(counts.items())))


if __name__ == "__main__":
    main()
