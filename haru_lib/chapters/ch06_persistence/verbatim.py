"""Checks that a turn is stored as it is, however untidy."""

from google.genai import types

from haru_lib.chapters.ch05_web_sessions.verbatim import TalkingThink
from haru_lib.chapters.ch06_persistence.databases import bodies_saved_by
from haru_lib.chapters.ch06_persistence.encodings import default_encoding
from haru_lib.chapters.ch06_persistence.stage import bytes_of, line_of, scratch_file, turn_in
from haru_lib.chat.describe import describe
from haru_lib.chat.stores import MemoryStore
from haru_lib.checks.core import Function, check
from haru_lib.checks.runaway import limited_client
from haru_lib.checks.untidy import AS_IS, Quirk, Talk, bears

_QUIRKS = (Quirk.PADDING, Quirk.THOUGHTS, Quirk.LENGTH)  # only answered turns are stored


@check(AS_IS)
def revives_verbatim(to_line: Function, from_line: Function) -> None:
    bears(lambda talk: from_line(to_line(talk.turn)) == talk.turn, *_QUIRKS)


@check(AS_IS)
def replies_verbatim(function: Function) -> None:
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
    def is_right(talk: Talk) -> bool:
        store = MemoryStore()
        answer = function(store, "탭1", "C007", talk.question, TalkingThink(talk), 2)
        return answer == talk.answer and store.load("탭1", "C007").turns == [talk.turn]

    bears(is_right, *_QUIRKS)
