"""Answers in Korean. Every value is copied from a tool's result."""

import re
from collections.abc import Sequence
from string import Formatter
from typing import Any

from haru_lib.model.simulator.conversation import Lookup
from haru_lib.model.simulator.korean import DATA, particle
from haru_lib.model.simulator.tokens import KOREAN
from haru_lib.model.simulator.tools import Parameter, Tool, words_of

MAX_LISTED = 20


class AskBack(Exception):
    """A question in place of an answer: one of the table `ask`, with its values."""

    def __str__(self) -> str:
        return _Korean().format(DATA["ask"][self.args[0]], *self.args[1:]).strip()


Line = str | AskBack


class _Korean(Formatter):
    def format_field(self, value: Any, spec: str) -> str:
        text = (
            ", ".join(value) if isinstance(value, list) and all(isinstance(it, str) for it in value) else plain(value)
        )
        if spec in ("day", "year") and (day := re.fullmatch(r"(\d{4})-0?(\d+)-0?(\d+)", text)):
            return f"{day[2]}월 {day[3]}일" if spec == "day" else f"{day[1]}년 {day[2]}월 {day[3]}일"
        return particle(text, spec) if "/" in spec else text


def say(form: str, *values: object) -> str:
    """`form` is a name in the table `say`, or a format of the same kind."""
    return _Korean().format(DATA["say"].get(form, form), *values).strip()


def plain(value: Any) -> str:
    if isinstance(value, dict) and value:
        return ", ".join(f"{_korean(name)}: {plain(item)}" for name, item in value.items())
    if isinstance(value, list) and value:
        more = [f"그 밖에 {len(value) - MAX_LISTED}건"] if value[MAX_LISTED:] else []
        return " / ".join([*map(plain, value[:MAX_LISTED]), *more])
    if isinstance(value, bool):
        return "예" if value else "아니요"
    if isinstance(value, int | float):
        return f"{round(value, 2) if abs(value) >= 1 else value:,}"
    return str(value or "없음")


def _korean(name: str) -> str:
    words = [KOREAN.get(word, "") for word in words_of(name).split()]
    return str(DATA["fields"].get(name) or (" ".join(words) if words and all(words) else name))


def result(lookup: Lookup, *, acts: bool = False) -> Line:
    """Any tool's result, read back. Whether an action worked is for the result to say."""
    if lookup.failed:
        return AskBack("failed", plain(lookup.result).rstrip("."))
    asked = ", ".join(plain(value) for value in lookup.args.values() if not isinstance(value, bool))
    if not acts:
        return say("told", [asked], lookup.result if lookup.result is not None else "없음")
    rest = {k: v for k, v in lookup.fields.items() if k not in lookup.awaits and lookup.args.get(k, ...) != v}
    details = plain(rest or lookup.result) if rest or not lookup.fields else ""
    return say("waiting" if lookup.awaits else "done", [asked], [details])


def which_values(parameters: Sequence[Parameter]) -> AskBack:
    labels = []
    for parameter in parameters:
        label = _korean(parameter.key) if parameter.label.isascii() else parameter.label
        if parameter.type == "boolean":
            label = re.sub("이?면 .*| 여부", "", label) + " 여부"
        form = re.search(r"(?i)yyyy[-\w :]{0,15}[dms]", parameter.description)
        hint = ", ".join(map(str, parameter.choices)) or form and form[0]
        labels.append(f"{label}({hint})" if hint and hint not in label else label)
    return AskBack("which_value", labels)


def titles(tools: Sequence[Tool]) -> list[str]:
    return [f"{tool.name}({tool.opening})" if tool.opening else tool.name for tool in tools[:MAX_LISTED]]
