"""Find products by the words that a customer uses for them."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import SequenceMatcher

_SOUND_ALIKE = str.maketrans("\u1101\u1104\u1108\u110a\u110d\u1166", "\u1100\u1103\u1107\u1109\u110c\u1162")


def best_matches(query: str, names: Iterable[str]) -> list[str]:
    """The names that fit `query` best, ignoring spacing and case. Empty when none fits."""
    scores = {name: _score(query, name) for name in names}
    if not any(scores.values()):
        scores = {name: _likeness(query, name) for name in scores}
    best = max(scores.values(), default=0)
    return [name for name, score in scores.items() if score == best > 0]


def _words(text: str) -> list[str]:
    """Letters that sound alike are spelt one way, so that 썬크림 is 선크림 and 베게 is 베개."""
    letters = unicodedata.normalize("NFD", text).translate(_SOUND_ALIKE)
    return re.findall(r"\w+", unicodedata.normalize("NFC", letters).lower())


def _score(query: str, name: str) -> float:
    """How many characters of the name the query holds. A whole word counts double, so 셔츠 is not 티셔츠."""
    asked, words = _words(query), _words(name)
    squashed = "".join(asked)
    score = 0
    for word in words:
        if word in squashed and (len(word) > 1 or word in asked):
            score += 2 * len(word)
        else:
            score += max((len(part) for part in asked if _is_piece_of(word, part)), default=0)
    return score


def _is_piece_of(word: str, part: str) -> bool:
    """One letter counts only at the end, where Korean puts the kind of thing: 컵 in 머그컵."""
    return part in word if len(part) > 1 else word.endswith(part)


def _likeness(query: str, name: str) -> float:
    """For a misspelt or shortened word: how alike the closest two words are. 0 when they are not close."""
    patterns = [".*".join(part) for part in _words(query)[:10] if 2 < len(part) < 6]
    if any(re.fullmatch(pattern, word) for pattern in patterns for word in _words(name)):  # 공청기, 공기청정기
        return 0.7
    asked, words = (
        [unicodedata.normalize("NFD", w) for w in _words(text)[:10] if len(w) > 2] for text in (query, name)
    )
    likeness = max((SequenceMatcher(None, part, word).ratio() for part in asked for word in words), default=0)
    return likeness if likeness >= 0.7 else 0
