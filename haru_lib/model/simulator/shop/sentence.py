"""What one message says about the shop, read without the history."""

import re
from dataclasses import dataclass
from functools import lru_cache

from haru_lib.model.simulator.korean import DATA, FORMS, MAX_CHARS, WORDS, normalise, patterns, squash
from haru_lib.model.simulator.shop.nouns import COLORS, nouns_in, segment
from haru_lib.model.simulator.values import number_of

ORDER_ID = re.compile(r"(?i)(?<![a-z\d])(?:o[- ]?(\d{6})|o(\d{3,8})|0(\d{6}))(?!\d)")
TOPICS: dict[str, list[str]] = {field: topics.split() for field, topics in DATA["topics"].items()}
STRONG, WEAK, _SIGNALS, _MATTERS, _SPELLINGS = map(patterns, ("strong", "weak", "signals", "matters", "spellings"))

Phrase = tuple[str, ...]


@dataclass(frozen=True)
class Sentence:
    text: str
    topics: tuple[str, ...]
    signals: frozenset[str]
    matter: str  # one that the shop's own tools do not cover
    order_ids: tuple[str, ...]
    dates: tuple[str, ...]  # "7-11", "7-", "-11", or words such as 어제
    phrases: tuple[Phrase, ...]  # unknown nouns, one group for each thing in "A랑 B"
    asides: frozenset[str]  # those that stand in a clause of background, and may be no product
    colors: tuple[str, ...]
    ordinal: int | None
    name: str  # the customer's

    @property
    def nouns(self) -> Phrase:
        return sum(self.phrases, ())

    def has(self, condition: str) -> bool:
        """Of its topics and signals: all of "a b", one of "a|b", not "!a"."""
        held = self.signals.union(self.topics)
        clauses = [clause.split("|") for clause in condition.split()]
        return all(any((it.lstrip("!") in held) != it.startswith("!") for it in clause) for clause in clauses)

    def asks(self, field: str) -> list[str]:
        return [topic for topic in TOPICS[field] if topic in self.topics]


@lru_cache(maxsize=2048)
def understand(message: str, product_words: Phrase = ()) -> Sentence:
    """`product_words` belong to a product's name, so they are no cue: the 방수 of a 방수 앞치마 asks nothing."""
    text = " ".join(re.sub("[#@]", " ", normalise(message[-MAX_CHARS:])).lower().split())
    for word, spelt in _SPELLINGS.items():
        text = spelt.sub(word, text)
    name, rest = _take_name(text)
    rest = FORMS["bare_order_id"].sub(lambda found: f" o{found[0].lstrip(' :은는가').zfill(6)}", rest)
    order_ids = tuple(order_ids_in(rest))
    dates, rest = _take_dates(ORDER_ID.sub("#", rest))
    cues = squash(rest)
    for word in product_words:
        cues = cues.replace(word, "@")
    topics, sure = _topics(cues)
    phrases, asides, colors = _phrases(rest), _asides(rest), _colors(rest)
    matter = next((matter for matter, pattern in _MATTERS.items() if pattern.search(cues)), "")
    ordinal = re.search(r"(첫|두|둘|세|셋|네|[1-4])번?째", cues)
    signals = {signal for signal, pattern in _SIGNALS.items() if pattern.search(cues)}
    signals |= {"bought"} if "산" in rest.split() else set()
    signals -= {"bought"} if "someone_bought" in signals else set()
    picks = order_ids or dates or signals & {"latest", "oldest", "previous"}
    facts = {"sure": sure, "matter": matter, "order_id": order_ids, "nouns": phrases, "color": colors, "picks": picks}
    facts |= {"subject": set(sum(phrases, ())) - asides, "ordinal": ordinal, "of_order": picks or "bought" in signals}
    signals.update(fact for fact, value in facts.items() if value)
    place = int(number_of(ordinal[1]) or 1) - 1 if ordinal else None
    return Sentence(text, topics, frozenset(signals), matter, order_ids, dates, phrases, asides, colors, place, name)


def order_ids_in(text: str) -> list[str]:
    """A zero typed for the letter O is mended."""
    return list(dict.fromkeys("O" + "".join(digits) for digits in ORDER_ID.findall(text)))


def _topics(cues: str) -> tuple[tuple[str, ...], bool]:
    found = []
    for topic, pattern in STRONG.items():
        cues, count = pattern.subn("|", cues)
        if count:
            found.append(topic)
    return tuple(found or [topic for topic, pattern in WEAK.items() if pattern.search(cues)]), bool(found)


def _take_dates(text: str) -> tuple[tuple[str, ...], str]:
    found = [[it.lstrip("0") for it in groups] for groups in FORMS["day"].findall(text)]
    dates = [f"{year[-2:]}-{month or mm}-{day or dd or alone}" for year, month, day, mm, dd, alone in found]
    return tuple(dates or FORMS["relative_day"].findall(squash(text))[:1]), FORMS["day"].sub("#", text)


def _take_name(text: str) -> tuple[str, str]:
    for form in ("named", "called", "i_am"):
        for match in FORMS[form].finditer(text):
            name = match[1]
            is_usual = name[:-2] in ("", *WORDS["surnames"]) and set(name[-2:]) <= WORDS["name_syllables"]
            is_usual = is_usual and (form == "named" or name not in WORDS["nouns"] | WORDS["filler"])
            if form == "i_am":  # "저는 X예요" gives a name only if X looks like one and the sentence is about me
                is_name = is_usual and (len(name) > 2 or re.search(r"\b([저나]는|[전난저나제내])\b", text))
            else:
                is_name = is_usual or nouns_in(name) or re.search("별명|닉네임|불러", match[0])
            if is_name and not re.search("뭐|뭔|무엇|어떻|기억|알[아려고]|아[세시나]|말해|맞[춰혀]|누구", name):
                return name.title(), f"{text[: match.start()]} , {text[match.end() :]}"
    return "", text


def _phrases(text: str) -> tuple[Phrase, ...]:
    text = re.sub(rf"(?:{'|'.join(COLORS)})색? ?(?:말고|말구|대신)|{FORMS['measure'].pattern}", " ", text)
    phrases: list[list[str]] = [[]]
    for word in re.findall(r"[가-힣]+|[a-z]{3,}|,", FORMS["clause_end"].sub(",", text)):
        if word == "대신" or word.endswith(("말고", "말구", "아니라")):
            phrases[-1].clear()
        elif word != ",":
            phrases[-1] += nouns_in(word)
        if word in (",", "그리고") or segment(word)[-1] in [(it, "particle") for it in WORDS["conjunctions"]]:
            phrases.append([])
    return tuple(tuple(phrase) for phrase in phrases if phrase)


def _asides(text: str) -> frozenset[str]:
    """The nouns of clauses that neither ask nor tell of buying, as "노트북 샀는데 언제 와요?" does."""
    clauses = [clause for clause in FORMS["clause_end"].split(text) if re.search("[가-힣]{2}", clause)]
    main = [clause for clause in clauses if set(_topics(squash(clause))[0]) - {"sold"}] or clauses[-1:]
    main += [it for it in clauses if _SIGNALS["bought"].search(squash(it)) or FORMS["wanting"].search(squash(it))]
    return frozenset(sum(_phrases(text), ())) - set(sum(_phrases(",".join(main)), ()))


def _colors(text: str) -> tuple[str, ...]:
    pieces = [piece for word in re.findall("[가-힣]+", text.replace("블루투스", "")) for piece, _ in segment(word)]
    return tuple(dict.fromkeys(COLORS[piece] for piece in pieces if piece in COLORS))
