"""Checks of a turn's way to a line of text and back."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress

from haru_lib.chapters.ch06_persistence.stage import apart_if, line_of, same_turn, turn_in
from haru_lib.checks.core import Function, Mistake, check, explaining, fail, requirement, trying
from haru_lib.checks.histories import Messages, make_dialogue, make_turns

REVIVES = "한 줄로 적은 턴이 그대로 되살아납니다."
_TWO_MESSAGES = "옛 줄은 글이 비어 있어도 고객의 말과 모델의 답, 두 메시지로 되살립니다."
_REFUSES = "모르는 형식은 읽지 않습니다."
_NOT_ONE_LINE = Mistake("not-one-line-per-turn", "to_line은 줄바꿈이 맨 끝에 하나만 있는 문자열을 돌려줘야 합니다.")


@check(REVIVES)
def round_trip(to_line: Function, from_line: Function, shape: str, texts: Iterable[str] = ()) -> None:
    for turn in [*make_turns(shape), *(make_dialogue(text, "답") for text in texts)]:
        with apart_if(len(turn) > 2, "도구 호출과 서명이 든 턴도 그대로 되살립니다."):
            _there_and_back(to_line, from_line, turn)


def _there_and_back(to_line: Function, from_line: Function, turn: Messages) -> None:
    given = {"turn": turn}
    with trying(given):
        line = to_line([message.model_copy(deep=True) for message in turn])
    seen = {**given, "to_line의 결과": repr(line)}
    if not isinstance(line, str) or "\n" in line.rstrip("\n"):
        fail(_NOT_ONE_LINE.advice, seen, id=_NOT_ONE_LINE.id)
    with requirement("줄바꿈 하나로 끝내고, 한글은 한글 그대로 적습니다."):
        if line.count("\n") != 1:
            fail(_NOT_ONE_LINE.advice, seen, id=_NOT_ONE_LINE.id)
        if "답" not in line:
            fail("한글은 한글 그대로 적으세요. json.dumps의 ensure_ascii를 보세요.", seen, id="hangul-escaped")
    same_turn(turn_in(line, seen), turn, seen)
    with trying(seen):
        loaded = from_line(line)
    if loaded != turn:
        fail(
            "from_line은 원래와 같은 메시지(types.Content)의 리스트를 돌려줘야 합니다.",
            {**seen, "실제": loaded},
            id="messages-not-restored",
        )


def reads_another_servers_line(from_line: Function) -> None:
    """The answer's `to_line` has never been given this turn."""
    turn = make_dialogue("재시작하기 전의 질문", "재시작하기 전의 답")
    line = line_of(turn).decode("utf-8")
    seen: dict[str, object] = {"line": line.strip(), "기대한 값": turn}
    try:
        seen["실제 값"] = from_line(line)
    except Exception as error:
        seen["오류"] = f"{type(error).__name__}: {error}"
    if seen.get("실제 값") != turn:
        advice = "다른 서버가 적은 version 1의 줄을 읽지 못했습니다. from_line은 줄에 적힌 messages만으로 되살리세요."
        fail(advice, seen, id="messages-not-restored")


@check(_TWO_MESSAGES)
def reads_version_0(from_line: Function, question: str, answer: str) -> None:
    line = json.dumps({"version": 0, "question": question, "answer": answer}, ensure_ascii=False) + "\n"
    given, expected = {"line": line.strip()}, make_dialogue(question, answer)
    with trying(given):
        try:
            loaded = from_line(line)
        except (KeyError, ValueError) as error:
            if "빈 메시지는 보낼 수 없습니다" in str(error):
                advice = "user_message는 빈 글을 받지 않습니다. 저장된 글은 types.Content로 직접 되살리세요."
                fail(advice, given, id="stored-text-validated")
            is_unknown = question and answer and (isinstance(error, ValueError) or error.args == ("messages",))
            fail(
                "version이 0인 옛 줄도 읽어야 합니다. 이 줄에는 messages 대신 question과 answer가 있습니다.",
                {**given, "오류": f"{type(error).__name__}: {error}"},
                id="old-format-not-read" if is_unknown else "old-format-misread",
            )
    if not isinstance(loaded, list) or loaded != list(expected):
        fail(
            'version이 0인 줄은 role이 "user"인 질문과 "model"인 답, 두 메시지의 리스트로 되살리세요.',
            {**given, "기대한 값": expected, "실제 값": loaded},
            id="old-format-misread",
        )


@check(_REFUSES)
def refuses_version(from_line: Function, version: float | str | None, *, reads_0: bool = False) -> None:
    _refuses(from_line, version, reads_0=reads_0)


@check(_REFUSES)
def refuses_any_version(from_line: Function) -> None:
    """Numbers around the known ones, their look-alikes as text, and all that is falsy but does not equal 0."""
    versions: list[object] = [-1, None, *range(2, 12), -2, 1.5, 0.5, "1", "0", "", [], {}, [1]]
    for version in versions:
        _refuses(from_line, version, reads_0=True)


def _refuses(from_line: Function, version: object, *, reads_0: bool) -> None:
    known = "0도 1도" if reads_0 else "1이"
    record = json.loads(line_of(make_dialogue("질문", "답"))) | {"version": version}
    if reads_0:  # with the keys of both formats, only its version tells that the line is unreadable
        record |= {"question": "질문", "answer": "답"}
    line = json.dumps(record, ensure_ascii=False) + "\n"
    given = {"line": line.strip()}
    with trying(given), suppress(ValueError):
        from_line(line)
        if version is None:
            fail(
                "version이 null인 줄을 읽었습니다. not이나 or는 None과 0을 가리지 못합니다. ==로 견주세요.",
                given,
                id="null-version-read",
            )
        fail(f"version이 {known} 아닌 줄에는 ValueError를 내세요.", given, id="version-not-checked")


@check(_REFUSES)
def refuses_other_keys(from_line: Function, record: Mapping[str, object]) -> None:
    """`record` is of an unknown version, with keys of its own. Then a line has no version, and may get a KeyError."""
    line = json.dumps(record, ensure_ascii=False) + "\n"
    given = {"line": line.strip()}
    early = Mistake("keys-read-before-version", "모르는 형식은 키도 다를 수 있습니다. version부터 확인하고 꺼내세요.")
    with trying(given), explaining({"^KeyError": early}, given), suppress(ValueError):
        from_line(line)
        fail("version이 0도 1도 아닌 줄에는 ValueError를 내세요.", given, id="version-not-checked")
    line = json.dumps({"question": "질문", "answer": "답", "messages": []}, ensure_ascii=False) + "\n"
    given = {"line": line.strip()}
    with trying(given), suppress(ValueError, KeyError):
        from_line(line)
        fail(
            "version이 없는 줄을 짐작해서 읽었습니다. get의 기본값으로 0이나 1을 주지 마세요.",
            given,
            id="version-guessed",
        )
