"""Give each parameter its value: by a label, by unit, shape and particle, and last by what is left over."""

import re
from collections.abc import Iterator
from datetime import date
from typing import Any

from haru_lib.model.simulator.korean import FORMS, squash
from haru_lib.model.simulator.offers import FIRM, LIKELY, LOOSE, Message, Offer
from haru_lib.model.simulator.tools import Parameter, Tool

Values = dict[Parameter, list[Any]]  # a parameter with several values makes a call for each


class Filling(Message):
    def __init__(self, text: str, tool: Tool, today: date | None, *asked: Parameter) -> None:
        """`asked` are the parameters that the message is the reply for."""
        super().__init__(text, tool, today)
        self.asked = asked
        self.values: Values = {}
        self.labels = {param: self._labels(param) for param in tool.params}
        self._fill(tool.params, FIRM)
        self.firm = set(self.values)
        wanted = [it for it in tool.params if it.required]
        self._fill(wanted or [it for it in tool.params[:1] if it.kind in ("", "text", "genre")], LOOSE)
        for flag in tool.params:
            if flag.type == "boolean":
                self._flag(flag)

    def _labels(self, param: Parameter) -> set[int]:
        """The tokens that name this parameter no worse than any other."""
        found = set()
        for index, token in enumerate(self.tokens):
            senses = token.senses | self.at(index - 1).senses if index - 1 in self.own else token.senses
            best = max(len(senses & it.terms) for it in self.tool.params)
            if index in self.own and token.senses & param.terms and len(senses & param.terms) == best:
                found.add(index)
        return found

    def _opens(self, index: int) -> bool:
        """A value follows this label: "제목은 …", "제목: …"."""
        is_marked = self.at(index).tail.endswith(("은", "는")) or self.at(index).stop == ":"
        return is_marked and any(index in labels for labels in self.labels.values())

    def _labelled(self, param: Parameter) -> Iterator[Offer]:
        for label in filter(self._opens, sorted(self.labels[param])):
            last = label
            while self._goes_on(last, last == label, param.kind == "text"):
                last += 1
            kinds = {token.kind for token in self.tokens[label + 1 : last + 1]}
            if kinds - {"filler", "verb"} or len(kinds) > 1 and param.kind == "text":
                yield self.cut(label + 1, last, 2 * FIRM)

    def _goes_on(self, index: int, is_label: bool, is_text: bool) -> bool:
        token, after = self.at(index), self.at(index + 1)
        is_closing = after.text in ("", "이렇게") or after.kind == "verb" and FORMS["asks"].search(after.text[-2:])
        is_next = self._opens(index + 1) or self._opens(index + 2) and index + 1 in self.own
        is_over = re.search("[고야요다로데]$", token.tail) or token.kind == "quote" or token.stop and not is_text
        return not (is_closing or is_next or index + 1 in self.taken or is_over and not is_label)

    def _scored(self, param: Parameter) -> list[Offer]:
        """Its offers, stronger for a label beside them and for the particle of its role."""
        is_wordy = param.type == "string" and not param.choices and not param.is_list
        if is_wordy and param.kind in ("", "text", "place", "person") and (said := [*self._labelled(param)]):
            return said
        scored = []
        for offer in sorted(self.offers(param), key=lambda offer: offer.first):
            last = self.at(offer.last)
            follows = last.tail or last.stop or self.at(offer.last + 1).text
            role = LIKELY if param.role and re.match(param.role, follows) else 0
            scored.append(offer._replace(score=offer.score + role + self._beside(offer, param)))
        return scored

    def _beside(self, offer: Offer, param: Parameter) -> float:
        """A word of the tool's topic labels no name: the 날씨 of "날씨 서울"."""
        topic = set() if param.is_number else self.tool.topic
        labels = {index for index in self.labels[param] if not self.at(index).senses & topic}
        before = offer.first - 2 if self.at(offer.first - 1).kind == "filler" else offer.first - 1
        if before in labels and self.at(before).stop in ("", ":"):
            return FIRM if param.is_number or self.at(before).tail else 1
        last = self.at(offer.last)
        is_joined = not last.stop and re.fullmatch("[을를의]?|이?라는", last.tail) and not self._opens(offer.last + 1)
        return LIKELY if labels & {offer.last, offer.last + 1} and is_joined else 0

    def _fill(self, params: list[Parameter], least: float) -> None:
        """The strongest pair first. A parameter that the message leaves unclear gets nothing."""
        remaining = [it for it in params if it not in self.values]
        while tops := {it: top for it in remaining if (top := self._top(it, least))}:
            param = max(tops, key=lambda it: (tops[it][0].score, it in self.asked, it.required, it.is_number))
            top = tops[param]
            rivals = [it for it in tops if it is not param and tops[it][0][:3] == top[0][:3]]
            remaining.remove(param)
            if not rivals:
                self._take(param, self._chosen(param, top))
            elif self._in_order(param, rivals, top):
                self._take(param, top[:1])
            else:
                remaining = [it for it in remaining if it not in rivals]

    def _top(self, param: Parameter, least: float) -> list[Offer]:
        offers = self._scored(param)
        return [offer for offer in offers if offer.score >= max(least, *(it.score for it in offers))]

    def _in_order(self, param: Parameter, rivals: list[Parameter], top: list[Offer]) -> bool:
        """The order said counts for a and b, for from and to, and after our question."""
        alike = all(it.name == param.name or len(it.name) < 2 or it.role for it in rivals)
        return len(top) <= len(rivals) + 1 and (alike or param in self.asked or top[0].score >= LIKELY)

    def _chosen(self, param: Parameter, top: list[Offer]) -> list[Offer]:
        offers = self._scored(param)
        if param.is_list:
            return offers if param.is_number else self._joined(offers) or top
        if len(self.tool.params) == 1 and not self.tool.acts and (joined := self._joined(offers)):
            return joined
        if not param.is_number:  # of several names, the one before a word of the tool's
            top = [it for it in top if it.last + 1 in self.own or self.at(it.last).tail in ("을", "를")] or top
        return top[:1] if all(offer.value == top[0].value for offer in top) else []

    def _joined(self, offers: list[Offer]) -> list[Offer]:
        ends = {offer.last for offer in offers} & {offer.first - 1 for offer in offers}
        ends = {end for end in ends if re.match("이?랑|[와과,]|하고", self.at(end).tail or self.at(end).stop)}
        return [offer for offer in offers if ends & {offer.first - 1, offer.last}]

    def _take(self, param: Parameter, offers: list[Offer]) -> None:
        if values := [offer.value for offer in offers]:
            self.values[param] = [values] if param.is_list else values
        for offer in offers:  # a number's unit stays free: it may be the value of a currency
            self.taken.update(range(offer.first, (offer.first if param.is_number else offer.last) + 1))

    def _flag(self, flag: Parameter) -> None:
        shared = self.tool.topic.union(*(it.terms for it in self.tool.params if it is not flag)) - {"switch"}
        named = [it for it in self.tokens if it.senses & flag.terms - shared]
        if is_consent(flag):
            self.values |= {flag: [False]} if flag.required else {}
        elif named and (sign := FORMS["flag"].search(self.text, named[-1].start)):
            self.values[flag] = [not sign["off"]]
        elif flag in self.asked and (agrees(self.text) or FORMS["no"].match(self.text)):
            self.values[flag] = [agrees(self.text)]


def is_consent(param: Parameter) -> bool:
    return param.type == "boolean" and bool(re.search("confirm|agree|approv", param.name))


def agrees(text: str) -> bool:
    return bool(re.search(r"\w", text)) and not FORMS["yes"].sub("", squash(text))
