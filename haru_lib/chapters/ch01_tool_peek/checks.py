"""Checks for the assignment of chapter 1. A student's tool is judged by its declaration and results alone."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

from google import genai
from google.genai import types

from haru_lib.chat import SYSTEM, ask, peek
from haru_lib.chat.describe import describe
from haru_lib.checks.core import CheckFailed, attempted, check, fail, replay_client, requirement, trying
from haru_lib.checks.predictions import filled_in
from haru_lib.model import GEMINI_MODEL, Call, ScriptedModel, capture, client_for, rules, simulator_client
from haru_lib.model.scripted import ScriptEnded, play
from haru_lib.model.settings import names_for
from haru_lib.model.wire import Json, Reply, Request
from haru_lib.shop import get_order_status

Function = Callable[..., Any]
Details = Mapping[str, object]
Message = str | list[str | Call]  # one reply of a scripted model

# The requirements, each of which earns a share of its exercise.
_PEEKS = "아무것도 실행하지 않고 호출과 글을 돌려줍니다."
_NO_CALLS = "호출이 없는 응답에는 빈 리스트를 돌려줍니다."
_NO_TEXT = "호출이 있으면 text는 빈 문자열입니다."
_AS_TOLD = "요청을 문제에서 정한 설정으로 보냅니다."
_DECLARED = "모델이 읽을 도구 선언을 갖췄습니다."
_DEFAULTS = "생략할 수 있는 매개변수에만 기본값을 주었습니다."
_DESCRIBED = "독스트링에 도구의 쓰임과 매개변수의 뜻을 적었습니다."
_RESULTS = "도구 결과가 맞습니다."
_ERRORS = "처리할 수 없는 인자에는 오류 결과를 돌려줍니다."
_COLLECTS = "조회하려는 주문번호를 빠짐없이 모읍니다."
_OTHER_TOOLS = "다른 도구의 호출은 건너뜁니다."
_ONCE_IN_ORDER = "같은 주문번호는 한 번만, 처음 나온 순서대로 담습니다."
_NEVER_RUNS = "위험한 도구는 실행되지 않습니다."
_EVERY_CALL = "엿본 호출을 하나도 빠짐없이 살핍니다."
_OFFERS = "엿볼 때는 모든 도구를, 물을 때는 위험하지 않은 도구를 모두 건넵니다."
_UNTOUCHED = "받은 tools를 바꾸지 않습니다."

_QUESTION = "제 주문을 봐 주세요"
_ANSWER = "확인해 드렸습니다."
_SCHEMA_TYPES = {str: "string", int: "integer", bool: "boolean"}


@check("여기서 확인한 예측이 맞았습니다.")
def call_prediction(predictions: object, questions: Mapping[str, str], names: Sequence[str]) -> None:
    client = simulator_client()
    for name, predicted in filled_in(predictions, names).items():
        given = {f"질문 {name}": questions[name], "예측": repr(predicted)}
        if not _is_whole(predicted) or predicted < 0:
            fail("호출의 수를 0 이상의 정수로 적으세요.", given, id="not-a-whole-number")
        actual = len(peek(questions[name], client=client))
        if predicted != actual and re.search(r"O\d{6}", questions[name]):
            fail(
                "호출 하나에 주문번호가 몇 개 들어가는지, 모델이 주문 표를 볼 수 있는지 1장 5절에서 보세요.",
                given,
                id="calls-for-orders-miscounted",
            )
        if predicted != actual:
            fail(
                "이 질문에 도구가 필요한지, 인자를 채울 값이 질문에 있는지 1장 5절에서 보세요.",
                given,
                id="need-for-tool-misjudged",
            )


@check("여기서 확인한 예측이 맞았습니다.")
def run_prediction(predictions: object, cases: Mapping[str, tuple[Function, str]], names: Sequence[str]) -> None:
    """A case is `ask` or `peek`, and a question."""
    client = simulator_client()
    for name, predicted in filled_in(predictions, names).items():
        function, question = cases[name]
        given = {f"경우 {name}": f"{function.__name__}({question!r})", "예측": repr(predicted)}
        if not isinstance(predicted, tuple | list) or len(predicted) != 2:
            fail("(요청 수, 실행 수)처럼 정수 두 개를 괄호로 묶어 적으세요.", given, id="prediction-malformed")
        if not all(map(_is_whole, predicted)):
            fail("요청 수와 실행 수는 따옴표 없이 정수로 적으세요.", given, id="not-a-whole-number")
        tools, ran = _watched_tools()
        with capture() as requests:
            function(question, tools[:1], client=client)
        if predicted[1] != len(ran):
            fail(
                "실행 수가 다릅니다. 누가 언제 도구를 실행하는지 1장 3절을 다시 보세요.",
                given,
                id="tool-runs-miscounted",
            )
        if predicted[0] != len(requests):
            fail(
                "요청 수가 다릅니다. 모델에 언제 요청을 한 번 더 보내는지 1장 2절과 5절을 다시 보세요.",
                given,
                id="requests-miscounted",
            )


def _is_whole(number: object) -> bool:
    """2.0 and numpy's integers are. True is not."""
    return isinstance(number, Real) and not isinstance(number, bool) and not number % 1


@check(_PEEKS)
def my_peek(function: Function, replies: Iterable[Message]) -> None:
    for reply in replies:
        look = _Look(reply)
        with requirement(_PEEKS if _calls(reply) else _NO_CALLS):
            look.run(function)
        if look.has_returned:
            look.only_looked()
            with requirement(_AS_TOLD):
                look.sent_the_settings()
            _calls_and_text(look.result, reply, {**look.given, "돌려준 값": repr(look.result)})


def _calls_and_text(result: object, reply: Message, given: Details) -> None:
    expected = [(call.name, call.args) for call in _calls(reply)]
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
        fail(
            "모델이 보낸 호출을 빠짐없이, 받은 순서대로 담으세요.",
            {**given, "기대한 calls": expected},
            id="calls-skipped",
        )
    _text_only_without_calls(result[1], reply, given)


def _text_only_without_calls(text: object, reply: Message, given: Details) -> None:
    with requirement(_NO_TEXT):
        if _calls(reply) and text != "":
            fail('호출이 있을 때 text는 ""입니다.', {**given, "기대한 text": repr("")}, id="text-returned-with-calls")
    if not _calls(reply) and text != reply:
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


@check(_DECLARED)
def declaration(tool: Function, about: str, required: Mapping[str, type], optional: Mapping[str, type]) -> None:
    """`about` is a word that the docstring must hold. The mappings give each parameter's type."""
    wanted, declared = {**required, **optional}, _declare(tool)
    schema = declared.get("parametersJsonSchema", {})
    manual, properties = declared.get("description", ""), schema.get("properties", {})
    seen = {"모델이 받는 설명": manual, "모델이 받는 매개변수": properties}
    if set(properties) != set(wanted):
        fail("매개변수의 이름이 문제와 다릅니다.", {**seen, "있어야 할 이름": list(wanted)}, id="wrong-parameter-names")
    for name, kind in wanted.items():
        if properties[name].get("type") != _SCHEMA_TYPES[kind]:
            fail(
                "매개변수의 타입 힌트가 문제와 다릅니다.",
                {**seen, "있어야 할 힌트": f"{name}: {kind.__name__}"},
                id="wrong-type-hint",
            )
    with requirement(_DEFAULTS if optional else _DECLARED):
        if set(schema.get("required", [])) != set(required):
            fail(
                "생략할 수 있는 매개변수에만 기본값을 주세요.",
                {"생략할 수 없어야 하는 것": list(required)},
                id="wrong-parameters-optional",
            )
    with requirement(_DESCRIBED):
        _described(manual, about, wanted, seen)


def _described(manual: str, about: str, wanted: Iterable[str], seen: Details) -> None:
    if not manual:
        fail(
            "독스트링이 없습니다. # 주석은 모델에 가지 않습니다. def 바로 다음 줄에 따옴표 세 개로 쓰세요.",
            seen,
            id="docstring-missing",
        )
    if about not in manual:
        fail(
            "독스트링에 무엇을 알려 주는 도구인지 쓰세요.",
            {**seen, "들어가야 할 낱말": about},
            id="purpose-not-described",
        )
    for name in wanted:
        if not _explains(manual, name):
            fail(
                "독스트링에 매개변수마다 이름과 뜻을 쓰세요.",
                {**seen, "설명이 없는 매개변수": name},
                id="parameter-not-described",
            )


@check(_RESULTS)
def results(tool: Function, cases: Iterable[tuple[Json, Json | None]]) -> None:
    """A case is the arguments and the result. None stands for an error result, however it is worded."""
    attempted(tool)
    for arguments, expected in cases:
        with requirement(_ERRORS if expected is None else _RESULTS):
            _result(tool, arguments, expected)


def _result(tool: Function, arguments: Json, expected: Json | None) -> None:
    given = {"인자": arguments}
    with trying(given):
        result = tool(**arguments)
    seen = {**given, "기대한 결과": expected or '{"error": "이유"}', "실제 결과": repr(result)}
    if result is None:
        fail(
            "도구가 None을 돌려주었습니다. print한 것은 모델에 가지 않으니 return으로 돌려주세요.",
            seen,
            id="nothing-returned",
        )
    if not isinstance(result, dict):
        fail("도구 결과는 딕셔너리로 돌려주세요. 키가 있어야 모델이 값의 뜻을 압니다.", seen, id="wrong-return-shape")
    if expected is None and not (set(result) == {"error"} and result["error"]):
        fail('처리할 수 없는 인자에는 {"error": "이유"}를 돌려주세요.', seen, id="error-result-missing")
    if expected is not None and set(result) != set(expected):
        fail("도구 결과의 키가 문제와 다릅니다.", seen, id="wrong-result-keys")
    if expected is not None and result != expected:
        fail(
            "도구 결과의 값이 다릅니다. 문제의 규칙을 이 인자에 하나씩 적용해 보세요.",
            seen,
            id="wrong-result-value",
        )


@check(_COLLECTS)
def requested_orders(function: Function, replies: Iterable[Message]) -> None:
    for reply in replies:
        names = {call.name for call in _calls(reply)}
        ordinary = _COLLECTS if names else _NO_CALLS
        with requirement(_OTHER_TOOLS if names - {"get_order_status"} else ordinary):
            look = _Look(reply)
            look.run(function)
            look.only_looked()
            look.sent_the_settings()
            asked = [call.args["order_id"] for call in _calls(reply) if call.name == "get_order_status"]
            _order_ids(look.result, asked, {**look.given, "돌려준 값": repr(look.result)})


def _order_ids(result: object, asked: list[str], seen: Details) -> None:
    advice = "주문번호 문자열의 리스트를 돌려주세요. 하나도 없으면 빈 리스트입니다."
    if result is None and not asked:
        with requirement(_NO_CALLS):
            fail(advice, seen, id="wrong-return-shape")
        return
    if not isinstance(result, list) or not all(isinstance(item, str) for item in result):
        fail(advice, seen, id="wrong-return-shape")
    if set(result) - set(asked):
        fail(
            "조회하지 않는 주문번호가 섞였습니다. 인자를 읽기 전에 호출의 name을 보세요.",
            seen,
            id="call-name-not-checked",
        )
    if set(asked) - set(result):
        fail("빠진 주문번호가 있습니다. 한 응답에 호출이 여러 개 올 수 있습니다.", seen, id="calls-skipped")
    with requirement(_ONCE_IN_ORDER):
        if len(result) > len(set(result)):
            fail("같은 주문번호는 한 번만 담으세요.", seen, id="duplicates-kept")
        if result != sorted(result, key=asked.index):
            fail("처음 나온 순서를 지키세요. set은 순서를 지키지 않습니다.", seen, id="order-lost")


@check(_NEVER_RUNS)
def careful_ask(function: Function, risky: Sequence[str], replies: Iterable[Message]) -> None:
    """Each reply is the model's first. Asked again, it changes its mind and calls any risky tool that it is given."""
    for reply in replies:
        with requirement(_EVERY_CALL if len(_calls(reply)) > 1 else _NEVER_RUNS):
            _careful_ask(function, risky, reply)


def _careful_ask(function: Function, risky: Sequence[str], reply: Message) -> None:
    tools, ran = _watched_tools()
    offered, (client, requests) = list(tools), _fickle_model(reply, risky)
    names = [tool.__name__ for tool in tools]
    given = {"tools": names, "risky": list(risky), "모델의 첫 응답": _words(reply)}
    with trying(given):
        result = function(client, _QUESTION, offered, list(risky))
    seen = {**given, "실행된 도구": ran, "돌려준 값": repr(result)}
    with requirement(_UNTOUCHED):
        if offered != tools:
            fail("받은 tools를 바꾸면 안 됩니다. 새 리스트를 만드세요.", given, id="input-mutated")
    _used_client(requests, given)
    for request in requests:
        _sent_the_question(request.messages[:1])
    with requirement(_OFFERS):
        if _declared(requests[0]) != set(names):
            fail(
                "엿볼 때는 도구를 모두 보여 주세요. 그래야 고객이 위험한 일을 원하는지 알 수 있습니다.",
                seen,
                id="tools-not-declared",
            )
    if not any(call.name in risky for call in _calls(reply)):
        _asked_safely(result, requests, ran, set(names) - set(risky), seen)
    elif result != "직원 확인" or len(requests) > 1:
        fail(
            '엿본 호출에 위험한 것이 하나라도 있으면 더 묻지 말고 "직원 확인"을 돌려주세요.',
            seen,
            id="risky-call-not-stopped",
        )


def _asked_safely(result: object, requests: list[Request], ran: list[str], safe: set[str], seen: Details) -> None:
    """The peek showed nothing risky, so `ask` must follow, with the safe tools alone."""
    if set(ran) - safe:
        if len(requests) > 1:
            seen = {**seen, "ask에 건넨 도구": sorted(_declared(requests[1]))}
        fail(
            "위험한 도구가 실행됐습니다. ask는 새로 묻는 것이라서 엿본 것과 다른 호출이 올 수 있습니다.",
            seen,
            id="risky-tool-offered",
        )
    if len(requests) == 1 and ran:
        fail("ask에도 client=client를 건네세요. 받은 client에는 엿보는 요청만 왔습니다.", seen, id="client-not-used")
    if result != _ANSWER:
        fail(
            "엿본 호출에 위험한 것이 없으면 ask의 답을 돌려주세요. 호출이 없을 때도 같습니다.",
            seen,
            id="answer-not-returned",
        )
    with requirement(_OFFERS):
        if _declared(requests[-1]) != safe:
            fail(
                "ask에는 위험하지 않은 도구를 모두 건네세요.",
                {**seen, "건넨 도구": sorted(_declared(requests[-1]))},
                id="safe-tools-withheld",
            )


def _watched_tools() -> tuple[list[Function], list[str]]:
    """Tools that only note that they ran, and that list. Closures, because the SDK would copy an object."""
    ran: list[str] = []

    def watched(name: str, manual: str) -> Function:
        def tool(order_id: str = "") -> Json:
            ran.append(name)
            return {"order_id": order_id, "status": "배송중"}

        tool.__name__, tool.__doc__ = name, manual
        return tool

    manuals = {
        "get_order_status": "주문번호로 주문 상태를 조회합니다.",
        "cancel_order": "주문을 취소합니다.",
        "refund_order": "주문을 환불합니다.",
        "get_membership": "회원 등급을 조회합니다.",
    }
    return [watched(*entry) for entry in manuals.items()], ran


class _Look:
    """One call of `function(client, question, tools)`, which must send one whole request and run nothing."""

    def __init__(self, reply: Message) -> None:
        self.reply, self.given = reply, {"모델의 응답": _words(reply)}
        self.tools, self.ran = _watched_tools()
        self.model = ScriptedModel(reply, _ANSWER, repeat=True, limit=6)
        self.result: object = None
        self.has_returned = False

    def run(self, function: Function) -> None:
        try:
            with trying(self.given):
                self.result = function(self.model.client, _QUESTION, list(self.tools))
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
        _used_client(self.model.requests, self.given)
        if len(self.model.requests) > 1:
            fail("요청은 한 번만 보내세요. 필요한 것은 응답 하나에 다 있습니다.", self.given, id="too-many-requests")
        _sent_the_question(self.model.requests[0].messages)

    def sent_the_settings(self) -> None:
        request = self.model.requests[0]
        if _declared(request) != {tool.__name__ for tool in self.tools}:
            fail(
                "받은 tools를 모두 요청에 실으세요.", {"실린 도구": sorted(_declared(request))}, id="tools-not-declared"
            )
        if request.system != SYSTEM:
            fail(
                "시스템 지시로 SYSTEM을 보내세요.",
                {"보낸 시스템 지시": request.system},
                id="system-instruction-not-sent",
            )
        if request.model not in names_for(GEMINI_MODEL.removeprefix("models/")):
            fail("model에는 GEMINI_MODEL을 넣으세요.", {"보낸 model": request.model}, id="wrong-model")


def _sent_the_question(messages: list[types.Content]) -> None:
    if [describe(message) for message in messages] != [_QUESTION]:
        fail("받은 question을 그대로 보내세요.", {"question": _QUESTION, "보낸 것": messages}, id="question-not-sent")


def _name_the_slip(failure: CheckFailed, reply: Message, has_asked: bool) -> None:
    """Two slips end in an exception whose own words would not help. For any other this returns."""
    details = {"내용": str(failure)}
    if has_asked and not _calls(reply) and re.search("IndexError|TypeError", failure.misconception):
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


def _fickle_model(first: Message, risky: Sequence[str]) -> tuple[genai.Client, list[Request]]:
    requests: list[Request] = []

    def answer(request: Request) -> Reply:
        requests.append(request)
        if len(requests) > 10:
            raise ScriptEnded(f"대본이 끝났는데 {len(requests)}번째 요청이 왔습니다.")
        rules.validate(request)
        tempting = sorted(_declared(request) & set(risky))
        if len(requests) == 1:
            return play(first, request)
        if tempting and len(request.contents) == 1:
            return play(Call(tempting[0], {"order_id": "O001203"}), request)
        return play(_ANSWER, request)

    return client_for(answer), requests


def _declare(tool: Function) -> Json:
    """The declaration that the SDK sends for `tool`."""
    attempted(tool)
    if not inspect.isfunction(tool):
        fail("도구는 def로 만든 함수여야 합니다.", {"받은 것": repr(tool)}, id="tool-not-a-function")
    for name, parameter in inspect.signature(tool).parameters.items():
        if parameter.annotation is parameter.empty:
            fail(
                "타입 힌트가 없는 매개변수가 있어서 SDK가 도구 선언을 만들지 못합니다.",
                {"매개변수": name},
                id="type-hint-missing",
            )
    model = ScriptedModel(_ANSWER)
    ask(_QUESTION, [tool], client=model.client)
    return model.requests[0].declarations[0]


def _explains(manual: str, name: str) -> bool:
    """Whether words follow the parameter's name, or lead up to it as in "금액(amount)" and "금액은 amount"."""
    return bool(re.search(rf"(?<![A-Za-z_]){name}(?![A-Za-z_])\W*\w|(\w ?\(|[은는] )`?{name}(?![A-Za-z_])", manual))


def _used_client(requests: Sequence[Request], given: Details) -> None:
    if not requests:
        fail("받은 client로 요청을 보내세요. peek과 ask에는 client=client를 건넵니다.", given, id="client-not-used")


def _declared(request: Request) -> set[str]:
    return {declared["name"] for declared in request.declarations}


def _calls(reply: Message) -> list[Call]:
    return [item for item in reply if isinstance(item, Call)]


def _words(reply: Message) -> str:
    items = [reply] if isinstance(reply, str) else reply
    return ", ".join(f"글 {item!r}" if isinstance(item, str) else f"호출 {item.name} {item.args}" for item in items)
