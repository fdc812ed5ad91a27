"""One row for each turn, in SQLite or PostgreSQL. The primary key lets only one writer have each turn number."""

import threading
from collections.abc import Callable
from contextlib import nullcontext
from typing import TypeVar

import sqlalchemy as sa
import tenacity
from sqlalchemy import exc
from sqlalchemy.schema import CreateTable

from haru_lib.chat.stores import engines
from haru_lib.chat.stores.base import MAX_ID_CHARS, Conflict, Store, check_follows
from haru_lib.chat.stores.record import Record, StoreError
from haru_lib.chat.stores.waiting import Deadline, StoreBusy

T = TypeVar("T")

TURNS = sa.Table(
    "haru_turns",
    sa.MetaData(),
    sa.Column("thread_id", sa.String(MAX_ID_CHARS), primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("record", sa.Text, nullable=False),  # the same JSON as a line of the JSONL store
)


class SqlStore(Store):
    def __init__(self, url: str) -> None:
        try:
            address = sa.make_url(url)
        except (exc.ArgumentError, ValueError):
            raise StoreError("데이터베이스 주소를 읽을 수 없습니다. 예: sqlite:///chat.db") from None
        self._name = f"데이터베이스({address.set(query={}).render_as_string(hide_password=True)})"
        self._is_sqlite = address.get_backend_name() == "sqlite"
        self._engine = engines.sqlite(address) if self._is_sqlite else engines.postgresql(address)
        self._writing = threading.Lock()
        try:
            self._transact(self._make_table, Deadline(self._name))
        except StoreError:
            self.close()
            raise

    def close(self) -> None:
        self._engine.dispose()

    def _last(self, thread_id: str, count: int | None) -> list[Record]:
        return self._transact(lambda connection: self._select(connection, thread_id, count), Deadline(self._name))

    def _add(self, record: Record) -> None:
        row = {"thread_id": record.thread_id, "number": record.number, "record": record.to_json()}

        def insert(connection: sa.Connection) -> None:
            check_follows(record, self._select(connection, record.thread_id, 1))
            try:
                connection.execute(TURNS.insert(), row)
            except exc.IntegrityError:  # another worker took this number between the check and the insert
                raise Conflict from None

        deadline = Deadline(self._name)
        # SQLite has one writer at a time, and makes the others poll. A queue is quicker and fair.
        with deadline.holding(self._writing) if self._is_sqlite else nullcontext():
            self._transact(insert, deadline)

    def _make_table(self, connection: sa.Connection) -> None:
        if sa.inspect(connection).has_table(TURNS.name):  # even IF NOT EXISTS needs the right to create
            return
        if not self._is_sqlite:  # workers start together, and IF NOT EXISTS alone lets them collide
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.func.hashtext(TURNS.name))))
        connection.execute(CreateTable(TURNS, if_not_exists=True))

    def _select(self, connection: sa.Connection, thread_id: str, count: int | None) -> list[Record]:
        query = sa.select(TURNS.c.number, TURNS.c.record).where(TURNS.c.thread_id == thread_id)
        records = []
        for number, text in connection.execute(query.order_by(TURNS.c.number.desc()).limit(count)).all():
            try:
                records.append(Record.decode(text))
            except StoreError as error:
                raise StoreError(f"{self._name}, {thread_id!r}의 {number}번 턴: {error}") from None
        return records[::-1]

    def _transact(self, work: Callable[[sa.Connection], T], deadline: Deadline) -> T:
        """Run `work` in a transaction, and again while the database is locked.

        Between attempts it holds no connection and no lock, so one caller's wait is never added to another's.
        """

        def attempt() -> T:
            with self._engine.begin() as connection:
                return work(connection)

        while_locked = tenacity.Retrying(
            retry=tenacity.retry_if_exception(engines.is_locked),
            wait=tenacity.wait_fixed(engines.attempt_seconds() / 4),
            stop=lambda _: deadline.seconds_left() == 0,
        )
        try:
            return while_locked(attempt)
        except tenacity.RetryError as error:
            raise deadline.missed() from error.last_attempt.exception()
        except exc.SQLAlchemyError as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            kind = StoreError if deadline.seconds_left() else StoreBusy  # a server that never took the connection
            raise kind(f"{self._name}를 쓸 수 없습니다: {cause}") from error
