"""Checks for the assignment of chapter 6. Files go in a temporary folder, and databases stay in memory."""

import json
import re
import sqlite3
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from google.genai import errors, types

from haru_lib.chapters.ch06_persistence.encodings import default_encoding
from haru_lib.chat import drop_signatures, split_turns
from haru_lib.chat.describe import describe
from haru_lib.chat.stores import Conflict, MemoryStore, NotOwner
from haru_lib.checks.core import Mistake, check, fail, replay_client, requirement, trying
from haru_lib.checks.histories import Messages, join, make_dialogue, make_turns
from haru_lib.checks.predictions import whole_numbers
from haru_lib.checks.recorded import same_requests, session_requests
from haru_lib.checks.runaway import Runaway, stopping
from haru_lib.model import Call, Fault, ScriptedModel, capture

Function = Callable[..., Any]
Details = Mapping[str, object]

_ANY_COMPUTER = "기본 인코딩이 UTF-8이 아닌 컴퓨터에서도 파일을 바르게 읽고 씁니다."

# By the way of saving.
_CRASH_MISTAKES = {
    "한 줄에 메시지 하나": Mistake(
        "half-turn-overlooked", "한 줄에 메시지 하나씩 쓰면 다 쓴 줄은 턴이 반쪽이어도 남습니다."
    ),
    "한 줄에 턴 하나": Mistake("torn-line-misjudged", "한 줄에 턴 하나씩 쓰면 끊긴 줄만 통째로 버립니다."),
    "트랜잭션": Mistake("rollback-misjudged", "트랜잭션은 커밋하지 못한 행만 모두 취소합니다."),
    "통째로 다시 쓰기": Mistake(
        "truncation-overlooked", '"w"로 여는 순간 옛 내용은 사라지고, 새로 쓰던 한 줄은 끊겼습니다.'
    ),
}


@check("예측이 맞았습니다.")
def crash_prediction(predictions: object, crashes: Mapping[str, tuple[str, str, int]], names: str) -> None:
    """A crash is a way of saving, a shape, and how many messages of the last turn had been written."""
    for name, predicted in whole_numbers(predictions, list(names)).items():
        way, shape, written = crashes[name]
        saved = len(join(make_turns(shape)[:-1]))
        actual = {
            "한 줄에 메시지 하나": saved + written,
            "한 줄에 턴 하나": saved,
            "트랜잭션": saved,
            "통째로 다시 쓰기": 0,
        }[way]
        if predicted != actual:
            mistake = _CRASH_MISTAKES[way]
            fail(f"{mistake.advice} 턴이 아니라 메시지의 수를 적으세요.", {f"{name}의 예측": predicted}, id=mistake.id)


@check("한 줄로 적은 턴이 그대로 되살아납니다.")
def round_trip(to_line: Function, from_line: Function, shape: str, texts: Iterable[str] = ()) -> None:
    for turn in [*make_turns(shape), *(make_dialogue(text, "답") for text in texts)]:
        with _apart_if(len(turn) > 2, "도구 호출과 서명이 든 턴도 그대로 되살립니다."):
            _there_and_back(to_line, from_line, turn)


def _there_and_back(to_line: Function, from_line: Function, turn: Messages) -> None:
    given = {"turn": turn}
    with trying(given):
        line = to_line([message.model_copy(deep=True) for message in turn])
    seen = {**given, "to_line의 결과": repr(line)}
    if not isinstance(line, str) or not line.endswith("\n") or line.count("\n") != 1:
        fail("to_line은 줄바꿈이 맨 끝에 하나만 있는 문자열을 돌려줘야 합니다.", seen, id="not-one-line-per-turn")
    with requirement("한글은 한글 그대로 적습니다."):
        if "답" not in line:
            fail("한글은 한글 그대로 적으세요. json.dumps의 ensure_ascii를 보세요.", seen, id="hangul-escaped")
    _same_turn(_parse(line, seen), turn, seen)
    with trying(seen):
        loaded = from_line(line)
    if loaded != turn:
        fail(
            "from_line은 원래와 같은 메시지(types.Content)의 리스트를 돌려줘야 합니다.",
            {**seen, "실제": loaded},
            id="messages-not-restored",
        )


@check("모르는 형식은 읽지 않습니다.")
def refuses_version(from_line: Function, version: int) -> None:
    line = _line(make_dialogue("질문", "답"), version).decode("utf-8")
    with suppress(ValueError):
        from_line(line)
        fail("version이 1이 아닌 줄에는 ValueError를 내세요.", {"line": line.strip()}, id="version-not-checked")


@check("파일만으로 대화를 이어 갑니다.")
def carries_on(function: Function, shape: str, max_turns: int) -> None:
    """The file starts with the turns of `shape`. The model then answers, fails in mid-turn, and answers again."""
    turns = make_turns(shape)
    with _apart_if(not turns, "파일이 없으면 빈 이력으로 시작합니다."), _scratch_file() as path:
        if turns:
            path.write_bytes(b"".join(map(_line, turns)))
        with default_encoding("utf-8", function):
            turns.append(_answers(function, path, turns, max_turns))
            with requirement("모델의 오류는 그대로 내보내고, 파일에는 적지 않습니다."):
                _fails_cleanly(function, path, turns, max_turns)
            turns.append(_answers(function, path, turns, max_turns))
        with requirement(_ANY_COMPUTER):
            model = ScriptedModel("새 답")
            _elsewhere(function, model.client, path, "질문", max_turns)
            if [describe(message) for message in model.sent[0][-2:]] != ["새 답", "질문"]:  # errors="ignore"
                fail(_NO_ENCODING.advice, id=_NO_ENCODING.id)


_NO_ENCODING = Mistake(
    "encoding-not-named",
    '기본 인코딩이 다른 컴퓨터(한국어 Windows)에서는 한글이 깨집니다. 글로 읽고 쓸 때마다 encoding="utf-8"을 주세요.',
)


def _elsewhere(function: Function, *args: object) -> None:
    """ASCII is all that the default encodings share, and unlike CP949 it never takes UTF-8 for other letters."""
    try:
        with default_encoding("ascii", function):
            function(*args)
    except ValueError as error:  # a UnicodeError, or the answer's own report of one
        fail(_NO_ENCODING.advice, {"오류": type(error).__name__}, id=_NO_ENCODING.id)


def _answers(function: Function, path: Path, turns: list[Messages], max_turns: int) -> Messages:
    """The turn that it added to the file."""
    before, model = _bytes_of(path), ScriptedModel(Call("get_membership"), "새 답")
    given = {"파일에 있던 이력": join(turns), "max_turns": max_turns}
    with trying(given):
        answer = function(model.client, path, f"질문 {len(turns) + 1}", max_turns)
    if len(model.requests) != 2:
        fail("받은 client로 run_turn을 한 번 부르세요.", given, id="turn-not-run-once")
    first, second = model.sent
    _recent_turns(first[:-1], turns, max_turns, given)
    turn = _added_turn(path, before, given)
    _same_turn(turn[:-1], second[-3:], given, signatures=requirement(_SIGNATURES))
    is_saved = describe(turn[-1]) == "새 답"
    with _apart_if(is_saved, "답의 글을 돌려줍니다."):
        if answer != "새 답" or not is_saved:
            fail(
                "모델의 답까지 저장하고, 그 답의 글을 돌려주세요.",
                {**given, "돌려준 값": answer},
                id="answer-not-returned",
            )
    return turn


def _fails_cleanly(function: Function, path: Path, turns: list[Messages], max_turns: int) -> None:
    before, model = _bytes_of(path), ScriptedModel(Call("get_membership"), Fault(503))
    given = {"파일에 있던 이력": join(turns), "max_turns": max_turns}
    try:
        with trying(given), suppress(errors.ServerError):
            function(model.client, path, f"질문 {len(turns) + 1}", max_turns)
            fail("모델의 오류는 삼키지 말고 그대로 내보내세요.", given, id="error-swallowed")
        if _bytes_of(path) != before:
            fail("모델이 실패했는데 파일이 바뀌었습니다. 턴이 끝난 다음에 저장하세요.", given, id="failed-turn-kept")
    finally:
        path.write_bytes(before)  # so that the next turn is judged on its own


_SIGNATURES = "서명은 파일에 그대로 두고, 요청에서는 턴을 잘랐을 때만 뗍니다."


def _recent_turns(sent: Messages, turns: list[Messages], max_turns: int, given: Details) -> None:
    recent = join(turns[-max_turns:])
    seen = {**given, "기대한 이력": recent, "요청에 실린 이력": sent}
    if len(sent) > len(recent):
        fail(
            "요청에 앞선 턴이 너무 많이 실렸습니다. 파일의 최근 max_turns턴만 보내세요.", seen, id="too-many-turns-kept"
        )
    unsigned = drop_signatures(recent)
    if sent not in (recent, unsigned) and drop_signatures(sent) != unsigned:
        fail(
            "파일에 있던 턴이 요청에서 빠졌습니다. 이력은 부를 때마다 파일에서 읽으세요.",
            seen,
            id="earlier-turns-not-sent",
        )
    advice = "서명은 턴을 실제로 잘랐을 때만 뗍니다. trim_for_sending이 그렇게 합니다."
    with requirement(_SIGNATURES):
        if len(turns) > max_turns and sent != unsigned:
            fail(advice, seen, id="signature-kept-after-cut")
        if len(turns) <= max_turns and sent != recent:
            fail(advice, seen, id="signature-dropped-without-cut")


def _added_turn(path: Path, before: bytes, given: Details) -> Messages:
    now = _bytes_of(path)
    if not now.startswith(before):
        fail('파일에 있던 줄이 바뀌었습니다. "a"로 열어 끝에 덧붙이기만 하세요.', given, id="file-rewritten")
    added = now[len(before) :]
    if added.count(b"\n") != 1 or not added.endswith(b"\n"):
        fail(
            "턴마다 줄바꿈으로 끝나는 한 줄을 덧붙여야 합니다.",
            {**given, "늘어난 줄바꿈": added.count(b"\n")},
            id="not-one-line-per-turn",
        )
    try:
        return _parse(added.decode("utf-8"), given)
    except UnicodeDecodeError:
        fail('파일이 UTF-8이 아닙니다. open에 encoding="utf-8"을 주세요.', given, id="wrong-encoding")


@check("녹음된 대화를 파일만으로 재현했습니다.")
def recorded_restart(function: Function, questions: Sequence[str], max_turns: int) -> None:
    """The file gets a new name for each turn, so nothing but its contents can carry the history."""
    client = replay_client("ps06_persistence")
    expected = session_requests(client, questions, max_turns)
    with _scratch_file() as path, capture() as sent, default_encoding("utf-8", function):
        for number, question in enumerate(questions):
            if path.exists():
                path = path.rename(path.with_stem(f"재시작{number}"))
            function(client, path, question, max_turns)
    same_requests(sent, expected)


@check("쓰다 만 줄만 잘라 냅니다.")
def recovers(function: Function, shape: str, newline: bytes = b"\n") -> None:
    """Cuts the last line before it starts, in ASCII, inside a Hangul letter, just short of its end, and not at all."""
    lines = [_line(turn).replace(b"\n", newline) for turn in make_turns(shape)]
    hangul = lines[-1].index("질".encode())
    for size in (len(lines[-1]), 0, 1, hangul, hangul + 1, len(lines[-1]) - 1):
        whole, torn = (lines, b"") if size == len(lines[-1]) else (lines[:-1], lines[-1][:size])
        with _apart_if(not whole or size == hangul + 1, "온전한 줄이 없거나 글자 한가운데가 끊긴 파일도 다룹니다."):
            _cuts_off(function, whole, torn)
    with requirement(_ANY_COMPUTER), _scratch_file() as path:
        path.write_bytes(b"".join(lines) + b"{")
        _elsewhere(function, path)


def _cuts_off(function: Function, whole: list[bytes], torn: bytes) -> None:
    given = {"온전한 줄": f"{len(whole)}개", "그 뒤에 남은 조각의 끝": torn[-24:]}
    with _scratch_file() as path:
        path.write_bytes(b"".join(whole) + torn)
        with trying(given), default_encoding("utf-8", function):
            try:
                count = function(path)
            except UnicodeDecodeError:
                fail(
                    "글자 한가운데가 끊긴 파일은 글로 읽을 수 없습니다. 바이트로 다루세요.",
                    given,
                    id="torn-file-read-as-text",
                )
        after = _bytes_of(path)
    if not after.startswith(b"".join(whole)):
        fail("온전한 줄이 지워지거나 바뀌었습니다. 마지막 줄바꿈까지는 그대로 두세요.", given, id="whole-line-lost")
    if after != b"".join(whole):
        fail("쓰다 만 조각이 파일에 남았습니다. 다음 턴이 그 뒤에 들러붙습니다.", given, id="torn-line-kept")
    with requirement("남은 줄의 수를 돌려줍니다."):
        if count != len(whole):
            fail("남은 온전한 줄의 수를 돌려주세요.", {**given, "돌려준 값": count}, id="wrong-return-value")


@check("다 쓴 줄이 깨졌으면 ValueError로 알립니다.")
def reports_damage(function: Function, shape: str, broken: int) -> None:
    """Line number `broken` is not JSON, in a file with a torn tail and in one without."""
    lines = [_line(turn) for turn in make_turns(shape)]
    lines[broken - 1] = b'{"version": oops\n'
    for torn in (b'{"vers', b""):
        given = {"파일": f"{len(lines)}줄과 쓰다 만 조각" if torn else f"{len(lines)}줄", "깨진 줄": f"{broken}번째"}
        _refuses_file(function, b"".join(lines) + torn, broken, given)


def _refuses_file(function: Function, data: bytes, broken: int, given: Details) -> None:
    with _scratch_file() as path, default_encoding("utf-8", function):
        path.write_bytes(data)
        try:
            function(path)
        except ValueError as error:
            with requirement("오류에 몇 번째 줄인지 적습니다."):
                if not re.search(rf"(?<!\d){broken}번째", str(error)):
                    fail(
                        "오류에 몇 번째 줄인지 적으세요. 첫 줄이 '1번째'입니다.",
                        {**given, "오류": str(error)},
                        id="line-number-wrong",
                    )
        else:
            fail(
                "줄바꿈까지 쓴 줄은 고객이 답을 받은 턴입니다. 깨졌으면 ValueError로 알리세요.",
                given,
                id="damage-not-reported",
            )
        with requirement("오류를 낼 때는 파일을 바꾸지 않습니다."):
            if _bytes_of(path) != data:
                fail(
                    "오류를 낼 때는 파일을 바꾸지 않습니다. 모두 살펴본 다음에 자르세요.",
                    given,
                    id="file-changed-on-error",
                )


_MESSAGES = "CREATE TABLE messages (thread_id TEXT, position INTEGER, body TEXT, PRIMARY KEY (thread_id, position))"


@check("메시지마다 한 행씩 차례로 저장합니다.")
def saves_turn(function: Function, thread_id: str, shape: str, text: str) -> None:
    history: Messages = []
    with _database(_MESSAGES) as db:
        for turn in [*make_turns(shape), make_dialogue(text, "답")]:
            has_quote = "'" in thread_id + describe(turn[0])
            given = {"thread_id": thread_id, "start": len(history), "turn": turn}
            with _apart_if(has_quote, "따옴표가 든 값도 그대로 저장합니다."):
                with trying(given):
                    try:
                        function(db, thread_id, len(history), turn)
                    except sqlite3.OperationalError as error:
                        if not has_quote:
                            raise
                        fail(
                            "값에 든 따옴표가 SQL로 읽혔습니다. 값은 ? 자리에 따로 주세요.",
                            {**given, "오류": str(error)},
                            id="sql-injection",
                        )
                with requirement("넣은 턴을 커밋합니다."):
                    if db.in_transaction:
                        fail("턴을 넣고 커밋하지 않았습니다. 지금 꺼지면 사라집니다.", given, id="not-committed")
                history += turn
                rows = db.execute("SELECT * FROM messages ORDER BY position").fetchall()
                saved = [(name, position, types.Content.model_validate_json(body)) for name, position, body in rows]
                if saved != [(thread_id, position, message) for position, message in enumerate(history)]:
                    fail("메시지마다 한 행씩, start부터 차례로 그대로 넣어야 합니다.", given, id="wrong-rows-saved")


@check("도중에 실패한 턴은 한 행도 남기지 않습니다.")
def all_or_nothing(function: Function, shape: str) -> None:
    """Another server has taken one of the turn's positions: each in its turn."""
    [turn] = make_turns(shape)
    for taken in range(len(turn)):
        row, given = ("탭1", taken, "다른 서버의 메시지"), {"turn": turn, "이미 찬 position": taken}
        with _database(_MESSAGES) as db:
            with db:
                db.execute("INSERT INTO messages VALUES (?, ?, ?)", row)
            with trying(given), suppress(sqlite3.IntegrityError):
                function(db, "탭1", 0, turn)
                fail(
                    "자리가 이미 찼으면 덮어쓰거나 숨기지 말고 IntegrityError를 그대로 내보내세요.",
                    given,
                    id="error-swallowed",
                )
            pending = db.execute("SELECT * FROM messages").fetchall()
            db.rollback()
            if db.execute("SELECT * FROM messages").fetchall() != [row]:
                fail("반쪽 턴이 커밋됐습니다. 턴 전체를 한 트랜잭션에 넣으세요.", given, id="half-turn-committed")
            if pending != [row]:
                fail(
                    "넣다 만 행을 취소하지 않았습니다. 다음 커밋 때 반쪽 턴이 함께 확정됩니다.",
                    given,
                    id="not-rolled-back",
                )


@check("끼어든 턴을 읽고 다시 답합니다.")
def retries(function: Function, shape: str, rivals: int, tries: int) -> None:
    """Another server saves a turn while `think` runs, the first `rivals` times."""
    with _apart_if(rivals >= tries - 1, "꼭 tries번까지 시도하고, 끝내 안 되면 Conflict를 냅니다."):
        _against_rivals(function, shape, rivals, tries)


def _against_rivals(function: Function, shape: str, rivals: int, tries: int) -> None:
    store, turns, asked = MemoryStore(), make_turns(shape), list[Messages]()
    for after, turn in enumerate(turns):
        store.append("탭1", "C007", turn, after=after)
    given = {"저장돼 있던 턴": len(turns), "다른 서버가 끼어드는 횟수": rivals, "tries": tries}

    def think(history: Messages, message: str) -> Messages:
        if list(history) != join(turns):
            raise Runaway(
                "think에 낡은 이력을 주었습니다. 시도할 때마다 저장소에서 다시 꺼내세요.", id="stale-history-used"
            )
        question, answer = make_dialogue(message, f"{len(asked) + 1}번째 시도의 답")
        asked.append([question, *make_turns("c")[0][1:-1], answer])
        if len(asked) > tries:
            raise Runaway("tries번보다 많이 시도했습니다. 첫 시도도 한 번으로 셉니다.", id="too-many-tries")
        if len(asked) <= rivals:
            turns.append(make_dialogue(f"끼어든 질문 {len(asked)}", "다른 서버의 답"))
            store.append("탭1", "C007", turns[-1], after=len(turns) - 1)
        return asked[-1]

    answer, gave_up = None, False
    with stopping(given):
        try:
            answer = function(store, "탭1", "C007", "내 질문", think, tries)
        except Conflict:
            gave_up = True
    saved = store.load("탭1", "C007").turns
    seen = {**given, "think를 부른 횟수": len(asked), "저장된 이력": join(saved)}
    if any(turn in saved for turn in asked[:rivals]):
        fail(
            "끼어든 턴을 보지 못하고 만든 답을 저장했습니다. after만 고치지 말고 think부터 다시 하세요.",
            seen,
            id="stale-answer-saved",
        )
    if gave_up and len(asked) < tries:
        fail("기회가 남았는데 포기했습니다. Conflict가 나면 tries번까지 시도하세요.", seen, id="gave-up-early")
    if rivals >= tries and not gave_up:
        fail("끝내 저장하지 못했으면 Conflict를 내서 알려야 합니다.", seen, id="giving-up-not-reported")
    if rivals < tries and (len(asked) != rivals + 1 or saved != [*turns, asked[-1]]):
        fail("턴을 한 번 저장하면 거기서 끝내야 합니다.", seen, id="turn-not-saved-once")
    with requirement("저장한 턴의 답을 글로 돌려줍니다."):
        if rivals < tries and answer != describe(asked[-1][-1]):
            fail("저장한 턴의 답을 글로 돌려주세요.", {**seen, "돌려준 값": answer}, id="answer-not-returned")


@check("Conflict가 아닌 오류는 그대로 내보냅니다.")
def retries_only_conflicts(function: Function) -> None:
    """The thread is another customer's from the start, which `load` finds, or becomes so, which `append` finds."""
    store, advice = MemoryStore(), "NotOwner는 다시 해도 소용없습니다. Conflict만 잡으세요."
    store.append("탭1", "C007", make_dialogue("질문", "답"), after=0)

    def think(history: Messages, message: str) -> Messages:
        if not store.load("탭2", "C007").total:
            store.append("탭2", "C007", make_dialogue("질문", "답"), after=0)
        return make_dialogue(message, "답")

    for thread_id, tries, situation in [
        ("탭2", 1, "C003에게 답하는 사이에 C007이 그 대화 스레드의 주인이 됐습니다"),
        ("탭1", 2, "C003이 C007의 대화 스레드에 보냈습니다"),
    ]:
        with suppress(NotOwner):
            with suppress(Conflict):
                function(store, thread_id, "C003", "내 질문", think, tries)
            fail(advice, {"상황": situation}, id="catches-too-much")


@check("오래 쉰 대화 스레드만 통째로 지웁니다.")
def deletes_idle(function: Function, times: Mapping[str, Sequence[int]], cutoff: int) -> None:
    """`times` holds when each turn of each thread was saved."""
    with _apart_if(any("'" in name for name in times), "이름에 따옴표가 든 대화 스레드도 다룹니다."):
        _only_idle_deleted(function, times, cutoff)


def _only_idle_deleted(function: Function, times: Mapping[str, Sequence[int]], cutoff: int) -> None:
    rows = [(name, number, at, "턴") for name, saved in times.items() for number, at in enumerate(saved, 1)]
    given = {"턴마다의 saved_at": dict(times), "cutoff": cutoff}
    with _database("CREATE TABLE turns (thread_id TEXT, number INTEGER, saved_at INTEGER, body TEXT)") as db:
        with db:
            db.executemany("INSERT INTO turns VALUES (?, ?, ?, ?)", rows)
        with trying(given):
            function(db, cutoff)
        with requirement("지운 다음 커밋합니다."):
            if db.in_transaction:
                fail("지우고 커밋하지 않았습니다. 다시 켜면 되살아납니다.", given, id="not-committed")
        left = db.execute("SELECT * FROM turns").fetchall()
    for name, saved in times.items():
        kept = [at for thread_id, _, at, _ in left if thread_id == name]
        seen = {**given, f"{name}에 남은 턴": kept}
        if 0 < len(kept) < len(saved):
            fail("대화 스레드의 일부만 지웠습니다. 통째로 지우거나 통째로 남기세요.", seen, id="thread-partly-deleted")
        if kept and max(saved) < cutoff:
            fail("오래 쉰 대화 스레드가 남았습니다.", seen, id="idle-thread-kept")
        with _apart_if(max(saved) == cutoff, "마지막 턴이 딱 cutoff인 대화 스레드는 남깁니다."):
            if not kept and max(saved) >= cutoff:
                fail(
                    "아직 쓰는 대화 스레드를 지웠습니다. 마지막 턴이 cutoff이거나 그 뒤이면 남깁니다.",
                    seen,
                    id="active-thread-deleted",
                )


def _apart_if(is_special: bool, name: str) -> AbstractContextManager[None]:
    """A special input has a share of its own. An ordinary one counts towards the requirement around it."""
    return requirement(name) if is_special else nullcontext()


def _line(turn: Messages, version: int = 1) -> bytes:
    messages = [message.model_dump(mode="json", exclude_none=True) for message in turn]
    return json.dumps({"version": version, "messages": messages}, ensure_ascii=False).encode("utf-8") + b"\n"


def _parse(line: str, seen: Details) -> Messages:
    try:
        record = json.loads(line)
        if record["version"] == 1:
            return [types.Content.model_validate(item) for item in record["messages"]]
    except (ValueError, KeyError, TypeError) as error:
        if "thought_signature" in str(error):
            fail(
                '서명이 되살릴 수 없는 글로 적혔습니다. model_dump에 mode="json"을 주세요.',
                seen,
                id="signature-not-encoded",
            )
    fail('한 줄은 {"version": 1, "messages": [메시지, ...]} 모양의 JSON이어야 합니다.', seen, id="wrong-line-format")


def _same_turn(
    saved: Messages, turn: Messages, given: Details, signatures: AbstractContextManager[None] | None = None
) -> None:
    if len(split_turns(saved)) > 1:
        fail("한 줄에는 이번 턴의 메시지만 적으세요.", {**given, "적은 메시지": saved}, id="history-duplicated")
    if saved != turn and drop_signatures(saved) != drop_signatures(turn):
        fail(
            "턴의 메시지를 도구 호출과 도구 결과까지 모두 그대로 적어야 합니다.",
            {**given, "적은 메시지": saved},
            id="tool-messages-lost",
        )
    with signatures or nullcontext():
        if saved != turn:
            fail("서명이 빠지거나 바뀌었습니다. 저장할 때는 서명을 그대로 둡니다.", given, id="signature-lost")


def _bytes_of(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""


@contextmanager
def _scratch_file() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # Windows keeps a file that is left open
        yield Path(folder, "탭1.jsonl")


@contextmanager
def _database(table: str) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(table)
        yield db
