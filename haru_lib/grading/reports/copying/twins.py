"""Pairs whose answers all have the same shape, which no renaming changes.

Each of the answers may be fairly common. What is rare is to agree in one after another, and to differ nowhere.
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sized

from haru_lib.grading.reports.copying.features import Feature
from haru_lib.grading.reports.copying.work import Work

# Bits beyond those that single out one pair of the class. Honest pairs often agree in all but a few answers.
_MARGIN, _MARGIN_BUT_ONE = 4.0, 10.0
_FEWEST_ANSWERS = 3
_FEWEST_PHRASES = 3  # runs of four words, so one remark of six

Pair = tuple[int, int]  # positions among the works, the lower first
Shapes = frozenset[tuple[str, Feature]]  # with the part that has each


def twins(works: list[Work], limit: int) -> dict[Pair, dict[Feature, int]]:
    """Each pair's telling shapes, with how many students have them. `works` ends with the reference solution."""
    *students, reference = works
    writers = Counter(shape for work in students for shape in _own_shapes(work))
    most = max(limit, len(students) // 4)
    telling = {shape: count for shape, count in writers.items() if count <= most and shape not in reference.parts}

    alike: dict[tuple[Shapes, float], list[int]] = defaultdict(list)
    for position, work in enumerate(students):
        for key in _keys(work):
            alike[key].append(position)

    found: dict[Pair, dict[Feature, int]] = {}
    for (shapes, margin), positions in alike.items():
        if not 2 <= len(positions) <= limit:
            continue
        shared = {shape: telling[shape] for _, shape in shapes if shape in telling}
        if len(shared) >= _FEWEST_ANSWERS and _surprise(shared, len(students)) >= margin:
            for pair in itertools.combinations(positions, 2):
                found.setdefault(pair, {}).update(shared)
    return found


def duplicates(works: list[Work], limit: int, holders: Mapping[Feature, Sized]) -> set[Pair]:
    """Pairs with the very same answers, letter for letter, and in them words that nobody else wrote.

    However common their code is, two students who follow the hints do not also think of one comment.
    """
    alike: dict[frozenset[tuple[str, str]], list[int]] = defaultdict(list)
    for position, work in enumerate(works[:-1]):
        if len(work.shapes) >= _FEWEST_ANSWERS:
            alike[frozenset((part, work.texts[part].strip()) for part in work.shapes)].append(position)

    found: set[Pair] = set()
    for positions in (group for group in alike.values() if 2 <= len(group) <= limit):
        work = works[positions[0]]
        phrases = [it for it, part in work.parts.items() if it[0] == "wording" and part in work.shapes]
        if sum(len(holders[phrase]) == len(positions) for phrase in phrases) >= _FEWEST_PHRASES:
            found.update(itertools.combinations(positions, 2))
    return found


def _own_shapes(work: Work) -> list[Feature]:
    """Not of an answer that is put together from given code alone."""
    has_own_code = {part for feature, part in work.parts.items() if feature[0] == "code"}
    return [shape for part, shape in work.shapes.items() if part in has_own_code and shape in work.parts]


def _keys(work: Work) -> Iterator[tuple[Shapes, float]]:
    shapes = frozenset(work.shapes.items())
    yield shapes, _MARGIN
    yield shapes, _MARGIN_BUT_ONE  # the other may have one answer more
    for one in shapes:
        yield shapes - {one}, _MARGIN_BUT_ONE


def _surprise(shared: dict[Feature, int], size: int) -> float:
    """How unlikely it is, in bits, that any pair of the class agrees in all of these by chance."""
    return sum(math.log2((size - 1) / max(count - 1, 1)) for count in shared.values()) - math.log2(math.comb(size, 2))
