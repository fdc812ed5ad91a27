"""Advice for the exceptions that several exercises of chapter 13 have in common."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from haru_lib.checks.core import Details, Mistake, explaining, fail, trying

_COPY = "그 정의를 답 셀에 옮겨 적으세요."
_WRITE_SQL = "받은 db에 SQL을 직접 실행하세요. 이 과제의 표에는 day 열이 더 있습니다."
_INSTEAD = {
    "Topic": "타입은 topic: str로 적으면 됩니다.",
    "Literal": "타입은 topic: str로 적으면 됩니다.",
    "save_fact": _WRITE_SQL,
    "load_facts": _WRITE_SQL,
    "best": _COPY,
    "cosine": _COPY,
    "embed": _COPY,
    "search_policy": "매개변수로 받은 search를 부르세요.",
}
_LESSON_NAMES = {
    f"^NameError: name '{name}'": Mistake("lesson-name-used", f"{name}: 강의 노트북에만 있는 이름입니다. {instead}")
    for name, instead in _INSTEAD.items()
}


@contextmanager
def explaining_names(given: Details) -> Iterator[None]:
    """`trying`, which also knows the names that code copied from the lesson still needs."""
    with trying(given), explaining(_LESSON_NAMES, given):
        yield


@contextmanager
def explaining_sql(given: Details) -> Iterator[None]:
    """`explaining_names`, which also reads SQLite's refusals."""
    with explaining_names(given):
        try:
            yield
        except sqlite3.ProgrammingError as error:
            seen = {**given, "오류": str(error)}
            if "CustomerSession" in str(error):
                fail("login은 로그인 세션입니다. 고객 번호는 login.customer_id로 꺼내세요.", seen, id="login-as-id")
            fail("?의 수만큼 값을 튜플로 주세요. 값이 하나이면 (값,)처럼 쉼표를 붙입니다.", seen, id="wrong-bindings")
        except sqlite3.OperationalError as error:
            seen = {**given, "오류": str(error)}
            if "values were supplied" in str(error):
                fail("이 과제의 facts 표에는 day까지 열이 넷입니다. today도 넣으세요.", given, id="day-not-stored")
            if 'near ","' in str(error):
                advice = "SQL에 올 수 없는 쉼표가 있습니다. 조건은 AND로 잇고, 한 문장으로는 표 하나만 바꾸세요."
                fail(advice, seen, id="comma-in-sql")
            advice = "SQL을 읽지 못했습니다. 열 이름을 확인하고, 값은 글에 끼워 넣지 말고 ? 자리에 따로 주세요."
            fail(advice, seen, id="sql-broken")
