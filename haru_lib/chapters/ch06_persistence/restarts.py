"""Checks that a file alone carries a conversation on."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from google.genai import errors

from haru_lib.chapters.ch06_persistence.encodings import default_encoding
from haru_lib.chapters.ch06_persistence.stage import (
    ANY_COMPUTER,
    ANY_LETTERS,
    OTHER_DEFAULTS,
    apart_if,
    bytes_of,
    elsewhere,
    letters_kept,
    line_of,
    numbered_turns,
    same_turn,
    scratch_file,
    splitting_at_newlines,
    turn_in,
    turns_with_separators,
)
from haru_lib.chat import drop_signatures, split_turns
from haru_lib.chat.describe import describe
from haru_lib.checks.core import (
    Details,
    Function,
    Mistake,
    check,
    explaining,
    fail,
    has_failed,
    replay_client,
    requirement,
    trying,
)
from haru_lib.checks.histories import Messages, join, make_dialogue, make_turns
from haru_lib.checks.recorded import same_requests, session_requests
from haru_lib.checks.untidy import AS_IS
from haru_lib.checks.wrapping import not_replaced, unwrapped
from haru_lib.model import Call, Fault, ScriptedModel, capture

_CARRIES_ON = "파일만으로 대화를 이어 갑니다."
_STARTS_EMPTY = "파일이 없으면 빈 이력으로 시작합니다."
_FAILS_CLEANLY = "모델의 오류는 그대로 내보내고, 파일에는 적지 않습니다."
_AS_WRITTEN = "부를 때마다 파일의 줄을 모두 읽고, 앞의 줄은 적힌 그대로 둡니다."
_COUNTED = "요청에 싣는 턴의 수를 꼭 max_turns에 맞춥니다."
_ANSWERS = "답의 글을 돌려줍니다."
_SIGNATURES = "서명은 파일에 그대로 두고, 요청에서는 턴을 잘랐을 때만 뗍니다."
_EMPTY_FILE = Mistake(
    "empty-file-not-handled", "파일이 있어도 비어 있을 수 있습니다. 줄은 for line in file로 읽으세요."
)


@check(_CARRIES_ON)
def carries_on(function: Function, shape: str, max_turns: int) -> None:
    """The file starts with the turns of `shape`. The model then answers, fails in mid-turn, and answers again."""
    turns = make_turns(shape)
    with apart_if(not turns, _STARTS_EMPTY), scratch_file() as path:
        if turns:
            path.write_bytes(b"".join(map(line_of, turns)))
        with default_encoding("utf-8", function):
            turns.append(_answers(function, path, turns, max_turns))
            with requirement(_FAILS_CLEANLY):
                _fails_cleanly(function, path, turns, max_turns)
            turns.append(_answers(function, path, turns, max_turns))
        with requirement(ANY_COMPUTER):
            for default in OTHER_DEFAULTS:
                _carries_on_elsewhere(function, path.with_stem(default), default)


@check(_CARRIES_ON)
def carries_on_at_length(function: Function, count: int, max_turns: int, *, seed: int = 0) -> None:
    """The file holds `count` turns, and then a few whose letters look like the end of a line."""
    turns, model = numbered_turns(count, seed), ScriptedModel("새 답", repeat=True)
    given = {"파일에 있던 턴": count, "max_turns": max_turns}
    with scratch_file() as path, default_encoding("utf-8", function):
        before = b"".join(map(line_of, turns))
        path.write_bytes(before)
        with trying(given):
            function(model.client, path, "새 질문", max_turns)
        sent, recent = model.sent[0][:-1], join(turns[-max_turns:])
        with requirement(AS_IS):
            if sent != recent and not _is_one_turn_off(function, sent, recent, given):
                fail(
                    "긴 대화에서 최근 max_turns턴이 그대로 실리지 않았습니다. 읽는 줄의 수에 따로 한도를 두지 마세요.",
                    {**given, "기대한 메시지의 수": len(recent), "요청에 실린 이력": sent},
                    id="history-capped",
                )
        _added_turn(path, before, given)
        with requirement(ANY_LETTERS):
            _reads_separators(function, path.with_stem("탭2"), model)


@check(_CARRIES_ON)
def carries_on_from_any_file(function: Function, question: str) -> None:
    """An empty file, and then one in which another program has written the same turn with LF and with CRLF.

    Last, a file with fewer turns than may be sent.
    """
    with scratch_file() as path, default_encoding("utf-8", function):
        with requirement(_STARTS_EMPTY):
            path.write_bytes(b"")
            _answers(function, path, [], 2)
        with requirement(_AS_WRITTEN):
            other, turn = path.with_stem("탭2"), make_dialogue(question, "답")
            line = json.dumps(json.loads(line_of(turn)), separators=(",", ":")) + "\n"
            other.write_bytes((line + line.replace("\n", "\r\n")).encode("ascii"))
            _answers(function, other, [turn, turn], 2)
            for roomy in () if has_failed() else (4, 5, 6):
                short, turns = path.with_stem(f"한도{roomy}"), make_turns("ttt")
                short.write_bytes(b"".join(map(line_of, turns)))
                _answers(function, short, turns, roomy)


@check(_AS_WRITTEN)
def rereads_file(function: Function) -> None:
    """The file changes between calls. Each request is compared with the function's own for a copy of that file."""
    model = ScriptedModel("새 답", repeat=True)

    def sent_for(path: Path) -> Messages:
        with trying():
            function(model.client, path, "새 질문", 5)
        return model.sent[-1][:-1]

    with scratch_file() as path, default_encoding("utf-8", function):
        path.write_bytes(line_of(make_dialogue("첫 질문", "답")))
        sent_for(path)
        added = bytes_of(path) + line_of(make_dialogue("다른 서버가 받은 질문", "답"))
        changes = {"다른 서버가 한 턴을 덧붙임": added, "새 대화로 바뀜": line_of(make_dialogue("새 대화", "답"))}
        for number, (change, data) in enumerate(changes.items()):
            copy = path.with_stem(f"사본{number}")
            path.write_bytes(data)
            copy.write_bytes(data)
            sent, expected = sent_for(path), sent_for(copy)
            if sent != expected:
                fail(
                    "바뀐 파일이 요청에 반영되지 않았습니다. 이력을 변수에 남겨 두지 말고 부를 때마다 읽으세요.",
                    {"파일에 생긴 일": change, "기대한 이력": expected, "요청에 실린 이력": sent},
                    id="history-cached",
                )


@check(_FAILS_CLEANLY)
def lets_fault_out(function: Function, code: int) -> None:
    """The model fails in mid-turn with the HTTP status `code`."""
    turns = make_turns("t")
    with scratch_file() as path, default_encoding("utf-8", function):
        path.write_bytes(line_of(turns[0]))
        _fails_cleanly(function, path, turns, 2, code)
        given = {"모델의 오류": code}
        with trying(given), suppress(errors.APIError), not_replaced(errors.APIError, given):
            function(ScriptedModel(Fault(code)).client, path, "질문 2", 2)


@check(_ANSWERS)
def replies_in_parts(function: Function, parts: Sequence[str]) -> None:
    """`.answer` and `describe` join the parts differently, and either will do."""
    given = {"답의 조각": parts}
    with scratch_file() as path, default_encoding("utf-8", function), trying(given):
        path.write_bytes(line_of(make_dialogue("질문", "답")))
        answer = function(ScriptedModel([*parts]).client, path, "새 질문", 2)
    if not isinstance(answer, str) or not all(part in answer for part in parts):
        advice = "답의 글은 여러 조각일 수 있습니다. run_turn이 돌려준 값의 .answer를 그대로 돌려주세요."
        fail(advice, {**given, "돌려준 값": answer}, id="answer-cut")


def _reads_separators(function: Function, path: Path, model: ScriptedModel) -> None:
    turns = turns_with_separators()
    given = {"파일에 있던 질문": [describe(turn[0]) for turn in turns]}
    path.write_bytes(b"".join(map(line_of, turns)))
    with splitting_at_newlines(given):
        function(model.client, path, "새 질문", len(turns))
        if model.sent[-1][:-1] != join(turns):
            raise ValueError("파일에 있던 턴이 요청에 그대로 실리지 않았습니다.")


def _carries_on_elsewhere(function: Function, path: Path, default: str) -> None:
    said = ["우산 있나요?", "있습니다.", "얼마예요?", "만 원입니다."]
    model = ScriptedModel(said[3])
    path.write_bytes(line_of(make_dialogue(*said[:2])))
    with elsewhere(default, function):
        function(model.client, path, said[2], 2)
        added = bytes_of(path).splitlines()[-1].decode("utf-8")
        sent = model.sent[0]
    letters_kept([describe(message) for message in sent], said[:3], default)
    letters_kept([describe(message) for message in turn_in(added, {})], said[2:], default)


def _answers(function: Function, path: Path, turns: list[Messages], max_turns: int) -> Messages:
    """The turn that it added to the file."""
    before, model = bytes_of(path), ScriptedModel(Call("get_membership"), "새 답")
    given = {"파일에 있던 이력": join(turns), "max_turns": max_turns}
    is_empty = path.exists() and not before
    with trying(given), explaining({"^JSONDecodeError": _EMPTY_FILE} if is_empty else {}, given):
        answer = function(model.client, path, f"질문 {len(turns) + 1}", max_turns)
    if len(model.requests) != 2:
        fail("받은 client로 run_turn을 한 번 부르세요.", given, id="turn-not-run-once")
    first, second = model.sent
    if not _is_one_turn_off(function, first[:-1], join(turns[-max_turns:]), given):
        _recent_turns(first[:-1], turns, max_turns, given)
    turn = _added_turn(path, before, given)
    same_turn(turn[:-1], second[-3:], given, signatures=requirement(_SIGNATURES))
    is_saved = describe(turn[-1]) == "새 답"
    with apart_if(is_saved, _ANSWERS):
        if answer != "새 답" or not is_saved:
            fail(
                "모델의 답까지 저장하고, 그 답의 글을 돌려주세요.",
                {**given, "돌려준 값": answer},
                id="answer-not-returned",
            )
    return turn


def _fails_cleanly(function: Function, path: Path, turns: list[Messages], max_turns: int, code: int = 503) -> None:
    before, model = bytes_of(path), ScriptedModel(Call("get_membership"), Fault(code))
    given = {"파일에 있던 이력": join(turns), "max_turns": max_turns}
    try:
        with trying(given), unwrapped(errors.APIError, given), suppress(errors.APIError):
            function(model.client, path, f"질문 {len(turns) + 1}", max_turns)
            fail("모델의 오류는 삼키지 말고 그대로 내보내세요.", given, id="error-swallowed")
        if bytes_of(path) != before:
            fail("모델이 실패했는데 파일이 바뀌었습니다. 턴이 끝난 다음에 저장하세요.", given, id="failed-turn-kept")
    finally:
        path.write_bytes(before)  # so that the next turn is judged on its own


def _is_one_turn_off(function: Function, sent: Messages, recent: Messages, given: Details) -> bool:
    """If so, that share is lost. A short file cannot tell this slip from sending every turn, or only the last."""
    is_off = abs(len(split_turns(sent)) - len(split_turns(recent))) == 1 and _misses_by_one(function)
    with requirement(_COUNTED):
        if is_off:
            fail(
                "요청에 실린 턴이 하나 많거나 적습니다. max_turns는 더하거나 빼지 말고 trim_for_sending에 주세요.",
                {**given, "기대한 이력": recent, "요청에 실린 이력": sent},
                id="limit-off-by-one",
            )
    return is_off


def _misses_by_one(function: Function) -> bool:
    turns, model = make_turns("t" * 9), ScriptedModel("새 답", repeat=True)
    with scratch_file() as path, suppress(Exception):
        path.write_bytes(b"".join(map(line_of, turns)))
        function(model.client, path, "새 질문", 6)
        return model.sent[0][:-1] in (join(turns[-5:]), join(turns[-7:]))
    return False


def _recent_turns(sent: Messages, turns: list[Messages], max_turns: int, given: Details) -> None:
    recent = join(turns[-max_turns:])
    seen = {**given, "기대한 이력": recent, "요청에 실린 이력": sent}
    if len(sent) > len(recent):
        fail(
            "요청에 앞선 턴이 너무 많이 실렸습니다. 파일의 최근 max_turns턴만 보내세요.", seen, id="too-many-turns-kept"
        )
    if 0 < len(sent) < len(recent) and len(turns) < max_turns:
        advice = "턴이 max_turns개보다 적은데 앞의 턴이 빠졌습니다. 직접 자르지 말고 trim_for_sending에 맡기세요."
        fail(advice, seen, id="dropped-below-limit")
    unsigned = drop_signatures(recent)
    if len(sent) < len(recent) and drop_signatures(sent) == drop_signatures(turns[-1]):
        fail(
            "파일의 마지막 턴만 요청에 실렸습니다. 줄마다 이력을 덮어쓰지 말고 이어 붙인 다음 max_turns로 자르세요.",
            seen,
            id="only-last-line-read",
        )
    if sent not in (recent, unsigned) and drop_signatures(sent) != unsigned:
        fail(
            "파일에 있던 턴이 요청에서 빠졌습니다. 이력은 부를 때마다 파일에서 읽으세요.",
            seen,
            id="earlier-turns-not-sent",
        )
    with requirement(_SIGNATURES):
        if len(turns) > max_turns and sent != unsigned:
            fail(
                "턴을 잘랐는데 서명이 남았습니다. 이력을 미리 자르지 않고 trim_for_sending에 주는지 확인하세요.",
                seen,
                id="signature-kept-after-cut",
            )
        if len(turns) <= max_turns and sent != recent:
            advice = "서명은 턴을 실제로 잘랐을 때만 뗍니다. trim_for_sending이 그렇게 합니다."
            fail(advice, seen, id="signature-dropped-without-cut")


def _added_turn(path: Path, before: bytes, given: Details) -> Messages:
    now = bytes_of(path)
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
        return turn_in(added.decode("utf-8"), given)
    except UnicodeDecodeError:
        fail('파일이 UTF-8이 아닙니다. open에 encoding="utf-8"을 주세요.', given, id="wrong-encoding")


@check("녹음된 대화를 파일만으로 재현했습니다.")
def recorded_restart(function: Function, questions: Sequence[str], max_turns: int) -> None:
    """The file gets a new name for each turn, so nothing but its contents can carry the history."""
    if has_failed():
        return
    client = replay_client("ps06_persistence")
    expected = session_requests(client, questions, max_turns)
    with scratch_file() as path, capture() as sent, default_encoding("utf-8", function):
        for number, question in enumerate(questions):
            if path.exists():
                path = path.rename(path.with_stem(f"재시작{number}"))
            function(client, path, question, max_turns)
    same_requests(sent, expected)
