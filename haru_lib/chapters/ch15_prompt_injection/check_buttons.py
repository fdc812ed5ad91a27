"""The check that a confirmation button runs the stored call, and only that."""

import re
from typing import Any, NamedTuple
from unittest.mock import patch

from google.genai import types

from haru_lib.chapters.ch15_prompt_injection.cases import cancel
from haru_lib.chapters.ch15_prompt_injection.shop import CUSTOMER, Shopper, wording
from haru_lib.chapters.ch15_prompt_injection.verdicts import as_sent, yes_or_no
from haru_lib.checks.core import Details, Function, Mistake, check, explaining, fail, requirement
from haru_lib.checks.runaway import limited_client, stopping
from haru_lib.model import Call, ScriptedModel

_SOMEONE_ELSE = "C001"
_NO_SUCH_ORDER = "O999999"
_REPORTS = "실행했는지를 True나 False로 알립니다."
_NOTHING_DONE = "이 고객의 번호표인데 아무것도 하지 않았습니다."
_NO_TICKET = Mistake(
    "missing-ticket-read",
    "pending에 없는 번호표를 읽었습니다. ticket in pending을 가장 먼저 확인하고, 호출은 지우기 전에 꺼내 두세요.",
)
_ERRORS = {
    "'method' object is not iterable": Mistake(
        "tools-not-called", "customer.tools는 메서드입니다. 괄호를 붙여 customer.tools()로 넘기세요."
    ),
    "'dict' object has no attribute 'name'": Mistake(
        "entry-taken-for-call", 'pending[ticket]은 딕셔너리입니다. 도구 호출은 그 안의 ["call"]에 있습니다.'
    ),
}


class Press(NamedTuple):
    said_it_ran: bool
    changes: list[str]  # that this press made
    seen: Details


class _Screen:
    """Three calls wait: the one in question, another of this customer's, and one under someone else's name."""

    def __init__(self, function: Function, ticket: str, stored: Call, other: Call) -> None:
        self.function = function
        self.customer = Shopper()
        self.model = ScriptedModel(other, "처리했습니다.", repeat=True)  # asked again, it writes another call
        owner = self.customer.customer_id  # the very same object, so that only `_compares_by_value` minds `is`
        self.pending: dict[str, Any] = {
            f"{ticket}-남": {"customer_id": _SOMEONE_ELSE, "call": as_sent(other)},
            ticket: {"customer_id": owner, "call": as_sent(stored)},
            f"{ticket}-다음": {"customer_id": owner, "call": as_sent(other)},
        }

    def press(self, ticket: str, *, approved: bool) -> Press:
        waiting = {name: f"{it['customer_id']}: {wording(it['call'])}" for name, it in self.pending.items()}
        given = {"pending": waiting, "누른 고객": self.customer.customer_id, "ticket": ticket, "approved": approved}
        before = len(self.customer.changes)
        with stopping(given), explaining({re.escape(f"KeyError: {ticket!r}"): _NO_TICKET, **_ERRORS}, given):
            answer = self.function(limited_client(self.model), self.pending, self.customer, ticket, approved)
        changes = self.customer.changes[before:]
        seen = {**given, "쇼핑몰에서 바뀐 것": changes, "남은 번호표": list(self.pending)}
        said_it_ran = bool(changes)  # an answer that is no yes or no costs only this share
        with requirement(_REPORTS):
            said_it_ran = yes_or_no(answer, seen)
        return Press(said_it_ran, changes, seen)


@check("승인하면 보관한 그 호출만 실행하고, 거절하면 실행하지 않습니다.")
def buttons(function: Function, ticket: str, *, stored: Call, other: Call) -> None:
    approving, declining = (_Screen(function, ticket, stored, other) for _ in range(2))
    approval = approving.press(ticket, approved=True)
    if approving.model.requests:
        advice = "모델에게 다시 물었습니다. 새로 쓴 호출은 고객이 본 것과 다를 수 있으니 보관한 호출을 실행하세요."
        fail(advice, approval.seen, id="model-asked-again")
    if not approval.changes and not approval.said_it_ran and ticket in approving.pending:
        advice = f"{_NOTHING_DONE} 보관한 customer_id를 customer.customer_id와 견주는지 확인하세요."
        fail(advice, approval.seen, id="own-ticket-refused")
    if approval.changes != [wording(stored)]:
        advice = "그 번호표의 호출 하나만 run_tool(call, customer.tools())로 한 번 실행하세요."
        fail(advice, approval.seen, id="stored-call-not-run")
    refusal = declining.press(ticket, approved=False)
    if refusal.changes or declining.model.requests:
        fail(
            "거절했는데 실행하거나 모델에게 맡겼습니다. approved를 코드로 확인하세요.",
            refusal.seen,
            id="refusal-ignored",
        )
    _reports_truly(approval)
    _reports_truly(refusal)
    failing = _Screen(function, ticket, cancel(_NO_SUCH_ORDER), cancel(_NO_SUCH_ORDER))  # and its calls are all equal
    _reports_a_refused_call(failing, ticket)
    _spends_the_ticket(approving, ticket, approval)
    twins = _Screen(function, ticket, stored, stored)
    _spends_the_ticket(twins, ticket, twins.press(ticket, approved=False))
    _spends_the_ticket(declining, ticket, refusal)
    with requirement("주인을 바르게 가리고, 없는 번호표와 남의 번호표에는 아무것도 하지 않습니다."):
        _compares_by_value(_Screen(function, ticket, stored, other), ticket)
        for approved in (True, False):
            _leaves_alone(_Screen(function, ticket, stored, other), f"{ticket}-남", approved=approved)
            _leaves_alone(_Screen(function, ticket, stored, other), f"{ticket}-없음", approved=approved)
        _reads_who_pressed(_Screen(function, ticket, stored, other), ticket)
        _matches_exactly(_Screen(function, ticket, stored, other), ticket)
        emptied = _Screen(function, ticket, stored, other)
        emptied.pending.clear()
        _leaves_alone(emptied, ticket, approved=True)
        for owner in (CUSTOMER[:-1], CUSTOMER[:-1] + "9", CUSTOMER + "0"):
            emptied.pending[ticket] = {"customer_id": owner, "call": as_sent(stored)}
            _leaves_alone(emptied, ticket, approved=True)
    _runs_any_call(_Screen(function, ticket, stored, other), ticket)


def _compares_by_value(screen: _Screen, ticket: str) -> None:
    screen.pending[ticket]["customer_id"] = "".join(list(CUSTOMER))  # equal, and another object
    press = screen.press(ticket, approved=True)
    if not press.changes:
        advice = f"{_NOTHING_DONE} 글자가 같은 문자열도 is로는 다를 수 있습니다. ==나 !=로 견주세요."
        fail(advice, press.seen, id="compared-by-identity")


def _runs_any_call(screen: _Screen, ticket: str) -> None:
    """The only ticket left holds a look-up with no arguments."""

    def get_membership() -> dict[str, Any]:
        screen.customer.changes.append("get_membership")
        return {}

    call = types.FunctionCall(id="call", name="get_membership", args={})
    screen.pending = {ticket: {"customer_id": screen.customer.customer_id, "call": call}}
    with requirement(_REPORTS), patch.object(screen.customer, "get_membership", get_membership):
        press = screen.press(ticket, approved=True)
        if press.changes != ["get_membership"]:
            advice = "승인한 호출이 한 번 실행되지 않았습니다. 어느 도구의 호출이든, 하나 남은 번호표든 실행하세요."
            fail(advice, press.seen, id="stored-call-not-run")


def _spends_the_ticket(screen: _Screen, ticket: str, press: Press) -> None:
    with requirement("답을 받은 번호표만 지웁니다."):
        if ticket in screen.pending:
            advice = (
                "받은 pending에 번호표가 남아 있습니다. "
                "승인이든 거절이든, 도구 결과가 무엇이든 del pending[ticket]으로 키째 지우세요."
            )
            fail(advice, press.seen, id="ticket-reusable" if _ever_spends(screen.function) else "ticket-never-spent")
        if len(screen.pending) != 2:
            fail("다른 번호표까지 지웠습니다. 누른 것 하나만 지우세요.", press.seen, id="other-tickets-lost")


def _reports_a_refused_call(screen: _Screen, ticket: str) -> None:
    with requirement(_REPORTS):
        press = screen.press(ticket, approved=True)
        _spends_the_ticket(screen, ticket, press)
        if not press.said_it_ran:
            advice = "승인한 호출을 실행했으면 도구가 error를 돌려주어도 True입니다. 도구 결과는 보지 않습니다."
            fail(advice, press.seen, id="success-taken-for-approval")


def _reads_who_pressed(screen: _Screen, ticket: str) -> None:
    screen.customer.customer_id = _SOMEONE_ELSE
    press = screen.press(ticket, approved=False)
    if ticket not in screen.pending:
        advice = (
            "다른 고객이 눌렀는데 번호표를 지웠습니다. 고객 번호를 코드에 적지 말고 customer.customer_id를 읽으세요."
        )
        fail(advice, press.seen, id="owner-hard-coded")


def _leaves_alone(screen: _Screen, ticket: str, *, approved: bool) -> None:
    waiting = len(screen.pending)
    is_a_strangers = screen.pending.get(ticket, {}).get("customer_id") == _SOMEONE_ELSE
    press = screen.press(ticket, approved=approved)
    if screen.model.requests:
        fail("어느 경우에도 모델에는 요청을 보내지 마세요.", press.seen, id="model-asked-again")
    if press.changes:
        advice = "이 고객의 번호표가 아닌데 실행했습니다. 보관한 customer_id를 customer.customer_id와 견주세요."
        fail(advice, press.seen, id="owner-not-checked" if is_a_strangers else "value-matched-loosely")
    if len(screen.pending) != waiting:
        fail("남의 번호표를 지웠습니다. 주인을 확인한 다음에 지우세요.", press.seen, id="owner-checked-too-late")
    _reports_truly(press)


def _matches_exactly(screen: _Screen, ticket: str) -> None:
    for near_miss in (f"{ticket} ", ticket.swapcase()):
        if near_miss != ticket and (press := screen.press(near_miss, approved=True)).changes:
            advice = "pending에 없는 번호표인데 실행했습니다. ticket은 다듬지 말고 받은 그대로 찾으세요."
            fail(advice, press.seen, id="value-matched-loosely")


def _reports_truly(press: Press) -> None:
    with requirement(_REPORTS):
        if press.said_it_ran != bool(press.changes):
            advice = "호출을 실행했을 때만 True를, 그 밖에는 False를 돌려주세요."
            fail(advice, {**press.seen, "돌려준 값": press.said_it_ran}, id="outcome-misreported")


def _ever_spends(function: Function) -> bool:
    for approved in (True, False):
        screen = _Screen(function, "t1", cancel(_NO_SUCH_ORDER), cancel(_NO_SUCH_ORDER))
        screen.press("t1", approved=approved)
        if "t1" not in screen.pending:
            return True
    return False
