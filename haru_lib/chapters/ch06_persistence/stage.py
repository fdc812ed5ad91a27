"""What the checks of chapter 6 share: scratch files, and the lines in them."""

import json
import random
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from google.genai import types

from haru_lib.chapters.ch06_persistence.encodings import default_encoding
from haru_lib.chat import drop_signatures, split_turns
from haru_lib.checks.core import Details, Function, Mistake, fail, share_for
from haru_lib.checks.histories import Messages, make_dialogue

ANY_COMPUTER = "기본 인코딩이 UTF-8이 아닌 컴퓨터에서도 파일을 바르게 읽고 씁니다."
ANY_LETTERS = "메시지에 어떤 글자가 들어 있든 줄바꿈에서만 줄을 나눕니다."
_NO_ENCODING = Mistake(
    "encoding-not-named",
    '기본 인코딩이 다른 컴퓨터(한국어 Windows)에서는 한글이 깨집니다. 글로 읽고 쓸 때마다 encoding="utf-8"을 주세요.',
)


# CP949 takes some UTF-8 for other letters, which ASCII never does. ASCII hides errors="backslashreplace".
OTHER_DEFAULTS = ("ascii", "cp949")


@contextmanager
def elsewhere(default: str, function: Function) -> Iterator[None]:
    """For a case that has passed with UTF-8 as the default, so that any ValueError is the encoding's."""
    try:
        with default_encoding(default, function):
            yield
    except ValueError as error:  # a UnicodeError, or the answer's own report of one
        fail(_NO_ENCODING.advice, {"기본 인코딩": default, "오류": type(error).__name__}, id=_NO_ENCODING.id)


def letters_kept(actual: object, expected: object, default: str) -> None:
    """With errors="ignore" or "replace" there is no exception, and letters are lost in silence."""
    if actual != expected:
        advice = f"{_NO_ENCODING.advice} errors=로 오류를 덮으면 글자만 조용히 사라집니다."
        fail(advice, {"기본 인코딩": default}, id=_NO_ENCODING.id)


def apart_if(is_special: bool, name: str) -> AbstractContextManager[None]:
    """A special input has a share of its own. An ordinary one counts towards the requirement around it."""
    return share_for(name if is_special else None)


def numbered_turns(count: int, seed: int) -> list[Messages]:
    """Short turns, no two alike, with letters that mean something in JSON."""
    chance, turns = random.Random(seed), []
    for number in range(1, count + 1):
        letters = "".join(chance.choices('{}[]",\\ 가😀\n', k=3))
        turns.append(make_dialogue(f"질문 {number}{letters}", f"답 {number}"))
    return turns


def turns_with_separators() -> list[Messages]:
    """JSON leaves these letters as they are, and `str.splitlines` ends a line at each."""
    return [make_dialogue(f"붙여 넣은{letter}질문", "답") for letter in "\u2028\u2029\x85"]


@contextmanager
def splitting_at_newlines(given: Details) -> Iterator[None]:
    """For a file of `turns_with_separators`, once an ordinary file has passed, so that any ValueError is theirs."""
    try:
        yield
    except ValueError as error:
        fail(
            "온전한 줄을 가운데서 나눴습니다. 글의 splitlines()는 U+2028 같은 글자에서도 나눕니다. \\n에서만 나누세요.",
            {**given, "오류": str(error)},
            id="line-split-inside-message",
        )


def line_of(turn: Messages) -> bytes:
    messages = [message.model_dump(mode="json", exclude_none=True) for message in turn]
    return json.dumps({"version": 1, "messages": messages}, ensure_ascii=False).encode("utf-8") + b"\n"


def turn_in(line: str, seen: Details) -> Messages:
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


def same_turn(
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


def bytes_of(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""


@contextmanager
def scratch_file() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # Windows keeps a file that is left open
        yield Path(folder, "탭1.jsonl")
