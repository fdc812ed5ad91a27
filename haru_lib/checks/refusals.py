"""Why the model refused a request. An answer that catches errors leaves no other sign of it."""

from haru_lib.checks.core import REFUSALS, Details, Mistake, refusal_mistake
from haru_lib.model import rules
from haru_lib.model.wire import Refusal, Request

_CUT_MID_TURN = (
    "보낸 이력이 턴의 중간에서 시작합니다. history[-n:]처럼 자르면 호출과 결과가 갈라집니다. 턴의 경계에서 자르세요."
)


def mistake_refused_in(request: Request) -> Mistake | None:
    """None for a request that the rules allow, whatever fault a script has met it with."""
    if not (message := _refusal_of(request)):
        return None
    mistake = refusal_mistake(message, REFUSALS)
    if message.startswith((rules.ORPHAN_RESULT, rules.MISPLACED_CALL)) and _is_cut_mid_turn(request):
        return Mistake(mistake.id, f"{mistake.advice} {_CUT_MID_TURN}")
    return mistake


def refusal_details(request: Request) -> Details:
    """Empty for a request that the rules allow."""
    message = _refusal_of(request)
    return {"모델의 오류": message, "거절된 요청": request.messages} if message else {}


def _is_cut_mid_turn(request: Request) -> bool:
    """It ends with a new question, so what it begins with is history."""
    return rules.starts_turn(request.contents[-1]) and not rules.starts_turn(request.contents[0])


def _refusal_of(request: Request) -> str:
    try:
        rules.validate(request)
    except Refusal as refusal:
        return str(refusal)
    return ""
