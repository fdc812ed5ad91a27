"""Checks of wrapping a tool in a span. The clock is made up, and moves only while the tool runs."""

import inspect
import traceback
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import update_wrapper
from typing import Any

from haru_lib.checks.core import (
    Details,
    Function,
    Mistake,
    check,
    explaining,
    fail,
    has_failed,
    requirement,
    share_for,
    trying,
)

_TRANSPARENT = "감싼 도구도 저마다 원래 도구처럼 보이고 움직입니다."
_AS_SPECIFIED = "스팬의 이름과 속성과 시각을 정해진 그대로 적습니다."
_NO_CONTENT = "인자와 결과는 스팬에 적지 않습니다."

_NOT_PASSED_ON = Mistake(
    "arguments-not-passed-on", "인자가 도구에 닿지 않았습니다. *args, **kwargs로 받아서 그대로 넘기세요."
)


class Bench:
    """A tool that returns or raises what it is told to, wrapped by the student's function."""

    def __init__(self, traced: Function, name: str) -> None:
        self.name, self.now = name, 100 + 1 / 1024  # exact in binary, and spoilt by rounding
        self.spans: list[Any] = []
        self.received: list[tuple[str, int]] = []
        self._outcome: object = None
        self._by_position = _only_passes_by_position(traced)

        def tool(who: str, seconds: int) -> Any:
            """검사에 쓰는 도구입니다."""
            if isinstance(who, tuple):
                fail(
                    "인자를 묶인 채로 넘겼습니다. 별표를 붙여 tool(*args, **kwargs)로 푸세요.",
                    id="arguments-not-unpacked",
                )
            self.received.append((who, seconds))
            self.now += seconds
            if isinstance(self._outcome, Exception):
                raise self._outcome
            return self._outcome

        tool.__name__ = name
        self.tool = tool
        try:
            self.wrapped = traced(tool, self.spans, lambda: self.now)
        except TypeError as error:
            if "tool() missing" not in str(error):
                raise
            fail("감싸는 도중에 도구가 불렸습니다. 괄호 없이 return wrapper라고 쓰세요.", id="wrapper-called")
        if getattr(self.wrapped, "func", None) is update_wrapper:
            fail("@wraps에 원래 도구를 주지 않았습니다. @wraps(tool)이라고 쓰세요.", id="wraps-without-tool")
        if not callable(self.wrapped):
            fail("traced는 감싼 함수를 괄호 없이 return해야 합니다.", id="wrapper-not-returned")
        if self.spans or self.received:
            fail("감쌀 때는 아무것도 하지 않습니다. 스팬은 감싼 함수가 불릴 때마다 만드세요.", id="traced-too-early")

    def call(self, outcome: object, who: str = "아무개", seconds: int = 1) -> object:
        """What the wrapped tool returns, or the tool's own exception if that comes through."""
        self._outcome, runs = outcome, len(self.received)
        self.now += 10
        try:
            returned = self.wrapped(who, seconds) if self._by_position else self.wrapped(who=who, seconds=seconds)
        except Exception as error:
            if error is outcome:
                return error
            if isinstance(error, TypeError) and "argument" in str(error) and len(self.received) == runs:
                fail(_NOT_PASSED_ON.advice, {"오류": f"TypeError: {error}"}, id=_NOT_PASSED_ON.id)
            if isinstance(outcome, Exception) and _is_raised_on_purpose(error):
                advice = (
                    "도구의 예외 대신 새 예외를 만들어 냈습니다. except 안에 raise만 쓰면 받은 예외가 그대로 나갑니다."
                )
                fail(advice, {"도구가 낸 예외": repr(outcome), "나온 예외": repr(error)}, id="new-error-raised")
            raise
        if isinstance(returned, Exception):
            advice = "도구의 예외를 return했습니다. 예외는 raise로 다시 내세요."
            fail(advice, {"돌려준 값": repr(returned)}, id="error-returned")
        return returned

    def last_span(self, seen: Details) -> Mapping[str, Any]:
        match self.spans[-1]:
            case {"name": str(), "attributes": dict(), "start": _, "end": _} as span:
                return dict(span)
        advice = "스팬은 name, attributes, start, end가 모두 든 딕셔너리이고, attributes도 딕셔너리입니다."
        fail(advice, {**seen, "스팬": self.spans[-1]}, id="span-malformed")


def _only_passes_by_position(traced: Function) -> bool:
    """A tool is called by name, as the loop does. An answer that loses such arguments pays for that in one place."""
    received = []

    def tool(who: object) -> dict[str, object]:
        received.append(who)
        return {}

    with suppress(Exception):
        traced(tool, [], lambda: 0.0)(who="by name")
    with suppress(Exception):
        traced(tool, [], lambda: 0.0)("by position")
    return "by position" in received and "by name" not in received


def _is_raised_on_purpose(error: Exception) -> bool:
    """By a `raise` statement, as opposed to a slip in the code that handles the tool's exception."""
    return (traceback.extract_tb(error.__traceback__)[-1].line or "").startswith("raise")


@check("부를 때마다 도구의 결과를 그대로 돌려주고, 그 시각이 든 스팬을 하나 남깁니다.")
def spans_recorded(traced: Function, name: str, calls: Sequence[tuple[str, int, object]]) -> None:
    """A call is a private word for an argument, the seconds that the tool takes, and its result."""
    bench = Bench(traced, name)
    for number, (who, seconds, result) in enumerate(calls, 1):
        seen = {"호출": f"{name}(who={who!r}, seconds={seconds})", "도구가 돌려준 값": result}
        with trying(seen):
            returned = bench.call(result, who, seconds)
        if bench.received[number - 1 :] != [(who, seconds)]:
            fail("받은 인자 그대로 도구를 꼭 한 번 불러야 합니다.", seen, id="tool-not-run-once")
        if returned != result:
            fail("도구가 돌려준 값을 그대로 return하세요.", {**seen, "실제 값": returned}, id="result-not-returned")
        if len(bench.spans) != number:
            fail("호출 한 번에 스팬 하나를 받은 spans에 append하세요.", {"spans": bench.spans}, id="spans-miscounted")
        if any(span is bench.spans[-1] for span in bench.spans[:-1]):
            fail("앞의 스팬을 덮어썼습니다. 딕셔너리는 호출할 때마다 새로 만드세요.", id="span-reused")
        _judge_span(bench, bench.last_span(seen), seconds, seen)
        _keeps_out(bench.spans[-1], [who, repr(result), *_texts_in(result)])
    with requirement(_TRANSPARENT):
        _passes_any_arguments(traced)


def _passes_any_arguments(traced: Function) -> None:
    received = []

    def tool(*args: object, **kwargs: object) -> dict[str, object]:
        received.append((args, kwargs))
        return {}  # results of other kinds belong to `failures_traced`

    spans: list[Any] = []
    wrapped = traced(tool, spans, lambda: 0.0)
    calls: list[tuple[tuple[object, ...], dict[str, object]]] = [
        ((), {}),
        ((" 비밀 Na ", 0, None), {}),
        ((), {"name": " 비밀 Na ", "tool": None, "days": 0}),
    ]
    for args, kwargs in calls:
        seen = {"이름 없는 인자": args, "이름 붙은 인자": kwargs}
        with trying(seen), explaining({"^TypeError: .*argument": _NOT_PASSED_ON}, seen):
            wrapped(*args, **kwargs)
        if received[-1:] != [(args, kwargs)]:
            advice = "인자가 달라졌습니다. 다듬거나 빼거나 이름을 떼지 말고 tool(*args, **kwargs)로 넘기세요."
            fail(advice, {**seen, "도구가 받은 것": received[-1:]}, id="arguments-altered")
    _keeps_out(spans, ["비밀"])


def _texts_in(result: object) -> list[str]:
    values = result.values() if isinstance(result, dict) else [result]
    return [value for value in values if isinstance(value, str) and not value.isascii()]  # spans are in English


def _keeps_out(span: object, contents: Sequence[str]) -> None:
    with requirement(_NO_CONTENT):
        if any(content in repr(span) for content in contents):
            advice = "스팬에 인자나 결과가 들어 있습니다. 트레이스는 여러 사람이 보므로 내용은 적지 마세요."
            fail(advice, {"스팬": span}, id="content-in-span")


def _judge_span(bench: Bench, span: Mapping[str, Any], seconds: int, seen: Details) -> None:
    details = {**seen, "스팬": span}
    with requirement(_AS_SPECIFIED):
        if span["name"] != f"execute_tool {bench.name}":
            fail("스팬의 이름은 execute_tool, 빈칸 하나, tool.__name__입니다.", details, id="span-misnamed")
        for key, value in {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": bench.name}.items():
            if span["attributes"].get(key) != value:
                advice = "속성의 이름과 값은 정해진 그대로여야 합니다. 한 글자만 달라도 다른 프로그램이 읽지 못합니다."
                fail(advice, {**details, "있어야 할 속성": {key: value}}, id="attribute-misnamed")
    times, expected = (span["start"], span["end"]), (bench.now - seconds, bench.now)
    if times != expected:
        advice = "start는 도구를 부르기 직전에, end는 끝난 직후에 받은 clock()으로 읽고, 반올림하지 마세요."
        with share_for(_AS_SPECIFIED if all(map(_is_rounded, times, expected)) else None):
            fail(advice, {**details, "기대한 start와 end": expected}, id="span-mistimed")


def _is_rounded(time: object, exact: float) -> bool:
    return isinstance(time, int | float) and abs(time - exact) < 0.5


@check("실패한 호출에만 error.type을 적습니다.")
def failures_traced(traced: Function, name: str, cases: Sequence[tuple[object, str | None]]) -> None:
    """A case is what the tool returns or raises, and the `error.type` that its span must have."""
    _marks_plain_failures(traced, name)
    bench = Bench(traced, name)
    for number, (outcome, expected) in enumerate(cases, 1):
        raises = isinstance(outcome, Exception)
        seen = {"도구가 낸 예외" if raises else "도구가 돌려준 값": repr(outcome)}
        with trying(seen):
            returned = bench.call(outcome if raises else deepcopy(outcome))
        if returned != outcome:
            advice = "트레이스는 지켜보기만 합니다. 예외는 raise로 다시 내고, 결과는 그대로 돌려주세요."
            fail(advice, {**seen, "실제 값": repr(returned)}, id="failure-swallowed")
        if len(bench.spans) != number:
            fail("실패한 호출에도 스팬이 꼭 하나 남아야 합니다. finally에서 남기세요.", seen, id="failed-span-lost")
        span = bench.last_span(seen)
        if any(earlier["attributes"] is span["attributes"] for earlier in bench.spans[:-1]):
            advice = "스팬들이 attributes 하나를 함께 써서 앞의 실패가 뒤에도 남습니다. 호출할 때마다 새로 만드세요."
            fail(advice, {"spans": bench.spans}, id="span-reused")
        _judge_span(bench, span, 1, seen)
        _judge_error_type(span["attributes"], expected, raises, {**seen, "스팬": span, "기대한 error.type": expected})
        _keeps_out(span, _texts_in(outcome))


def _marks_plain_failures(traced: Function, name: str) -> None:
    """Any trace of a failure will do here: a rule that is left out differs from one that is slightly wrong."""
    bench, spans = Bench(traced, name), []
    for outcome in ({"status": "끝"}, {"error": "없는 책입니다."}, KeyError("토지")):
        with trying({"도구의 결과나 예외": repr(outcome)}):
            bench.call(outcome)
        spans.append(dict(bench.last_span({})["attributes"]))
    plain, refused, raised = spans
    if refused == plain and "error.type" not in plain:
        advice = '"error" 키가 있는 딕셔너리를 돌려준 호출은 attributes의 "error.type"에 "tool_error"를 적으세요.'
        if raised == plain:
            advice += " 예외가 난 호출에도 스팬을 남기고 그 종류의 이름을 적습니다."
        fail(advice, {"spans": bench.spans}, id="failures-never-marked")


def _judge_error_type(attributes: Mapping[str, Any], expected: str | None, raises: bool, details: Details) -> None:
    if expected is None:
        if "error.type" in attributes:
            advice = '성공한 호출에는 error.type 키가 없어야 합니다. "error" 키가 있는 딕셔너리만 거절로 봅니다.'
            fail(advice, details, id="success-marked-as-error")
    elif attributes.get("error.type") != expected:
        if expected in attributes.values():
            fail('속성의 이름은 앞에 아무것도 붙이지 않은 "error.type"입니다.', details, id="error-key-misnamed")
        if raises:
            advice = "예외가 나면 attributes의 error.type에 그 종류의 이름, type(error).__name__을 적으세요."
            fail(advice, details, id="error-type-wrong")
        advice = (
            '"error" 키가 있는 딕셔너리는 그 값이 비어 있어도 실패입니다. '
            "딕셔너리인지는 isinstance로, 키가 있는지는 in으로 보세요."
        )
        fail(advice, details, id="error-result-unmarked")


@check(_TRANSPARENT)
def declaration_kept(traced: Function, name: str) -> None:
    bench = Bench(traced, name)
    original, wrapped = _as_declared(bench.tool), _as_declared(bench.wrapped)
    if wrapped != original:
        advice = "감싼 함수의 이름, 독스트링, 매개변수가 원래 도구와 다릅니다. @wraps(tool)을 붙이세요."
        fail(advice, {"원래 도구": original, "감싼 도구": wrapped}, id="declaration-lost")


def _as_declared(tool: Function) -> tuple[object, ...]:
    return getattr(tool, "__name__", None), tool.__doc__, str(inspect.signature(tool))


def traces_any_outcome(traced: Function) -> None:
    """Every kind of value, with "error" in every place, and exceptions from everywhere. Then several tools at once."""

    class Overdue(Exception):
        pass

    class Reserved(Exception):
        def __repr__(self) -> str:
            return "예약된 책입니다."  # as with pydantic's errors, it does not begin with the name

    successes: list[object] = [None, {}, 0, ["error"], {"status": "error"}, {"book": {"error": 1}}]
    successes += [{key: 1} for key in ("Error", "errors", "no_error", 0)]
    refusals = [{"error": ""}, {"error": None}, {"code": 4, "error": "연체"}, OrderedDict(error="연체")]
    errors = [(OSError(), "OSError"), (Overdue(), "Overdue"), (Reserved(), "Reserved"), (TypeError(), "TypeError")]
    failures_traced(traced, "renew", [*errors, *((it, "tool_error") for it in refusals)])
    failures_traced(traced, "renew", [(it, None) for it in successes])
    keeps_tools_apart(traced)


@check(_TRANSPARENT)
def keeps_tools_apart(traced: Function) -> None:
    """Two tools share a list of spans and a third has its own. The clock stands still, so spans are equal."""
    if has_failed():
        return

    def give_back(book: object) -> object:
        return book

    def lend(book: object) -> object:
        return book

    shared: list[Any] = []
    own: list[Any] = []
    first = traced(give_back, shared, lambda: 0.0)
    first({})
    second, third = traced(lend, shared, lambda: 0.0), traced(lend, own, lambda: 0.0)
    for wrapped, book in [(first, {"제목": "토지"}), (second, ["토지"]), (third, {"제목": ["토지"]})]:
        if wrapped(book) is not book or wrapped(book=book) is not book:
            advice = "인자나 결과가 다른 객체로 바뀌었습니다. 복사하지 말고 받은 그대로 넘기고 돌려주세요."
            fail(advice, {"인자를 그대로 돌려주는 도구에 넘긴 값": book}, id="value-copied")
    names = [[span["attributes"]["gen_ai.tool.name"] for span in spans] for spans in (shared, own)]
    if names != (expected := [["give_back"] * 3 + ["lend"] * 2, ["lend"] * 2]):
        advice = "도구 여럿을 감싸자 스팬이 빠지거나 섞였습니다. 부를 때마다, 그 도구와 함께 받은 spans에 더하세요."
        fail(advice, {"spans마다 기대한 도구": expected, "실제": names}, id="spans-mixed")
