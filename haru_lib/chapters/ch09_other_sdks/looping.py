"""Checks of `chat_turn`, the tool loop in OpenAI's format."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

import openai

from haru_lib.chapters.ch09_other_sdks.conversions import PARALLEL, what_is_special
from haru_lib.chapters.ch09_other_sdks.formats import ASIDE, TOOL_NAMES, Lookup, Message, openai_history, steps_of
from haru_lib.chapters.ch09_other_sdks.stage import (
    CALLS_UNSEEN,
    EMPTY_CALLS,
    always_saying_stop,
    as_dicts,
    call_with_copy,
    declaration,
    limited_openai_client,
    listing,
    look_up,
    parsed,
    with_empty_calls,
)
from haru_lib.chat import SYSTEM
from haru_lib.checks.core import (
    CheckFailed,
    Details,
    Function,
    check,
    fail,
    has_failed,
    is_recording,
    replay_backend,
    requirement,
    share_for,
)
from haru_lib.checks.order import is_reordered
from haru_lib.model import Call, ScriptedModel
from haru_lib.model.openai_sdk import make_openai_client
from haru_lib.model.scripted import Cut, Step
from haru_lib.model.wire import Backend, Reply, Request
from haru_lib.shop import CustomerSession

CASSETTE = "ps09_other_sdks"

_WHOLE_REPLIES = "모델의 메시지는 마지막 답까지 받은 그대로, 딕셔너리로 넣습니다."
_AS_JSON = "도구 결과를 JSON 문자열로 보냅니다."
_SIGNATURE = {"google": {"thought_signature": "/3NpZ25lZA=="}}


@check("인자를 풀어 도구를 부르고 서명을 돌려보내서, 도구 루프가 끝까지 돕니다.")
def chat_turn(function: Function, shape: str) -> None:
    history = openai_history("")
    declarations = [declaration(name, "주문을 조회합니다.", "order_id") for name in TOOL_NAMES]
    for number, kind in enumerate(shape, 1):
        steps = steps_of(kind, number)
        model, lookups = _model_calling(steps, kind == "m", f"답 {number}"), [it for step in steps for it in step]
        ran: list[tuple[str, object]] = []
        functions = {name: partial(look_up, ran, name) for name in TOOL_NAMES}
        given = {"messages": listing(history), "모델이 할 호출": [[it.name for it in step] for step in steps]}
        call = partial(function, limited_openai_client(model))
        with share_for(_WHOLE_REPLIES if kind == "m" else what_is_special(kind)):
            with _naming_a_lone_call(ran, given):
                returned = call_with_copy(call, given, history, f"질문 {number}", declarations, functions)
            new = _as_history(returned, given)
            _ran_in_turn(ran, lookups, given)
            _whole_turn_returned(new, history, number, model, lookups, {**given, "돌려준 이력": listing(new)})
            history = new


@contextmanager
def _naming_a_lone_call(ran: Sequence[object], given: Details) -> Iterator[None]:
    try:
        yield
    except CheckFailed as failure:
        if failure.misconception == "results-miscounted" and len(ran) == 1:
            advice = "한꺼번에 온 호출 가운데 하나만 실행해서 모델이 요청을 거절했습니다. tool_calls를 모두 도세요."
            fail(advice, {**given, "실행한 도구": ran}, id="only-one-call-run")
        raise


def _as_history(result: object, given: Details) -> list[Message]:
    """The SDK sends its own message objects too, so a loop that keeps them still runs, and loses one share."""
    if isinstance(result, list) and any(isinstance(message, openai.BaseModel) for message in result):
        with requirement(_WHOLE_REPLIES):
            as_dicts(result, given)
        result = [message.to_dict() if isinstance(message, openai.BaseModel) else message for message in result]
    return [_with_plain_calls(message, given) for message in as_dicts(result, given)]


def _with_plain_calls(message: Message, given: Details) -> Message:
    """`dict(reply)` leaves the calls as the SDK's objects."""
    calls = message.get("tool_calls")
    if not isinstance(calls, list) or not any(isinstance(call, openai.BaseModel) for call in calls):
        return message
    with requirement(_WHOLE_REPLIES):
        advice = "tool_calls 안에 SDK 객체가 남았습니다. 모델의 메시지는 to_dict()로 속까지 딕셔너리로 바꾸세요."
        fail(advice, {**given, "이력에 넣은 tool_calls": calls}, id="messages-not-converted")
    return {**message, "tool_calls": [call.to_dict() if isinstance(call, openai.BaseModel) else call for call in calls]}


def _model_calling(steps: list[list[Lookup]], chatty: bool, answer: str) -> ScriptedModel:
    script: list[Step] = []
    for step in steps:
        calls = [Call(it.name, it.args) for it in step]
        script.append([ASIDE, *calls] if chatty else [*calls])
    return ScriptedModel(*script, answer)


def _ran_in_turn(ran: list[tuple[str, object]], lookups: list[Lookup], given: Details) -> None:
    due, seen = [(it.name, it.order_id) for it in lookups], {**given, "실행한 도구": ran}
    if is_reordered(ran, due):
        fail("도구를 실행한 순서가 다릅니다. tool_calls에 든 차례대로 실행하세요.", seen, id="calls-out-of-order")
    if ran != due:
        fail("호출마다 그 인자를 풀어서 도구를 한 번씩 실행하세요.", seen, id="calls-not-run-once-each")


def _whole_turn_returned(
    new: list[Message], history: list[Message], number: int, model: ScriptedModel, lookups: list[Lookup], seen: Details
) -> None:
    sent = (model.requests[-1].chat or {}).get("messages") if model.requests else None
    if new[: len(history) + 1] != [*history, {"role": "user", "content": f"질문 {number}"}] or not sent:
        fail("받은 이력과 새 질문으로 시작하는 이력을 모델에 보내고, 또 돌려주세요.", seen, id="request-incomplete")
    if new[:-1] != sent or (new[-1]["role"], new[-1].get("content")) != ("assistant", f"답 {number}"):
        fail(
            "돌려준 이력에는 마지막 요청의 메시지 전부와 모델의 답이 있어야 합니다.",
            seen,
            id="messages-not-all-returned",
        )
    results = [parsed(message["content"]) for message in new[len(history) :] if message["role"] == "tool"]
    _sent_as_json(results, lookups, seen)


def _sent_as_json(results: Sequence[object], lookups: list[Lookup], seen: Details) -> None:
    with requirement(_AS_JSON):
        if results and results == [{"result": it.result} for it in lookups]:
            advice = '{"result": 값}에 담는 것은 Gemini 형식입니다. 여기서는 도구가 돌려준 값만 JSON으로 바꿔 보내세요.'
            fail(advice, seen, id="wrong-result-envelope")
        _no_value_dropped(results, lookups, seen)
        if is_reordered(results, [it.result for it in lookups]):
            fail(
                "도구 결과의 순서가 호출한 순서와 다릅니다. 실행한 차례대로 붙이세요.", seen, id="results-out-of-order"
            )
        if results != [it.result for it in lookups]:
            fail(
                "도구가 돌려준 값을 그대로 json.dumps로 바꿔 보내세요. str()은 JSON이 아닙니다.",
                seen,
                id="result-not-json",
            )


def _no_value_dropped(results: Sequence[object], lookups: list[Lookup], seen: Details) -> None:
    for result, lookup in zip(results, lookups, strict=False):
        if isinstance(result, dict) and "order_id" in result and set(result) < set(lookup.result):
            advice = "None(null)이나 False도 값입니다. 인자와 결과에서 빼지 말고 그대로 넘기세요."
            fail(advice, {**seen, "호출의 인자": lookup.args, "보낸 도구 결과": result}, id="empty-value-dropped")


@check(_WHOLE_REPLIES)
def keeps_replies_whole(function: Function, aside: str) -> None:
    """The model says `aside` as it calls a tool, and then signs its answer."""
    model = ScriptedModel([aside, Call(TOOL_NAMES[0], {"order_id": "O000001"})], "답")

    def signing(request: Request) -> Reply:
        reply = model(request).as_asked(request)
        match reply.body:
            case {"choices": [{"message": dict(message), "finish_reason": "stop"}]}:
                message["extra_content"] = _SIGNATURE
        return reply

    given = {"호출과 함께 온 글": aside}
    said = [message for message in _one_turn(function, signing, [], given) if message["role"] == "assistant"]
    if said[0].get("content") != aside:
        advice = "호출과 함께 온 글이 이력에서 빠졌습니다. 모델의 메시지는 to_dict()로 통째로 넣으세요."
        fail(advice, {**given, "이력에 넣은 메시지": said[0]}, id="text-part-lost")
    if said[-1].get("extra_content") != _SIGNATURE:
        advice = "마지막 답에도 서명(extra_content)이 올 수 있습니다. 새로 만들지 말고 to_dict()로 통째로 넣으세요."
        fail(advice, {"이력에 넣은 답": said[-1]}, id="answer-rebuilt")


@check(PARALLEL)
def runs_equal_calls(function: Function) -> None:
    calls: list[str | Call] = [Call(TOOL_NAMES[0], {"order_id": "O000001"})] * 2
    ran: list[tuple[str, object]] = []
    given = {"모델이 할 호출": calls}
    _one_turn(function, ScriptedModel(calls, "답"), ran, given)
    if len(ran) != len(calls):
        advice = "이름과 인자가 같은 호출도 저마다 한 번씩 실행하세요."
        fail(advice, {**given, "실행한 도구": ran}, id="calls-not-run-once-each")


@check(_WHOLE_REPLIES)
def keeps_blanks(function: Function) -> None:
    """Twice in a row the model makes a call without text or arguments. The tool's first result is empty."""
    results: list[Message] = [{}, {"count": 0}]
    pending, name = list(results), "count_orders"
    declarations = [{"type": "function", "function": {"name": name, "description": "주문의 수를 셉니다."}}]
    given = {"모델이 차례로 할 호출": [f"{name}()"] * 2, "도구가 차례로 돌려줄 값": results}
    call = partial(function, limited_openai_client(ScriptedModel(Call(name), Call(name), "답")))
    functions = {name: lambda: pending.pop(0) if pending else results[-1]}
    messages = _as_history(call_with_copy(call, given, openai_history(""), "질문", declarations, functions), given)
    with requirement(PARALLEL if pending else _AS_JSON):  # a skipped call costs what it does in `runs_equal_calls`
        sent = [message["content"] for message in messages if message["role"] == "tool"]
        if list(map(parsed, sent)) != results:
            advice = "보낸 도구 결과가 다릅니다. 같은 호출도 다시 실행하는지, 빈 딕셔너리도 그대로 보내는지 확인하세요."
            fail(advice, {**given, "보낸 도구 결과": sent}, id="result-not-as-returned")
    for message in messages:
        if message.get("tool_calls") and message.get("content") is not None:
            advice = '글 없이 온 호출의 content가 달라졌습니다. None을 "" 같은 글로 바꾸지 말고 그대로 두세요.'
            fail(advice, {"이력에 넣은 content": repr(message["content"])}, id="none-turned-into-text")


@check(_WHOLE_REPLIES)
def ends_without_calls(function: Function) -> None:
    """The answer is cut off, and then it comes with an empty list of calls. Last, a call looks like an end."""
    if has_failed():
        return
    if not _ends_at_once(function, ScriptedModel(Cut("답"), repeat=True)):
        advice = "끊긴 답도 마지막 답입니다. 끝낼지는 finish_reason이 아니라 호출이 있는지로 정하세요."
        fail(advice, {"답의 finish_reason": "length"}, id="cut-answer-not-final")
    if not _ends_at_once(function, with_empty_calls(ScriptedModel("답", repeat=True))):
        fail(EMPTY_CALLS.advice, {"답의 tool_calls": []}, id=EMPTY_CALLS.id)
    calling = ScriptedModel(Call(TOOL_NAMES[0], {"order_id": "O000001"}), "답")
    given = {"호출이 든 메시지의 finish_reason": "stop"}
    if _one_turn(function, always_saying_stop(calling), [], given)[-1].get("content") != "답":
        fail(CALLS_UNSEEN.advice, given, id=CALLS_UNSEEN.id)


def _ends_at_once(function: Function, backend: Backend) -> bool:
    with suppress(CheckFailed):
        return [message.get("content") for message in _one_turn(function, backend, [], {})[-2:]] == ["질문", "답"]
    return False


def _one_turn(function: Function, backend: Backend, ran: list[tuple[str, object]], given: Details) -> list[Message]:
    name = TOOL_NAMES[0]
    declarations, functions = [declaration(name, "주문을 조회합니다.", "order_id")], {name: partial(look_up, ran, name)}
    call = partial(function, limited_openai_client(backend))
    return _as_history(call_with_copy(call, given, openai_history(""), "질문", declarations, functions), given)


@check("녹음된 대화를 그대로 재생합니다.")
def recorded_chat(function: Function, questions: Sequence[str]) -> None:
    if has_failed():
        return
    client = (
        make_openai_client("record", CASSETTE) if is_recording() else limited_openai_client(replay_backend(CASSETTE))
    )
    declarations = [declaration("search_products", "상품을 이름으로 검색해 가격과 재고를 조회합니다.", "query")]
    functions = {"search_products": CustomerSession("C007").search_products}
    history = openai_history("", SYSTEM)
    for question in questions:
        given = {"질문": question}
        history = _as_history(
            call_with_copy(partial(function, client), given, history, question, declarations, functions), given
        )
    if [message["content"] for message in history if message["role"] == "user"] != list(questions):
        fail("돌려준 이력에 질문이 한 번씩 있어야 합니다.", {"돌려준 이력": listing(history)}, id="replay-differs")
