"""Cut a text into words and values, and give each word its senses."""

import re
from functools import lru_cache
from typing import NamedTuple

from haru_lib.model.simulator.korean import DATA, FORMS, UNITS, WORDS, groups, is_verb, patterns, split_particle, squash

_KINDS = patterns("tokens")
_GROUPS = [group for text in DATA["senses"].values() for group in groups(text)]
SENSES: dict[str, set[str]] = {}
for _group in _GROUPS:
    for _it in _group:
        SENSES.setdefault(_it.lstrip("~"), set()).add(_group[0])
HINTS = {word[1:] for group in _GROUPS for word in group if word.startswith("~")}
KOREAN = {word: group[1].lstrip("~") for group in _GROUPS[::-1] for word in group}


class Token(NamedTuple):
    kind: str = ""  # a word is a "noun", a "verb", a "filler" or the "unit" of a number
    text: str = ""  # without its particle
    start: int = -9
    stop: str = ""  # the punctuation that follows
    tail: str = ""  # the particle
    senses: frozenset[str] = frozenset()

    @property
    def end(self) -> int:
        return self.start + len(self.text)


@lru_cache(maxsize=1024)
def read(text: str, *unread: str) -> tuple[Token, ...]:
    """`unread` are kinds of token not to look for: without "date", 3월 5일 is two numbers."""
    kinds = "|".join(f"(?P<{kind}>{it.pattern})" for kind, it in _KINDS.items() if kind not in unread)
    tokens = [Token()]
    for match in re.finditer(kinds, text):
        rest, before = text[match.end() : match.end() + 9], tokens[-1]
        token = Token(str(match.lastgroup), match[0], match.start(), "".join(re.findall("^ ?([-,.?!:()\n~])", rest)))
        is_attached = before.end == token.start or not before.senses and not before.tail and token.text != "이"
        if before.kind and is_attached and FORMS["tail"].fullmatch(token.text) and token.text not in UNITS:
            tokens[-1] = before._replace(tail=token.text, stop=token.stop)
        else:
            tokens.append(_word(token, before, rest) if token.kind == "word" else token)
    return tuple(tokens[1:])


def _word(token: Token, before: Token, rest: str) -> Token:
    word, kind = token.text, "noun"
    noun, tail = _split(word)
    if before.kind == "number" and not before.tail and (noun.lower() in UNITS or before.end == token.start):
        kind = "unit"
    elif noun.lower() in WORDS["filler"] or word[0] == "몇":
        kind = "filler"
    elif is_verb(word) and not (tail and _is_known(noun)):
        kind, noun, tail = "verb", word, ""
    return token._replace(kind=kind, text=noun, tail=tail, senses=_senses(squash(noun), kind, squash(word + rest)))


def _split(word: str) -> tuple[str, str]:
    noun, tail = (word[:-1], word[-1]) if word[-1] in "도만" and _is_known(word[:-1]) else split_particle(word)
    return (word, "") if _is_known(word) or len(word) == 2 and not _is_known(noun) else (noun, tail)


def _is_known(noun: str) -> bool:
    return noun in SENSES or noun in UNITS or noun in WORDS["filler"]


def _senses(word: str, kind: str, onward: str) -> frozenset[str]:
    """Its parts and their senses. A known one may run on into the next word."""
    parts = {word, word.removesuffix("s")}
    if not word.isascii():
        parts |= {word[start:end] for start in range(len(word)) for end in range(start + 2, len(word) + 1)}
        parts |= {word[0]} if kind == "verb" else set()
    parts |= {onward[:end] for end in range(2, 6) if not word.isascii()} & SENSES.keys()
    return frozenset(parts.union(*(SENSES.get(part, ()) for part in parts)))


def terms(text: str) -> set[str]:
    """The senses of a declaration's words, which are narrower than a message's."""
    found = set[str]()
    for token in read(text):
        word = re.sub("(?<=..)([하합한할해된되됩받]|인지).*", "", squash(token.text))
        parts = [part for part in token.senses - HINTS if token.kind != "filler" or part.startswith(word)]
        found.update(*(SENSES.get(part, ()) for part in parts))
        if word not in SENSES and (token.kind == "noun" or token.kind == "verb" and word != token.text):
            found |= {word} if word.isascii() else {word, word[:2], word[len(word) // 4 * 2 :]} - SENSES.keys()
    return found - WORDS["filler"]
