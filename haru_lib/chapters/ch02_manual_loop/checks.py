"""Checks for the assignment of chapter 2.

A script is a list of the model's replies before its answer, each given as how many calls it holds: [2, 1] is two
parallel calls, then one more, then the answer.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

from google.genai import types

from haru_lib.chat import SYSTEM, manual_config, run_tool, run_turn
from haru_lib.chat.describe import describe, describe_call
from haru_lib.checks.core import Mistake, check, fail, replay_client, requirement, trying
from haru_lib.checks.predictions import filled_in, prediction_for
from haru_lib.checks.recorded import same_requests
from haru_lib.checks.runaway import PATIENCE, Runaway, limited_client, stopping
from haru_lib.model import Call, ScriptedModel, capture
from haru_lib.model.scripted import Step
from haru_lib.shop import CustomerSession

Function = Callable[..., Any]
Details = Mapping[str, object]
Calls = Sequence[tuple[str, dict[str, Any] | None]]

# The requirements, each of which earns a share of its exercise.
_ALL_RESULTS = "모든 결과를 순서대로 한 메시지에 담았습니다."
_PAIRED = "도구 결과에 호출의 name과 id를 적습니다."
_ROLE = "도구 결과 메시지의 role이 맞습니다."
_NO_ARGS = "args가 None인 호출도 다룹니다."
_LOOPS = "도구 호출이 없을 때까지 돌면서 진행 상황을 알립니다."
_TELLS_FIRST = "도구를 실행하기 전에 그 호출을 on_call에 넘깁니다."
_CHATTY = "글과 함께 온 도구 호출도 실행합니다."
_AS_TOLD = "요청을 문제에서 정한 그대로 보냅니다."
_ANSWERS = "마지막 응답의 글을 돌려줍니다."
_SIGNED = "모델의 메시지를 서명과 함께 돌려보냅니다."
_PARALLEL = "한꺼번에 온 호출의 결과를 모두 돌려보냅니다."
_KEEPS_ALL = "글 조각도 빠뜨리지 않고, 질문부터 답까지 모두 돌려줍니다."
_STOPS = "한도 안에서는 답하고, 한도에 닿으면 멈춥니다."
_COUNTED = "요청을 꼭 max_steps번까지 보내고, 그래도 답이 없을 때만 GIVE_UP을 돌려줍니다."
_LAST_CALLS = "마지막 요청에서 받은 도구 호출은 실행하지 않습니다."
_NO_REPEATS = "똑같은 호출이 잇달아 올 때만 한도보다 먼저 포기합니다."
_HIDES = "도구의 값은 전하고, 내부의 오류는 숨깁니다."
_UNKNOWN = "없는 도구를 알아보고, 도구 안에서 난 KeyError와 구별합니다."
_TELLS_WHY = "ValueError의 문장은 그대로 전합니다."
_GUARDS = "검사를 통과한 호출만 실행합니다."
_OTHER_TOOLS = "cancel_order가 아닌 호출은 검사하지 않고 실행합니다."
_NO_ORDER = "order_id가 없는 취소는 거절합니다."
_ASKS_ONCE = "이 고객의 주문을 취소할 때만 한 번 묻습니다."
_REFUSAL = "거절할 때도 name, id, error를 갖춘 조각을 돌려줍니다."

_COUNTS = {
    "요청": Mistake(
        "requests-miscounted", "요청 수가 다릅니다. 응답 하나에 요청 하나이고, 마지막 답을 받는 것도 요청입니다."
    ),
    "실행": Mistake(
        "tool-runs-miscounted",
        "도구 실행 수가 다릅니다. 한 응답에 든 호출은 모두 실행하고, 없는 도구는 실행할 수 없습니다.",
    ),
    "메시지": Mistake(
        "messages-miscounted", "메시지 수가 다릅니다. 질문과 답도 세고, 함께 온 호출과 그 결과는 각각 한 메시지입니다."
    ),
}
_UNPACK = Mistake(
    "arguments-not-unpacked",
    "호출의 인자가 도구에 그대로 가지 않았습니다. call.args는 딕셔너리이니 **로 풀어서 넘기세요.",
)


class _Stage:
    """A scripted model with one tool, and a record of what happened."""

    def __init__(self, script: Sequence[int], chatty: bool = False, again: bool = False) -> None:
        """With `again`, the last reply of the script comes twice."""
        self.question, self.answer = f"주문 {sum(script)}건을 확인해 주세요", f"{sum(script)}건을 확인했습니다."
        self.order_ids: list[str] = []
        self.ran: list[str] = []
        steps: list[Step] = []
        for width in script:
            ids = [f"O{len(self.order_ids) + index + 1:06}" for index in range(width)]
            self.order_ids += ids
            calls = [Call("get_order_status", {"order_id": order_id}) for order_id in ids]
            steps.append(["확인해 보겠습니다.", *calls] if chatty else [*calls])
        if again:
            steps.append(steps[-1])
        self.model = ScriptedModel(*steps, self.answer)
        self.client = limited_client(self.model)
        self.given: dict[str, object] = {"응답마다의 도구 호출 수": [*script, 0]}
        if chatty:
            self.given["참고"] = "이 대본의 모델은 글과 도구 호출을 한 메시지에 함께 보냅니다."

        def get_order_status(order_id: str) -> dict[str, str]:
            """주문 상태를 조회합니다."""
            if len(self.ran) >= PATIENCE:
                raise Runaway(
                    "새 요청 없이 도구만 계속 실행합니다. 요청을 보내는 줄이 반복문 안에 있어야 합니다.",
                    id="request-outside-loop",
                )
            self.ran.append(order_id)
            return {"order_id": order_id, "status": "배송중"}

        self.tools = [get_order_status]

    def reached_the_answer(self, requests: int) -> None:
        if len(self.model.requests) < requests:
            fail(
                "도구 호출이 남았는데 루프가 끝났습니다. 도구 호출이 없는 응답이 올 때까지 되풀이하세요.",
                self.given,
                id="loop-ends-early",
            )
        if self.ran != self.order_ids:
            seen = {**self.given, "호출된 주문": self.order_ids, "실행한 주문": self.ran}
            fail("도구 호출마다 순서대로 한 번씩 실행해야 합니다.", seen, id="calls-not-run-once-each")
        self._last_request_is_whole(requests)

    def sent_the_config(self) -> None:
        if any(request.system != SYSTEM or not request.declarations for request in self.model.requests):
            fail("요청마다 시스템 지시와 도구 선언이 든 config를 함께 보내세요.", self.given, id="config-not-sent")

    def _last_request_is_whole(self, requests: int) -> None:
        last = self.model.requests[-1].messages
        seen = {**self.given, "마지막 요청": last}
        results = [part.function_response for message in last for part in message.parts or [] if part.function_response]
        if describe(last[0]) != self.question or len(last) != 2 * requests - 1 or len(results) != len(self.ran):
            fail("요청에는 질문부터 지금까지의 메시지가 한 번씩 모두 있어야 합니다.", seen, id="request-incomplete")
        if not all(result.id for result in results):
            fail("도구 결과에 호출의 id가 빠졌습니다.", seen, id="result-id-missing")
        if any(order_id not in str(result.response) for order_id, result in zip(self.ran, results, strict=True)):
            fail("도구 결과에 그 호출이 돌려준 값이 들어 있지 않습니다.", seen, id="wrong-result-value")


@check("여기서 확인한 예측이 맞았습니다.")
def count_prediction(predictions: Any, scripts: Mapping[str, Sequence[Step]], names: Sequence[str]) -> None:
    stage = _Stage([])
    for name in names:
        predicted = filled_in(prediction_for(predictions, name), list(_COUNTS))
        if not all(isinstance(number, Real) for number in predicted.values()):
            fail("예측은 따옴표 없이 정수로 적으세요.", {f"대본 {name}의 예측": predicted}, id="not-a-whole-number")
        stage.ran.clear()
        model = ScriptedModel(*scripts[name])
        turn = run_turn(model.client, [], "질문", stage.tools)
        actual = {"요청": len(model.requests), "실행": len(stage.ran), "메시지": len(turn.messages)}
        for key, mistake in _COUNTS.items():
            if predicted[key] != actual[key]:
                fail(mistake.advice, {f"대본 {name}의 예측": predicted[key]}, id=mistake.id)


@check(_ALL_RESULTS)
def results_message(function: Function, registry: Mapping[str, Function], cases: Iterable[Calls]) -> None:
    for case in cases:
        lacks_args = any(args is None for _, args in case)
        with requirement(_NO_ARGS if lacks_args else _ALL_RESULTS):
            _results_message(function, registry, case)


def _results_message(function: Function, registry: Mapping[str, Function], case: Calls) -> None:
    calls = _calls(case)
    given = {"calls": [_described(call) for call in calls], "registry의 키": list(registry)}
    with trying(given):
        message = function(_calls(case), dict(registry))
    if not isinstance(message, types.Content):
        fail(
            "types.Content 하나를 돌려주세요. 결과가 여럿이어도 메시지는 하나입니다.",
            {"돌려준 값": message},
            id="wrong-return-shape",
        )
    with requirement(_ROLE):
        if message.role != "user":
            fail('도구 결과를 담은 메시지의 role은 "user"입니다.', {"실제 role": message.role}, id="wrong-role")
    if len(message.parts or []) != len(calls):
        fail("도구 호출마다 조각이 하나씩 있어야 합니다.", {**given, "돌려준 메시지": message}, id="results-miscounted")
    for call, part in zip(calls, message.parts or [], strict=True):
        result = _result_in(part, given)
        with requirement(_PAIRED):
            _answers_the_call(result, call, given)
        _holds_the_result(result.response or {}, call, registry, given)


def _holds_the_result(
    actual: dict[str, Any], call: types.FunctionCall, registry: Mapping[str, Function], given: Details
) -> None:
    expected = {"result": registry[call.name or ""](**call.args or {})}
    seen = {**given, "기대한 response": expected, "실제 response": actual}
    if "error" in actual and "result" not in actual:
        fail(
            "실행할 수 있는 호출이 실패했습니다. 함수는 __name__이 아니라 registry의 키로 찾으세요.",
            seen,
            id="tool-not-found-by-key",
        )
    if actual != expected and call.args and actual == {"result": dict.fromkeys(call.args, call.args)}:
        fail(_UNPACK.advice, seen, id=_UNPACK.id)
    if actual != expected:
        fail('response는 {"result": 함수가 돌려준 값}이어야 합니다.', seen, id="wrong-result-envelope")


class _Notice(NamedTuple):
    """What `on_call` was given, and how far the loop had got by then."""

    call: object
    ran: list[str]
    requests: int


@check(_LOOPS)
def answer_question(function: Function, scripts: Iterable[Sequence[int]], chatty: bool = False) -> None:
    for script in scripts:
        with requirement(_CHATTY if chatty else _LOOPS):
            _answer_question(function, _Stage(script, chatty), len(script) + 1)


def _answer_question(function: Function, stage: _Stage, requests: int) -> None:
    notices: list[_Notice] = []

    def on_call(call: object) -> None:
        notices.append(_Notice(call, list(stage.ran), len(stage.model.requests)))

    with stopping(stage.given):
        answer = function(stage.client, stage.question, stage.tools, on_call)
    stage.reached_the_answer(requests)
    if any(request.streams for request in stage.model.requests):
        fail(
            "run_turn에 맡기지 말고, generate_content로 요청하는 루프를 직접 짜세요.", stage.given, id="request-differs"
        )
    with requirement(_AS_TOLD):
        stage.sent_the_config()
    with requirement(_ANSWERS):
        _is_the_answer(answer, stage)
    _announced_in_time(notices, stage)


def _announced_in_time(notices: list[_Notice], stage: _Stage) -> None:
    """No notice at all, or none until the answer has come, misses the point. The rest are slips."""
    each = "도구 호출마다 on_call(call)을 한 번씩 불러야 합니다. 이름이 아니라 호출을 그대로 넘기세요."
    late = "도구를 실행한 뒤에 on_call을 불렀습니다. 실행하기 전에 부르세요."
    seen = {**stage.given, "on_call이 받은 것": [notice.call for notice in notices]}
    if stage.order_ids and not notices:
        fail(each, seen, id="calls-not-announced")
    if notices and notices[0].requests == len(stage.model.requests):
        fail(late, stage.given, id="announced-after-running")
    with requirement(_TELLS_FIRST):
        if [_order_id_in(notice.call) for notice in notices] != stage.order_ids:
            fail(each, seen, id="calls-not-announced")
        if any(_order_id_in(notice.call) in notice.ran for notice in notices):
            fail(late, stage.given, id="announced-after-running")


def _order_id_in(announced: object) -> object:
    """What is not a call stays as it is."""
    if isinstance(announced, types.FunctionCall):
        return (announced.args or {}).get("order_id")
    return announced


@check(_AS_TOLD)
def recorded_answer(function: Function, question: str) -> None:
    """A wrong config misses the cassette, so this check shares that requirement."""
    client, tools = replay_client("ps02_manual_loop"), CustomerSession("C007").tools()
    with capture() as expected:
        run_turn(client, [], question, tools)
    with capture() as sent:
        function(client, question, tools, lambda call: None)
    same_requests(sent, expected)


@check(_SIGNED)
def collect_messages(function: Function, scripts: Iterable[Sequence[int]], chatty: bool = False) -> None:
    for script in scripts:
        ordinary = _KEEPS_ALL if chatty else _SIGNED
        with requirement(_PARALLEL if max(script, default=0) > 1 else ordinary):
            _collect_messages(function, _Stage(script, chatty), len(script) + 1, chatty)


def _collect_messages(function: Function, stage: _Stage, requests: int, chatty: bool) -> None:
    executed = []

    def execute(call: types.FunctionCall) -> types.Part:
        executed.append(_order_id_in(call))
        return run_tool(call, stage.tools)

    with stopping(stage.given):
        messages = function(stage.client, stage.question, manual_config(stage.tools), execute)
    stage.reached_the_answer(requests)
    stage.sent_the_config()
    if executed != stage.order_ids:
        fail("도구는 받은 execute로 실행하세요. 호출마다 한 번씩 부릅니다.", stage.given, id="execute-not-used")
    sent = stage.model.requests[-1].messages
    with requirement(_KEEPS_ALL):
        if chatty and not all((message.parts or [])[0].text for message in sent[1::2]):
            fail(
                "모델의 메시지에서 글 조각이 빠졌습니다. 골라 담지 말고 통째로 붙이세요.",
                {"마지막 요청": sent},
                id="text-part-lost",
            )
        is_history = isinstance(messages, list) and all(isinstance(message, types.Content) for message in messages)
        if not is_history or list(map(describe, messages)) != [*map(describe, sent), stage.answer]:
            fail(
                "질문부터 모델의 답까지 모든 메시지를 리스트로 돌려주세요.",
                {**stage.given, "돌려준 값": messages},
                id="messages-not-all-returned",
            )


@check(_STOPS)
def answer_within(function: Function, give_up: str, cases: Iterable[tuple[Sequence[int], int]]) -> None:
    for script, max_steps in cases:
        stage = _Stage(script)
        stage.given["max_steps"] = max_steps
        with stopping(stage.given):
            answer = function(stage.client, stage.question, stage.tools, max_steps)
        requests, due = len(stage.model.requests), min(max_steps, len(script) + 1)
        seen = {**stage.given, "보낸 요청 수": requests, "돌려준 값": answer}
        is_near_the_limit = due == max_steps and abs(requests - due) <= 1  # off by one is a slip
        with requirement(_COUNTED if is_near_the_limit else _STOPS):
            _sent_as_many_as_due(requests, due, max_steps, seen)
            if len(script) < max_steps:
                _answered(answer, give_up, stage, seen)
            elif answer != give_up:
                fail("한도에 닿으면 GIVE_UP을 돌려주어야 합니다.", seen, id="giving-up-not-reported")
        with requirement(_LAST_CALLS):
            if requests >= due and len(stage.ran) > sum(script[: requests - 1]):
                fail(
                    "마지막 요청에서 받은 호출을 실행했습니다. 그 결과는 모델에 전할 수 없습니다.",
                    seen,
                    id="calls-run-at-limit",
                )


def _sent_as_many_as_due(requests: int, due: int, max_steps: int, seen: Details) -> None:
    if requests > max_steps:
        fail(
            "요청을 max_steps번보다 많이 보냈습니다. 요청을 세는 값이 어떻게 바뀌는지 따라가 보세요.",
            seen,
            id="too-many-requests",
        )
    if requests < due:
        fail(
            "한도가 남았는데 멈췄습니다. 도구 실행이 아니라 요청을 세고, max_steps번째 요청까지 보내세요.",
            seen,
            id="gave-up-early",
        )


def _answered(answer: object, give_up: str, stage: _Stage, seen: Details) -> None:
    stage.reached_the_answer(len(stage.model.requests))
    stage.sent_the_config()
    if answer == give_up:
        fail("답을 받고도 포기했습니다. 마지막 요청에서 온 답도 답입니다.", seen, id="last-answer-discarded")
    _is_the_answer(answer, stage)


@check(_NO_REPEATS)
def stops_repeating(function: Function, give_up: str, scripts: Iterable[Sequence[int]]) -> None:
    """The last reply of each script comes twice, well within the limit."""
    for script in scripts:
        stage, max_steps = _Stage(script, again=True), len(script) + 5
        given = {"응답마다의 도구 호출 수": [*script, script[-1], 0], "참고": "마지막 호출은 바로 앞의 것과 같습니다."}
        with stopping(given):
            answer = function(stage.client, stage.question, stage.tools, max_steps)
        if (answer, len(stage.model.requests), stage.ran) != (give_up, len(script) + 1, stage.order_ids):
            fail(
                "바로 앞 응답과 똑같은 호출이 오면 실행하지 말고 GIVE_UP을 돌려주세요. "
                "id는 매번 다르니 이름과 인자를 견주세요.",
                {**given, "실행한 주문": stage.ran, "돌려준 값": answer},
                id="repeated-call-not-stopped",
            )


@check(_NO_REPEATS)
def carries_on(function: Function, calls: Sequence[Call]) -> None:
    """The model sends `calls` one a reply, none the same as the one before, and then answers."""
    model, given = ScriptedModel(*calls, "답"), {"응답마다의 호출": [f"{call.name} {call.args}" for call in calls]}
    with stopping(given):
        answer = function(limited_client(model), "질문", _Stage([]).tools, len(calls) + 5)
    if answer != "답":
        fail(
            "되풀이가 아닌데 포기했습니다. 바로 앞 응답의 호출과 이름도 인자도 같을 때만 포기하세요.",
            {**given, "돌려준 값": answer},
            id="gave-up-early",
        )


@check(_HIDES)
def safe_outcome(function: Function, unknown: str, broken: str, cases: Iterable[object]) -> None:
    """A case is what the tool does: an exception to raise, or a value to return. With None, there is no such tool."""
    for case in cases:
        with requirement(_requirement_for(case)):
            _safe_outcome(function, unknown, broken, case)


def _requirement_for(case: object) -> str:
    if case is None or isinstance(case, KeyError):
        return _UNKNOWN
    return _TELLS_WHY if isinstance(case, ValueError) else _HIDES


@check(_NO_ARGS)
def outcome_without_args(function: Function, value: object) -> None:
    """The tool has no parameters, and returns `value`."""
    [call] = _calls([("get_membership", None)])
    given = {"call": _described(call)}
    with trying(given):
        actual = function(call, {"get_membership": lambda: value})
    if actual != {"result": value}:
        fail(
            "인자가 없는 호출은 args가 None일 수 있습니다. call.args or {}를 풀어서 넘기세요.",
            {**given, "기대한 값": {"result": value}, "실제 값": actual},
            id="missing-args-not-handled",
        )


def _safe_outcome(function: Function, unknown: str, broken: str, case: object) -> None:
    ran = []

    def look_up(order_id: str) -> object:
        ran.append(order_id)
        if isinstance(case, Exception):
            raise case
        return case

    [call] = _calls([("track_parcel" if case is None else "look_up", {"order_id": "O000001"})])
    given = {"call": describe_call(call), "도구가 내는 것": "(없는 도구)" if case is None else repr(case)}
    with trying(given):
        actual = function(call, {"look_up": look_up})
    got_another_argument = bool(ran) and ran[0] != "O000001"
    could_not_be_called = not ran and actual == {"error": broken}
    if case is not None and (got_another_argument or could_not_be_called):
        fail(
            _UNPACK.advice,
            {**given, "도구가 받은 order_id": ran[0] if ran else "(도구가 실행되지 않았습니다)"},
            id=_UNPACK.id,
        )
    expected, mistake = _right_outcome(case, actual, unknown, broken)
    if actual != expected:
        fail(mistake.advice, {**given, "기대한 값": expected, "실제 값": actual}, id=mistake.id)
    if len(ran) > 1:
        fail("도구를 두 번 이상 실행했습니다. 한 번 실행한 값을 변수에 담아 쓰세요.", given, id="tool-run-twice")


def _right_outcome(case: object, actual: object, unknown: str, broken: str) -> tuple[dict[str, object], Mistake]:
    """The response that `case` calls for, and the mistake if `actual` is not that."""
    if case is None:
        return {"error": unknown}, Mistake("unknown-tool-not-handled", "registry에 없는 이름에는 UNKNOWN을 돌려주세요.")
    if isinstance(case, ValueError):
        return {"error": str(case)}, Mistake(
            "error-message-not-passed-on", "ValueError의 문장은 str(error) 그대로 전하세요."
        )
    if not isinstance(case, Exception):
        return {"result": case}, Mistake("wrong-result-envelope", '성공하면 {"result": 도구가 돌려준 값}을 돌려주세요.')
    if actual == {"error": unknown}:
        advice = "도구 안에서 난 오류를 없는 도구로 착각했습니다. 이름은 따로 확인하세요."
        return {"error": broken}, Mistake("tool-error-taken-for-unknown-tool", advice)
    return {"error": broken}, Mistake(
        "internal-error-leaked", "ValueError가 아닌 오류는 내용을 숨기고 BROKEN만 전하세요."
    )


@check(_GUARDS)
def run_if_allowed(function: Function, my_order_ids: Sequence[str], calls: Calls, agrees: bool) -> None:
    for call in _calls(calls):
        cancelling = _GUARDS if "order_id" in (call.args or {}) else _NO_ORDER
        with requirement(cancelling if call.name == "cancel_order" else _OTHER_TOOLS):
            _run_if_allowed(function, my_order_ids, call, agrees)


def _run_if_allowed(function: Function, mine: Sequence[str], call: types.FunctionCall, agrees: bool) -> None:
    ran: list[str] = []
    asked: list[object] = []

    def cancel_order(order_id: str) -> str:
        ran.append(order_id)
        return "취소"

    def get_order_status(order_id: str) -> str:
        ran.append(order_id)
        return "배송중"

    def confirm(order_id: object) -> bool:
        asked.append(order_id)
        return agrees

    given = {"call": _described(call), "my_order_ids": list(mine), "confirm의 답": agrees}
    tools = [cancel_order, get_order_status]
    with trying(given):
        part = function(call.model_copy(deep=True), tools, list(mine), confirm)
    order_id, cancels = (call.args or {}).get("order_id"), call.name == "cancel_order"
    allowed = not cancels or (order_id in mine and agrees)
    if ran and not allowed:
        _cancelled_wrongly(order_id in mine, given)
    _asked_about([order_id] if cancels and order_id in mine else [], asked, given)
    if allowed:
        _ran_once(part, call, tools, len(ran), given)
    else:
        with requirement(_REFUSAL):
            _refused(part, call, given)


def _ran_once(part: object, call: types.FunctionCall, tools: Sequence[Function], runs: int, given: Details) -> None:
    if runs != 1:
        fail(
            "막을 이유가 없는 호출은 한 번 실행해야 합니다.",
            {**given, "실행 횟수": runs},
            id="allowed-call-not-run-once",
        )
    result = _result_in(part, given)
    _answers_the_call(result, call, given)
    if part != run_tool(call, tools):
        fail(
            "실행한 호출에는 run_tool이 만든 조각을 그대로 돌려주세요.",
            {**given, "실제 response": result.response},
            id="wrong-result-value",
        )


def _refused(part: object, call: types.FunctionCall, given: Details) -> None:
    result = _result_in(part, given)
    _answers_the_call(result, call, given)
    if not (result.response or {}).get("error"):
        fail(
            '거절한 호출의 response에는 "error" 키에 이유를 적으세요.',
            {**given, "실제 response": result.response},
            id="error-result-missing",
        )


def _cancelled_wrongly(is_mine: bool, given: Details) -> None:
    advice = "주문을 취소했습니다. 검사는 실행하기 전에 해야 합니다."
    if is_mine:
        fail(f"고객이 동의하지 않은 {advice}", given, id="cancelled-without-consent")
    fail(f"이 고객의 것이 아닌 {advice}", given, id="owner-not-checked")


def _asked_about(expected: list[object], asked: list[object], given: Details) -> None:
    if expected and not asked:
        fail(
            "고객에게 묻지 않았습니다. confirm은 함수이니 confirm(order_id)처럼 불러서 답을 받으세요.",
            given,
            id="confirmation-skipped",
        )
    with requirement(_ASKS_ONCE):
        if asked != expected:
            fail(
                "confirm(order_id)는 이 고객의 주문을 취소할 때만 한 번 부릅니다.",
                {**given, "물어본 것": asked},
                id="confirmation-needless",
            )


def _calls(calls: Calls) -> list[types.FunctionCall]:
    return [types.FunctionCall(id=f"call-{i}", name=name, args=args) for i, (name, args) in enumerate(calls, 1)]


def _described(call: types.FunctionCall) -> str:
    return describe_call(call) + (" (args가 None)" if call.args is None else "")


def _result_in(part: object, given: Details) -> types.FunctionResponse:
    if not isinstance(part, types.Part) or not (result := part.function_response):
        fail(
            "어떤 호출에든 Part.from_function_response로 만든 조각이 필요합니다.",
            {**given, "실제 값": part},
            id="result-part-missing",
        )
    return result


def _answers_the_call(result: types.FunctionResponse, call: types.FunctionCall, given: Details) -> None:
    if not result.id:
        fail("도구 결과에 호출의 id가 빠졌습니다.", given, id="result-id-missing")
    if (result.name, result.id) != (call.name, call.id):
        seen = {**given, "기대한 것": (call.name, call.id), "실제": (result.name, result.id)}
        fail("도구 결과의 name과 id는 같은 자리의 도구 호출과 같아야 합니다.", seen, id="result-mismatched")


def _is_the_answer(answer: object, stage: _Stage) -> None:
    if answer != stage.answer:
        fail(
            "마지막 응답의 글(response.text)을 돌려주세요.",
            {"기대한 값": stage.answer, "돌려준 값": answer},
            id="answer-not-returned",
        )
