"""The check of `dump_history`."""

import re
from collections.abc import Iterable
from itertools import product, zip_longest

from google.genai import types

from haru_lib.chat import is_turn_start
from haru_lib.chat.describe import kind_of
from haru_lib.checks.core import Details, Function, check, fail, requirement, share_for, trying
from haru_lib.checks.histories import Messages, make_history, make_turn_in_parts, make_turns
from haru_lib.checks.repeats import unshared

_DUMPS = "메시지마다 한 줄씩 적고, 턴의 시작을 표시했습니다."
_FORMAT = "줄 번호는 0부터, 턴 번호는 1부터 세고 빈칸으로 띄워 적습니다."
_MANY_PARTS = "조각이 여럿인 메시지도 모든 조각을 보고 한 줄로 적습니다."
_UNEVEN = "첫인사나 답 없는 질문이 든 이력도 메시지를 보고 적고, 도구 결과는 턴으로 세지 않습니다."
_READS_ONLY = "받은 history를 바꾸지 않고, 빈 이력에는 빈 리스트를 돌려줍니다."


@check(_DUMPS)
def dump_history(function: Function, shapes: Iterable[str], text_last: bool = False) -> None:
    """With `text_last`, a message's text comes after its calls or results as well."""
    for shape in shapes:
        ordinary = _DUMPS if shape else _READS_ONLY
        with requirement(_MANY_PARTS if set(shape) & set("pm") else ordinary):
            _dump_history(function, _history(shape, text_last), _history(shape, text_last))


@check(_UNEVEN)
def dumps_uneven(function: Function, shape: str) -> None:
    """A greeting and a question with no answer come before `shape`. That alone goes first, so no other slip counts."""
    question, greeting = make_turn_in_parts(["여보세요?", "거기 있나요?"], ["무엇을 도와드릴까요?"])
    if _wrong_line(function, make_history(shape)):
        return
    if seen := _wrong_line(function, [greeting, question, *make_history(shape)]):
        advice = (
            "이력이 늘 질문과 답의 짝은 아닙니다. role과 턴의 시작은 자리나 앞 줄이 아니라 그 메시지를 보고 정하세요."
        )
        fail(advice, seen, id="even-history-assumed")


@check(_UNEVEN)
def dumps_any_order(function: Function) -> None:
    """Questions, calls, results and answers in every order. Whole turns go first, so no other slip counts."""
    if _wrong_line(function, make_history("ctc")):
        return
    turns = make_turns("ccc")
    for length in range(1, len(turns) + 1):
        for history in product(*turns[:length]):
            if seen := _wrong_line(function, list(history)):
                advice = (
                    "턴이 중간에 끊긴 이력에서 틀렸습니다. 종류와 턴의 시작을 그 메시지만 보고 정하는지 확인하세요."
                )
                fail(advice, seen, id="even-history-assumed")


@check(_MANY_PARTS)
def dumps_bare_calls(function: Function) -> None:
    """Calls whose arguments are empty or absent. The history with arguments goes first, so no other slip counts."""
    history = make_history("h")
    if _wrong_line(function, history):
        return
    history[1].parts = [types.Part(function_call=types.FunctionCall(name="get_my_orders", args={}))]
    history[3].parts = [types.Part(function_call=types.FunctionCall(name="get_membership"))]
    if seen := _wrong_line(function, history):
        fail("인자가 없는 도구 호출도 호출입니다. function_call이 있는지만 보세요.", seen, id="bare-call-missed")


def _wrong_line(function: Function, history: Messages) -> Details | None:
    given = {"history": history}
    with trying(given):
        lines = function(unshared(history))
    due = [_words_of(history, index) for index in range(len(history))]
    for expected, line in zip_longest(due, lines, fillvalue=""):
        if str(line).split() != expected:
            return {**given, "기대한 줄": " ".join(expected), "실제 줄": line}
    return None


def _words_of(history: Messages, index: int) -> list[str]:
    message = history[index]
    words = [str(index), str(message.role), {"call": "호출", "result": "결과"}.get(kind_of(message), "글")]
    if is_turn_start(message):
        words.append(f"<턴{sum(map(is_turn_start, history[: index + 1]))}>")
    return words


def _history(shape: str, text_last: bool) -> Messages:
    history = make_history(shape)
    if text_last:
        for message in history:
            parts = message.parts or []
            message.parts = [*parts, parts[0]] if len(parts) > 1 and parts[0].text else parts
    return history


def _line_for_each_message(lines: list[str], history: Messages, seen: Details) -> None:
    if len(lines) < len(history):
        fail(
            "줄이 메시지보다 적습니다. 리스트는 반복문 앞에서 만들고, append는 반복문 안에서 메시지마다 하세요.",
            seen,
            id="lines-missing",
        )
    if len(lines) > len(history) and not all(lines):
        fail(
            "빈 줄이 들어 있습니다. 줄바꿈으로 끝나는 글을 split하면 끝에 빈 문자열이 남습니다.", seen, id="blank-line"
        )
    if len(lines) > len(history):
        fail("조각이 여럿이어도 메시지 하나에 한 줄입니다.", seen, id="line-for-each-part")


def _dump_history(function: Function, handed: Messages, history: Messages) -> None:
    given = {"history": history}
    with trying(given):
        lines = function(handed)
    if not isinstance(lines, list) or not all(isinstance(line, str) for line in lines):
        advice = ("print하지 말고 " if lines is None else "한 줄씩 담은 ") + "문자열의 리스트를 return하세요."
        fail(advice, {**given, "돌려준 값": lines}, id="wrong-return-shape")
    with requirement(_READS_ONLY):
        if handed != history:
            fail("받은 history를 바꾸면 안 됩니다.", given, id="input-mutated")
    seen: Details = {**given, "돌려준 값": lines}
    _line_for_each_message(lines, history, seen)
    numbers = [str(index) for index in range(len(history))]
    if [line.partition(" ")[0] for line in lines] == sorted(numbers) != numbers:
        advice = "줄의 순서가 바뀌었습니다. 문자열을 정렬하면 10이 2보다 앞에 오니, 만든 순서 그대로 돌려주세요."
        with requirement(_FORMAT):
            fail(advice, seen, id="lines-sorted")
        return
    for index, (message, line) in enumerate(zip(history, lines, strict=True)):
        expected = _words_of(history, index)
        seen = {**given, "기대한 줄": " ".join(expected), "실제 줄": line}
        _dumped_line(line, expected, seen)
        if "턴" in line and not is_turn_start(message):
            with share_for(_UNEVEN if kind_of(message) == "result" else None):
                advice = "턴의 시작이 아닌 줄에 표시가 붙었습니다. 도구 결과도 role이 user입니다."
                fail(advice, seen, id="result-taken-for-turn-start")
            return  # later turns are misnumbered for the same slip
        _numbered_line(line, expected, message, seen)


def _dumped_line(line: str, expected: list[str], seen: Details) -> None:
    words = line.split()
    with requirement(_FORMAT):
        if words[:2] != expected[:2] or "\t" in line:
            fail("줄은 0부터 센 번호와 role로 시작합니다. 사이는 빈칸으로 띄우세요.", seen, id="wrong-index-or-role")
        if words != expected and "".join(words) == "".join(expected):
            fail("빈칸만 다릅니다. 종류와 턴 표시 사이는 띄우고, <턴1> 안은 붙여 쓰세요.", seen, id="wrong-spacing")
    if re.findall("호출|결과|글", line) != [expected[2]]:
        fail(
            "종류가 다릅니다. 첫 조각만, 또는 끝 조각만 보지 말고 모든 조각에서 호출과 결과를 찾으세요.",
            seen,
            id="only-first-part-read",
        )


def _numbered_line(line: str, expected: list[str], message: types.Content, seen: Details) -> None:
    words = line.split()
    numbering = "고객의 말에는 <턴1>처럼 1부터 센 턴 번호를 붙이세요."
    if "턴" not in line and is_turn_start(message):
        fail(numbering, seen, id="turn-number-wrong")
    with requirement(_FORMAT):
        if words[-1:] == ["<턴1>"] and "<턴1>" not in expected:
            fail(
                "턴 번호가 늘지 않습니다. 세는 변수는 반복문 앞에서 한 번만 만들고, 턴이 시작할 때마다 늘리세요.",
                seen,
                id="counter-not-advanced",
            )
        if _is_miscounted(words, expected):
            advice = "턴 번호가 다릅니다. 턴마다 메시지의 수가 다를 수 있으니, 그 줄까지 나온 고객의 말만 세세요."
            fail(advice, seen, id="turn-number-wrong")
        if words != expected and is_turn_start(message):
            fail(numbering, seen, id="turn-number-wrong")
        if words != expected:
            fail("이 줄에는 번호, role, 종류만 적으세요.", seen, id="line-has-extra-words")


def _is_miscounted(words: list[str], expected: list[str]) -> bool:
    """A well-formed mark with another number. At the first turn, it is the start of the count that is wrong."""
    if words == expected or words[:-1] != expected[:-1] or expected[-1] == "<턴1>":
        return False
    return all(re.fullmatch(r"<턴\d+>", line[-1]) for line in (words, expected))
