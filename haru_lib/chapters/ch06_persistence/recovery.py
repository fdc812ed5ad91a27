"""Checks of mending a file after a crash."""

import random
import re
from itertools import product
from pathlib import Path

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
    scratch_file,
    splitting_at_newlines,
    turns_with_separators,
)
from haru_lib.chat.describe import describe
from haru_lib.checks.core import Details, Function, Mistake, check, fail, has_failed, requirement, trying
from haru_lib.checks.histories import make_dialogue, make_turns

# The first such line is the one that an error blames. "2번째 줄까지" and "12번째 글자" blame none.
_NAMED_LINE = re.compile(r"(\d+)\s*번\s*째(?!\s*(?:줄\s*까지|줄부터 세|글자|문자|바이트|열|칸))")
_MOST_NAMED_LINES = 3  # the broken one and its neighbours

_CUTS = "쓰다 만 줄만 잘라 냅니다."
_AWKWARD_CUTS = "온전한 줄이 없거나 글자 한가운데가 끊긴 파일도 다룹니다."
_REPORTS = "다 쓴 줄이 깨졌으면 ValueError로 알립니다."
_UNREPORTED = Mistake(
    "damage-not-reported", "줄바꿈까지 쓴 줄은 고객이 답을 받은 턴입니다. 깨졌으면 ValueError로 알리세요."
)
_NEVER_REPORTED = Mistake("damage-never-reported", _UNREPORTED.advice)
_UNPARSED = Mistake(
    "line-not-parsed", "중괄호로 시작하고 끝나도 JSON이 아닐 수 있습니다. 줄마다 json.loads로 읽어 보세요."
)
_MISREAD = Mistake(
    "undecodable-line-accepted", "UTF-8이 아닌 줄을 넘겼습니다. decode에 errors를 주어 깨진 글자를 감추지 마세요."
)
_BLANK_SKIPPED = Mistake("blank-line-skipped", "빈 줄도 JSON이 아닙니다. 건너뛰지 말고 ValueError로 알리세요.")
_BLANK_AT_END = Mistake(
    "blank-line-at-end-skipped",
    "맨 앞이나 맨 끝의 빈 줄도 JSON이 아닙니다. strip으로 없애지 말고 ValueError로 알리세요.",
)


@check(_CUTS)
def recovers(function: Function, shape: str, newline: bytes = b"\n") -> None:
    """Cuts the last line before it starts, in ASCII, inside a Hangul letter, just short of its end, and not at all."""
    lines = [line_of(turn).replace(b"\n", newline) for turn in make_turns(shape)]
    hangul = lines[-1].index("질".encode())
    for size in (len(lines[-1]), 0, 1, hangul, hangul + 1, len(lines[-1]) - 1):
        whole, torn = (lines, b"") if size == len(lines[-1]) else (lines[:-1], lines[-1][:size])
        is_awkward, is_crlf = not whole or size == hangul + 1, newline != b"\n"
        if is_awkward and is_crlf and has_failed():  # it touches two shares
            continue
        with apart_if(is_crlf, ANY_LETTERS), apart_if(is_awkward, _AWKWARD_CUTS):
            _cuts_off(function, whole, torn)
    with requirement(ANY_COMPUTER), scratch_file() as path:
        for default in OTHER_DEFAULTS:
            path.write_bytes(b"".join(lines) + b"{")
            _mends_elsewhere(function, path, default)


@check(_CUTS)
def recovers_at_length(function: Function, count: int, *, seed: int = 0) -> None:
    """`count` lines and a long torn one, and then a few lines whose letters look like the end of a line."""
    lines = [line_of(turn) for turn in numbered_turns(count, seed)]
    _cuts_off(function, lines, line_of(make_dialogue("긴 질문 " * 10_000, "답"))[:-2])
    with requirement(ANY_LETTERS):
        _keeps_separators(function)


def _keeps_separators(function: Function) -> None:
    """Compared with its own count for plain lines, so that another slip does not cost this share too."""
    turns = turns_with_separators()
    data = b"".join(map(line_of, turns))
    with scratch_file() as path, default_encoding("utf-8", function):
        path.write_bytes(line_of(make_dialogue("질문", "답")) * len(turns))
        expected = function(path)
        path.write_bytes(data)
        with splitting_at_newlines({"파일에 있던 질문": [describe(turn[0]) for turn in turns]}):
            if function(path) != expected or bytes_of(path) != data:
                raise ValueError("줄의 수나 파일의 내용이 달라졌습니다.")


@check(ANY_LETTERS)
def ends_lines_at_newlines(function: Function) -> None:
    """A carriage return in each place of a line and of a torn piece. To JSON it is white space, like a tab.

    The function is compared with itself on the same file with tabs, so that another slip does not cost this share too.
    Then the torn piece is nothing but white space.
    """
    whole = line_of(make_dialogue("질문", "답")).rstrip()
    lines = [whole, b"\r" + whole, whole + b"\r\r", whole.replace(b" ", b"\r", 1), whole + b"\r" + whole]
    with scratch_file() as path, default_encoding("utf-8", function):
        for torn, line, rest in product([b"", b"{\r", whole + b"\r{"], lines, [b"", b"oops\n"]):
            data = line + b"\n" + rest + torn
            expected = _outcome(function, path, data.replace(b"\r", b"\t"))
            actual = _outcome(function, path, data)
            if actual != expected:
                fail(
                    "\\r가 든 파일에서 틀렸습니다. splitlines()와 글로 연 파일은 \\r에서도 나눕니다. "
                    '바이트를 b"\\n"에서만 나누는지 확인하세요.',
                    {"파일": repr(data.decode()), "기대한 결과": expected, "실제 결과": actual},
                    id="line-split-at-carriage-return",
                )
    if not has_failed():
        for torn in (b" ", b"\r"):
            _cuts_off(function, [whole + b"\n"], torn)


def _outcome(function: Function, path: Path, data: bytes) -> str:
    path.write_bytes(data)
    try:
        result = f"돌려준 값 {function(path)}"
    except Exception as error:
        named = _NAMED_LINE.search(str(error))
        result = f"오류({named[1]}번째 줄)" if named else "오류"
    return f"{result}, 남은 파일 {len(bytes_of(path))}바이트"


def _mends_elsewhere(function: Function, path: Path, default: str) -> None:
    """Compared with its own result under UTF-8, so that another slip does not cost this share too."""
    data = bytes_of(path)
    with default_encoding("utf-8", function):
        function(path)
    expected = bytes_of(path)
    path.write_bytes(data)
    with elsewhere(default, function):
        function(path)
    letters_kept(bytes_of(path), expected, default)


def _cuts_off(function: Function, whole: list[bytes], torn: bytes) -> None:
    given = {"온전한 줄": f"{len(whole)}개", "그 뒤에 남은 조각의 끝": torn[-24:]}
    with scratch_file() as path:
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
            except ValueError as error:
                if f"{len(whole) + 1}번째" not in str(error):
                    raise
                fail(
                    "마지막 줄바꿈 뒤의 조각을 깨진 줄로 보았습니다. 그 조각은 검사하지 말고 잘라 내세요.",
                    {**given, "오류": str(error)},
                    id="torn-line-taken-for-damage",
                )
        after = bytes_of(path)
    if not after.startswith(b"".join(whole)):
        fail("온전한 줄이 지워지거나 바뀌었습니다. 마지막 줄바꿈까지는 그대로 두세요.", given, id="whole-line-lost")
    if after == b"".join(whole) + b"\n":
        advice = "파일에 없던 줄바꿈을 적어서 빈 줄이 생겼습니다. 온전한 줄이 하나도 없으면 빈 파일이 되어야 합니다."
        fail(advice, given, id="newline-added")
    if torn.isspace() and after.endswith(torn):
        fail("공백뿐인 조각도 잘라 내세요. 조각이 있는지는 strip하지 말고 봅니다.", given, id="blank-torn-line-kept")
    if after != b"".join(whole):
        fail("쓰다 만 조각이 파일에 남았습니다. 다음 턴이 그 뒤에 들러붙습니다.", given, id="torn-line-kept")
    with requirement("남은 줄의 수를 돌려줍니다."):
        if count != len(whole):
            fail("남은 온전한 줄의 수를 돌려주세요.", {**given, "돌려준 값": count}, id="wrong-return-value")


@check(_REPORTS)
def reports_damage(function: Function, shape: str, broken: int) -> None:
    """Line number `broken` is not JSON, in a file with a torn tail and in one without."""
    lines = [line_of(turn) for turn in make_turns(shape)]
    lines[broken - 1] = b'{"version": oops\n'
    for torn in (b'{"vers', b""):
        given = {"파일": f"{len(lines)}줄과 쓰다 만 조각" if torn else f"{len(lines)}줄", "깨진 줄": f"{broken}번째"}
        _refuses_file(function, b"".join(lines) + torn, broken, given)


@check(_REPORTS)
def reports_any_damage(function: Function, count: int, *, seed: int = 0) -> None:
    """Each kind of damage in its turn, somewhere in the last quarter of `count` lines."""
    lines, chance = [line_of(turn) for turn in numbered_turns(count, seed)], random.Random(seed)
    whole = line_of(make_dialogue("질문", "답"))
    hangul = whole.index("질".encode())
    damages = [
        (whole[:hangul] + b"\n", _UNREPORTED),
        (whole.replace(b"1", b"oops", 1), _UNPARSED),
        (whole.rstrip() + whole, _UNPARSED),
        (whole[: hangul + 1] + whole, _UNPARSED),  # a turn was added to one that is torn inside a letter
        (whole.decode().encode("cp949"), _MISREAD),
        (b"\n", _BLANK_SKIPPED),
        (b"  \n", _BLANK_SKIPPED),
    ]
    for damaged, mistake in damages:
        index = chance.randrange(count * 3 // 4, count)
        data = b"".join([*lines[:index], damaged, *lines[index + 1 :]])
        given = {"파일": f"{count}줄", "깨진 줄": f"{index + 1}번째", "그 줄의 내용": damaged}
        _refuses_file(function, data, index + 1, given, mistake)


@check(_REPORTS)
def reports_damage_at_ends(function: Function, shape: str) -> None:
    """A blank line where stripping the file would hide it, and a letter that JSON allows only when escaped.

    Then lines that are JSON, but no turns.
    """
    whole = b"".join(map(line_of, make_turns(shape)))
    tab = line_of(make_dialogue("질 문", "답")).replace("질 문".encode(), "질\t문".encode())
    for before, damaged, after, mistake in [
        (whole, b"\n", b"", _BLANK_AT_END),
        (b"", b"\n", whole, _BLANK_AT_END),
        (b"", b"\n", b"", _BLANK_AT_END),
        (whole, tab, b"", _UNREPORTED),
    ]:
        data, broken = before + damaged + after, before.count(b"\n") + 1
        given = {"파일의 줄 수": data.count(b"\n"), "깨진 줄": f"{broken}번째", "그 줄의 내용": damaged}
        _refuses_file(function, data, broken, given, mistake)
    _keeps_any_json(function)


def _keeps_any_json(function: Function) -> None:
    for line in ['{"version": 0, "question": "가", "answer": "나"}', '{"version": 2}', "{}", "[]", "null", "0"]:
        with scratch_file() as path, default_encoding("utf-8", function):
            path.write_bytes(line_of(make_dialogue("질문", "답")) + line.encode() + b"\n")
            try:
                function(path)
            except Exception as error:
                advice = "JSON인 줄을 깨진 줄로 보았습니다. 무엇이 들었는지는 보지 말고 JSON으로 읽히는지만 보세요."
                fail(advice, {"둘째 줄": line, "오류": repr(error)}, id="valid-line-refused")


def _refuses_file(
    function: Function, data: bytes, broken: int, given: Details, otherwise: Mistake = _UNREPORTED
) -> None:
    with scratch_file() as path, default_encoding("utf-8", function):
        path.write_bytes(data)
        try:
            function(path)
        except ValueError as error:
            with requirement("오류에 몇 번째 줄인지 적습니다."):
                _names_line(error, broken, {**given, "오류": str(error)})
        else:
            mistake = otherwise if _ever_refuses(function, path.with_name("other.jsonl")) else _NEVER_REPORTED
            fail(mistake.advice, given, id=mistake.id)
        with requirement("오류를 낼 때는 파일을 바꾸지 않습니다."):
            if bytes_of(path) != data:
                fail(
                    "오류를 낼 때는 파일을 바꾸지 않습니다. 모두 살펴본 다음에 자르세요.",
                    given,
                    id="file-changed-on-error",
                )


def _ever_refuses(function: Function, path: Path) -> bool:
    """Whether it raises for the plainest damage, in any place, with a torn tail or without."""
    whole = line_of(make_dialogue("질문", "답"))
    files = (before + b"oops\n" + after for before, after in product([b"", whole], [b"", b"{", whole]))
    return any(_outcome(function, path, data).startswith("오류") for data in files)


def _names_line(error: ValueError, broken: int, seen: Details) -> None:
    named = [int(number) for number in _NAMED_LINE.findall(str(error))]
    if isinstance(error, UnicodeDecodeError) and not named:
        fail(
            "UTF-8로 읽히지 않는 줄도 몇 번째인지 적으세요. 줄마다 따로 읽고 ValueError를 잡으면 이 오류도 잡힙니다.",
            seen,
            id="undecodable-line-not-named",
        )
    if named[:1] != [broken]:
        fail("오류에 몇 번째 줄인지 적으세요. 첫 줄이 '1번째'입니다.", seen, id="line-number-wrong")
    if len(set(named)) > _MOST_NAMED_LINES:
        fail("온전한 줄의 번호까지 늘어놓았습니다. 깨진 줄의 번호만 적으세요.", seen, id="line-number-wrong")
