"""How much speaks for each pair, in bits. Only pairs that share something rare are ever looked at.

One rare way to solve a short exercise is one coincidence, however many lines it takes, and a large class has many
coincidences. So shared code is worth only as much as its rank among the class's pairs, and a pair needs several.
"""

import bisect
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from haru_lib.grading.reports.copying.features import Feature
from haru_lib.grading.reports.copying.twins import Pair, duplicates, twins
from haru_lib.grading.reports.copying.work import ADDED, Work

MOST_HOLDERS = 12  # a constant, so a feature makes a bounded number of pairs in a class of any size
_MARGIN = 18.0  # bits beyond those that single out one pair of the class
_MARGIN_WITHOUT_WORDING = 21.0  # two honest students can have the same habits in code
_LEAST_CODE = 0.5  # features
_TOLL = 1.5  # bits off each exercise, as any of several might have matched
_USUAL_FEATURES, _FEATURES_A_BIT = 50, 15  # a match longer than a short answer gains by its length
_BITS_A_PHRASE = 1.0
_BITS_A_STATEMENT = 0.5
_BITS_A_NAME, _MOST_FOR_NAMES = 2.0, 10.0
_LEAST_FOR_REFERENCE = 1.0  # bits of wording and names
_HABITS = ("name", "typed")  # a student keeps to names, so they count once for the whole submission
_FULL_CLASS = 256  # in a smaller class, a stock phrase may look rare

Topic = tuple[str, str]  # a kind of feature, and a part, which is empty for one of _HABITS
Holding = tuple[tuple[int, str], ...]  # who has a feature, and in which part


@dataclass
class Match:
    pair: Pair
    bits: dict[Topic, float] = field(default_factory=dict)

    @property
    def total(self) -> float:
        return sum(self.bits.values())


class Evidence:
    """`works` ends with the reference solution."""

    def __init__(self, works: list[Work]) -> None:
        self._works = works
        self._reference = len(works) - 1
        self.size = len(works) - 1
        self.limit = min(MOST_HOLDERS, max(3, self.size // 4))
        self._attempts = Counter(part for work in works for part in work.texts)
        self._holders: dict[Feature, list[tuple[int, str]]] = defaultdict(list)
        for position, work in enumerate(works):
            for feature, part in work.parts.items():
                if feature[0] != "shape":
                    self._holders[feature].append((position, part))
        self._twins = twins(works, self.limit)
        self._alike_throughout = self._twins.keys() | duplicates(works, self.limit, self._holders)

    def matches(self) -> list[Match]:
        """The pairs that are worth a look, the strongest first."""
        found = {pair: Match(pair) for pair in self._alike_throughout}
        for topic, amounts in sorted(self._amounts().items()):
            ranking = sorted(amounts.values())
            for pair, amount in amounts.items():
                if (bits := self._bits(topic, amount, ranking)) > 0:
                    found.setdefault(pair, Match(pair)).bits[topic] = bits
        return sorted(filter(self._is_worth_a_look, found.values()), key=lambda match: (-match.total, match.pair))

    def shared(self, pair: Pair) -> dict[Feature, int]:
        """The rare features that both have, each with the number of students who have it."""
        first, second = (self._works[position].parts for position in pair)
        shared = dict(self._twins.get(pair, {}))
        for feature in first.keys() & second.keys() & self._holders.keys():
            holding = tuple(self._holders[feature])
            if pair in self._pairs(feature[0], holding):
                shared[feature] = self._students(holding)
        return shared

    def _students(self, holding: Holding) -> int:
        return len(holding) - 1 if holding[-1][0] == self._reference else len(holding)

    def _pairs(self, kind: str, holding: Holding) -> Iterator[Pair]:
        """The pairs for which a feature with these holders is rare."""
        positions = [position for position, _ in holding]
        students = self._students(holding)
        if students <= self.limit:
            yield from itertools.combinations(positions, 2)
        elif kind == "wording" and positions[-1] == self._reference and students <= self.size // 4:
            yield from ((position, self._reference) for position in positions[:-1])  # a solution that went round

    def _weight(self, holding: Holding) -> float:
        """1 for what only two have, and less the more have it."""
        size = max(self.size, 8)
        return math.log(size / max(self._students(holding), 2)) / math.log(size / 2)

    def _amounts(self) -> dict[Topic, dict[Pair, float]]:
        """The rare features that each pair shares, discounted by the rare features in which the two differ."""
        own: dict[tuple[int, Topic], float] = defaultdict(float)
        shared: dict[tuple[Pair, Topic, Topic], float] = defaultdict(float)
        alike = Counter((feature[0], tuple(holding)) for feature, holding in self._holders.items())
        for (kind, holding), count in alike.items():
            pairs = list(self._pairs(kind, holding))
            if len(holding) > 1 and not pairs:
                continue
            weight = count * self._weight(holding)
            topics = {position: (kind, "" if kind in _HABITS else part) for position, part in holding}
            for position, topic in topics.items():
                own[position, topic] += weight
            for pair in pairs:
                shared[pair, topics[pair[0]], topics[pair[1]]] += weight

        amounts: dict[Topic, dict[Pair, float]] = defaultdict(lambda: defaultdict(float))
        for (pair, first, second), weight in shared.items():
            overlap = weight / min(own[pair[0], first], own[pair[1], second])
            amounts[second if first[1] in ADDED else first][pair] += round(weight * overlap, 6)
        return amounts

    def _bits(self, topic: Topic, amount: float, ranking: list[float]) -> float:
        kind, part = topic
        if kind == "wording":
            return _BITS_A_PHRASE * amount * min(math.log(self.size + 1, _FULL_CLASS), 1) - _TOLL
        if kind == "name":
            return min(_BITS_A_NAME * amount, _MOST_FOR_NAMES)
        if amount < _LEAST_CODE:
            return 0
        pairs = math.comb(len(self._works) if part in ("", *ADDED) else self._attempts[part], 2)
        as_alike = len(ranking) - bisect.bisect_left(ranking, amount)
        rank_bits = math.log2(max(pairs / as_alike, 1)) - _TOLL
        if kind == "typed":
            return rank_bits + amount * _BITS_A_STATEMENT
        return rank_bits + max(amount - _USUAL_FEATURES, 0) / _FEATURES_A_BIT

    def _is_worth_a_look(self, match: Match) -> bool:
        if match.pair in self._alike_throughout:
            return True
        if match.pair[1] != self._reference:
            margin = _MARGIN if any(kind == "wording" for kind, _ in match.bits) else _MARGIN_WITHOUT_WORDING
            return match.total >= math.log2(math.comb(self.size, 2)) + margin
        # The text and its hints lead to the reference's code, so that alone says nothing.
        telling = ("wording", "name") if self._has_the_references_names(match.pair) else ("wording",)
        worded = sum(bits for (kind, _), bits in match.bits.items() if kind in telling)
        return worded >= _LEAST_FOR_REFERENCE and match.total >= math.log2(self.size) + _MARGIN

    def _has_the_references_names(self, pair: Pair) -> bool:
        """In an answer of the very same shape. Elsewhere a name such as `faults` may just be the obvious one."""
        work, reference = (self._works[position] for position in pair)
        alike = {part for part, shape in work.shapes.items() if reference.shapes.get(part) == shape}
        return any(feature[0] == "name" and work.parts[feature] in alike for feature in self.shared(pair))
