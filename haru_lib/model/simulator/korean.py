"""The tables of language.toml with the shop's on top, and just enough grammar."""

import re
import tomllib
import unicodedata
from collections import defaultdict
from pathlib import Path
from typing import Any

MAX_CHARS = 1000  # of one message
NIEUN, RIEUL, _MIEUM, _BIEUP, _SSANGSIOT = 4, 8, 16, 17, 20

DATA: dict[str, dict[str, Any]] = defaultdict(dict)
for _name in ("language.toml", "shop/vocabulary.toml"):
    for _title, _table in tomllib.loads((Path(__file__).parent / _name).read_text(encoding="utf-8")).items():
        DATA[_title] |= _table


def expand(pattern: str) -> str:
    return re.sub("[A-Z]{3,}", lambda name: f"(?:{expand(DATA['parts'][name[0]])})", pattern)


def patterns(title: str) -> dict[str, re.Pattern[str]]:
    return {name: re.compile(expand(pattern)) for name, pattern in DATA[title].items()}


def groups(text: str) -> list[list[str]]:
    return [group.split() for group in re.split("[,\n]", text.strip())]


def final(syllable: str) -> int:
    """The index of a syllable's last consonant; 0 for none."""
    return (ord(syllable) - ord("가")) % 28 if "가" <= syllable <= "힣" else 0


def _conjugations(stem: str) -> list[str]:
    if final(stem[-1]):
        return [stem]
    polite, *closed = (stem[:-1] + chr(ord(stem[-1]) + it) for it in (_BIEUP, NIEUN, RIEUL, _MIEUM, _SSANGSIOT))
    return [stem, polite + "니", *closed]


WORDS = {kind: frozenset(words.split()) for kind, words in DATA["words"].items()}
STEMS = {form for stem in WORDS["stems"] for form in _conjugations(stem)}
FORMS = patterns("forms")


def normalise(text: str) -> str:
    return unicodedata.normalize("NFC", re.sub("[！-～]", lambda wide: chr(ord(wide[0]) - 0xFEE0), text)).strip()


def squash(text: str) -> str:
    return "".join(text.lower().split())


def is_verb(word: str) -> bool:
    plain = word.removesuffix("요")
    is_known = any(plain[:cut] in STEMS and FORMS["ending"].fullmatch(plain[cut:]) for cut in range(1, 5))
    looks_so = is_known or FORMS["verb"].fullmatch(plain) or _SSANGSIOT in map(final, plain)
    return bool(looks_so) and not FORMS["whole"].fullmatch(word)


def split_particle(word: str) -> tuple[str, str]:
    """Take off the longest particle that suits the sound before it."""
    for cut in range(1, len(word)):
        noun, tail = word[:cut], word[cut:]
        clashes = tail[0] in ("는를가와랑야예" if final(noun[-1]) else "은을이과으") and tail != "이고"
        if FORMS["tail"].fullmatch(tail) and not clashes and not FORMS["whole"].fullmatch(word[: cut + 1]):
            return noun, tail
    return word, ""


def particle(word: str, pair: str) -> str:
    """`pair` is such as "은/는": after a consonant, after a vowel."""
    last = next((char for char in reversed(word) if char.isalnum()), " ").lower()
    sound = final(dict(zip("013678lmnr", "영일삼육칠팔엘엠엔알", strict=True)).get(last, last))
    after_consonant, after_vowel = pair.split("/")
    return word + (after_vowel if not sound or (sound == RIEUL and after_vowel == "로") else after_consonant)
