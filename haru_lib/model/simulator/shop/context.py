"""What the history knows of the shop, and what the last message leaves unsaid."""

import re
from functools import lru_cache

from haru_lib.model.simulator.conversation import Lookup, NeedCalls, Turn
from haru_lib.model.simulator.korean import DATA
from haru_lib.model.simulator.shop import nouns, summary
from haru_lib.model.simulator.shop.sentence import FIELD_OF, Sentence, order_ids_in, understand
from haru_lib.model.simulator.tools import Tool
from haru_lib.model.simulator.wording import ask
from haru_lib.model.wire import Json

ORDERS, PRODUCTS = 0, 1  # the two lists of a mention


class Context:
    def __init__(self, turns: list[Turn], tools: list[Tool]) -> None:
        *earlier, self.now = turns
        self.tools, self.own = tools, list(filter(_abilities, tools))
        self.notes = [note for turn in earlier for note in summary.notes_in(turn.question)]
        self.earlier = [Turn("", note) for note in self.notes]
        self.earlier += [it for it in earlier if (it.question or it.answer) and not summary.notes_in(it.question)]
        self._remember(turns)
        self.mentions = list(filter(any, map(self._mention, self.earlier)))
        self.focus = self.mentions[-1] if self.mentions else ([], [])  # what 그거 means
        self.said = self._completed(self._read(self.now.question))

    def _remember(self, turns: list[Turn]) -> None:
        """An action may have changed what was looked up before it."""
        acting = [tool.name for tool in self.tools if tool.acts]
        self.lookups: list[Lookup] = []
        for lookup in (lookup for turn in turns for lookup in turn.lookups if not lookup.awaits):
            self.lookups = [] if lookup.name in acting else [*self.lookups, lookup]
        self.orders: dict[str, Json] = {}
        self.products: dict[str, Json] = {}
        for lookup in self.lookups:
            self.orders |= {it["order_id"]: self.orders.get(it["order_id"], {}) | it for it in orders_in(lookup)}
            self.products |= {it["name"]: it for it in products_in(lookup)}
        self.names = [*self.products, *(it["product"] for it in self.orders.values() if "product" in it)]

    def tool(self, *abilities: str) -> Tool | None:
        return next((tool for it in abilities for tool in self.own if it in _abilities(tool)), None)

    def look_up(self, tool: Tool, values: list[str]) -> list[Lookup]:
        """The result for each value; "" stands for no argument."""
        calls = [{"name": tool.name, "args": {tool.params[0].key: it} if it else {}} for it in values]
        known = [it for it in self.lookups if not it.failed] + self.now.lookups
        found = [[it for it in known if (it.name, it.args) == tuple(call.values())] for call in calls]
        if not all(found):
            raise NeedCalls(*(call for call, lookups in zip(calls, found, strict=True) if not lookups))
        return [lookups[-1] for lookups in found]

    def mentioned(self, kind: int) -> list[str]:
        return list(dict.fromkeys(it for mention in self.mentions for it in mention[kind]))

    def singled_out(self, said: Sentence, kind: int) -> list[str]:
        """What "두 번째 거", "앞에 거" or "둘 다" means."""
        among = self.focus[kind] if self.focus[kind][1:] else self.mentioned(kind)
        if said.has("both !former !latter") and among[1:]:
            return among[-2:]
        if not said.has("ordinal|former|latter"):
            return []
        if len(among) <= max(said.place, 1):
            raise ask("what_is_it")
        return [among[said.place if said.has("ordinal|first") else -1 if said.has("latter") else -2]]

    def _mention(self, turn: Turn) -> tuple[list[str], list[str]]:
        """What a turn's answer names, or else its question."""
        names = [it for it in self.names if it in turn.answer] + re.findall("‘([^’]{1,60})’", turn.answer)
        if names or order_ids_in(turn.answer):
            return order_ids_in(turn.answer), sorted(dict.fromkeys(names), key=turn.answer.index)
        asked = understand(turn.question)
        is_answered = asked.has("order|product|bought") and not turn.answer.endswith("?")
        return asked.order_ids, [" ".join(phrase) for phrase in asked.phrases if is_answered]

    def _read(self, message: str) -> Sentence:
        first = understand(message)
        names = nouns.best_names(self.names, first.nouns, first.text)
        return understand(message, *(word for name in names for word in nouns.words_in(name) if len(word) > 1))

    def _last_topics(self) -> list[str]:
        for asked in (self._read(turn.question) for turn in reversed(self.earlier)):
            if asked.has("order|product|bought|has_id|sure"):
                topics = [it.replace("order_list", "status") for it in asked.asks("order") + asked.asks("product")]
                return topics or (["status"] if asked.has("bought|has_id") else [])
        return []

    def _completed(self, said: Sentence) -> Sentence:
        """With the history's signals, and the topics that the rules give."""
        answer, last = [Turn(""), *self.earlier][-1].answer, self._last_topics()
        facts = {"focus": self.mentions, "after_order": order_ids_in(answer), "after_question": answer.endswith("?")}
        facts |= {"notes": self.notes, "single": len(said.topics) == 1, "again": set(said.topics) & set(last)}
        was = [f"was_{name}" for topic in last for name in (topic, FIELD_OF[topic])]
        said = said._replace(signals={*said.signals, *filter(facts.get, facts), *was})
        if said.has("first_said notes|!earlier_question"):
            said = self._about_the_first(said)
        for rules in DATA["rules"].values():
            rule = next((to for when, to in rules if said.has(when)), "*")
            said = said._replace(topics=_rewritten(rule, said.topics, last))
        return said

    def _about_the_first(self, said: Sentence) -> Sentence:
        signals = said.signals - {"pointer", "oldest", "former", "nouns"} | {"first_meant"}
        if said.has("bought"):
            return said._replace(order_ids=self.mentioned(ORDERS)[:1], phrases=[], signals=signals | {"picks"})
        return said._replace(phrases=[(it,) for it in self.mentioned(PRODUCTS)[:1]], signals=signals | {"nouns"})


def _rewritten(rule: str, topics: list[str], last: list[str]) -> list[str]:
    result: list[str] = []
    for word in rule.split():
        old, arrow, new = word.partition(">")
        if arrow:
            result = [new if old in (it, FIELD_OF.get(it)) else it for it in result]
        else:
            result += {"*": topics, "first": topics[:1], "last": last}.get(word, [word])
    return list(dict.fromkeys(filter(None, result)))


@lru_cache(maxsize=256)
def _abilities(tool: Tool) -> set[str]:
    """Empty unless it is one of the shop's usual look-ups."""
    takes = " ".join(it.kind or it.type for it in tool.params if it.required or it.kind == "order_id")
    cues = {} if tool.acts or understand(tool.opening).matter else DATA["abilities"].get(takes or "nothing", {})
    return {ability for ability, cue in cues.items() if re.search(cue, tool.label)}


def orders_in(lookup: Lookup) -> list[Json]:
    """A student's tool may put anything under these names."""
    found = [{"order_id": [*order_ids_in(str(lookup.args)), None][0]} | it for it in lookup.records if "status" in it]
    return [it for it in found if all(isinstance(it.get(k, ""), str) for k in ("order_id", "product", "ordered_on"))]


def products_in(lookup: Lookup) -> list[Json]:
    found = [it for it in lookup.records if isinstance(it.get("name"), str) and isinstance(it.get("options"), list)]
    options = [it for it in lookup.records if it.keys() >= {"color", "size", "stock"}]
    return [it for it in found if "price" in it and all(option in options for option in it["options"])]
