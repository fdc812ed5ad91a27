"""Checks of SQL, on databases that stay in memory."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import combinations, product

from google.genai import types

from haru_lib.chapters.ch06_persistence.stage import apart_if
from haru_lib.chat.describe import describe
from haru_lib.checks.core import Details, Function, Mistake, check, explaining, fail, has_failed, requirement, trying
from haru_lib.checks.histories import Messages, make_dialogue, make_turns
from haru_lib.checks.wrapping import not_replaced, unwrapped

_BACKS_OFF = "자리가 이미 찼으면 그 행은 그대로 두고, 이번 턴은 한 행도 남기지 않습니다."
_ODD_TIMES = "빈 표도, 마지막 턴의 saved_at이 0이거나 cutoff에 닿거나 서로 같은 대화 스레드도 다룹니다."
_RIVAL = "다른 서버의 메시지"
_QUOTE_READ = Mistake("sql-injection", "값에 든 따옴표가 SQL로 읽혔습니다. 값은 ? 자리에 따로 주세요.")
_FREE_REFUSED = Mistake(
    "free-position-refused",
    "이번 턴이 들어갈 자리는 모두 비었는데 IntegrityError를 냈습니다. 그 앞이나 뒤의 자리는 찼든 비었든 상관없습니다.",
)
_MISPLACED = Mistake(
    "position-not-from-start",
    "빈 자리에 넣을 턴인데 같은 position을 또 썼습니다. position을 start부터 하나씩 늘려 매기는지 보세요.",
)
_MESSAGES = "CREATE TABLE messages (thread_id TEXT, position INTEGER, body TEXT, PRIMARY KEY (thread_id, position))"
_TURNS = "CREATE TABLE turns (thread_id TEXT, number INTEGER, saved_at INTEGER, body TEXT)"


@check("메시지마다 한 행씩 차례로 저장합니다.")
def saves_turn(function: Function, thread_id: str, shape: str, text: str) -> None:
    history: Messages = []
    with _database(_MESSAGES) as db:
        for turn in [*make_turns(shape), make_dialogue(text, "답")]:
            has_quote = "'" in thread_id + describe(turn[0])
            given = {"thread_id": thread_id, "start": len(history), "turn": turn}
            with apart_if(has_quote, "따옴표가 든 값도 그대로 저장합니다."):
                with trying(given), explaining({"^IntegrityError: UNIQUE": _MISPLACED}, given):
                    try:
                        function(db, thread_id, len(history), turn)
                    except sqlite3.OperationalError as error:
                        if not has_quote:
                            raise
                        fail(_QUOTE_READ.advice, {**given, "오류": str(error)}, id=_QUOTE_READ.id)
                with requirement("넣은 턴을 커밋합니다."):
                    if db.in_transaction:
                        fail("턴을 넣고 커밋하지 않았습니다. 지금 꺼지면 사라집니다.", given, id="not-committed")
                history += turn
                rows = db.execute("SELECT * FROM messages ORDER BY position").fetchall()
                saved = [(name, position, types.Content.model_validate_json(body)) for name, position, body in rows]
                if saved != [(thread_id, position, message) for position, message in enumerate(history)]:
                    fail("메시지마다 한 행씩, start부터 차례로 그대로 넣어야 합니다.", given, id="wrong-rows-saved")


def bodies_saved_by(function: Function, turn: Messages) -> list[str]:
    with _database(_MESSAGES) as db:
        function(db, "탭1", 0, turn)
        return [body for (body,) in db.execute("SELECT body FROM messages ORDER BY position")]


@check("position은 start와 턴 안의 순서만으로 매깁니다.")
def saves_at_start(function: Function, taken: Sequence[int], start: int) -> None:
    """The thread has rows at `taken`, none in the turn's way. The turn makes the same call twice."""
    question, call, result, answer = make_turns("c")[0]
    turn = [question, call, result, call, result, answer]
    rows = [("탭1", position, "이미 있던 메시지") for position in taken]
    given = {"이미 찬 position": taken, "start": start, "turn": turn}
    advice = "빈 자리에 넣지 못했습니다. 표의 행 수나 MAX, turn.index를 쓰지 말고 enumerate(turn, start)로 매기세요."
    mistake = Mistake("position-not-from-start", advice)
    with _database(_MESSAGES) as db:
        with db:
            db.executemany("INSERT INTO messages VALUES (?, ?, ?)", rows)
        with trying(given), explaining({"^IntegrityError: UNIQUE": mistake, "^IntegrityError": _FREE_REFUSED}, given):
            function(db, "탭1", start, turn)
        left = db.execute("SELECT * FROM messages ORDER BY position").fetchall()
    if lost := [row for row in rows if row not in left]:
        fail("이미 있던 행은 지우거나 옮기지 마세요.", {**given, "사라진 행": lost}, id="other-rows-deleted")
    added = [position for _, position, _ in left if position not in taken]
    if added != list(range(start, start + len(turn))):
        fail(mistake.advice, {**given, "넣은 position": added}, id=mistake.id)


@check(_BACKS_OFF)
def all_or_nothing(function: Function, shape: str) -> None:
    """Another server has taken one of the turn's positions: each in its turn."""
    [turn] = make_turns(shape)
    for taken in range(len(turn)):
        _backs_off(function, turn, 0, [taken])


@check(_BACKS_OFF)
def yields_to_any_rival(function: Function, shape: str, start: int) -> None:
    """The thread has `start` earlier rows, and another server has taken each subset of the turn's positions."""
    [turn] = make_turns(shape)
    for count in range(1, len(turn) + 1):
        for taken in combinations(range(start, start + len(turn)), count):
            _backs_off(function, turn, start, taken)
    _lets_own_error_out(function, turn)
    with requirement("자리가 비어 있는데 데이터베이스가 오류를 내도 이번 턴의 행을 남기지 않습니다."):
        for cause in (OSError, OverflowError):  # sqlite3 makes an OperationalError of one, and a DataError of the other
            _leaves_no_half(function, turn, cause)


def _leaves_no_half(function: Function, turn: Messages, cause: type[Exception]) -> None:
    """Every position is free, so looking first does not help. The database fails at the last row."""

    def refuse() -> None:
        raise cause

    given = {"turn": turn, "실패": "마지막 메시지를 넣을 때 데이터베이스가 오류를 냈습니다."}
    with _database(_MESSAGES) as db:
        db.create_function("refuse", 0, refuse)
        at_the_last_row = f"BEFORE INSERT ON messages WHEN NEW.position = {len(turn) - 1}"
        db.execute(f"CREATE TRIGGER failing {at_the_last_row} BEGIN SELECT refuse(); END")
        with suppress(Exception):  # which error comes out is judged elsewhere
            function(db, "탭1", 0, turn)
        pending = db.execute("SELECT * FROM messages").fetchall()
        db.rollback()
        committed = db.execute("SELECT * FROM messages").fetchall()
    if committed:
        advice = "자리가 비어 있어도 도중에 실패할 수 있습니다. 커밋은 턴을 끝까지 넣었을 때만 하세요."
        fail(advice, given, id="half-turn-committed")
    if pending:
        advice = "오류의 종류를 가리지 말고 넣다 만 행을 취소하세요. with db:는 어떤 오류에나 취소합니다."
        fail(advice, given, id="not-rolled-back")


def _lets_own_error_out(function: Function, turn: Messages) -> None:
    """An answer that looks before it inserts has no error to let out, and may raise its own."""
    given = {"turn": turn, "start": 0, "이미 찬 position": [1]}
    with _database(_MESSAGES) as db:
        with db:
            db.execute("INSERT INTO messages VALUES (?, ?, ?)", ("탭1", 1, _RIVAL))
        with trying(given), suppress(sqlite3.IntegrityError), not_replaced(sqlite3.IntegrityError, given):
            function(db, "탭1", 0, turn)


def _backs_off(function: Function, turn: Messages, start: int, taken: Sequence[int]) -> None:
    """What becomes of the earlier rows is `spares_other_rows`'s to judge."""
    earlier = [("탭1", position, "앞선 메시지") for position in range(start)]
    rivals = {("탭1", position, _RIVAL) for position in taken}
    given = {"turn": turn, "start": start, "이미 찬 position": list(taken)}
    with _database(_MESSAGES) as db:
        with db:
            db.executemany("INSERT INTO messages VALUES (?, ?, ?)", [*earlier, *rivals])
        with trying(given), unwrapped(sqlite3.IntegrityError, given), suppress(sqlite3.IntegrityError):
            function(db, "탭1", start, turn)
            fail(
                "자리가 이미 찼으면 덮어쓰거나 숨기지 말고 IntegrityError를 그대로 내보내세요.",
                given,
                id="error-swallowed",
            )
        pending = set(db.execute("SELECT * FROM messages")).difference(earlier)
        db.rollback()
        committed = set(db.execute("SELECT * FROM messages")).difference(earlier)
    if lost := sorted(rivals - (committed & pending)):
        fail(
            "다른 서버가 먼저 넣은 행이 사라졌습니다. 넣다 만 행은 DELETE 대신 트랜잭션으로 취소하세요.",
            {**given, "사라진 행": lost},
            id="rival-row-deleted",
        )
    if committed != rivals:
        fail("반쪽 턴이 커밋됐습니다. 턴 전체를 한 트랜잭션에 넣으세요.", given, id="half-turn-committed")
    if pending != rivals:
        fail("넣다 만 행을 취소하지 않았습니다. 다음 커밋 때 반쪽 턴이 함께 확정됩니다.", given, id="not-rolled-back")


@check("앞선 턴과 다른 대화 스레드의 행은 건드리지 않고, 그 행에 막히지도 않습니다.")
def spares_other_rows(function: Function, thread_id: str, others: Sequence[str], start: int) -> None:
    """`others` have filled the turn's positions in their own threads. The turn is saved, and then meets a conflict."""
    [turn] = make_turns("c")
    end = start + len(turn)
    rows = [(thread_id, position, "앞선 메시지") for position in range(start)]
    for name in others:
        rows += [(name, position, "다른 대화의 메시지") for position in range(end + 1)]
    given = {"thread_id": thread_id, "start": start, "표에 있는 다른 대화 스레드": list(others)}
    if _is_refused(function, rows, thread_id, start, turn, given):
        fail(
            "다른 대화 스레드의 행을 보고 자리가 찼다고 했습니다. thread_id까지 =로 같아야 같은 자리입니다.",
            given,
            id="other-thread-taken-for-conflict",
        )
    rows.append((thread_id, end - 1, _RIVAL))
    _is_refused(function, rows, thread_id, start, turn, {**given, "이미 찬 position": end - 1})


def _is_refused(
    function: Function, rows: Sequence[tuple[str, int, str]], thread_id: str, start: int, turn: Messages, given: Details
) -> bool:
    """Saves `turn` among `rows`, which must stay. The rival's row and the error are `all_or_nothing`'s to judge."""
    is_refused = False
    with _database(_MESSAGES) as db:
        with db:
            db.executemany("INSERT INTO messages VALUES (?, ?, ?)", rows)
        with trying(given):
            try:
                function(db, thread_id, start, turn)
            except Exception as error:
                if not isinstance(error, sqlite3.IntegrityError) and not (has_failed() and rows[-1][2] == _RIVAL):
                    raise
                is_refused = True
        left = set(db.execute("SELECT * FROM messages"))
    if lost := [row for row in rows if row not in left and row[2] != _RIVAL]:
        fail(
            "다른 대화 스레드나 앞선 턴의 행이 사라졌습니다. 넣다 만 행은 DELETE 대신 트랜잭션으로 취소하세요.",
            {**given, "사라진 행": lost},
            id="other-rows-deleted",
        )
    return is_refused


@check("오래 쉰 대화 스레드만 통째로 지웁니다.")
def deletes_idle(function: Function, times: Mapping[str, Sequence[float]], cutoff: float) -> None:
    """`times` holds when each turn of each thread was saved."""
    has_sign = bool(set("".join(times)) & set("'%_"))
    with apart_if(has_sign, "이름에 따옴표나 %, _가 든 대화 스레드도 다룹니다."), apart_if(not times, _ODD_TIMES):
        _only_idle_deleted(function, times, cutoff)


@check("행이 표에 어떤 순서로 들어 있든 마지막 턴을 찾습니다.")
def deletes_in_any_order(function: Function, times: Mapping[str, Sequence[float]], cutoff: float) -> None:
    """The threads' rows are mixed, and the later turns come first."""
    rows = sorted(_rows_of(times), key=lambda row: row[1], reverse=True)
    given = {"표의 행": rows, "cutoff": cutoff}
    with _database(_TURNS) as db:
        with db:
            db.executemany("INSERT INTO turns VALUES (?, ?, ?, ?)", rows)
        with trying(given):
            function(db, cutoff)
        left = {name for (name,) in db.execute("SELECT thread_id FROM turns")}
    if lost := [name for name, saved in times.items() if max(saved) > cutoff and name not in left]:
        fail(
            "아직 쓰는 대화 스레드를 지웠습니다. SELECT는 행의 순서를 약속하지 않으니 GROUP BY와 MAX로 찾으세요.",
            {**given, "잘못 지운 대화 스레드": lost},
            id="row-order-assumed",
        )


def _rows_of(times: Mapping[str, Sequence[float]]) -> list[tuple[str, int, float, str]]:
    return [(name, number, at, "턴") for name, saved in times.items() for number, at in enumerate(saved, 1)]


def _only_idle_deleted(function: Function, times: Mapping[str, Sequence[float]], cutoff: float) -> None:
    rows = _rows_of(times)
    given = {"턴마다의 saved_at": dict(times), "cutoff": cutoff}
    with _database(_TURNS) as db:
        with db:
            db.executemany("INSERT INTO turns VALUES (?, ?, ?, ?)", rows)
        has_quote = bool(set("".join(times)) & set("'\""))
        with trying(given), explaining({"^OperationalError": _QUOTE_READ} if has_quote else {}, given):
            function(db, cutoff)
        with requirement("지운 다음 커밋합니다."):
            if db.in_transaction:
                fail("지우고 커밋하지 않았습니다. 다시 켜면 되살아납니다.", given, id="not-committed")
        left = db.execute("SELECT * FROM turns").fetchall()
        names_left = {row[0] for row in left}
        _not_reversed(names_left, times, cutoff, given)
        _not_by_pattern(db, names_left, times, cutoff, given)
    _whole_threads_left(left, times, cutoff, given)


def _whole_threads_left(
    left: Sequence[tuple[str, int, float, str]], times: Mapping[str, Sequence[float]], cutoff: float, given: Details
) -> None:
    last_times = [max(saved) for saved in times.values()]
    for name, saved in times.items():
        kept = [at for thread_id, _, at, _ in left if thread_id == name]
        seen = {**given, f"{name}에 남은 턴": kept}
        if 0 < len(kept) < len(saved):
            fail("대화 스레드의 일부만 지웠습니다. 통째로 지우거나 통째로 남기세요.", seen, id="thread-partly-deleted")
        with apart_if(_is_odd_time(max(saved), last_times, cutoff), _ODD_TIMES):
            if kept and max(saved) < cutoff:
                fail("오래 쉰 대화 스레드가 남았습니다.", seen, id="idle-thread-kept")
            if not kept and max(saved) >= cutoff:
                fail(
                    "아직 쓰는 대화 스레드를 지웠습니다. 마지막 턴이 cutoff이거나 그 뒤이면 남깁니다.",
                    seen,
                    id="active-thread-deleted",
                )


def _is_odd_time(last: float, last_times: Sequence[float], cutoff: float) -> bool:
    """Zero, within a second of the cutoff, or shared with another thread."""
    return last == 0 or abs(last - cutoff) < 1 or last_times.count(last) > 1


def _not_reversed(left: set[str], times: Mapping[str, Sequence[float]], cutoff: float, given: Details) -> None:
    idle = {name for name, saved in times.items() if max(saved) < cutoff}
    recent = {name for name, saved in times.items() if max(saved) > cutoff}
    if idle and recent and idle <= left and not recent & left:
        fail(
            "지울 것과 남길 것이 뒤바뀌었습니다. 오래된 것일수록 saved_at이 작습니다.", given, id="comparison-reversed"
        )


def _not_by_pattern(
    db: sqlite3.Connection, left: set[str], times: Mapping[str, Sequence[float]], cutoff: float, given: Details
) -> None:
    idle = {name for name, saved in times.items() if max(saved) < cutoff}
    for lost, pattern in product(sorted(set(times) - idle - left), sorted(idle)):
        if db.execute("SELECT ? LIKE ?", (lost, pattern)).fetchone()[0]:
            fail(
                "이름이 비슷한 대화 스레드까지 지웠습니다. LIKE는 %와 _를 아무 글자로 읽습니다. =로 견주세요.",
                {**given, "잘못 지운 대화 스레드": lost},
                id="thread-matched-by-pattern",
            )


class _StayingOpen(sqlite3.Connection):
    """It only notes a call of `close`, so that what the answer did to the rows can still be judged."""

    was_closed = False

    def close(self) -> None:
        self.was_closed = True


@contextmanager
def _database(table: str) -> Iterator[sqlite3.Connection]:
    db = sqlite3.connect(":memory:", factory=_StayingOpen)
    try:
        db.execute(table)
        yield db
    finally:
        sqlite3.Connection.close(db)
    with requirement("받은 db를 닫지 않습니다."):
        if db.was_closed:
            fail("받은 db는 닫지 마세요. 부른 쪽이 계속 씁니다.", id="database-closed")
