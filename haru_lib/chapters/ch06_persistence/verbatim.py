"""Checks that a turn is stored as it is, however untidy."""

from copy import deepcopy

from google.genai import types

from haru_lib.chapters.ch05_web_sessions.verbatim import TalkingThink
from haru_lib.chapters.ch06_persistence.databases import bodies_saved_by
from haru_lib.chapters.ch06_persistence.encodings import default_encoding
from haru_lib.chapters.ch06_persistence.lines import REVIVES, reads_another_servers_line
from haru_lib.chapters.ch06_persistence.stage import bytes_of, line_of, scratch_file, turn_in
from haru_lib.chat.describe import describe
from haru_lib.chat.stores import MemoryStore
from haru_lib.checks.core import Function, check, fail, has_failed, requirement
from haru_lib.checks.histories import Messages, make_dialogue, make_history, make_turn_in_parts
from haru_lib.checks.runaway import limited_client
from haru_lib.checks.untidy import AS_IS, Quirk, Talk, bears

_QUIRKS = (Quirk.PADDING, Quirk.THOUGHTS, Quirk.LENGTH)  # only answered turns are stored


@check(AS_IS)
def revives_verbatim(to_line: Function, from_line: Function) -> None:
    with requirement(REVIVES):
        reads_another_servers_line(from_line)
    bears(lambda talk: from_line(to_line(talk.turn)) == talk.turn, *_QUIRKS)


@check(AS_IS)
def revives_any_values(to_line: Function, from_line: Function) -> None:
    """Each kind of JSON value in a call and its result, then parts and messages that are empty or repeated."""
    if not _is_revived(to_line, from_line, make_history("c")):
        return  # `round_trip` reports it
    values: list[object] = [0, False, "", None, [], {}, 1.5, "1", [0, None], {"memo": None}]
    turns = [_turn_with(value) for value in values]
    turns += [make_turn_in_parts(texts, texts) for texts in (["네", "아니요"], ["네", "네"], ["네", ""])]
    question, call, result, answer = _turn_with("값")
    for turn in [*turns, [question, call, result, call, result, answer]]:
        if not _is_revived(to_line, from_line, turn):
            fail(
                '되살린 턴이 원래와 다릅니다. 0, "", None 같은 값이나 되풀이되는 조각을 걸러 내지 않는지 확인하세요.',
                {"turn": turn, "to_line의 결과": to_line(turn)},
                id="empty-value-dropped",
            )


def _turn_with(value: object) -> Messages:
    question, answer = make_dialogue("질문", "답")
    call = types.Part.from_function_call(name="look_up", args={"option": value})
    result = types.Part.from_function_response(name="look_up", response={"result": value})
    return [question, types.Content(role="model", parts=[call]), types.Content(role="user", parts=[result]), answer]


def _is_revived(to_line: Function, from_line: Function, turn: Messages) -> bool:
    try:
        return bool(from_line(to_line(deepcopy(turn))) == turn)
    except Exception:
        return False


@check(AS_IS)
def replies_verbatim(function: Function) -> None:
    if has_failed():
        return

    def is_right(talk: Talk) -> bool:
        model, turns = talk.model(), talk.earlier_turns
        with scratch_file() as path, default_encoding("utf-8", function):
            path.write_bytes(b"".join(map(line_of, turns)))
            answer = function(limited_client(model), path, talk.question, len(turns))
            turn = turn_in(bytes_of(path).splitlines()[-1].decode("utf-8"), {})
        return answer == talk.answer and describe(turn[0]) == talk.question and talk.is_played(turn, model)

    bears(is_right, *_QUIRKS)


@check(AS_IS)
def saves_verbatim(function: Function) -> None:
    def is_right(talk: Talk) -> bool:
        return list(map(types.Content.model_validate_json, bodies_saved_by(function, talk.turn))) == talk.turn

    bears(is_right, *_QUIRKS)


@check(AS_IS)
def retries_verbatim(function: Function) -> None:
    if has_failed():
        return

    def is_right(talk: Talk) -> bool:
        store = MemoryStore()
        answer = function(store, "탭1", "C007", talk.question, TalkingThink(talk), 2)
        return answer == talk.answer and store.load("탭1", "C007").turns == [talk.turn]

    bears(is_right, *_QUIRKS)
