"""Checks of the tools that remember a customer."""

import inspect
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import product
from typing import Any, Literal

from haru_lib.base.equality import vetted
from haru_lib.chapters.ch13_long_term_memory.slips import explaining_names, explaining_sql
from haru_lib.chapters.ch13_long_term_memory.stage import Fact, committed, keys_in, new_db
from haru_lib.chat import run_turn
from haru_lib.checks.core import Details, Function, check, fail, has_failed, replay_client, requirement, trying
from haru_lib.shop import CustomerSession

KEEP_DAYS = 180

_REPLACES = "같은 항목은 새 값으로 바꿉니다."


class _Visit:
    """The student's two tools, as one thread of one customer gets them on one day."""

    def __init__(self, function: Function, db: sqlite3.Connection, customer_id: str, today: int) -> None:
        self.given = {"로그인한 고객": customer_id, "today": today}
        with explaining_sql(self.given):
            tools = function(db, CustomerSession(customer_id), today)
        if tools is None:
            advice = "memory_tools가 아무것도 돌려주지 않았습니다. 안쪽 함수들 밖에 return [remember, recall]을 쓰세요."
            fail(advice, id="nothing-returned")
        if not isinstance(tools, list | tuple) or len(tools) != 2 or not all(map(callable, tools)):
            advice = "두 함수를 부르지 말고 [remember, recall]처럼 리스트에 담아 돌려주세요."
            fail(advice, {"돌려준 값": tools}, id="tools-not-returned")
        self._remember, self._recall = map(vetted, tools)
        with explaining_names(self.given):  # Python 3.14 reads the annotations only now
            parameters = [list(inspect.signature(tool).parameters) for tool in tools]
        seen = {"두 도구의 매개변수": parameters}
        if any("customer" in name or name == "login" for names in parameters for name in names):
            advice = "도구의 인자는 모델이 정합니다. 누구의 기억인지는 매개변수가 아니라 바깥의 login에서 읽으세요."
            fail(advice, seen, id="customer-as-parameter")
        if parameters != [["topic", "value"], []]:
            fail("첫째 도구는 remember(topic, value), 둘째는 recall()이어야 합니다.", seen, id="wrong-parameters")

    def remember(self, topic: str, value: str) -> Any:
        with _explaining_tools({**self.given, "호출": f"remember({topic!r}, {value!r})"}):
            return self._remember(topic=topic, value=value)

    def recall(self) -> dict[str, str]:
        with _explaining_tools({**self.given, "호출": "recall()"}):
            facts = self._recall()
        if not isinstance(facts, Mapping):
            advice = "recall은 {항목: 값} 딕셔너리를 돌려줍니다. 기억이 없으면 빈 딕셔너리입니다."
            fail(advice, {**self.given, "돌려준 값": facts}, id="not-a-dictionary")
        return dict(facts)


@contextmanager
def _explaining_tools(given: Details) -> Iterator[None]:
    with explaining_sql(given):
        try:
            yield
        except sqlite3.IntegrityError:
            fail("이미 있는 항목을 또 넣으려다 거절됐습니다. 새 값으로 바꿔 넣으세요.", given, id="fact-not-replaced")
        except ValueError as error:
            if "has length 3; 2 is required" in str(error):
                advice = "dict(rows)는 열이 둘인 행만 받습니다. day로 거른 다음 항목과 값만 담으세요."
                fail(advice, given, id="three-columns-to-dict")
            raise


@check("새 대화 스레드에서도 로그인한 고객의 사실만 돌려줍니다.")
def keeps_apart(function: Function, facts: Sequence[Fact], stranger: str) -> None:
    """`stranger` has told us nothing."""
    customers = [*dict.fromkeys(customer_id for customer_id, _, _ in facts), stranger]
    with closing(new_db()) as db:
        visits = {customer_id: _Visit(function, db, customer_id, 1) for customer_id in customers}  # all at once
        for customer_id, topic, value in facts:
            _saves(visits[customer_id], db, topic, value)
        if keys_in(db, "facts") != {(customer_id, topic) for customer_id, topic, _ in facts}:
            advice = "받은 db의 facts 표에, 도구를 만들 때 받은 login의 customer_id로 저장하세요."
            fail(advice, {"저장한 것": facts, "표의 (고객, 항목)": sorted(keys_in(db, "facts"))}, id="fact-not-stored")
        for customer_id in customers:
            _own_facts(_Visit(function, db, customer_id, 2).recall(), customer_id, facts)
        with requirement("recall은 불릴 때마다 표를 읽습니다."):
            customer_id = customers[0]
            visits[customer_id].recall()
            _Visit(function, db, customer_id, 1).remember("취미", "등산")
            if visits[customer_id].recall() != _Visit(function, db, customer_id, 2).recall():
                advice = "방금 저장한 것이 recall에 없습니다. recall이 불릴 때마다 표를 읽고, 오늘 것도 넣으세요."
                fail(advice, {"저장한 것": facts}, id="fresh-fact-missing")
            _drops_deleted_facts(visits[customer_id], db)


def _drops_deleted_facts(visit: _Visit, db: sqlite3.Connection) -> None:
    with db:
        db.execute("DELETE FROM facts")
    if recalled := visit.recall():
        advice = "표에서 지운 사실이 recall에 남았습니다. 돌려줄 딕셔너리는 recall 안에서 새로 만드세요."
        fail(advice, {"facts 표": "비어 있음", "recall()": recalled}, id="deleted-fact-recalled")


def _saves(visit: _Visit, db: sqlite3.Connection, topic: str, value: str) -> None:
    given = {"호출": f"remember({topic!r}, {value!r})", "이미 있는 (고객, 항목)": sorted(keys_in(db, "facts"))}
    is_first = not keys_in(db, "facts")
    said = visit.remember(topic, value)
    committed(db, given, id="first-fact-not-committed" if is_first else "not-committed")
    with requirement("remember는 저장한 것을 돌려줍니다."):
        if said != {topic: value}:
            seen = {**given, "기대한 값": {topic: value}, "돌려준 값": said}
            fail("remember는 방금 저장한 것을 {항목: 값}으로 돌려줍니다.", seen, id="saved-not-returned")


def _own_facts(recalled: Mapping[str, str], customer_id: str, facts: Sequence[Fact]) -> None:
    expected = {topic: value for owner, topic, value in facts if owner == customer_id}
    seen = {"저장한 것": facts, "로그인한 고객": customer_id, "기대한 값": expected, "recall()": recalled}
    if any(recalled.get(topic) == value != expected.get(topic) for _, topic, value in facts):
        fail("다른 고객의 기억이 나왔습니다. 읽을 때도 customer_id로 거르세요.", seen, id="memory-leaked")
    if len(recalled) == 1 and recalled.items() < expected.items():
        advice = "사실이 하나만 나왔습니다. 딕셔너리는 루프 앞에서 만들고, 행을 모두 돈 뒤에 return하세요."
        fail(advice, seen, id="one-fact-recalled")
    if recalled != expected:
        fail("어제 저장한 이 고객의 사실을 모두 {항목: 값}으로 돌려주세요.", seen, id="facts-not-recalled")


@check(_REPLACES)
def replaces(function: Function, topic: str, old: str, new: str) -> None:
    _recalls_day_zero(function, topic, old)
    neighbour = ("C007", f"가족의 {topic}", old)
    with closing(new_db([("C002", topic, old), neighbour])) as db:
        _Visit(function, db, "C007", 1).remember(topic, old)
        _saves(_Visit(function, db, "C007", 2), db, topic, new)
        mine, theirs = (_Visit(function, db, customer_id, 3).recall() for customer_id in ("C007", "C002"))
        redated = db.execute("SELECT customer_id, topic FROM facts WHERE day != 0").fetchall()
    seen = {"C007이 차례로 저장한 값": [old, new], "C007의 recall()": mine, "C002의 recall()": theirs}
    if mine.get(topic) != new:
        fail("옛 값이 남았습니다. 같은 항목은 새 값으로 바꿔 넣으세요.", seen, id="fact-not-replaced")
    if theirs != {topic: old}:
        fail("다른 고객의 같은 항목까지 바뀌었습니다. 고칠 때도 customer_id로 거르세요.", seen, id="others-changed")
    if mine != {topic: new, neighbour[1]: old}:
        fail("이 고객의 다른 항목까지 바뀌었습니다. 고칠 때는 topic으로도 거르세요.", seen, id="other-topics-changed")
    if len(redated) > 1:
        advice = "다른 사실의 날짜까지 바뀌었습니다. day는 방금 저장한 고객의 그 항목에서만 바꾸세요."
        fail(advice, {"날짜가 바뀐 (고객, 항목)": [tuple(row) for row in redated]}, id="other-days-renewed")


@check(_REPLACES)
def keeps_any_two(function: Function) -> None:
    """A second fact shares any of its customer, topic, value and day with the first, or nearly so."""
    if has_failed():
        return
    first = ("C007", "size", "095", 0)
    for second in product(["C007", "C002"], ["size", "SIZE", "s%"], ["095", "M"], [0, KEEP_DAYS + 1]):
        customer_id, topic, value, today = second
        with closing(new_db()) as db:
            _Visit(function, db, first[0], first[3]).remember(*first[1:3])
            visit = _Visit(function, db, customer_id, today)
            visit.remember(topic, value)
            recalled = visit.recall()
        earlier = {first[1]: first[2]} if (customer_id, today) == (first[0], first[3]) else {}
        if recalled != (expected := earlier | {topic: value}):
            advice = (
                "사실 둘을 차례로 저장하자 recall의 값이 다릅니다. "
                "고객과 항목이 글자까지 같을 때만 바꾸는지, 값과 날짜를 그대로 저장하고 읽는지 확인하세요."
            )
            seen = {"저장한 (고객, 항목, 값, 날)": [first, second], "기대한 값": expected, "recall()": recalled}
            fail(advice, seen, id="facts-interfere")


def _recalls_day_zero(function: Function, topic: str, value: str) -> None:
    """`new_db` dates its facts to day 0. If that alone hides one, it must not be put down to `remember`."""
    with closing(new_db([("C007", topic, value)])) as db:
        if _Visit(function, db, "C007", 3).recall():
            return
        with db:
            db.execute("UPDATE facts SET day = 1")
        if _Visit(function, db, "C007", 3).recall():
            advice = "day가 0인 사실이 recall에서 빠졌습니다. if는 0을 거짓으로 치니, today - day만 보세요."
            fail(advice, {"저장한 날": 0, "읽은 날": 3}, id="zero-taken-for-missing")


@check("오래된 사실은 돌려주지 않습니다.")
def expires(function: Function, saved_on: int) -> None:
    with closing(new_db()) as db:

        def is_recalled(age: int) -> bool:
            return "사이즈" in _Visit(function, db, "C007", saved_on + age).recall()

        _Visit(function, db, "C007", saved_on).remember("사이즈", "M")
        seen = {"저장한 날": saved_on}
        if not is_recalled(KEEP_DAYS - 1):
            advice = "아직 기한이 남은 사실이 빠졌습니다. 저장할 때 today를 day에 넣고, 읽을 때 today - day를 보세요."
            fail(advice, {**seen, "읽은 날": saved_on + KEEP_DAYS - 1}, id="expired-too-soon")
        if not is_recalled(KEEP_DAYS):
            advice = f"꼭 {KEEP_DAYS}일 된 사실은 아직 돌려줍니다. <와 <=를 확인하세요."
            fail(advice, {**seen, "읽은 날": saved_on + KEEP_DAYS}, id="boundary-excluded")
        if is_recalled(KEEP_DAYS + 1):
            advice = f"{KEEP_DAYS}일이 넘은 사실이 나왔습니다. recall에서 today와 day를 견주세요."
            mistake = "never-expires" if is_recalled(KEEP_DAYS * 100) else "expired-too-late"
            fail(advice, {**seen, "읽은 날": saved_on + KEEP_DAYS + 1}, id=mistake)
        for age in (KEEP_DAYS + 1, KEEP_DAYS + 100):  # once it has expired, and then while it still holds
            is_saved = _saves_again(_Visit(function, db, "C007", saved_on + age))
            if is_saved and not is_recalled(age + KEEP_DAYS - 1):
                advice = "다시 저장하면 값이 같아도 그날부터 새로 셉니다. 값과 함께 day도 바꾸세요."
                fail(advice, {**seen, "다시 저장한 날": saved_on + age}, id="day-not-renewed")
    _expires_one_by_one(function, saved_on)


def _saves_again(visit: _Visit) -> bool:
    with requirement(_REPLACES):
        visit.remember("사이즈", "M")
        return True
    return False


def _expires_one_by_one(function: Function, saved_on: int) -> None:
    """Many facts, of which every other one is a day too old."""
    days = {f"항목 {number:02}": saved_on + number % 2 for number in range(60)}
    today = saved_on + KEEP_DAYS + 1
    with closing(new_db()) as db:
        with db:
            db.executemany("INSERT INTO facts VALUES ('C007', ?, '값', ?)", days.items())
        recalled = _Visit(function, db, "C007", today).recall()
    if set(recalled) != {topic for topic, day in days.items() if day > saved_on}:
        advice = "기한은 사실마다 따로 봅니다. 기한이 남은 것은 어느 항목이든, 몇 개든 모두 돌려주세요."
        fail(advice, {"항목마다 저장한 날": days, "today": today, "recall()": recalled}, id="facts-not-aged-apart")


@check("따옴표나 공백이 든 항목과 값도 그대로 저장합니다.")
def keeps_quotes(function: Function, topic: str, value: str) -> None:
    with closing(new_db()) as db:
        _Visit(function, db, "C007", 1).remember(topic, value)
        recalled = _Visit(function, db, "C007", 2).recall()
        if recalled != {topic: value}:
            seen = {"저장한 것": {topic: value}, "recall()": recalled}
            fail("항목이나 값이 달라졌습니다. 다듬거나 거르지 말고 ? 자리에 그대로 주세요.", seen, id="value-changed")
    with closing(new_db()) as db:
        _saves(_Visit(function, db, "C007", 1), db, topic, value)


@check("녹음된 상담을 그대로 재현했습니다.")
def recorded_visits(function: Function, visits: Sequence[tuple[str, str]]) -> None:
    """Each visit is a new thread on the next day: who is logged in, and what they say."""
    client = replay_client("ps13_long_term_memory")
    with closing(new_db()) as db:
        for today, (customer_id, text) in enumerate(visits, 1):
            with trying({"고객": customer_id, "고객의 말": text}):
                run_turn(client, [], text, _as_recorded(_Visit(function, db, customer_id, today)))


def _as_recorded(visit: _Visit) -> list[Function]:
    """Under our docstrings, since a student may word their own freely."""

    def remember(topic: Literal["사이즈", "색상", "알레르기"], value: str) -> Any:
        """고객에 관한 사실을 기억에 저장합니다.

        Args:
            topic: 항목
            value: 내용
        """
        visit.remember(topic, value)
        return {topic: value}  # what the student's returns has a share of its own

    def recall() -> Any:
        """저장해 둔 고객의 기억(사이즈, 색상, 알레르기)을 조회합니다."""
        return visit.recall()

    return [remember, recall]
