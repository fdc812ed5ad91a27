"""What the history knows of the shop, which tools are the shop's, and what the last message leaves unsaid."""

import re
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from haru_lib.model.simulator.conversation import Lookup, Turn, results
from haru_lib.model.simulator.korean import DATA, squash
from haru_lib.model.simulator.shop.nouns import best_names, words_in
from haru_lib.model.simulator.shop.sentence import TOPICS, WEAK, Sentence, order_ids_in, understand
from haru_lib.model.simulator.shop.summary import notes_in
from haru_lib.model.simulator.tools import Tool
from haru_lib.model.wire import Json

_OF_THE_ORDER = {"price": "amount", "stock": "quantity"}
_GOODS = TOPICS["order"] + TOPICS["product"]


class Mention(NamedTuple):
    order_ids: list[str]
    products: list[str]


class Context:
    def __init__(self, turns: list[Turn], tools: list[Tool]) -> None:
        *earlier, self.now = turns
        self.tools = tools
        self.own = {tool: abilities for tool in tools if (abilities := _abilities(tool))}
        self.notes = [note for turn in earlier for note in notes_in(turn.question)]
        self.earlier = [Turn("", note) for note in self.notes] + [it for it in earlier if not notes_in(it.question)]
        # An action may have changed what was looked up before it, and an earlier failure is worth another try.
        acting = {tool.name for tool in tools if tool.acts}
        self.lookups: list[Lookup] = []
        for turn in turns:
            self.lookups += [lookup for lookup in turn.lookups if not lookup.failed]
            if any(lookup.name in acting and not lookup.awaits for lookup in turn.lookups):
                self.lookups = []
        self.lookups += self.now.lookups
        self.orders: dict[str, Json] = {}
        for order in (order for lookup in self.lookups for order in orders_in(lookup)):
            self.orders.setdefault(order["order_id"], {}).update(order)
        self.products = {product["name"]: product for lookup in self.lookups for product in products_in(lookup)}

    @cached_property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.products, *(it["product"] for it in self.orders.values() if "product" in it)]))

    def tool(self, *abilities: str) -> Tool | None:
        """The tool with the earliest of `abilities`; of equals, the least specialised."""
        able = [tool for ability in abilities for tool in self.own if ability in self.own[tool]]
        return able[0] if able else None

    def look_up(self, tool: Tool, values: list[str]) -> list[Lookup]:
        return results(self.lookups, tool.name, [{tool.parameters[0].key: value} for value in values])

    @cached_property
    def mentions(self) -> list[Mention]:
        """What each earlier turn was about, oldest first."""
        return [mention for mention in map(self._mention, self.earlier) if any(mention)]

    @property
    def focus(self) -> Mention:
        """What 그거 means."""
        return self.mentions[-1] if self.mentions else Mention([], [])

    def _mention(self, turn: Turn) -> Mention:
        """What a turn's answer names, whoever wrote it; failing that, what its question did."""
        names = [name for name in self.names if name in turn.answer] + re.findall("‘([^’]{1,60})’", turn.answer)
        if names or order_ids_in(turn.answer):
            return Mention(order_ids_in(turn.answer), sorted(set(names), key=lambda it: (turn.answer.index(it), it)))
        asked = understand(turn.question)
        is_answered = asked.has("|".join([*_GOODS, "bought"])) and not turn.answer.endswith("?")
        return Mention(list(asked.order_ids), [" ".join(phrase) for phrase in asked.phrases if is_answered])

    def _read(self, message: str) -> Sentence:
        first = understand(message)
        names = best_names(self.names, first.nouns, first.text)
        return understand(message, tuple(word for name in names for word in words_in(name) if len(word) > 1))

    @cached_property
    def _last_topics(self) -> list[str]:
        """Those of the last question that had its own, looking back over other elliptic ones only."""
        for turn in reversed(self.earlier):
            asked = self._read(turn.question)
            if topics := [topic.replace("order_list", "status") for topic in asked.topics if topic in _GOODS]:
                return topics
            if asked.has("bought|order_id|sure"):
                return ["status"] if asked.has("bought|order_id") else []
        return []

    @cached_property
    def sentence(self) -> Sentence:
        """The last message, with the signals that the history adds and the topics that it leaves unsaid."""
        said, last = self._read(self.now.question), [Turn(""), *self.earlier][-1]
        if said.has("first_said") and (self.notes or not said.has("earlier_question")):
            said = self._about_the_first(said)
        topics = [topic for topic in said.topics if topic not in TOPICS["social"]]
        facts = {
            "focus": self.mentions,
            "after_order": order_ids_in(last.answer),
            "after_question": last.answer.endswith("?"),
            "single": len(topics) == 1,
            "asks_order": said.asks("order"),
            "again": set(topics) & set(self._last_topics),
        }
        signals = {fact for fact, value in facts.items() if value} | {f"was_{it}" for it in self._last_topics}
        said = replace(said, signals=said.signals | signals)
        topics = [_of_the_order(topic, said) for topic in self._with_status(self._meant(said, topics), said)]
        return replace(said, topics=tuple(dict.fromkeys(topics or said.topics)))

    def _about_the_first(self, said: Sentence) -> Sentence:
        order_ids = [order_id for mention in self.mentions for order_id in mention.order_ids]
        names = [name for mention in self.mentions for name in mention.products]
        signals = said.signals - {"pointer", "oldest", "former"} | {"first_meant"}
        said = replace(said, topics=tuple(it for it in said.topics if it != "earlier_question"))
        if said.has("bought"):
            return replace(said, order_ids=tuple(order_ids[:1]), phrases=(), signals=signals | {"picks", "order_id"})
        return replace(said, phrases=tuple(tuple(it.split()) for it in names[:1]), signals=signals | {"nouns"})

    def _meant(self, said: Sentence, topics: list[str]) -> list[str]:
        if said.has("okay after_question") and len(self.focus.products) == 1:  # yes to "혹시 이 상품을 말씀하시나요?"
            return self._last_topics
        if said.has("color other !sure !of_order"):
            return ["colors"]
        if not topics and said.has("!matter picks|nouns|color|ordinal|all_of_them|pointer|size|former|latter"):
            # "그럼 우산은?", or the reply to a question of ours. A thank-you with an unknown word in it is neither.
            topics = [] if said.topics and not said.has("picks") else self._last_topics
            if said.has("of_order !after_question") and not set(topics) & set(TOPICS["order"]):
                return [it for it in topics if said.has("after_order !order_id") and it not in ("features", "sold")]
            return topics
        if not said.has("sure"):
            return next((to.split() for when, to in DATA["rules"]["weak"] if said.has(when)), topics[:1])
        if said.has("membership|grade|points|joined !nouns !pointer !of_order"):  # "포인트 있어요? 얼마예요?"
            topics = [topic for topic in topics if topic not in TOPICS["product"]]
        return [*topics, *TOPICS["member"]] if said.has("membership") else topics

    def _with_status(self, topics: list[str], said: Sentence) -> list[str]:
        """A purchase that is merely named asks for its status. Beside another question it is only background."""
        wants_status = said.has("!sure|picks") or WEAK["status"].search(squash(said.text))
        if wants_status and said.has("of_order !matter") and not set(topics) & set(_GOODS):
            return [*topics, "status"]
        if WEAK["thanks"].search(said.text) and said.has("sure received !question !recall"):  # "잘 받았어요, 고마워요"
            return ["thanks"]
        return ["tracking"] if not topics and said.has("number was_tracking|was_status") else topics


def _of_the_order(topic: str, said: Sentence) -> str:
    if any(topic in topics.split() and said.has(f"!other {when}") for topics, when in DATA["rules"]["of_the_order"]):
        return _OF_THE_ORDER.get(topic, "ordered_option")
    return topic


def _abilities(tool: Tool) -> set[str]:
    """Empty unless it does one of the shop's usual look-ups, and needs nothing but the thing to look up."""
    if tool.acts or understand(tool.opening).matter or any(it.required for it in tool.parameters[1:]):
        return set()
    first = tool.parameters[0] if tool.parameters else None
    takes = "nothing" if not first or not first.required and first.kind != "order_id" else first.kind or first.type
    abilities = DATA["abilities"].get(takes, {})
    return {ability for ability, cue in abilities.items() if re.search(cue, f"{tool.label} {tool.summary.lower()}")}


def orders_in(lookup: Lookup) -> list[Json]:
    asked = order_ids_in(str(lookup.args))
    found = [{"order_id": asked[0]} | it if len(asked) == 1 else it for it in lookup.records]
    texts = ("order_id", "status", "product", "ordered_on")  # a student's tool may put anything under these names
    return [it for it in found if it.keys() >= {*texts[:2]} and all(isinstance(it.get(k, ""), str) for k in texts)]


def products_in(lookup: Lookup) -> list[Json]:
    def is_whole(options: object) -> bool:
        fields = {"color", "size", "stock"}
        return isinstance(options, list) and all(isinstance(it, dict) and it.keys() >= fields for it in options)

    return [
        it for it in lookup.records if isinstance(it.get("name"), str) and "price" in it and is_whole(it.get("options"))
    ]
