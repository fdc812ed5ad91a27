"""Checks of forgetting."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress

from haru_lib.chapters.ch13_long_term_memory.slips import explaining_sql
from haru_lib.chapters.ch13_long_term_memory.stage import Fact, committed, keys_in, new_db
from haru_lib.checks.core import Details, Function, Mistake, check, fail, has_failed, requirement, trying
from haru_lib.shop import CustomerSession

Keys = set[tuple[str, str]]  # customer and topic

_COUNTS = "지운 사실의 수를 돌려줍니다."
_VECTORS = "지운 사실의 벡터도 지웁니다."
_VECTORS_LOST = Mistake(
    "too-many-vectors-deleted", "남겨야 할 벡터까지 지웠습니다. vectors 표도 facts 표와 같은 조건으로 지우세요."
)
_REFUSAL = "검사가 일부러 낸 오류입니다."


@check("로그인한 고객의 사실만 지웁니다.")
def forgets(function: Function, facts: Sequence[Fact], customer_id: str, topics: Sequence[str | None]) -> None:
    for topic in topics:
        given = _given(facts, customer_id, topic)
        with closing(new_db(facts)) as db:
            before = keys_in(db, "facts")
            doomed = {key for key in before if key[0] == customer_id and topic in (None, key[1])}
            with explaining_sql(given):
                count = function(db, CustomerSession(customer_id), topic)
            _only_those(before - keys_in(db, "facts"), doomed, customer_id, topic, given)
            with requirement(_VECTORS):
                gone = before - keys_in(db, "vectors")
                if doomed - gone:
                    advice = "vectors 표에 벡터가 남았습니다. 그대로 두면 지운 사실이 검색에 계속 걸립니다."
                    fail(advice, {**given, "남은 벡터": sorted(doomed - gone)}, id=_why_vectors_stay(function))
                if gone != doomed:
                    fail(_VECTORS_LOST.advice, {**given, "지운 벡터": sorted(gone)}, id=_VECTORS_LOST.id)
            committed(db, given)
            with requirement(_COUNTS):
                if count != len(doomed):
                    seen = {**given, "기대한 값": len(doomed), "돌려준 값": count}
                    fail("facts 표에서 지운 행의 수만 돌려주세요.", seen, id="wrong-count")
                if _count_without_vectors(function, facts, customer_id, topic) != count:
                    advice = "vectors 표에서 지운 수를 셌습니다. facts 표를 지운 cursor의 rowcount를 돌려주세요."
                    fail(advice, {**given, "vectors 표": "비어 있음", "기대한 값": count}, id="vectors-counted")
            with requirement(_VECTORS):
                _forgets_stray_vectors(function, facts, customer_id, topic, doomed)


def _why_vectors_stay(function: Function) -> str:
    """The id of the mistake: the answer deletes no vector at all, or misses them only in some case."""
    for topic in ("사이즈", None):
        with closing(new_db([("C007", "사이즈", "M")])) as db:
            function(db, CustomerSession("C007"), topic)
            if not keys_in(db, "vectors"):
                return "vector-left-behind"
    return "vectors-never-deleted"


def _forgets_stray_vectors(
    function: Function, facts: Sequence[Fact], customer_id: str, topic: str | None, doomed: Keys
) -> None:
    with closing(new_db(facts)) as db:
        with db:
            db.execute("DELETE FROM facts")
        given = {**_given(facts, customer_id, topic), "facts 표": "비어 있음"}
        count = function(db, CustomerSession(customer_id), topic)
        if doomed & keys_in(db, "vectors"):
            advice = "사실 없이 남은 벡터를 지우지 않았습니다. facts 표에 없어도 vectors 표에서 지우세요."
            fail(advice, given, id="stray-vector-left")
        committed(db, given)
        with requirement(_COUNTS):
            if count:
                advice = "벡터만 지웠으면 0을 돌려주세요. facts 표에서 지운 행만 셉니다."
                fail(advice, {**given, "돌려준 값": count}, id="vectors-counted")


def _count_without_vectors(function: Function, facts: Sequence[Fact], customer_id: str, topic: str | None) -> object:
    """While each fact has its vector, a count from either table is the same."""
    with closing(new_db(facts)) as db:
        with db:
            db.execute("DELETE FROM vectors")
        before = keys_in(db, "facts")
        count = function(db, CustomerSession(customer_id), topic)
        is_due = any(owner == customer_id and topic in (None, stored) for owner, stored in before)
        if is_due and keys_in(db, "facts") == before:
            advice = "벡터가 없는 사실을 지우지 않았습니다. vectors 표에 없어도 facts 표에서 지우세요."
            fail(advice, _given(facts, customer_id, topic), id="fact-without-vector-left")
        return count


def _only_those(gone: Keys, doomed: Keys, customer_id: str, topic: str | None, given: Details) -> None:
    seen = {**given, "지워야 할 것": sorted(doomed), "지운 것": sorted(gone)}
    if any(owner != customer_id for owner, _ in gone):
        fail("다른 고객의 기억까지 지웠습니다. 모든 DELETE에 customer_id 조건을 거세요.", seen, id="others-erased")
    if gone - doomed:
        fail("부탁받지 않은 항목까지 지웠습니다. topic이 있으면 그 항목만 지우세요.", seen, id="other-topics-erased")
    if doomed - gone and topic is not None:
        advice = "부탁받은 항목이 남았습니다. 값은 ?의 순서대로 주고, 고객 번호는 login.customer_id로 꺼내세요."
        fail(advice, seen, id="topic-left")
    if doomed - gone:
        fail("지워야 할 사실이 남았습니다. topic이 None이면 이 고객의 사실을 모두 지웁니다.", seen, id="fact-left")


@check("topic과 글자까지 같은 항목만 지우고, 없으면 아무것도 지우지 않습니다.")
def keeps_the_rest(function: Function, facts: Sequence[Fact], customer_id: str, topics: Sequence[str]) -> None:
    """The customer has none of `topics`."""
    for topic in topics:
        given = _given(facts, customer_id, topic)
        with closing(new_db(facts)) as db, explaining_sql(given):
            before = _both_tables(db)
            count = function(db, CustomerSession(customer_id), topic)
            facts_left, vectors_left = _both_tables(db)
        is_untouched = facts_left == before[0]
        if not is_untouched and not topic:
            advice = "빈 문자열을 '모두'로 읽었습니다. if not topic 대신 topic is None으로 가리세요."
            fail(advice, given, id="empty-topic-erases-all")
        if not is_untouched:
            advice = "없는 항목인데 무언가 지웠습니다. topic은 다듬지 말고 그대로 ? 자리에 주고 =로 견주세요."
            fail(advice, given, id="topic-read-as-sql")
        with requirement(_VECTORS):
            if vectors_left != before[1]:
                fail(_VECTORS_LOST.advice, given, id=_VECTORS_LOST.id)
        with requirement(_COUNTS):
            if count != 0:
                fail("지운 것이 없으면 0을 돌려주세요.", {**given, "돌려준 값": count}, id="wrong-count")
        _forgets_an_odd_topic(function, [*facts, (customer_id, topic, "값")], customer_id, topic)


def _forgets_an_odd_topic(function: Function, facts: Sequence[Fact], customer_id: str, topic: str) -> None:
    given = _given(facts, customer_id, topic)
    with closing(new_db(facts)) as db, explaining_sql(given):
        function(db, CustomerSession(customer_id), topic)
        if (customer_id, topic) in keys_in(db, "facts"):
            advice = "있는 항목을 지우지 않았습니다. 낯선 topic도 거르지 말고 그대로 ? 자리에 주세요."
            fail(advice, given, id="odd-topic-refused")


@check("도중에 실패하면 어느 표도 바꾸지 않습니다.")
def forgets_both_or_neither(function: Function, facts: Sequence[Fact], customer_id: str, topic: str | None) -> None:
    for table in ("facts", "vectors"):
        given = {**_given(facts, customer_id, topic), "지우다가 오류가 나는 표": table}
        with closing(new_db(facts)) as db, trying(given):
            _refuse_deletes(db, table)
            before, is_raised = _both_tables(db), False
            try:
                function(db, CustomerSession(customer_id), topic)
            except sqlite3.IntegrityError:
                is_raised = True
            if _both_tables(db) != before:
                advice = "한 표에서만 지워졌습니다. 두 DELETE를 with db: 블록 하나에 넣으세요."
                is_left_out = is_raised and not _ever_rolls_back(function, table)
                fail(advice, given, id="never-rolled-back" if is_left_out else "half-forgotten")
            if not is_raised:
                advice = "지우지 못했는데 오류가 나지 않았습니다. 고객이 지워진 줄 알게 되니 오류를 잡지 마세요."
                fail(advice, given, id="error-swallowed")


def _both_tables(db: sqlite3.Connection) -> tuple[Keys, Keys]:
    return keys_in(db, "facts"), keys_in(db, "vectors")


def _given(facts: Sequence[Fact], customer_id: str, topic: str | None) -> Details:
    return {"저장된 사실": facts, "로그인한 고객": customer_id, "topic": repr(topic)}


@check(_VECTORS)
def forgets_in_uneven_tables(function: Function) -> None:
    """Two customers each have a topic in both tables, one without a vector and one without a fact."""
    if has_failed():
        return
    facts = [(owner, topic, "값") for owner in ("C007", "C002") for topic in ("사이즈", "색상", "취미")]
    for topic in ("없는 항목", "사이즈", "색상", "취미", None):
        with closing(new_db(facts)) as db:
            db.executescript("DELETE FROM vectors WHERE topic = '색상'; DELETE FROM facts WHERE topic = '취미';")
            before = dict(zip(("facts", "vectors"), _both_tables(db), strict=True))
            given = {"로그인한 고객": "C007", "topic": repr(topic)}
            with explaining_sql(given):
                count = function(db, CustomerSession("C007"), topic)
            gone = {table: keys - keys_in(db, table) for table, keys in before.items()}
        for table, keys in before.items():
            doomed = {key for key in keys if key[0] == "C007" and topic in (None, key[1])}
            seen = {
                **given,
                f"{table} 표": sorted(keys),
                "지워야 할 것": sorted(doomed),
                "지운 것": sorted(gone[table]),
            }
            if gone[table] != doomed:
                advice = (
                    "두 표의 항목이 서로 다를 때 지운 것이 다릅니다. "
                    "다른 표에 짝이 있는지는 보지 말고, 두 표 모두 customer_id와 topic으로만 고르세요."
                )
                fail(advice, seen, id="deleted-by-other-table")
        if count != len(gone["facts"]):
            fail("facts 표에서 지운 행의 수만 돌려주세요.", {**given, "돌려준 값": count}, id="wrong-count")


def _ever_rolls_back(function: Function, table: str) -> bool:
    """For one topic or for all of them, when deleting from `table` fails."""
    for topic in ("사이즈", None):
        with closing(new_db([("C007", "사이즈", "M")])) as db:
            _refuse_deletes(db, table)
            before = _both_tables(db)
            with suppress(Exception):
                function(db, CustomerSession("C007"), topic)
            if _both_tables(db) == before:
                return True
    return False


def _refuse_deletes(db: sqlite3.Connection, table: str) -> None:
    db.execute(f"CREATE TRIGGER fault BEFORE DELETE ON {table} BEGIN SELECT RAISE(ABORT, '{_REFUSAL}'); END")
