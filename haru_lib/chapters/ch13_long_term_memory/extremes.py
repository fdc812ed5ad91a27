"""Visible cases that are too long for a test cell. Each function only calls checks, as the cell would."""

from haru_lib.chapters.ch13_long_term_memory.citing import cites, reads_every_source, refuses_invented, sends_untouched
from haru_lib.chapters.ch13_long_term_memory.forgetting import forgets, forgets_in_uneven_tables, keeps_the_rest
from haru_lib.chapters.ch13_long_term_memory.indexing import notices_any_edit, updates_index
from haru_lib.chapters.ch13_long_term_memory.ranking import (
    close_notes,
    close_scores,
    counts_common_words,
    many_chunks,
    many_notes,
    only_matches,
    reads_whole_vectors,
)
from haru_lib.chapters.ch13_long_term_memory.remembering import keeps_any_two, keeps_quotes, replaces
from haru_lib.checks.core import Function, has_failed


def extreme_facts(function: Function) -> None:
    """Empty topics and values, and facts that are nearly the same."""
    keeps_quotes(function, "색상", "")
    keeps_quotes(function, "", "M")
    replaces(function, "색상", old="남색", new="")
    keeps_any_two(function)


def extreme_tables(function: Function) -> None:
    """A topic that differs only in case, many facts, and tables that do not hold the same topics."""
    keeps_the_rest(function, [("C007", "VIP", "예")], "C007", topics=["vip"])
    many = [("C002", "메모 0", "값"), *(("C007", f"메모 {number}", "값") for number in range(32))]
    forgets(function, many, "C007", topics=[None])
    forgets_in_uneven_tables(function)


def extreme_edits(function: Function) -> None:
    """Texts that change by a line end, by case, or by a character."""
    updates_index(function, before={"가": "글", "나": "vip"}, chunks={"가": "글\n", "나": "VIP"})
    notices_any_edit(function)


def extreme_chunks(function: Function) -> None:
    """Ties, many chunks, one chunk, none, and scores that all but tie."""
    goods = {"가": "우산", "나": "가방 신발 모자", "다": "모자 신발 가방"}
    many_chunks(function, "우산 가방 신발 모자", goods, ranks=[["나", "다"], ["가"]])
    goods = {f"공지 {number}": "가방" if number % 2 else "신발" for number in range(61)}
    many_chunks(function, "가방 신발", goods, ranks=[list(goods)[1::2], list(goods)[::2]])
    only_matches(function, "환불", {"가": "환불됩니다"}, expected=["가"])
    if not has_failed():  # k exceeds the count here too
        only_matches(function, "환불", {}, expected=[])
    close_scores(function, higher=[12, 43, 59], lower=[18, 24, 38])  # 1/12 + 1/43 + 1/59 is larger by a hair
    counts_common_words(function)


def extreme_notes(function: Function) -> None:
    """Many notes, each a little further off than the one numbered before it, with ties.

    Then no notes at all, and one that is above the bar only until its similarity is rounded.
    """
    reads_whole_vectors(function)
    shuffled = [number * 7 % 30 for number in range(30)]
    notes = [{"customer_id": "C007", "text": f"메모 {n}", "vector": [1000, 0, 0, 0, n]} for n in shuffled]
    notes += [notes[0], notes[0] | {"text": "쌍둥이"}]
    ranks = [["메모 0", "메모 0", "쌍둥이"]] + [[f"메모 {number}"] for number in range(1, 30)]
    many_notes(function, notes, "C007", query=[1, 0, 0, 0, -1], ranks=ranks)
    close_notes(function, [], "C007", query=[2, 0], min_score=0, expected=[])
    note = {"customer_id": "C007", "text": "메모", "vector": [1, 2]}  # at 0.4472136
    close_notes(function, [note], "C007", query=[2, 0], min_score=0.447213, expected=["메모"])


def extreme_sources(function: Function) -> None:
    """Many long chunks, a padded reply, a source that only a chunk or the question names, and many sources."""
    question = "반품하면 돈은 어떻게 돼요?"
    found = {f"제{n}조 {n}항": "상담원이 확인합니다. " * 30 + f"{n}일 걸립니다." for n in range(90, 115)}
    cites(function, question, found, " [안내] 제114조 114항과 제90조 90항입니다.\n", ["제114조 114항", "제90조 90항"])
    found = {"제6조 1항": "배송비를 뺍니다.", "제6조 2항": "불량품은 제7조 1항을 따릅니다."}
    refuses_invented(function, question, found, ["[제7조 1항] 무료입니다.", "[제6조 1항] 제9조 9항도 보세요."])
    refuses_invented(function, "제21조 1항대로 환불되나요?", found, ["[제21조 1항] 됩니다."])
    reads_every_source(function, count=25)
    sends_untouched(function)
