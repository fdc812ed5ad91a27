"""What a message offers for a parameter: stretches of tokens, each with a value and a strength."""

import re
from collections.abc import Iterator
from datetime import date
from typing import Any, NamedTuple

from haru_lib.model.simulator.korean import UNITS, WORDS, clock_of, day_of, number_of, patterns, squash, tidy
from haru_lib.model.simulator.tokens import HINTS, SENSES, Token, read, terms
from haru_lib.model.simulator.tools import Parameter, Tool

FIRM, LIKELY, LOOSE = 2.0, 1.5, 0.5  # a loose value is merely of the right type
_SHAPES = patterns("shapes")


class Offer(NamedTuple):
    first: int
    last: int
    score: float
    value: Any


class Message:
    """A message as one tool sees it. Tokens in an argument are `taken`."""

    def __init__(self, text: str, tool: Tool, today: date | None) -> None:
        self.text, self.tool, self.today = text, tool, today
        kinds = {"number" if it.is_number else it.kind for it in tool.params}
        unread = {"date", "time", "expression"} if "number" in kinds else {"expression"}
        self.tokens = read(text, *sorted(unread - kinds - ({"date"} if "time" in kinds else set())))
        self.taken: set[int] = set()
        self.own = {index for index, token in enumerate(self.tokens) if self._is_own(token)}

    def at(self, index: int) -> Token:
        return self.tokens[index] if 0 <= index < len(self.tokens) else Token()

    def free(self, *kinds: str) -> list[int]:
        return [index for index, token in enumerate(self.tokens) if token.kind in kinds and index not in self.taken]

    def cut(self, first: int, last: int, score: float) -> Offer:
        text = self.text[self.at(first).start : self.at(last).end]
        return Offer(first, last, score, text[1:-1] if first == last and self.at(first).kind == "quote" else text)

    def _is_own(self, token: Token) -> bool:
        """It is made of the tool's own words, so it is no value."""
        own, rest = self.tool.terms | {"search", "recommend", "calculate"}, squash(token.text)
        parts = {part for part in token.senses - HINTS if SENSES.get(part, {part}) & own}
        for part in sorted(parts | token.senses & WORDS["filler"], key=lambda part: (-len(part), part)):
            rest = rest.replace(part, "")
        return bool(parts) and (token.kind == "verb" or rest in "새장명값량자표지들s")

    def offers(self, param: Parameter) -> list[Offer]:
        if param.is_number and not param.choices:
            return list(self._numbers(param))
        if param.choices or param.kind in ("currency", "unit", "language"):
            return list(self._named(param))
        if param.type != "string" or param.kind == "order_id":
            return []
        if param.kind in ("date", "time"):
            return list(self._moments(param))
        if param.kind in ("email", "phone", "url", "expression"):
            return [self.cut(index, index, FIRM) for index in self.free(param.kind)]
        return self._texts(param)

    def _named(self, param: Parameter) -> Iterator[Offer]:
        for index, token in enumerate(self.tokens):
            if index in self.taken or self.at(index + 1).text in WORDS["instead"]:
                continue
            units = UNITS.get(token.text.lower(), [])
            names = {token.text.lower(), token.text.removesuffix("요일"), *(unit.code.lower() for unit in units)}
            for choice in param.choices:
                if str(choice).lower() in names or token.senses & terms(str(choice).lower()) - self.tool.topic:
                    yield Offer(index, index, FIRM + LOOSE, choice)
            if units and not param.choices and param.kind in ("unit", units[-1].kind):
                wants_code = re.search(r"currency|code|코드|iso|\ben\b", param.about)
                yield Offer(index, index, FIRM, units[-1].code if wants_code else token.text)

    def _numbers(self, param: Parameter) -> Iterator[Offer]:
        for index in self.free("number"):
            last = index + 1 if self.at(index + 1).kind == "unit" else index
            number, score = _measured(self.at(index).text, self.at(last).text.lower(), param)
            if score and (param.type == "number" or isinstance(number, int)):
                yield Offer(index, last, score, number)

    def _moments(self, param: Parameter) -> Iterator[Offer]:
        """A time takes the last date that was given, unless another parameter is for that."""
        day = ""
        for index, token in enumerate(self.tokens):
            if token.kind == "date" and (param.kind == "date" or not self.tool.takes("date")):
                day = token.text
                if param.kind == "time" == self.at(index + 1).kind:
                    continue
            elif token.kind != param.kind:
                continue
            if index not in self.taken and (value := self._written(day, token.text.removeprefix(day), param.about)):
                yield Offer(index - 1 if day and self.at(index - 1).kind == "date" else index, index, FIRM, value)

    def _written(self, day: str, clock: str, about: str) -> str:
        """In the form that the parameter names, or else as it was said."""
        parts: list[object] = [day_of(day, self.today)] if re.search(r"yyyy|iso|\d{4}-| date(-time)?$", about) else []
        parts += [clock_of(clock)] if re.search(r"hh:mm|\d:\d\d|date-time", about) else []
        joint = "T" if re.search(r"-time|[d\d]t[h\d]", about) else " "
        return joint.join(map(str, parts or [day, clock])).strip() if all(parts) else ""

    def _texts(self, param: Parameter) -> list[Offer]:
        whole = {"code": ("code", "phone"), "person": ("email", "phone")}.get(param.kind, ())
        offers = [self.cut(index, index, FIRM) for index in self.free(*whole)] + list(self._cited(param))
        if param.kind == "code":
            return offers + [self.cut(it, it, LOOSE) for it in filter(self._is_bare, self.free("number", "noun"))]
        if param.kind == "question" or param.kind == "text" and not (offers or self.own or self.taken):
            return [Offer(0, len(self.tokens), LOOSE, self.text)]
        if param.kind == "text":
            return offers or [self.cut(run[0], run[-1], LOOSE) for run in self.runs(clauses=True)]
        return offers + [self._name(run, param) for run in self.runs()]

    def _is_bare(self, index: int) -> bool:
        return self.at(index).text.isascii() and self.at(index + 1).text not in UNITS.keys() - {"번"}

    def _cited(self, param: Parameter) -> Iterator[Offer]:
        """What stands in quotes or before 라는, and for a text before 라고."""
        mark, first = "[라다자냐]고$" if param.kind == "text" else "라는$", 0
        for index, token in enumerate(self.tokens):
            is_marked = re.search(mark, token.text + token.tail)
            if index not in self.taken and (is_marked or token.kind == "quote"):
                offer = self.cut(index if token.kind == "quote" else first, index, FIRM if is_marked else LIKELY)
                yield offer._replace(value=re.sub("(?<=[라다자냐])고$", "", offer.value))
            is_topic = index == first and index in self.own
            if index in self.taken or is_topic or token.stop or re.match("에게|한테|께|중에|에서?$", token.tail):
                first = index + 1

    def runs(self, *, clauses: bool = False) -> Iterator[list[int]]:
        """Unbroken rows of nouns that are not the tool's own, or with `clauses` of any words."""
        run: list[int] = []
        inner = "" if self.tool.takes("person") else "의"  # 반지의 제왕, but 아이유의 밤편지
        for index, token in enumerate([*self.tokens, Token()]):
            if is_part := index not in self.taken and self._joins(index, clauses and bool(run)):
                run.append(index)
            if not is_part or not clauses and (token.stop or token.tail not in ("", inner)):
                has_word = any(self.at(it).kind in ("noun", "code", "url") for it in run)
                if has_word and self.at(run[-1] + 1).text not in WORDS["instead"]:
                    yield run
                run = []

    def _joins(self, index: int, in_clause: bool) -> bool:
        token = self.at(index)
        if in_clause:
            is_over = token.senses & self.tool.topic and index in self.own or token.text in ("좀", "이거", "내")
            return bool(token.kind) and not is_over and not token.text.endswith("줘")
        if token.kind in ("number", "unit"):
            is_counted = {token.text, self.at(index + 1).text} & {*UNITS, "하나"}
            return not is_counted and (token.kind == "number" or index - 1 not in self.taken)
        return token.kind in ("noun", "code", "url") and index not in self.own

    def _name(self, run: list[int], param: Parameter) -> Offer:
        shape, last = _SHAPES.get(param.kind), self.at(run[-1])
        shaped = [index for index in run if shape and shape.fullmatch(self.at(index).text)]
        if shape and shape.fullmatch(f"-{last.tail}"):
            return self.cut(run[0], run[-1], FIRM + LOOSE if shaped or param.kind == "person" else LIKELY)
        if shaped and len(self.tool.params) > 1:  # 부산 돼지국밥
            return self.cut(run[0] if param.kind == "place" else shaped[0], shaped[-1], FIRM)
        return self.cut(run[0], run[-1], FIRM if shaped else LOOSE)


def _measured(figure: str, counter: str, param: Parameter) -> tuple[int | float, float]:
    """The number in the parameter's unit, and how well the unit that was said fits: 0 if it does not."""
    number, wanted = number_of(figure), param.unit
    kind = wanted.kind if wanted else param.kind
    units = UNITS.get("개" if figure == "하나" else counter, [])
    if not (unit := next((unit for unit in units if unit.kind == kind), None)):
        return number, 0 if figure == "하나" or units and kind not in ("", "count") else LOOSE
    if wanted and unit.code != wanted.code:
        return (tidy(number * unit.size / wanted.size), FIRM) if wanted.size else (number, 0)
    return tidy(number / 100) if kind == "percent" and re.search(r"소수|\b0\.\d", param.about) else number, FIRM
