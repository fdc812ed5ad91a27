"""Answers in Korean. Every value is copied from a tool's result."""

import re
from string import Formatter
from typing import Any

from haru_lib.model.simulator import korean, tokens, tools
from haru_lib.model.simulator.conversation import Lookup

MAX_LISTED = 20


class AskBack(Exception):
    """A question in place of an answer."""


Line = str | AskBack


class _Korean(Formatter):
    def format_field(self, value: Any, spec: str) -> str:
        text = ", ".join(map(plain, value)) if isinstance(value, list) else plain(value)
        if spec in ("day", "year") and (day := korean.day_of(text)):
            return f"{day.month}월 {day.day}일" if spec == "day" else f"{day.year}년 {day.month}월 {day.day}일"
        return korean.particle(text, spec) if "/" in spec else text


def say(form: str, *values: object) -> str:
    """`form` is a name in the table `say`, or a format. {:은/는} attaches that particle."""
    return _Korean().format(korean.DATA["say"].get(form, form), *values).strip()


def ask(form: str, *values: object) -> AskBack:
    return AskBack(say(form, *values))


def plain(value: Any) -> str:
    if isinstance(value, dict) and value:
        return ", ".join(f"{_label(name)}: {plain(item)}" for name, item in value.items())
    if isinstance(value, list) and value:
        return " / ".join(map(plain, value))
    if isinstance(value, bool):
        return "예" if value else "아니요"
    if isinstance(value, int | float):
        return f"{round(value, 2) if abs(value) > 1 else value:,}"
    return str(value or "없음")


def _label(key: str) -> str:
    words = [tokens.KOREAN.get(word, "") for word in tools.words_of(key).split()]
    return str(korean.DATA["fields"].get(key) or all(words) and " ".join(words) or key)


def result(lookup: Lookup, acts: bool = False) -> Line:
    """Any tool's result, read back. Whether an action worked is for the result to say."""
    if lookup.failed:
        return ask("failed", plain(lookup.result).rstrip("."))
    asked = [value for value in lookup.args.values() if not isinstance(value, bool)]
    rest = {k: v for k, v in lookup.fields.items() if k not in lookup.awaits and (k, v) not in lookup.args.items()}
    form = "waiting" if lookup.awaits else "done" if acts else "told"
    return say(form, asked, rest or [] if lookup.fields else plain(lookup.result))


def which_values(params: list[tools.Parameter]) -> AskBack:
    labels = []
    for it in params:
        label = _label(it.key) if it.label.isascii() else re.sub("이?면 True", "인지", it.label)
        hints = it.choices or re.findall("YYYY-MM-DD|HH:MM", it.description.replace(label, ""))
        labels.append(say("{}({})", label, hints) if hints else label)
    return ask("{:을/를} 알려 주시겠어요?", labels)


def titles(declared: list[tools.Tool]) -> list[str]:
    return [f"{tool.name}({tool.opening})".removesuffix("()") for tool in declared]
