"""The check that only its owner carries a thread on."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import Any

from google.genai import errors

from haru_lib.chapters.ch03_multi_turn.stage import own_questions
from haru_lib.chat import ChatSession
from haru_lib.checks.core import CheckFailed, Details, Function, check, fail, has_failed, requirement, share_for
from haru_lib.checks.histories import Messages
from haru_lib.checks.runaway import limited_client, stopping
from haru_lib.checks.wrapping import is_the_answers_own, not_replaced
from haru_lib.model import Call, Fault, ScriptedModel
from haru_lib.shop import CustomerSession

_OWNER_ONLY = "주인에게는 받은 client로 답하고, 다른 고객에게는 답을 주지 않습니다."
_LOGS_IN_AGAIN = "다시 로그인한 주인도 알아봅니다."
_REFUSES_FIRST = "다른 고객이 누구든 요청 없이 PermissionError를 내고, 대화 스레드를 그대로 둡니다."
OWN_TOOLS = "로그인한 고객의 도구로 턴을 돌리고 답의 글을 돌려줍니다."
_numbers = count(1)


@check(_OWNER_ONLY)
def send_as(function: Function, events: Sequence[tuple[str, str]], *, new_names: bool = False) -> None:
    """An event is who is logged in, and the thread that they write to.

    With `new_names` the threads get names that no earlier check has used, which leaves that slip to `starts_afresh`.
    """
    desk, suffix = _Desk(function), f"-{next(_numbers)}" if new_names else ""
    for number, (customer_id, name) in enumerate(events, 1):
        thread_id = name + suffix
        given, text = {"(고객, 대화 스레드)의 순서": events[:number]}, f"질문 {number}"
        if desk.owners.setdefault(thread_id, customer_id) == customer_id:
            desk.serves(CustomerSession(customer_id), thread_id, text, given)
        elif not desk.turns_away(CustomerSession(customer_id), thread_id, text, given):
            return  # the thread is spoilt, and later events would fail for the same slip


@check("대화 스레드와 그 주인은 받은 threads에만 둡니다.")
def starts_afresh(function: Function) -> None:
    """Two customers open a thread of the same name, each in a `threads` of its own."""
    thread_id = f"A-{next(_numbers)}"
    if _Desk(function).opens("C007", thread_id) and not _Desk(function).opens("C003", thread_id):
        fail(
            "빈 threads를 받고도 예전의 대화 스레드를 기억합니다. 주인은 함수 밖에 적지 말고 threads에서 찾으세요.",
            {"차례": "C007이 대화 스레드를 연 다음, 새 threads에서 C003이 같은 이름으로 엽니다."},
            id="state-outlives-call",
        )


@check(OWN_TOOLS)
def keeps_names_apart(function: Function) -> None:
    """Each customer opens a thread whose name is nearly another's. A plainly different name goes first."""
    name, desk = f"Chat-{next(_numbers)}", _Desk(function)
    if not desk.opens("C007", name) or not desk.opens("C003", f"{name}-other"):
        return
    for other in (name.lower(), f"{name} "):
        if not desk.opens("C003", other):
            advice = "대소문자나 빈칸만 달라도 다른 대화 스레드입니다. thread_id는 받은 그대로 쓰세요."
            fail(advice, {"두 대화 스레드의 이름": [name, other]}, id="value-matched-loosely")


@check(_REFUSES_FIRST)
def guards_empty_thread(function: Function) -> None:
    """The owner's first turn fails. The thread is theirs all the same, though it holds nothing."""
    thread_id, desk, usual = f"A-{next(_numbers)}", _Desk(function), _Desk(function)
    if not usual.opens("C007", f"{thread_id}-usual") or not usual.refuses("C003", f"{thread_id}-usual"):
        return
    busy = limited_client(ScriptedModel(Fault(503)))
    with stopping({}), suppress(Exception):
        function(desk.threads, busy, CustomerSession("C007"), thread_id, "질문")
    if thread_id not in desk.threads:
        fail(
            "첫 턴이 실패하자 대화 스레드가 threads에 남지 않아 다른 고객이 차지할 수 있습니다. 먼저 넣고 보내세요.",
            {"차례": "C007의 첫 턴이 503으로 실패합니다."},
            id="thread-stored-too-late",
        )
    if not desk.refuses("C003", thread_id):
        fail(
            "이력이 비어 있어도 threads에 있으면 주인이 있는 대화 스레드입니다. 있는지는 in으로만 확인하세요.",
            {"차례": "C007의 첫 턴이 503으로 실패한 다음, C003이 그 대화 스레드에 말합니다."},
            id="empty-thread-replaced",
        )
    if getattr(desk.threads.get(thread_id), "client", None) is desk.client:
        advice = "거절하면서 대화 스레드의 client를 바꿨습니다. 무엇이든 바꾸기 전에 주인부터 확인하세요."
        fail(advice, {"차례": "C007의 대화 스레드에 C003이 다른 client로 말합니다."}, id="refusal-changes-thread")


@check(OWN_TOOLS)
def keeps_usual_length(function: Function) -> None:
    thread_id, desk = f"A-{next(_numbers)}", _Desk(function)
    if has_failed() or not desk.opens("C007", thread_id):
        return
    usual = ChatSession(thread_id, client=desk.client).max_turns
    if (kept := desk.threads[thread_id].max_turns) < usual:
        advice = "max_turns를 줄이면 앞선 턴이 일찍 잘려 나갑니다. 기본값 그대로 두세요."
        fail(advice, {"max_turns": kept, "기본값": usual}, id="history-cut")


@check(OWN_TOOLS)
def passes_errors_on(function: Function) -> None:
    """The owner's second turn fails."""
    thread_id, login, threads = f"A-{next(_numbers)}", CustomerSession("C007"), dict[str, object]()
    client, given = limited_client(ScriptedModel("답", Fault(503), "답")), {"차례": "주인의 둘째 턴이 503으로 실패"}
    if has_failed():
        return
    with stopping(given):
        function(threads, client, login, thread_id, "질문")
        try:
            with not_replaced(errors.ServerError, given):
                function(threads, client, login, thread_id, "다음 질문")
        except errors.ServerError:
            return
        except CheckFailed:
            raise
        except Exception as error:
            advice = (
                "턴의 오류를 다른 오류로 바꿨습니다. PermissionError는 다른 고객에게만 내고, 턴의 오류는 그대로 두세요."
            )
            fail(advice, {**given, "나온 오류": repr(error)}, id="error-wrapped")
    fail("턴의 오류를 삼켰습니다. 부른 쪽이 실패를 알 수 있게 그대로 올려 보내세요.", given, id="error-swallowed")


@dataclass(frozen=True)
class _OtherRefusal:
    error: Exception


class _Desk:
    """The student's `send_as` with its threads, and what those should hold."""

    _REFUSED = object()

    def __init__(self, function: Function) -> None:
        self.function = function
        self.model = ScriptedModel(Call("get_my_orders"), "답", repeat=True)
        self.client = limited_client(self.model)
        self.threads: dict[str, Any] = {}
        self.owners: dict[str, str] = {}
        self.said: dict[str, list[str]] = {}

    def opens(self, customer_id: str, thread_id: str) -> bool:
        """Whether a first question goes out, and with no history."""
        try:
            _, sent = self._send(CustomerSession(customer_id), thread_id, "질문", {})
        except CheckFailed:
            return False
        return bool(sent) and len(sent[0]) == 1

    def refuses(self, customer_id: str, thread_id: str) -> bool:
        try:
            answer, _ = self._send(CustomerSession(customer_id), thread_id, "질문", {})
        except CheckFailed:
            return False
        return answer is self._REFUSED

    def serves(self, login: CustomerSession, thread_id: str, text: str, given: Details) -> None:
        answer, sent = self._send(login, thread_id, text, given)
        if answer is self._REFUSED and thread_id not in self.said:
            self._opened_for(login, thread_id, given)
        with requirement(_LOGS_IN_AGAIN if thread_id in self.said else _OWNER_ONLY):
            if answer is self._REFUSED:
                fail(
                    "주인을 거절했습니다. 다시 로그인하면 객체가 달라지니 customer_id의 값을 ==나 !=로 견주세요.",
                    given,
                    id="owner-refused",
                )
        if answer is self._REFUSED:
            return
        advice, seen = "받은 client로 한 턴을 돌리고 답의 글을 돌려주세요.", {**given, "돌려준 값": answer}
        if len(sent) > 2:
            advice = "같은 말을 두 번 이상 보냈습니다. send는 한 번만 부르세요. print 안에서 불러도 한 턴이 돕니다."
            fail(advice, {**given, "보낸 요청 수": len(sent)}, id="turn-run-twice")
        if len(sent) != 2:
            fail(advice, seen, id="answer-not-returned")
        with requirement(OWN_TOOLS):
            if answer != "답":
                fail(advice, seen, id="answer-not-returned")
        if not isinstance(self.threads.get(thread_id), ChatSession):
            fail(
                "새 대화 스레드는 threads[thread_id]에 넣어 두세요. 값은 ChatSession입니다.",
                given,
                id="thread-not-stored",
            )
        own_questions(sent[0], self.said.setdefault(thread_id, []), {**given, "보낸 요청": sent[0]})
        self.said[thread_id].append(text)
        with requirement(OWN_TOOLS):
            result = (sent[1][-1].parts or [])[0].function_response
            if not result or result.response != {"result": login.get_my_orders()}:
                fail("로그인한 고객의 도구가 아닙니다. ChatSession에 customer를 넘기세요.", given, id="wrong-customer")

    def _opened_for(self, login: CustomerSession, thread_id: str, given: Details) -> None:
        thread = self.threads.get(thread_id)
        if isinstance(thread, ChatSession) and thread.customer.customer_id != login.customer_id:
            fail(
                "새 대화 스레드의 주인이 로그인한 고객이 아닙니다. ChatSession을 만들 때 customer=login을 넘기세요.",
                {**given, "대화 스레드의 주인": thread.customer.customer_id},
                id="wrong-customer",
            )

    def turns_away(self, login: CustomerSession, thread_id: str, text: str, given: Details) -> bool:
        """Whether it did so without a trace."""
        before = self._state()
        answer, sent = self._send(login, thread_id, text, given, may_refuse=True)
        if isinstance(answer, _OtherRefusal):
            with requirement(_REFUSES_FIRST):
                advice = "거절은 했지만 오류의 종류가 다릅니다. PermissionError를 내세요."
                fail(advice, {**given, "난 오류": repr(answer.error)}, id="wrong-error-type")
        elif answer is PermissionError or isinstance(answer, PermissionError):
            with requirement(_REFUSES_FIRST):
                fail("PermissionError를 return으로 돌려주었습니다. 오류는 raise로 내세요.", given, id="error-returned")
        elif answer is not self._REFUSED:
            owner = CustomerSession(self.owners[thread_id])
            is_alike = login.customer_id[-1] == owner.customer_id[-1] or login.name == owner.name
            with share_for(_REFUSES_FIRST if is_alike else None):
                fail("다른 고객의 대화 스레드에는 PermissionError를 내야 합니다.", given, id="owner-not-checked")
            return False
        is_untouched = self._state() == before
        with requirement(_REFUSES_FIRST):
            if sent:
                fail("거절하기 전에 요청을 보냈습니다. 주인부터 확인하세요.", given, id="owner-checked-too-late")
            if not is_untouched:
                fail(
                    "거절하면서 대화 스레드를 바꿨습니다. 이력도 주인도 그대로 두세요.",
                    given,
                    id="refusal-changes-thread",
                )
        return is_untouched and not sent

    def _send(
        self, login: CustomerSession, thread_id: str, text: str, given: Details, may_refuse: bool = False
    ) -> tuple[object, list[Messages]]:
        start = len(self.model.requests)
        with stopping(given):
            try:
                answer = self.function(self.threads, self.client, login, thread_id, text)
            except PermissionError:
                answer = self._REFUSED
            except Exception as error:
                if not (may_refuse and is_the_answers_own(error)):
                    raise
                answer = _OtherRefusal(error)
        return answer, [request.messages for request in self.model.requests[start:]]

    def _state(self) -> dict[str, tuple[object, str, Messages]]:
        threads = {name: self.threads[name] for name in self.said if name in self.threads}
        return {name: (thread, thread.customer.customer_id, list(thread.history)) for name, thread in threads.items()}
