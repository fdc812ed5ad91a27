"""Checks of functions that look at the model's calls and run none."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count

from google import genai

from haru_lib.chapters.ch01_tool_peek.stage import (
    ANSWER,
    QUESTION,
    Message,
    calls_in,
    declared_in,
    in_words,
    sent_the_question,
    used_client,
    watched_tools,
)
from haru_lib.chapters.ch01_tool_peek.verbatim import AS_IS
from haru_lib.chat import SYSTEM, peek
from haru_lib.checks.core import (
    CheckFailed,
    Details,
    Function,
    check,
    fail,
    has_failed,
    replay_client,
    requirement,
    trying,
)
from haru_lib.model import GEMINI_MODEL, Call, Fault, ScriptedModel
from haru_lib.model.settings import names_for
from haru_lib.shop import get_order_status

_PEEKS = "아무것도 실행하지 않고, 호출을 모두 담아 글과 함께 돌려줍니다."
_NO_CALLS = "호출이 없는 응답에는 빈 리스트를 돌려줍니다."
_NO_TEXT = "호출이 있으면 text는 빈 문자열입니다."
_AS_TOLD = "요청을 문제에서 정한 설정으로 보냅니다."
_COLLECTS = "조회하려는 주문번호를 빠짐없이 모읍니다."
_OTHER_TOOLS = "다른 도구의 호출은 건너뜁니다."
ONCE_IN_ORDER = "같은 주문번호는 한 번만, 처음 나온 순서대로 담습니다."
_WRONG_ORDERS = {"call-name-not-checked", "calls-skipped", "call-name-checked-too-late"}
_numbers = count(1)


@check(_PEEKS)
def my_peek(function: Function, replies: Iterable[Message]) -> None:
    for reply in replies:
        look = _Look(reply)
        with requirement(_PEEKS if calls_in(reply) else _NO_CALLS):
            look.run(function)
        if look.has_returned:
            look.only_looked()
            with requirement(_AS_TOLD):
                look.sent_the_settings()
            _calls_and_text(look.result, reply, {**look.given, "돌려준 값": repr(look.result)})


def _calls_and_text(result: object, reply: Message, given: Details) -> None:
    expected = [(call.name, call.args) for call in calls_in(reply)]
    if not isinstance(result, tuple | list) or len(result) != 2 or not isinstance(result[0], list | None):
        fail("호출의 리스트와 글, 두 값을 (calls, text)로 돌려주세요.", given, id="wrong-return-shape")
    with requirement(_NO_CALLS):
        if result[0] is None:
            fail(
                "호출이 없을 때 response.function_calls는 None입니다. 빈 리스트로 바꿔 돌려주세요.",
                given,
                id="no-calls-not-handled",
            )
    calls = result[0] or []
    if not all(isinstance(call, tuple | list) and len(call) == 2 for call in calls):
        fail("호출 하나하나를 (이름, 인자 딕셔너리)로 바꿔 담으세요.", given, id="calls-not-converted")
    if [tuple(call) for call in calls] != expected:
        if _misses_an_edge(calls, reply, {**given, "기대한 calls": expected}):
            return
        fail(
            "모델이 보낸 호출을 빠짐없이, 받은 순서대로 담으세요. 인자도 받은 그대로 둡니다.",
            {**given, "기대한 calls": expected},
            id="calls-skipped",
        )
    _text_only_without_calls(result[1], reply, given)


def _misses_an_edge(calls: list[Sequence[object]], reply: Message, seen: Details) -> bool:
    """Whether the wrong `calls` lack only those that came with text, or without arguments. Either costs a share."""
    due = calls_in(reply)
    if not calls and isinstance(reply, list) and any(isinstance(part, str) for part in reply):
        with requirement(_NO_TEXT):
            advice = "글과 함께 온 호출을 놓쳤습니다. 호출이 있는지는 글이 아니라 response.function_calls로 가리세요."
            fail(advice, seen, id="calls-with-text-skipped")
        return True
    if [tuple(call) for call in calls] == [(call.name, call.args) for call in due if call.args]:
        with requirement(AS_IS):
            advice = "인자가 없는 호출이 빠졌습니다. call.args가 비어 있어도 그대로 담으세요."
            fail(advice, seen, id="call-without-arguments-skipped")
        return True
    return False


def _text_only_without_calls(text: object, reply: Message, given: Details) -> None:
    with requirement(_NO_TEXT):
        if calls_in(reply) and text != "":
            fail('호출이 있을 때 text는 ""입니다.', {**given, "기대한 text": repr("")}, id="text-returned-with-calls")
    if not calls_in(reply) and text != reply:
        fail("호출이 없을 때 text는 모델이 쓴 글입니다.", {**given, "기대한 text": repr(reply)}, id="text-part-lost")


@check(_AS_TOLD)
def recorded_peek(function: Function, questions: Iterable[str]) -> None:
    """Wrong settings miss the cassette, so this check shares that requirement."""
    client = replay_client("ps01_tool_peek")
    for question in questions:
        expected = [(call.name, call.args) for call in peek(question, client=client)]
        if expected:
            _reads_the_recording(function, client, question, expected)
        else:
            with requirement(_NO_CALLS):
                _reads_the_recording(function, client, question, expected)


def _reads_the_recording(function: Function, client: genai.Client, question: str, expected: object) -> None:
    with trying({"question": question}):
        calls, _ = function(client, question, [get_order_status])
    if [tuple(call) for call in calls] != expected:
        fail(
            "녹음된 응답의 호출과 다릅니다.",
            {"question": question, "기대한 calls": expected, "실제": calls},
            id="replay-differs",
        )


@check(_AS_TOLD)
def peeks_without_fallback(function: Function) -> None:
    """There are no tools, and the request fails."""
    if has_failed():
        return
    model, given = ScriptedModel(Fault(503), ANSWER), {"tools": [], "모델의 첫 응답": "503 오류"}
    with suppress(Exception):
        function(model.client, QUESTION, [])
    if len(model.requests) > 1:
        fail("요청이 실패해도 다시 보내지 마세요. 요청은 한 번만 보냅니다.", given, id="too-many-requests")
    if any(request.declarations for request in model.requests):
        fail("tools가 비어 있어도 다른 도구로 채우지 말고 그대로 보내세요.", given, id="default-tool-offered")


@check(_COLLECTS)
def requested_orders(function: Function, replies: Iterable[Message]) -> None:
    for reply in replies:
        names = {call.name for call in calls_in(reply)}
        ordinary = _COLLECTS if names else _NO_CALLS
        with requirement(_OTHER_TOOLS if names - {"get_order_status"} else ordinary):
            look = _Look(reply)
            look.run(function)
            look.only_looked()
            look.sent_the_settings()
            asked = [call.args["order_id"] for call in calls_in(reply) if call.name == "get_order_status"]
            others = [call.args.get("order_id") for call in calls_in(reply) if call.name != "get_order_status"]
            seen = {**look.given, "돌려준 값": repr(look.result)}
            with _naming_leftovers(function, seen):
                _order_ids(look.result, asked, others, seen)


@contextmanager
def _naming_leftovers(function: Function, seen: Details) -> Iterator[None]:
    """Orders that are too many or too few may be those of an earlier call."""
    try:
        yield
    except CheckFailed as failure:
        if failure.misconception in _WRONG_ORDERS and _remembers(function):
            advice = "앞서 불렀을 때의 주문번호가 남아 있습니다. 번호를 담는 리스트나 집합은 함수 안에서 만드세요."
            fail(advice, seen, id="state-outlives-call")
        raise


def _remembers(function: Function) -> bool:
    def collected(order_id: str) -> str:
        look = _Look([Call("get_order_status", {"order_id": order_id})])
        with suppress(CheckFailed):
            look.run(function)
        return repr(look.result)

    one, other = (f"O9{next(_numbers):05}" for _ in range(2))
    return one in collected(one) and (one in collected(other) or one not in collected(one))


def _order_ids(result: object, asked: list[str], others: list[object], seen: Details) -> None:
    """`others` are the orders that other tools were called about."""
    advice = "주문번호 문자열의 리스트를 돌려주세요. 하나도 없으면 빈 리스트입니다."
    if result is None and not asked:
        with requirement(_NO_CALLS):
            fail(advice, seen, id="wrong-return-shape")
        return
    if not isinstance(result, list) or not all(isinstance(item, str) for item in result):
        fail(advice, seen, id="wrong-return-shape")
    if any(len(item) == 1 for item in result):
        fail(
            "주문번호가 한 글자씩 쪼개졌습니다. 문자열 하나는 +=나 extend가 아니라 append로 담으세요.",
            seen,
            id="string-spread-into-list",
        )
    if set(result) - set(asked):
        fail(
            "조회하지 않는 값이 섞였습니다. 호출의 name을 먼저 보고, 인자에서는 order_id를 꺼내세요.",
            seen,
            id="call-name-not-checked",
        )
    if set(asked) - set(result) - set(others):
        fail("빠진 주문번호가 있습니다. 응답에 든 호출을 끝까지 보는지 확인하세요.", seen, id="calls-skipped")
    if set(asked) - set(result):
        advice = "다른 도구의 호출에 나온 주문번호는 이미 본 번호로 치지 않습니다. 호출의 name부터 보세요."
        fail(advice, seen, id="call-name-checked-too-late")
    with requirement(ONCE_IN_ORDER):
        _once_in_order(result, asked, seen)


def _once_in_order(result: list[str], asked: list[str], seen: Details) -> None:
    if len(result) > len(set(result)):
        fail("같은 주문번호는 한 번만 담으세요.", seen, id="duplicates-kept")
    if result != sorted(result, key=asked.index):
        advice = "처음 나온 순서와 다릅니다. 정렬하거나, set에 넣거나, 같은 번호 가운데 뒤의 것을 남기는지 확인하세요."
        fail(advice, {**seen, "기대한 값": sorted(result, key=asked.index)}, id="order-lost")


class _Look:
    """One call of `function(client, question, tools)`, which must send one whole request and run nothing."""

    def __init__(self, reply: Message) -> None:
        self.reply, self.given = reply, {"모델의 응답": in_words(reply)}
        self.tools, self.ran = watched_tools()
        self.model = ScriptedModel(reply, ANSWER, repeat=True, limit=6)
        self.result: object = None
        self.has_returned = False

    def run(self, function: Function) -> None:
        try:
            with trying(self.given):
                self.result = function(self.model.client, QUESTION, list(self.tools))
        except CheckFailed as failure:
            _name_the_slip(failure, self.reply, has_asked=bool(self.model.requests))
            raise
        self.has_returned = True

    def only_looked(self) -> None:
        if self.ran:
            fail(
                "도구가 실행됐습니다. 자동 호출을 끄고, 직접 실행하지도 마세요.",
                {**self.given, "실행된 도구": self.ran},
                id="tool-run-while-peeking",
            )
        used_client(self.model.requests, self.given)
        if len(self.model.requests) > 1:
            fail("요청은 한 번만 보내세요. 필요한 것은 응답 하나에 다 있습니다.", self.given, id="too-many-requests")
        sent_the_question(self.model.requests[0].messages)

    def sent_the_settings(self) -> None:
        request = self.model.requests[0]
        if declared_in(request) != {tool.__name__ for tool in self.tools}:
            fail(
                "받은 tools를 모두 요청에 실으세요.",
                {"실린 도구": sorted(declared_in(request))},
                id="tools-not-declared",
            )
        if request.system != SYSTEM:
            fail(
                "시스템 지시로 SYSTEM을 보내세요.",
                {"보낸 시스템 지시": request.system},
                id="system-instruction-not-sent",
            )
        if request.model not in names_for(GEMINI_MODEL.removeprefix("models/")):
            fail("model에는 GEMINI_MODEL을 넣으세요.", {"보낸 model": request.model}, id="wrong-model")


def _name_the_slip(failure: CheckFailed, reply: Message, has_asked: bool) -> None:
    """Two slips end in an exception whose own words would not help. For any other this returns."""
    details = {"내용": str(failure)}
    if has_asked and not calls_in(reply) and re.search("IndexError|TypeError", failure.misconception):
        fail(
            "호출이 없는 응답에서 오류가 났습니다. 빈 리스트나 None이 올 때를 생각하세요.",
            details,
            id="no-calls-not-handled",
        )
    if not has_asked and "'list' object has no attribute" in str(failure.__context__):
        fail(
            "tools는 이미 리스트입니다. [tools]처럼 다시 감싸지 말고 그대로 넣으세요.",
            details,
            id="tools-wrapped-twice",
        )
