"""Find the unknown nouns of a word, spaced or not, and the product names that they fit."""

import re
import unicodedata
from difflib import SequenceMatcher
from functools import lru_cache

from haru_lib.model.simulator.korean import DATA, NIEUN, RIEUL, STEMS, WORDS, final, groups, is_verb, squash

Phrase = tuple[str, ...]
Piece = tuple[str, str]  # text, kind

COLORS = {word: words[0] for words in groups(DATA["words"]["colors"]) for word in words}
_CUES = re.findall(r"(?<=[|('])[가-힣]{2,}(?=[|)'])", str([DATA[it] for it in ("strong", "weak", "matters")]))
_KNOWN = {"free": {*WORDS["filler"], *WORDS["nouns"], *COLORS, *_CUES}, "stem": STEMS}
_KNOWN |= {"particle": WORDS["particles"], "ending": WORDS["endings"]}
_MAY_FOLLOW = {"start": ("free", "stem", "unknown"), "unknown": ("free", "stem", "particle")}
_SOUND_ALIKE = str.maketrans("ᄁᄄᄈᄊ쩨", "ᄀᄃᄇᄉ재")


@lru_cache(maxsize=4096)
def segment(word: str) -> tuple[Piece, ...]:
    """The cheapest reading of a run of letters as known pieces and unknown ones."""
    best: list[dict[str, tuple[float, tuple[Piece, ...]]]] = [{} for _ in range(len(word) + 1)]
    best[0]["start"] = (0, (("", "start"),))
    for start, readings in enumerate(best):
        for end in range(start + 1, min(len(word), start + 14) + 1):
            for kind in _kinds(word, start, end):
                for cost, pieces in readings.values():
                    total = cost + _cost(pieces[-1], word[start:end], kind)
                    if total < best[end].get(kind, (1e6,))[0]:
                        best[end][kind] = (total, (*pieces, (word[start:end], kind)))
    return min(best[-1].values())[1][1:] if best[-1] else ((word, "unknown"),)


def _kinds(word: str, start: int, end: int) -> list[str]:
    kinds = [kind for kind, known in _KNOWN.items() if word[start:end] in known]
    stands_alone = not start and not kinds and re.fullmatch("[은을도]?요?", word[end:])  # 컵, 컵은
    return [*kinds, "unknown"] if end - start > 1 or stands_alone else kinds


def _cost(before: Piece, text: str, kind: str) -> float:
    word, was = before
    if kind not in _MAY_FOLLOW.get(was, [kind]):
        return 1e6
    if kind in ("particle", "ending"):
        return 0.3
    cost = 1.05 if was == "unknown" and len(text) == 1 else 0.9
    if kind == "unknown":  # dearer in mid-word, so that it keeps its first syllable
        cost = len(text) + {"start": 0, "free": 0.3}.get(was, 0.8) + (4 if text[-1] in "은는를" else 2)
    # Nearly any noun can be spelt in one-syllable words (머 + 그 + 컵), but few really precede a word.
    leans = word in WORDS["proclitics"] or was == "stem" and final(word[-1]) in (NIEUN, RIEUL)
    is_strained = len(word) == 1 and was in ("free", "stem") and not leans and text[0] not in WORDS["auxiliaries"]
    return cost + 3 if is_strained else cost


def nouns_in(word: str) -> list[str]:
    (first, kind), *rest = pieces = segment(word)
    is_noun = len(first) > 1 and any(len(text) > 1 for text, _ in rest)  # 우산이에요, unlike 더워서
    is_doing = len(rest) > 1 and rest[0][0] in ("하", "해", "했", "한", "할")
    if kind == "unknown" and (is_doing or is_verb(word) and not is_noun):
        return []
    return [text for text, kind in pieces if kind == "unknown"]


def words_in(name: str) -> list[str]:
    """Without counts such as 2개입. The last says what kind of thing it is."""
    return [word for word in name.lower().split() if not word[0].isdigit()] or [name.lower()]


@lru_cache(maxsize=4096)
def _touches(word: str, noun: str) -> bool:
    if word in noun or word.endswith(noun) or len(noun) > 1 and noun in word:
        return True
    if 2 < len(noun) < len(word) < 9 and re.fullmatch(".{0,2}".join(noun), word):  # 공청기, 공기청정기
        return True
    # Letter by letter: 후라이팬, 프라이팬.
    ours, theirs = (unicodedata.normalize("NFD", text).translate(_SOUND_ALIKE) for text in (word, noun))
    if min(len(word), len(noun)) < 3 or abs(len(word) - len(noun)) > 1:
        return len(word) == len(noun) == 2 and ours[:-1] == theirs[:-1]
    likeness = SequenceMatcher(None, ours, theirs).ratio()
    return likeness >= 0.7 if word[:2] == noun[:2] else likeness >= 0.75 and len(ours) == len(theirs)


def best_names(names: list[str], nouns: Phrase, text: str) -> list[str]:
    scores = {}
    for name in names:
        words = words_in(name)
        if touched := [word for word in words if any(_touches(word, noun) for noun in nouns)]:
            scores[name] = (words[-1] in touched, len(touched) + sum(len(it) for it in words if it in squash(text)))
    return [name for name, score in scores.items() if score == max(scores.values())]


def names_its_kind(name: str, nouns: Phrase) -> bool:
    """The nouns say what the thing is (의자), and not only a word that describes it (캠핑)."""
    kind = words_in(name)[-1]
    return any(_touches(kind, it) for noun in nouns for it in (noun, noun[-len(kind) :]))


def covers(names: list[str], nouns: Phrase, text: str) -> list[str]:
    """The best names of which every noun is part, give or take a syllable."""
    best = {name: "|".join(map(re.escape, words_in(name))) for name in best_names(names, nouns, text)}
    return [name for name in best if all(it in name or len(re.sub(best[name], "", it)) < len(it[:2]) for it in nouns)]
