"""Score the simulator on FunctionChat-Bench's Singlecall file, which HARU_TEST_FUNCTIONCHAT names.

    python benchmarks/functionchat.py [--unread] [--misses]

A line of the file is one tool. The first, third, fifth... are the half that the rules were tuned on. The others are
unread: `--unread` adds their figures, and nothing else of them is ever printed.
"""

import argparse
import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from haru_lib import GEMINI_MODEL
from haru_lib.model.simulator import simulate
from haru_lib.model.wire import Json, Request, parts_of

VARIABLE = "HARU_TEST_FUNCTIONCHAT"
ROWS = {
    "right": "The right call, arguments included",
    "wrong": "A wrong call",
    "no_tool": "No call when no tool fits",
    "missing": "Asks back when an argument is missing",
}


class Case(NamedTuple):
    request: str
    tools: list[Json]
    name: str
    truth: Json
    acceptable: Json


def halves(path: Path) -> tuple[list[Case], list[Case]]:
    """The cases that were tuned on, and the unread ones."""
    lines = path.read_text(encoding="utf-8").splitlines()
    return list(_cases(lines[0::2])), list(_cases(lines[1::2]))


def _cases(lines: list[str]) -> Iterator[Case]:
    for line in map(json.loads, lines):
        (offered,) = [group["content"] for group in line["tools"] if group["type"] == "4_random"]
        tools = [tool["function"] for tool in offered]
        for query, truth, other in zip(line["query"], line["ground_truth"], line["acceptable_arguments"], strict=True):
            call = json.loads(truth["content"])
            yield Case(query["content"], tools, call["name"], _object(call["arguments"]), _object(other["content"]))


def _object(value: Any) -> Json:
    """The field of acceptable arguments may hold a remark instead."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        value = json.loads(value)
    return value if isinstance(value, dict) else {}


def calls_for(request: str, tools: list[Json]) -> list[Json]:
    body = {"contents": [{"role": "user", "parts": [{"text": request}]}], "tools": [{"functionDeclarations": tools}]}
    reply = simulate(Request(GEMINI_MODEL, "generateContent", body)).body
    return parts_of(reply["candidates"][0]["content"], "functionCall")


def is_right(calls: list[Json], case: Case) -> bool:
    if len(calls) != 1 or calls[0]["name"] != case.name or calls[0]["args"].keys() != case.truth.keys():
        return False
    for name, value in calls[0]["args"].items():
        other = case.acceptable.get(name, [])
        allowed = [case.truth[name], other, *(other if isinstance(other, list) else [])]
        if _plain(value) not in map(_plain, allowed):
            return False
    return True


def _plain(value: Any) -> Any:
    return "".join(value.lower().split()) if isinstance(value, str) else value


def without_an_argument(case: Case) -> Iterator[str]:
    """The request, less each word that holds a required argument's value, where that stands in it as it is."""
    (tool,) = [tool for tool in case.tools if tool["name"] == case.name]
    for name in tool["parameters"].get("required", []):
        value = re.escape(str(case.truth.get(name)))
        shorter, count = re.subn(rf"\S*{value}\S* ?", "", case.request)
        if count and shorter.strip():
            yield shorter


def score(cases: list[Case]) -> tuple[dict[str, tuple[int, int]], list[str]]:
    """For each row, how many of how many; and a line for each miss."""
    hits: Counter[str] = Counter()
    misses, shortened = [], 0
    for case in cases:
        calls = calls_for(case.request, case.tools)
        if is_right(calls, case):
            hits["right"] += 1
        else:
            hits.update(["wrong"] if calls else [])
            misses.append(f"{case.request}\n    wanted {case.truth}\n    got {[call['args'] for call in calls]}")
        trials = [("no_tool", case.request, [tool for tool in case.tools if tool["name"] != case.name])]
        trials += [("missing", request, case.tools) for request in without_an_argument(case)]
        shortened += len(trials) - 1
        for row, request, tools in trials:
            if calls_for(request, tools):
                misses.append(f"{request}\n    made a call, against the row: {ROWS[row]}")
            else:
                hits[row] += 1
    return {row: (hits[row], shortened if row == "missing" else len(cases)) for row in ROWS}, misses


def report(title: str, figures: dict[str, tuple[int, int]]) -> None:
    print(title)
    for row, (count, total) in figures.items():
        print(f"  {ROWS[row]}: {count} of {total} ({count / total:.0%})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--unread", action="store_true", help="score the unread half too")
    parser.add_argument("--misses", action="store_true", help="print each miss of the tuned half")
    args = parser.parse_args()
    if not os.environ.get(VARIABLE):
        parser.error(f"set {VARIABLE} to the path of FunctionChat-Singlecall.jsonl")
    tuned, unread = halves(Path(os.environ[VARIABLE]))
    figures, misses = score(tuned)
    if args.misses:
        print("\n".join(misses))
    report("The half that was tuned on", figures)
    if args.unread:
        report("The unread half", score(unread)[0])


if __name__ == "__main__":
    main()
