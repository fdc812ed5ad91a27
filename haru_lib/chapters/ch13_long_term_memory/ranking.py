"""Checks of the two searches. The test cell says what each should find."""

import unicodedata
from collections.abc import Collection, Mapping, Sequence
from copy import deepcopy
from itertools import product
from typing import Any

import numpy as np

from haru_lib.chapters.ch13_long_term_memory.searches import bigrams
from haru_lib.chapters.ch13_long_term_memory.slips import explaining_names
from haru_lib.checks.core import Details, Function, Mistake, check, explaining, fail, has_failed, requirement, share_for
from haru_lib.shop import CustomerSession

Chunks = Mapping[str, str]
Notes = Sequence[Mapping[str, Any]]
Vector = Sequence[float]
Ranks = Sequence[Sequence[str]]  # best first, each with those that tie for it

_HIGHEST_FIRST = "점수가 낮은 것이 앞에 왔습니다. sorted에 reverse=True를 주세요."
_MANY_CHUNKS = "글의 꼴이 달라도, 청크가 많거나 점수가 같거나 아주 가까워도 바르게 줄을 세웁니다."
_TOP_CHUNKS = "k개까지만 돌려줍니다."
_NEAREST = "로그인한 고객의 메모를 가까운 순서로 돌려줍니다."
_TOP_NOTES = "이 고객의 메모 가운데에서 k개를 고릅니다."
_ABOVE_THE_BAR = "유사도가 min_score보다 낮은 메모만 뺍니다."
_FORMS = ["{}", "{}는", "새{}", "({})\n", "{0} {0} {0}"]  # in which a word may stand in a text
_TOO_CLOSE = Mistake(
    "close-scores-misordered",
    "점수가 가까운 것끼리 순서가 다릅니다. 문제의 식 그대로인지, 도중에 반올림하지 않는지 확인하세요.",
)
_FORM_MISCOUNTED = Mistake(
    "chunks-miscounted",
    "더 드문 말이 든 청크가 뒤로 밀렸습니다. 청크의 수를 글 그대로가 아니라 bigrams(글)에서 찾아 세는지 확인하세요.",
)
_TWINS_MISCOUNTED = Mistake(
    "equal-texts-counted-once",
    "글이 같은 청크가 있을 때 순서가 다릅니다. 글이 같아도 출처마다 하나로 세는지 확인하세요.",
)
_PAST_THE_END = {
    "^IndexError": Mistake(
        "k-exceeds-count", "k는 있는 개수보다 클 수 있습니다. 하나씩 k번 꺼내지 말고 [:k]로 자르세요."
    )
}
_TIE_SLIPS = {
    "not supported between instances of 'dict' and 'dict'": Mistake(
        "dicts-compared",
        '딕셔너리끼리는 크기를 견줄 수 없습니다. 튜플에는 메모 대신 "text"를 넣거나 sorted에 key를 주세요.',
    )
}


@check("드문 바이그램이 겹치는 청크를 앞에 둡니다.")
def rare_first(function: Function, question: str, chunks: Chunks, expected: list[str]) -> None:
    """`expected` is every chunk that matches. Whether the others are left out is for `only_matches`."""
    with share_for(None if _is_plain(question, chunks) else _MANY_CHUNKS):
        _ranks_by_rarity(function, question, chunks, expected)


def _is_plain(question: str, chunks: Chunks) -> bool:
    """No text has a capital, or holds a bigram of the question twice."""
    texts = [question, *chunks.values()]
    return all(text == text.lower() and text.count(pair) < 2 for text in texts for pair in bigrams(question))


def _ranks_by_rarity(function: Function, question: str, chunks: Chunks, expected: list[str]) -> None:
    found, seen = _search_chunks(function, question, chunks, len(chunks), expected)
    ranked = [source for source in found if source in expected]
    if ranked == expected:
        return
    if len(ranked) >= 3 and found == expected[: len(found)]:
        with requirement(_TOP_CHUNKS):
            fail("k개보다 적게 돌려주었습니다. 개수를 정해 두지 말고 받은 k를 쓰세요.", seen, id="k-ignored")
    else:
        _name_the_wrong_ranking(found, question, chunks, expected, seen)


def _name_the_wrong_ranking(
    found: list[str], question: str, chunks: Chunks, expected: list[str], seen: Details
) -> None:
    ranked = [source for source in found if source in expected]
    if ranked == expected[::-1]:
        fail(_HIGHEST_FIRST, seen, id="worst-first")
    if sorted(ranked) != sorted(expected):
        _not_for_capitals([chunks[source] for source in expected if source not in found], seen)
        advice = (
            "bigrams(질문)과 bigrams(글)이 하나라도 겹치는 청크는 k개 안에서 모두, 한 번씩 돌려주세요. "
            "글 대신 출처를 쪼개지 않았는지, 무게를 //로 나누어 0을 만들지 않았는지 보세요."
        )
        fail(advice, seen, id="match-missing")
    _not_by_spelling(found, seen)
    if len(found) > len(expected) and ranked == [source for source in list(chunks)[::-1] if source in expected]:
        advice = "뒤에 있는 청크일수록 앞에 왔습니다. 점수가 쌓이지 않게 청크마다 0에서 다시 시작하세요."
        fail(advice, seen, id="score-not-reset")
    if _is_by_count(ranked, question, chunks) and not _is_by_count(expected, question, chunks):
        advice = "순서가 겹치는 개수대로입니다. 무게는 식 그대로, 바이그램마다 1 / (그것이 든 청크의 수)를 더하세요."
        fail(advice, seen, id="rarity-ignored")
    advice = (
        "순서가 다릅니다. 겹치는 바이그램마다 1 / (그것이 든 청크의 수)를 +=로 더하세요. "
        "청크의 수는 바이그램마다 0부터 세고, 질문이나 한 청크에 여러 번 나와도 한 번만 셉니다."
    )
    shared = {source: sorted(bigrams(question) & bigrams(chunks[source])) for source in expected}
    fail(advice, {**seen, "겹치는 바이그램": shared}, id="rarity-miscounted")


def _not_for_capitals(missed: Sequence[str], seen: Details) -> None:
    if missed and all(text != text.lower() for text in missed):
        advice = "영문 대문자가 든 청크를 놓쳤습니다. 질문도 청크도 글 그대로가 아니라 bigrams로 쪼개 견주세요."
        fail(advice, seen, id="raw-text-searched")


def _not_by_spelling(found: list[str], seen: Details) -> None:
    if len(found) > 3 and found == sorted(found, reverse=True):  # fewer are often in this order by chance
        advice = "점수가 아니라 글자 순서로 줄을 세웠습니다. sorted에 key를 주거나, 튜플이라면 점수를 앞에 두세요."
        fail(advice, seen, id="sorted-by-spelling")


def _is_by_count(sources: Sequence[str], question: str, chunks: Chunks) -> bool:
    shared = [len(bigrams(question) & bigrams(chunks[source])) for source in sources]
    return shared == sorted(shared, reverse=True)


@check(_TOP_CHUNKS)
def top_chunks(function: Function, question: str, chunks: Chunks, expected: list[str]) -> None:
    if has_failed() and not _is_plain(question, chunks):
        return
    found, seen = _search_chunks(function, question, chunks, len(expected), expected)
    if found != expected:
        fail("모든 청크로 줄을 세운 다음 앞에서 k개를 돌려주세요.", seen, id="k-ignored")


@check(_MANY_CHUNKS)
def close_scores(function: Function, higher: Sequence[int], lower: Sequence[int]) -> None:
    """Two chunks of three words. The numbers say in how many chunks each word stands."""
    words = ["우산", "가방", "신발", "모자", "장갑", "양말"]
    question = " ".join(words)
    for dealt in (words, words[::-1]):  # a tie may be broken by the order of the chunks, or by that of a set of words
        counts = dict(zip(dealt, [*higher, *lower], strict=True))
        rivals = [("가", " ".join(dealt[:3])), ("나", " ".join(dealt[3:]))]
        others = {f"공지 {n}": " ".join(it for it in words if n < counts[it]) for n in range(1, max(counts.values()))}
        for in_order in (rivals, rivals[::-1]):
            chunks = dict(in_order) | others
            found, seen = _search_chunks(function, question, chunks, len(chunks), ["가", "나"])
            _ranked_as(found, [["가"], ["나"]], seen)


@check(_MANY_CHUNKS)
def many_chunks(function: Function, question: str, chunks: Chunks, ranks: Ranks) -> None:
    found, seen = _search_chunks(function, question, chunks, len(chunks) + 1, _in_a_row(ranks))
    _ranked_as(found, ranks, seen)
    if len(ranks[0]) > 1:
        with requirement(_TOP_CHUNKS):
            _cuts_a_tie(*_search_chunks(function, question, chunks, 1, [ranks[0][0]]))


@check(_MANY_CHUNKS)
def counts_any_form(function: Function) -> None:
    """Two chunks with one word rank above three with another, however the words are written, and if texts repeat."""
    for form, in_question, in_text in product(_FORMS, [str.lower, str.upper], [str.lower, str.upper]):
        question = in_question("tv pc")
        for rare, common in [(in_text(form.format("tv")), "pc"), ("tv", in_text(form.format("pc")))]:
            texts = [f"{words} {number}" for number, words in enumerate([rare] * 2 + [common] * 3, 1)]
            _first_two_lead(function, question, texts, _FORM_MISCOUNTED)
    _first_two_lead(function, "우산 가방", ["우산 1", "우산 2", "가방", "가방", "가방"], _TWINS_MISCOUNTED)
    _reads_split_letters(function)


def _reads_split_letters(function: Function) -> None:
    """Hangul that is stored letter by letter looks the same, and `bigrams` puts it together."""
    split = unicodedata.normalize("NFD", "환불")
    for question, text in [("환불", split), (split, "환불")]:
        found, seen = _search_chunks(function, question, {"가": f"{text} 규정"}, 1, ["가"])
        if not found:
            advice = "자음과 모음이 따로 저장된 한글을 놓쳤습니다. 질문도 청크도 bigrams로 쪼개 견주세요."
            fail(advice, seen, id="raw-text-searched")


@check(_MANY_CHUNKS)
def counts_common_words(function: Function) -> None:
    """However many chunks there are, a word is in all of them, or in all but one."""
    for count, others in product([1, 2, 3, 4, 5, 10, 30], [{}, {"가입": "무료입니다"}]):
        holders = {f"공지 {number}": f"환불 안내 {number}" for number in range(count)}
        found, seen = _search_chunks(function, "환불", holders | others, count + 1, list(holders))
        if holders.keys() - found:
            advice = "겹치는 바이그램이 있는 청크가 빠졌습니다. 모든 청크에 든 바이그램에도 식 그대로 무게를 주세요."
            fail(advice, seen, id="common-bigram-skipped")


def _first_two_lead(function: Function, question: str, texts: Sequence[str], mistake: Mistake) -> None:
    """The two stand amid the others, so that no way of breaking a tie puts them first."""
    chunks = dict(sorted(zip("나라가다마", texts, strict=True)))
    ranks = [["나", "라"], ["가", "다", "마"]]
    found, seen = _search_chunks(function, question, chunks, len(chunks), _in_a_row(ranks))
    _ranked_as(found, ranks, seen, mistake)


def _cuts_a_tie(found: list[str], seen: Details) -> None:
    if len(found) > 1:
        fail("동점이어도 k개까지만 돌려줍니다. 줄을 세운 다음 [:k]로 자르세요.", seen, id="tie-exceeds-k")


def _in_a_row(ranks: Ranks) -> list[str]:
    return [item for rank in ranks for item in rank]


def _ranked_as(found: list[str], ranks: Ranks, seen: Details, misordered: Mistake = _TOO_CLOSE) -> None:
    """What is found beyond `ranks` is for another check to judge."""
    places = {item: place for place, rank in enumerate(ranks) for item in rank}
    ranked = [item for item in found if item in places]
    if sorted(ranked) != sorted(_in_a_row(ranks)):
        advice = "빠진 것이 있습니다. 점수나 글이 서로 같아도, 점수가 작아도 k개 안에서는 모두 돌려주세요."
        fail(advice, seen, id="match-missing")
    if ranked != sorted(ranked, key=places.__getitem__):
        fail(misordered.advice, seen, id=misordered.id)


@check("겹치는 것이 없는 청크는 돌려주지 않습니다.")
def only_matches(function: Function, question: str, chunks: Chunks, expected: list[str]) -> None:
    found, seen = _search_chunks(function, question, chunks, len(chunks) or 1, expected)
    if set(found) < set(expected):
        with requirement(_MANY_CHUNKS):
            _ranked_as(found, [expected], seen)
    elif set(found) != set(expected):
        advice = (
            "점수는 출처가 아니라 글로 매기고, 0인 청크만 빼세요. k개를 못 채워도 되고, 하나도 없으면 빈 리스트입니다."
        )
        fail(advice, seen, id="zero-score-returned")


def _search_chunks(
    function: Function, question: str, chunks: Chunks, k: int, expected: list[str]
) -> tuple[list[str], Details]:
    given = {"question": question, "chunks": chunks, "k": k}
    with explaining_names(given), explaining(_PAST_THE_END if k > len(chunks) else {}, given):
        try:
            found = function(question, dict(chunks), k)
        except ZeroDivisionError:
            advice = (
                "0으로 나눴습니다. 청크의 수는 출처나 글 그대로가 아니라 bigrams(글)에서 찾아 세고, "
                "어느 청크에도 없는 바이그램은 건너뛰세요."
            )
            fail(advice, given, id="no-chunk-counted")
    seen = {**given, "기대한 값": expected, "돌려준 값": found}
    if not _is_list_of(found, chunks):
        fail("받은 chunks의 키(출처)만 리스트에 담아 돌려주세요.", seen, id="not-sources")
    return list(found), seen


@check(_NEAREST)
def nearest_notes(function: Function, notes: Notes, customer_id: str, query: Vector, expected: list[str]) -> None:
    """`expected` is every note of the customer's."""
    found, seen = _search_notes(function, notes, customer_id, query, len(notes), -1, expected)
    if found == expected:
        return
    if found == expected[::-1]:
        fail(_HIGHEST_FIRST, seen, id="worst-first")
    products = {note["text"]: float(np.dot(note["vector"], query)) for note in notes}
    if found == [text for text in expected if text in found]:
        _why_missing(found, [products[text] for text in expected if text not in found], seen)
        return
    _not_by_spelling(found, seen)
    if found == sorted(found, key=products.__getitem__, reverse=True):
        advice = "긴 벡터가 앞에 왔습니다. 내적을 두 벡터의 길이로 나누어야 코사인 유사도입니다."
        fail(advice, seen, id="not-normalised")
    fail("순서가 다릅니다. query와의 코사인 유사도가 높은 것부터 돌려주세요.", seen, id="not-by-similarity")


@check(_NEAREST)
def reads_whole_vectors(function: Function) -> None:
    """Two notes differ only in their last number. An answer that is wrong in two dimensions is left to other checks."""
    for size, expected in product([2, 3, 8], [["가", "나"], ["나", "가"]]):
        vectors = {"가": [1] * size, "나": [1] * (size - 1) + [9]}
        notes = [{"customer_id": "C007", "text": text, "vector": vector} for text, vector in vectors.items()]
        found, seen = _search_notes(function, notes, "C007", vectors[expected[0]], 2, -1, expected)
        if found != expected:
            if size == 2:
                return
            advice = "벡터에 숫자가 셋 이상이면 순서가 틀립니다. 내적과 길이는 벡터의 숫자를 모두 써서 구하세요."
            fail(advice, {"메모의 벡터": vectors, **seen}, id="dimensions-dropped")


def _why_missing(found: list[str], missing_products: list[float], seen: Details) -> None:
    if not found:
        advice = '메모가 하나도 없습니다. note["customer_id"]를 login.customer_id와 견주는지, 부등호가 맞는지 보세요.'
        fail(advice, seen, id="no-note-kept")
    if len(found) == 1 and max(missing_products) > 0:
        advice = "메모가 하나만 나왔습니다. 모을 곳은 루프 앞에서 만들고, 메모를 모두 돈 뒤에 return하세요."
        fail(advice, seen, id="one-note-kept")
    advice = "빠진 메모가 있습니다. 유사도가 음수여도 min_score 이상이면 k개 안에서 모두 돌려주세요."
    with share_for(_ABOVE_THE_BAR if max(missing_products) <= 0 else None):
        fail(advice, seen, id="match-missing")


@check(_TOP_NOTES)
def top_notes(function: Function, notes: Notes, customer_id: str, query: Vector, k: int, expected: list[str]) -> None:
    found, seen = _search_notes(function, notes, customer_id, query, k, -1, expected)
    if len(found) < len(expected):
        advice = "메모가 모자랍니다. k개를 고른 뒤에 거르면 남의 메모가 자리를 차지합니다. 먼저 거르세요."
        fail(advice, seen, id="filtered-after-ranking")
    if found != expected:
        fail("이 고객의 메모 모두로 줄을 세운 다음 앞에서 k개를 돌려주세요.", seen, id="k-ignored")


@check(_TOP_NOTES)
def top_notes_at_any_bar(function: Function, notes: Notes, customer_id: str, query: Vector) -> None:
    """Every k with several `min_score`s. The function is compared with itself, so no slip of filtering counts."""
    for min_score in (0.9, 0.5, 0, -0.5):
        kept, _ = _search_notes(function, notes, customer_id, query, len(notes), min_score, [])
        for k in range(1, len(notes)):
            found, seen = _search_notes(function, notes, customer_id, query, k, min_score, kept[:k])
            if found != kept[:k]:
                advice = "k를 줄였더니 앞의 k개가 아닌 것이 나왔습니다. 거르고 줄을 세운 뒤에 자르는지 확인하세요."
                fail(advice, seen, id="k-ignored")


@check("메모가 많거나, 유사도가 같거나 아주 가까워도 바르게 줄을 세웁니다.")
def many_notes(function: Function, notes: Notes, customer_id: str, query: Vector, ranks: Ranks) -> None:
    found, seen = _search_notes(function, notes, customer_id, query, len(notes) + 1, -1, _in_a_row(ranks))
    _ranked_as(found, ranks, seen)
    with requirement(_TOP_NOTES):
        _cuts_a_tie(*_search_notes(function, notes, customer_id, query, 1, -1, [ranks[0][0]]))


@check(_ABOVE_THE_BAR)
def close_notes(
    function: Function, notes: Notes, customer_id: str, query: Vector, min_score: float, expected: list[str]
) -> None:
    found, seen = _search_notes(function, notes, customer_id, query, len(notes) or 1, min_score, expected)
    if len(found) > len(expected):
        advice = (
            "min_score보다 낮은 메모가 남았습니다. 0이나 음수여도 반올림하지 않은 유사도와 그대로 견주고, "
            "query의 길이로도 나누었는지 보세요."
        )
        fail(advice, seen, id="weak-match-returned")
    if found != expected:
        advice = "남겨야 할 메모가 빠졌습니다. 반올림하지 않은 코사인 유사도가 min_score와 같거나 높으면 남깁니다."
        fail(advice, seen, id="close-match-dropped")


def _search_notes(
    function: Function, notes: Notes, customer_id: str, query: Vector, k: int, min_score: float, expected: list[str]
) -> tuple[list[str], Details]:
    given = {"메모의 수": len(notes), "로그인한 고객": customer_id, "query": query, "k": k, "min_score": min_score}
    copy = deepcopy(list(notes))
    with explaining_names(given), explaining(_why_it_may_raise(notes, k), given):
        found = function(copy, CustomerSession(customer_id), list(query), k, min_score)
    seen = {**given, "기대한 값": expected, "돌려준 값": found}
    owners = {note["text"]: note["customer_id"] for note in notes}
    if not _is_list_of(found, owners):
        fail('점수나 딕셔너리는 빼고, 메모의 "text"만 리스트에 담아 돌려주세요.', seen, id="not-texts")
    if any(owners[text] != customer_id for text in found):
        fail("다른 고객의 메모가 나왔습니다. login.customer_id로 거르세요.", seen, id="memory-leaked")
    with requirement("받은 notes를 바꾸지 않습니다."):
        if repr(copy) != repr(list(notes)):  # == cannot compare a vector that was made an array
            advice = "받은 notes가 바뀌었습니다. 메모에 점수를 적거나 notes.sort()를 하지 말고 새 리스트를 만드세요."
            fail(advice, given, id="input-mutated")
    return list(found), seen


def _why_it_may_raise(notes: Notes, k: int) -> Mapping[str, Mistake]:
    if not notes:
        return {"": Mistake("no-notes-crash", "notes가 비어 있을 수도 있습니다. 그때는 빈 리스트를 돌려주세요.")}
    return _TIE_SLIPS | _PAST_THE_END if k > len(notes) else _TIE_SLIPS


def _is_list_of(found: object, known: Collection[str]) -> bool:
    return isinstance(found, list | tuple) and all(isinstance(item, str) and item in known for item in found)
