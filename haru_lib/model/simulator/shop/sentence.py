"""What one message says about the shop, read without the history."""

import re
from functools import lru_cache
from typing import NamedTuple

from haru_lib.model.simulator.korean import DATA, FORMS, MAX_CHARS, normalise, number_of, patterns, squash
from haru_lib.model.simulator.shop.nouns import COLORS, Phrase, nouns_in, segment

ORDER_ID = re.compile(r"(?i)(?<![a-z\d])(?:o[- ]?(\d{6})|o(\d{3,8})|0(\d{6}))(?!\d)")
FIELD_OF = {topic: field for field, topics in DATA["topics"].items() for topic in topics.split()}
_STRONG, _WEAK, _SIGNALS, _MATTERS, _SPELLINGS = map(patterns, ("strong", "weak", "signals", "matters", "spellings"))


class Sentence(NamedTuple):
    text: str
    topics: list[str]
    signals: set[str]
    matter: str  # one that the shop's own tools do not cover
    name: str
    order_ids: list[str]
    dates: list[str]  # "26-7-11", "-7-", or a word such as 어제
    phrases: list[Phrase]  # unknown nouns, one group for each thing in "A랑 B"
    asides: set[str]
    colors: list[str]
    place: int  # of "두 번째", from 0

    @property
    def nouns(self) -> Phrase:
        return sum(self.phrases, ())

    def has(self, condition: str) -> bool:
        """Of its topics, their fields and its signals: all of "a b", one of "a|b", not "!a"."""
        held = {*self.signals, *self.topics, *map(FIELD_OF.get, self.topics)}
        return all(any((it.lstrip("!") in held) != ("!" in it) for it in one.split("|")) for one in condition.split())

    def asks(self, field: str) -> list[str]:
        return [topic for topic in FIELD_OF if FIELD_OF[topic] == field and topic in self.topics]


@lru_cache(maxsize=2048)
def understand(message: str, *product_words: str) -> Sentence:
    """`product_words` are no cue: the 방수 of a 방수 앞치마 asks nothing."""
    text = " ".join(re.sub("[#@]", " ", normalise(message[-MAX_CHARS:])).lower().split())
    for word, spelt in _SPELLINGS.items():
        text = spelt.sub(word, text)
    name, rest = _take_name(FORMS["bare_order_id"].sub(lambda found: f" o{found[1].zfill(6)}", text))
    order_ids = order_ids_in(rest)
    dates, rest = _take_dates(ORDER_ID.sub("#", rest))
    cues = squash(re.sub(r"\b산\b(?! 거)", "샀", rest))
    for word in product_words:
        cues = cues.replace(word, "@")
    topics, sure = _topics(cues)
    phrases, asides = _phrases(rest), _asides(rest)
    colors = [COLORS[it] for word in rest.replace("블루투스", "").split() for it, _ in segment(word) if it in COLORS]
    matter = [*_found(_MATTERS, cues), ""][0]
    place = int(number_of("".join(FORMS["ordinal"].findall(cues)[:1])))
    facts = {"sure": sure, "matter": matter, "name": name, "has_id": order_ids, "date": dates, "color": colors}
    facts |= {"nouns": phrases, "subject": set(sum(phrases, ())) - asides, "ordinal": place}
    signals = {*_found(_SIGNALS, cues), *filter(facts.get, facts)}
    said = Sentence(text, topics, signals, matter, name, order_ids, dates, phrases, asides, colors, max(place - 1, 0))
    for signal, condition in DATA["derived"].items():
        signals.update([signal] if said.has(condition) else [])
    return said


def order_ids_in(text: str) -> list[str]:
    return list(dict.fromkeys("O" + "".join(digits) for digits in ORDER_ID.findall(text)))


def _found(table: dict[str, re.Pattern[str]], cues: str) -> list[str]:
    return [name for name, pattern in table.items() if pattern.search(cues)]


def _topics(cues: str) -> tuple[list[str], bool]:
    found = []
    for topic, pattern in _STRONG.items():
        cues, count = pattern.subn("|", cues)
        found += [topic] if count else []
    return found or _found(_WEAK, cues), bool(found)


def _take_dates(text: str) -> tuple[list[str], str]:
    found = [[it.lstrip("0") for it in groups] for groups in FORMS["day"].findall(text)]
    dates = [f"{year[-2:]}-{month or mm}-{day or dd or alone}" for year, month, day, mm, dd, alone in found]
    return dates or FORMS["relative_day"].findall(squash(text))[:1], FORMS["day"].sub("#", text)


def _take_name(text: str) -> tuple[str, str]:
    for form in ("named", "called", "i_am"):
        for match in FORMS[form].finditer(text):
            is_name = FORMS["usual_name"].fullmatch(match[1]) or form != "i_am" and nouns_in(match[1])
            if (is_name or re.search("별명|닉네임|불러", match[0])) and not FORMS["no_name"].search(match[1]):
                return match[1].title(), text.replace(match[0], " , ")
    return "", text


def _phrases(text: str) -> list[Phrase]:
    phrases: list[Phrase] = [()]
    for word in re.findall("[가-힣]+|[a-z]{3,}|,", FORMS["clause_end"].sub(",", FORMS["measure"].sub(" ", text))):
        if word.endswith(("말고", "말구", "아니라", "대신")):
            phrases[-1] = phrases[-1] if re.search(f"({'|'.join(COLORS)})색? ?(말|대신)", text) else ()
        elif word != ",":
            phrases[-1] += tuple(nouns_in(word))
        if word in (",", "그리고") or segment(word)[-1] in [
            (it, "particle") for it in ("랑", "이랑", "와", "과", "하고")
        ]:
            phrases.append(())
    return list(filter(None, phrases))


def _asides(text: str) -> set[str]:
    """The nouns of clauses that neither ask nor tell of buying."""
    clauses = [clause for clause in FORMS["clause_end"].split(text) if re.search("[가-힣]{2}", clause)]
    main = [clause for clause in clauses if set(_topics(squash(clause))[0]) - {"sold"}] or clauses[-1:]
    main += filter(FORMS["wanting"].search, clauses)
    return set(sum(_phrases(text), ())) - set(sum(_phrases(",".join(main)), ()))
