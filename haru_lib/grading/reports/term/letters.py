"""Letter grades, by cut-off or by quota. They follow the total as it is shown."""

import itertools
import math
from collections import Counter, defaultdict

from haru_lib.grading.reports.term.totals import Record
from haru_lib.grading.term.rules import Letters

FAIL = "F"


def give_letters(records: list[Record], rule: Letters) -> None:
    if rule.cutoffs:
        for record in records:
            if record.total is not None:
                record.letter = _by_cutoff(record.total, rule)
        return
    groups: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        groups[record.section if rule.within == "section" else ""].append(record)
    for group in groups.values():
        if not any(record.unscored for record in group):  # or one score could still move anyone's place
            _by_quota([(record, record.total) for record in group if record.total is not None], rule)


def _by_cutoff(total: float, rule: Letters) -> str:
    reached = [letter for letter, least in rule.cutoffs.items() if total >= max(least, rule.fail_below)]
    return max(reached, key=rule.cutoffs.__getitem__, default=FAIL)


def _by_quota(ranked: list[tuple[Record, float]], rule: Letters) -> None:
    """Each letter with those above it takes at most its share, rounded down. Equal totals get one letter."""
    lasts = [math.floor(round(len(ranked) * share / 100, 6)) for share in itertools.accumulate(rule.quota.values())]

    def letter_at(place: int) -> str:
        return next(letter for letter, last in zip(rule.quota, lasts, strict=True) if place <= last)

    counts = Counter(total for _, total in ranked)
    for record, total in ranked:
        first = 1 + sum(count for other, count in counts.items() if other > total)
        best, worst = letter_at(first), letter_at(first + counts[total] - 1)
        record.rank = first, len(ranked)
        if total < rule.fail_below:
            record.letter = FAIL
        else:
            record.letter, record.is_tied_at_the_line = (best if rule.ties == "up" else worst), best != worst
