"""Checks of the function that turns whatever a tool does into a result that is safe to send."""

from collections.abc import Iterable

from google.genai import types

from haru_lib.chapters.ch02_manual_loop.calls import NO_ARGS, UNPACK, described, make_calls
from haru_lib.chat.describe import describe_call
from haru_lib.checks.core import Details, Function, Mistake, check, fail, has_failed, requirement, share_for, trying

_HIDES = "도구의 값은 전하고, 내부의 오류는 숨깁니다."
_UNKNOWN = "없는 도구를 알아보고, 도구 안에서 난 KeyError와 구별합니다."
_TELLS_WHY = "오류의 종류를 가려, ValueError에는 그 문장을, 나머지에는 BROKEN을 돌려줍니다."
_ANY_VALUE = "도구가 돌려준 값은 어떤 모양이든 그대로 result에 담습니다."
_RUNS_ONCE = "인자를 이름대로 빠짐없이 넘겨 한 번 실행합니다."
_LEAKED = Mistake("internal-error-leaked", "ValueError가 아닌 오류는 내용을 숨기고 BROKEN만 전하세요.")
_MISWORDED = Mistake("wrong-return-value", '오류의 내용은 숨겼지만 값이 표와 다릅니다. {"error": BROKEN}을 돌려주세요.')
_NOT_CAUGHT = Mistake(
    "tool-error-not-caught",
    "도구가 낸 오류가 함수 밖으로 나왔습니다. 도구는 try 안에서 부르고, 마지막 except는 Exception을 모두 잡게 하세요.",
)


@check(_HIDES)
def safe_outcome(function: Function, unknown: str, broken: str, cases: Iterable[object]) -> None:
    """A case is what the tool does: an exception to raise, or a value to return. With None, there is no such tool."""
    for case in cases:
        with requirement(_requirement_for(case)):
            _safe_outcome(function, unknown, broken, case)


def _requirement_for(case: object) -> str:
    """A ConnectionError stands for the errors to hide. To miss some other kind costs one share."""
    if case is None or isinstance(case, KeyError):
        return _UNKNOWN
    if not case or (isinstance(case, dict) and "error" in case):
        return _ANY_VALUE
    return _TELLS_WHY if isinstance(case, Exception) and not isinstance(case, ConnectionError) else _HIDES


@check(NO_ARGS)
def outcome_without_args(function: Function, value: object) -> None:
    """The tool has no parameters, and returns `value`."""

    def get_membership() -> object:
        return value

    [call] = make_calls([("get_membership", None)])
    given = {"call": described(call)}
    with trying(given):
        actual = function(call, {"get_membership": lambda: value})
        if actual != {"result": value} and function(call, {"get_membership": get_membership}) == {"result": value}:
            advice = "registry에 있는 도구를 찾지 못했습니다. 함수는 __name__이 아니라 registry의 키로 찾으세요."
            fail(advice, {**given, "함수의 __name__": "<lambda>", "실제 값": actual}, id="tool-not-found-by-key")
    if value is None and actual != {"result": None}:
        fail("도구가 돌려준 None도 값입니다. 그대로 result에 담으세요.", {"실제 값": actual}, id="none-taken-for-error")
    if actual != {"result": value}:
        fail(
            "인자가 없는 호출은 args가 None일 수 있습니다. call.args or {}를 풀어서 넘기세요.",
            {**given, "기대한 값": {"result": value}, "실제 값": actual},
            id="missing-args-not-handled",
        )


@check(NO_ARGS)
def fails_without_args(function: Function) -> None:
    """A call that fails is compared with the same call with an argument, so no other slip counts."""

    def get_points(year: int = 0) -> None:
        raise ConnectionError("내부 사정")

    def outcome(call: types.FunctionCall) -> object:
        try:
            return function(call, {"get_points": get_points})
        except Exception as error:
            return repr(error)

    for name in ("get_points", "track_parcel"):
        usual, bare = make_calls([(name, {"year": 2026}), (name, None)])
        if (actual := outcome(bare)) != (expected := outcome(usual)):
            fail(
                "인자가 없는 호출도 없는 도구를 부르거나 오류를 낼 수 있습니다. 인자가 있을 때와 똑같이 다루세요.",
                {"call": described(bare), "인자가 있을 때": expected, "실제": actual},
                id="missing-args-not-handled",
            )


@check(_UNKNOWN)
def knows_no_tools(function: Function, unknown: str) -> None:
    if has_failed():
        return
    [call] = make_calls([("track_parcel", {"order_id": "O000001"})])
    given = {"call": described(call), "registry": {}}
    with trying(given):
        actual = function(call, {})
    if actual != {"error": unknown}:
        advice = "registry가 비어 있으면 어떤 이름도 없는 도구입니다. UNKNOWN을 돌려주세요."
        fail(advice, {**given, "실제 값": actual}, id="unknown-tool-not-handled")


@check(_RUNS_ONCE)
def never_retries(function: Function) -> None:
    """The tool fails once, with an error that a second try might cure."""
    if has_failed():
        return
    pending: list[Exception] = []
    ran: list[str] = []

    def look_up(order_id: str) -> None:
        ran.append(order_id)
        if pending:
            raise pending.pop()

    for error in (TimeoutError(), ConnectionResetError(), OSError(), RuntimeError()):
        pending[:], ran[:] = [error], []
        given = {"도구가 내는 것": repr(error)}
        with trying(given):
            function(make_calls([("look_up", {"order_id": "O000001"})])[0], {"look_up": look_up})
        if len(ran) > 1:
            fail("오류가 난 도구를 다시 실행했습니다. 어떤 오류가 나든 한 번만 실행하세요.", given, id="tool-run-twice")


@check(_RUNS_ONCE)
def passes_by_name(function: Function, stock: int, sold: int | str | None) -> None:
    """The call names its arguments in another order than the tool's parameters."""
    received = []

    def count_left(stock: int = -1, sold: int = -1) -> None:
        received.append((stock, sold))

    [call] = make_calls([("count_left", {"sold": sold, "stock": stock})])
    given = {"call": described(call), "도구": "count_left(stock, sold)"}
    with trying(given):
        function(call, {"count_left": count_left})
    if sold in (None, "") and received[:1] == [(stock, -1)]:
        fail(f"값이 {sold!r}인 인자도 빼지 말고 call.args를 모두 **로 풀어서 넘기세요.", given, id="arguments-dropped")
    if received[:1] != [(stock, sold)]:
        fail(UNPACK.advice, {**given, "도구가 받은 (stock, sold)": received}, id=UNPACK.id)


def _safe_outcome(function: Function, unknown: str, broken: str, case: object) -> None:
    ran = []

    def look_up(order_id: str) -> object:
        ran.append(order_id)
        if isinstance(case, Exception):
            raise case
        return case

    [call] = make_calls([("track_parcel" if case is None else "look_up", {"order_id": "O000001"})])
    given = {"call": describe_call(call), "도구가 내는 것": "(없는 도구)" if case is None else repr(case)}
    with trying(given):
        try:
            actual = function(call, {"look_up": look_up})
        except Exception as error:
            if error is not case:
                raise
            with share_for(_TELLS_WHY if isinstance(case, KeyError) else None):  # as for any kind left off a list
                fail(_NOT_CAUGHT.advice, given, id=_NOT_CAUGHT.id)
            return
    got_another_argument = bool(ran) and ran[0] != "O000001"
    could_not_be_called = not ran and actual == {"error": broken}
    if case is not None and (got_another_argument or could_not_be_called):
        fail(
            UNPACK.advice,
            {**given, "도구가 받은 order_id": ran[0] if ran else "(도구가 실행되지 않았습니다)"},
            id=UNPACK.id,
        )
    expected, mistake = _right_outcome(case, actual, unknown, broken)
    if actual != expected:
        is_hidden = expected == {"error": broken} and _hides_any_error(function, call, actual, broken)
        _report(mistake, is_hidden, {**given, "기대한 값": expected, "실제 값": actual})
    if len(ran) > 1:
        fail("도구를 두 번 이상 실행했습니다. 한 번 실행한 값을 변수에 담아 쓰세요.", given, id="tool-run-twice")


def _hides_any_error(function: Function, call: types.FunctionCall, actual: object, broken: str) -> bool:
    """Whether `actual` is a report of failure that another error gets too, and so gives nothing away."""

    def look_up(order_id: str) -> None:
        raise ArithmeticError("다른 사정")

    is_an_error = isinstance(actual, dict) and list(actual) == ["error"]
    is_a_report = isinstance(actual, str) or is_an_error or actual == {"result": broken}
    try:
        return is_a_report and bool(function(call, {"look_up": look_up}) == actual)
    except Exception:
        return False


def _report(mistake: Mistake, is_hidden: bool, seen: Details) -> None:
    """An error that is hidden, though behind UNKNOWN or other words than BROKEN, costs one share."""
    if not is_hidden:
        fail(mistake.advice, seen, id=mistake.id)
    share, mistake = (_TELLS_WHY, _MISWORDED) if mistake is _LEAKED else (_UNKNOWN, mistake)
    with requirement(share):
        fail(mistake.advice, seen, id=mistake.id)


def _right_outcome(case: object, actual: object, unknown: str, broken: str) -> tuple[dict[str, object], Mistake]:
    """The response that `case` calls for, and the mistake if `actual` is not that."""
    if case is None:
        return {"error": unknown}, Mistake("unknown-tool-not-handled", "registry에 없는 이름에는 UNKNOWN을 돌려주세요.")
    if isinstance(case, ValueError) and type(case) is not ValueError and actual == {"error": broken}:
        advice = "ValueError의 하위 클래스도 ValueError입니다. type으로 견주지 말고 except ValueError로 잡으세요."
        return {"error": str(case)}, Mistake("error-subclass-missed", advice)
    if isinstance(case, ValueError) and actual == {"error": broken}:
        advice = "ValueError에도 BROKEN을 돌려주었습니다. except ValueError가 except Exception보다 위에 있는지 보세요."
        is_plain = len(case.args) == 1 and 0 < len(str(case)) < 100
        return {"error": str(case)}, Mistake(
            "every-error-hidden" if is_plain else "error-message-not-passed-on", advice
        )
    if isinstance(case, ValueError):
        return {"error": str(case)}, Mistake(
            "error-message-not-passed-on", "ValueError의 문장은 str(error) 그대로 전하세요."
        )
    if not isinstance(case, Exception):
        return {"result": case}, Mistake("wrong-result-envelope", '성공하면 {"result": 도구가 돌려준 값}을 돌려주세요.')
    if actual == {"error": unknown}:
        advice = "도구 안에서 난 오류를 없는 도구로 착각했습니다. 이름은 따로 확인하세요."
        return {"error": broken}, Mistake("tool-error-taken-for-unknown-tool", advice)
    return {"error": broken}, _LEAKED
