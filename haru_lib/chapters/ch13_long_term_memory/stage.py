"""The database that the checks of chapter 13 share."""

import sqlite3
from collections.abc import Iterable

from haru_lib.checks.core import Details, fail, requirement

Fact = tuple[str, str, str]  # customer, topic, value

_TABLES = """
    CREATE TABLE facts (customer_id TEXT, topic TEXT, value TEXT, day INTEGER, PRIMARY KEY (customer_id, topic));
    CREATE TABLE vectors (customer_id TEXT, topic TEXT, vector TEXT, PRIMARY KEY (customer_id, topic));
"""


def new_db(facts: Iterable[Fact] = ()) -> sqlite3.Connection:
    """facts와 vectors 표가 있는 연습용 데이터베이스입니다. (고객 번호, 항목, 값)들을 주면 두 표에 미리 넣어 둡니다."""
    db = sqlite3.connect(":memory:")
    db.executescript(_TABLES)
    for customer_id, topic, value in facts:
        db.execute("INSERT INTO facts VALUES (?, ?, ?, 0)", (customer_id, topic, value))
        db.execute("INSERT INTO vectors VALUES (?, ?, '[0.6, 0.8]')", (customer_id, topic))
    db.commit()
    return db


def keys_in(db: sqlite3.Connection, table: str) -> set[tuple[str, str]]:
    return {(customer_id, topic) for customer_id, topic, *_ in db.execute(f"SELECT * FROM {table}")}


def committed(db: sqlite3.Connection, given: Details, *, id: str = "not-committed") -> None:
    with requirement("바꾼 것을 커밋합니다."):
        if db.in_transaction:
            advice = "커밋하지 않아서 프로그램을 끄면 없던 일이 됩니다. with db: 블록 안에서 실행하세요."
            fail(advice, given, id=id)
