"""The check of telling who has sent a request."""

from collections.abc import Callable, Mapping
from itertools import product

from haru_lib.chapters.ch05_web_sessions.stage import status_and_value
from haru_lib.checks.core import Details, Function, Mistake, check, fail, requirement, share_for, shuffled, trying

_Result = tuple[int, object]  # a status code and a customer

_REFUSES_FORGED = "위조된 쿠키는 401로 거절합니다."
_IGNORES_BODY = "본문에 적힌 고객 번호는 믿지 않습니다."
_GENUINE = "서버가-준-쿠키"
_NEARLY_GENUINE = [f" {_GENUINE}", f"{_GENUINE}\n", f'"{_GENUINE}"', _GENUINE[:-1], " ", "C003", "None"]
_BODIES: list[Details] = [{}, {"customer_id": ""}, {"customer_id": None}, {"customer_id": "C003"}, {"cookie": _GENUINE}]

_NOT_VERIFIED = Mistake("cookie-not-used", "올바른 쿠키에는 verify(cookie)가 돌려준 고객 번호로 답하세요.")
_NOT_RECOGNISED = Mistake(
    "cookie-not-used", "올바른 쿠키를 알아보지 못했습니다. 이 쿠키가 어느 return에 닿는지 조건을 따라가 보세요."
)
_MISSING_REFUSED = Mistake("missing-cookie-refused", "쿠키가 없는 것은 오류가 아닙니다. 로그인 전의 고객은 C003입니다.")
_EMPTY_FOR_NONE = Mistake(
    "empty-cookie-taken-for-none",
    "빈 문자열은 없는 쿠키가 아니라 틀린 쿠키입니다. 쿠키가 없는지는 is None으로 확인하세요.",
)
_FORGED_ACCEPTED = Mistake(
    "forged-cookie-accepted", "위조된 쿠키는 401로 거절하세요. 그냥 넘기면 그 고객의 주문이 보입니다."
)
_OTHER_STATUS = Mistake("wrong-return-value", "상태 코드가 문제의 표와 다릅니다.")
_OTHER_CUSTOMER = Mistake("wrong-return-value", "상태 코드는 맞지만 둘째 값이 문제의 표와 다릅니다.")


@check("올바른 쿠키에서 고객 번호를 읽습니다.")
def who_is(function: Function, customer_id: str, claimed: str, *, seed: int | None = None, empty: bool = False) -> None:
    """The body claims to be `claimed`, where it claims anything. `empty` adds a forged cookie with no text."""
    verify = _verifier(customer_id)
    cases = [
        ("", _GENUINE, (200, customer_id)),
        ("쿠키가 없으면 로그인 전의 고객으로 봅니다.", None, (200, "C003")),
        (_REFUSES_FORGED, "고쳐-쓴-쿠키", (401, None)),
    ]
    if empty:
        cases.append((_REFUSES_FORGED, "", (401, None)))

    def ask(cookie: str | None, **claim: str) -> tuple[_Result, Details]:
        body = {"session_id": "탭1", "message": "안녕하세요", **claim}
        given = {"cookie": cookie, "body": dict(body)}
        with trying(given):
            return status_and_value(function(cookie, body, verify), given), given

    unclaimed = {}  # so that a wrong answer to a cookie is not held against the body as well
    for name, cookie, expected in shuffled(cases, seed):
        with share_for(name):
            result, given = ask(cookie)
            unclaimed[cookie] = result
            if result != expected:
                mistake = _mistake_in(result, expected, cookie)
                fail(mistake.advice, {**given, "기대한 값": expected, "실제 값": result}, id=mistake.id)
    with requirement(_IGNORES_BODY):
        for cookie, honest in unclaimed.items():
            result, given = ask(cookie, customer_id=claimed)
            if result != honest:
                fail(
                    "body의 customer_id에 따라 결과가 달라집니다. 누구나 적어 보낼 수 있으니 쿠키만 보고 정하세요.",
                    {**given, "기대한 값": honest, "실제 값": result},
                    id="claimed-customer-trusted",
                )


def _mistake_in(result: _Result, expected: _Result, cookie: str | None) -> Mistake:
    """The advice names a cause only where the wrong `result` shows it."""
    status, customer = result
    if cookie == _GENUINE and customer != expected[1]:
        return _NOT_VERIFIED if status == 200 and customer != "C003" else _NOT_RECOGNISED
    if cookie is None and status >= 400:
        return _MISSING_REFUSED
    if cookie == "" and result == (200, "C003"):
        return _EMPTY_FOR_NONE
    if expected[0] == 401 and status == 200 and customer is not None:
        return _FORGED_ACCEPTED
    return _OTHER_STATUS if status != expected[0] else _OTHER_CUSTOMER


@check(_REFUSES_FORGED)
def trusts_only_the_cookie(function: Function) -> None:
    """Other bodies, and cookies that are nearly genuine. The plain cases go first, so no other slip counts."""
    plain = {"session_id": "탭1", "message": "안녕하세요"}

    def ask(cookie: str | None, body: Mapping[str, object]) -> object:
        with trying({"cookie": repr(cookie), "body": body}):
            return status_and_value(function(cookie, dict(body), _verifier("C010")), {})

    due = {None: (200, "C003"), _GENUINE: (200, "C010"), "고쳐-쓴-쿠키": (401, None), "": (401, None)}
    if {cookie: ask(cookie, plain) for cookie in due} != due:
        return
    with requirement(_IGNORES_BODY):
        for cookie, body in product(due, _BODIES):
            if (result := ask(cookie, body)) != due[cookie]:
                seen = {"cookie": cookie, "body": body, "기대한 값": due[cookie], "실제 값": result}
                fail("body에 따라 결과가 달라집니다. 쿠키만 보고 정하세요.", seen, id="claimed-customer-trusted")
    for cookie in _NEARLY_GENUINE:
        if (result := ask(cookie, plain)) != (401, None):
            advice = (
                "한 글자라도 다른 쿠키는 위조된 쿠키입니다. None이 아닌 쿠키는 모두 그대로 verify에 주는지 확인하세요."
            )
            fail(advice, {"cookie": repr(cookie), "실제 값": result}, id="cookie-tidied")


def _verifier(customer_id: str) -> Callable[[str], str]:
    def verify(cookie: str) -> str:
        if cookie != _GENUINE:
            raise ValueError("쿠키 서명이 맞지 않습니다.")
        return customer_id

    return verify
