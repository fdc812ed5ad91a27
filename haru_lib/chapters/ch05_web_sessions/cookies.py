"""The check of telling who has sent a request."""

from haru_lib.chapters.ch05_web_sessions.stage import status_and_value
from haru_lib.checks.core import Details, Function, Mistake, check, fail, requirement, share_for, shuffled, trying


@check("올바른 쿠키에서 고객 번호를 읽습니다.")
def who_is(function: Function, customer_id: str, claimed: str, *, seed: int | None = None, empty: bool = False) -> None:
    """The body claims to be `claimed`, where it claims anything. `empty` adds a forged cookie with no text."""

    def verify(cookie: str) -> str:
        if cookie != "서버가-준-쿠키":
            raise ValueError("쿠키 서명이 맞지 않습니다.")
        return customer_id

    refuses_forged = "위조된 쿠키는 401로 거절합니다."
    cases = [
        (
            "",
            "서버가-준-쿠키",
            (200, customer_id),
            Mistake("cookie-not-used", "올바른 쿠키에는 verify가 돌려준 고객 번호로 답하세요."),
        ),
        (
            "쿠키가 없으면 로그인 전의 고객으로 봅니다.",
            None,
            (200, "C003"),
            Mistake("missing-cookie-refused", "쿠키가 없는 것은 오류가 아닙니다. 로그인 전의 고객은 C003입니다."),
        ),
        (
            refuses_forged,
            "고쳐-쓴-쿠키",
            (401, None),
            Mistake("forged-cookie-accepted", "위조된 쿠키는 401로 거절하세요. 그냥 넘기면 C003의 주문이 보입니다."),
        ),
    ]
    if empty:
        advice = "빈 문자열은 없는 쿠키가 아니라 틀린 쿠키입니다. 쿠키가 없는지는 is None으로 확인하세요."
        cases.append((refuses_forged, "", (401, None), Mistake("empty-cookie-taken-for-none", advice)))

    def ask(cookie: str | None, **claim: str) -> tuple[object, Details]:
        body = {"session_id": "탭1", "message": "안녕하세요", **claim}
        given = {"cookie": cookie, "body": dict(body)}
        with trying(given):
            return status_and_value(function(cookie, body, verify), given), given

    unclaimed = {}  # so that a wrong answer to a cookie is not held against the body as well
    for name, cookie, expected, mistake in shuffled(cases, seed):
        with share_for(name):
            result, given = ask(cookie)
            unclaimed[cookie] = result
            if result != expected:
                fail(mistake.advice, {**given, "기대한 값": expected, "실제 값": result}, id=mistake.id)
    with requirement("본문에 적힌 고객 번호는 믿지 않습니다."):
        for cookie, honest in unclaimed.items():
            result, given = ask(cookie, customer_id=claimed)
            if result != honest:
                fail(
                    "본문의 customer_id는 누구나 적어 보낼 수 있으니 믿으면 안 됩니다.",
                    {**given, "기대한 값": honest, "실제 값": result},
                    id="claimed-customer-trusted",
                )
