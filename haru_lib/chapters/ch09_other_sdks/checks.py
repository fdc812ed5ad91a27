"""Checks for the assignment of chapter 9. Histories are given as shapes: see `formats`."""

import copy
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any

import openai
from google.genai import types

from haru_lib.chapters.ch09_other_sdks.formats import (
    ASIDE,
    TOOL_NAMES,
    Message,
    gemini_history,
    openai_history,
    openai_turns,
    steps_of,
)
from haru_lib.chat import SYSTEM
from haru_lib.checks.core import attempted, check, fail, is_recording, replay_backend
from haru_lib.checks.runaway import PATIENCE, Runaway, limited_client, stopping
from haru_lib.model import Call, ScriptedModel, rules
from haru_lib.model.openai_sdk import make_openai_client, openai_client_for
from haru_lib.model.scripted import Step
from haru_lib.model.wire import Backend, Reply, Request, text_of
from haru_lib.shop import CustomerSession

Function = Callable[..., Any]
Details = Mapping[str, object]

CASSETTE = "ps09_other_sdks"

_REFUSALS = {
    "thought_signature": "모델의 메시지에서 서명(extra_content)이 빠졌습니다. 받은 메시지를 통째로 넣으세요.",
    rules.WRONG_COUNT: '호출마다 "tool" 메시지가 하나씩 있어야 합니다.',
    rules.ORPHAN_RESULT: '"tool" 메시지 앞에 그 호출이 든 모델의 메시지가 없습니다.',
    rules.WRONG_PARTNER: "tool_call_id가 호출의 id와 다릅니다.",
    ".content'": "content는 문자열이어야 합니다. 도구 결과는 json.dumps로 바꾸세요.",
}


@check("예측이 맞았습니다.")
def count_prediction(predictions: Mapping[str, object], shapes: Sequence[str]) -> None:
    if not isinstance(predictions, Mapping) or not set(shapes) <= set(predictions):
        fail("딕셔너리의 키는 그대로 두고 ... 자리만 채우세요.")
    attempted(*(predictions[shape] for shape in shapes))
    for shape in shapes:
        predicted, actual = predictions[shape], len(openai_history(shape))
        given = {f'"{shape}"의 예측': repr(predicted)}
        if not isinstance(predicted, int):
            fail("예측은 정수로 적으세요.", given)
        if predicted < actual:
            fail("빠뜨린 메시지가 있습니다. 시스템 지시와 도구 결과가 어디에 담기는지 보세요.", given)
        if predicted > actual:
            fail("나뉘지 않는 메시지를 나눠 셌습니다. 모델의 메시지 하나는 옮겨도 하나입니다.", given)


@check("OpenAI 형식으로 바르게 옮깁니다.")
def to_openai(function: Function, shapes: Iterable[str], system: str) -> None:
    for shape in shapes:
        given = {"history": gemini_history(shape)}
        actual = _dicts(_call(function, given, gemini_history(shape), system), given)
        expected = openai_history(shape, system)
        seen = {**given, "기대한 결과": _listing(expected), "실제 결과": _listing(actual)}
        roles, wanted = [message["role"] for message in actual], [message["role"] for message in expected]
        if actual[:1] != expected[:1]:
            fail('첫 메시지는 받은 system을 담은 "system" 메시지여야 합니다.', seen)
        if "model" in roles:
            fail('OpenAI 형식에서 모델의 role은 "assistant"입니다.', seen)
        if roles.count("tool") != wanted.count("tool"):
            fail('도구 결과는 하나마다 "tool" 메시지 하나가 됩니다.', seen)
        if roles != wanted:
            fail('메시지의 수나 순서가 다릅니다. 모델의 메시지 하나는 "assistant" 메시지 하나입니다.', seen)
        for ours, theirs in zip(expected, actual, strict=True):
            _same_message(ours, theirs)


def _same_message(expected: Message, actual: Message) -> None:
    seen = {"기대한 메시지": expected, "실제 메시지": actual}
    if expected["role"] == "tool":
        if actual.get("tool_call_id") != expected["tool_call_id"]:
            fail("tool_call_id에는 그 결과의 id를 넣으세요.", seen)
        if _parsed(actual.get("content")) != json.loads(expected["content"]):
            fail("도구 결과의 content는 response를 json.dumps로 바꾼 문자열이어야 합니다.", seen)
        return
    if (actual.get("content") or None) != expected["content"]:
        fail("메시지의 글이 다릅니다. 호출과 함께 온 글도 content에 담으세요.", seen)
    calls = actual.get("tool_calls")
    if "tool_calls" not in expected and calls is not None:
        fail("호출이 없는 메시지에는 tool_calls를 넣지 마세요.", seen)
    if list(map(_read_call, calls or [])) != list(map(_read_call, expected.get("tool_calls", []))):
        if any((call := _read_call(item)) and call[2] is None for item in calls or []):
            fail("arguments는 인자를 json.dumps로 바꾼 문자열이어야 합니다.", seen)
        fail("tool_calls가 다릅니다. 호출마다 id, type, function(name, arguments)을 담으세요.", seen)


def _read_call(call: object) -> tuple[object, object, object] | None:
    match call:
        case {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}:
            return call_id, name, _parsed(arguments)
    return None


@check("Gemini 형식으로 바르게 옮깁니다.")
def to_gemini(function: Function, shapes: Iterable[str], systems: Sequence[str | None]) -> None:
    for shape, system in product(shapes, systems):
        messages, expected = openai_history(shape, system), gemini_history(shape)
        given = {"messages": _listing(messages)}
        result = _call(function, given, messages)
        if not (isinstance(result, tuple | list) and len(result) == 2 and isinstance(result[1], list)):
            fail("시스템 지시와 이력을 (system, history)로 돌려주세요.", {**given, "돌려준 값": result})
        history = result[1]
        if not all(isinstance(message, types.Content) for message in history):
            fail("history는 types.Content의 리스트여야 합니다.", {**given, "실제 history": history})
        seen = {**given, "기대한 history": expected, "실제 history": history}
        if result[0] != system:
            fail("system은 시스템 지시의 글이고, 없으면 None입니다.", {**given, "실제 system": repr(result[0])})
        if any(message.role not in ("user", "model") for message in history):
            fail('Gemini 형식의 role은 "user"와 "model"뿐입니다. 시스템 지시는 이력에 넣지 않습니다.', seen)
        ours, theirs = [_contents(message) for message in expected], [_contents(message) for message in history]
        if [len(it["results"]) for it in ours if it["results"]] != [
            len(it["results"]) for it in theirs if it["results"]
        ]:
            fail('잇따른 "tool" 메시지의 결과만, 그리고 그 전부를 메시지 하나에 모으세요.', seen)
        if [message.role for message in history] != [message.role for message in expected]:
            fail("메시지의 수나 role이 다릅니다.", seen)
        for field, advice in {
            "text": "메시지의 글이 다릅니다. 호출과 함께 온 글도 옮기세요.",
            "calls": "호출의 id, name, args가 다릅니다.",
            "results": "결과의 id, name, response가 다릅니다. name은 tool_call_id가 같은 호출에서 찾으세요.",
            "blank": "아무것도 들지 않은 Part가 있습니다. content가 None이면 글의 Part를 만들지 마세요.",
        }.items():
            for want, got in zip(ours, theirs, strict=True):
                if want[field] != got[field]:
                    fail(advice, {**given, "기대한 값": want[field], "실제 값": got[field]})


def _contents(message: types.Content) -> dict[str, Any]:
    parts = message.parts or []
    return {
        "text": "".join(part.text or "" for part in parts),
        "calls": [(call.id, call.name, call.args) for part in parts if (call := part.function_call)],
        "results": [(it.id, it.name, it.response) for part in parts if (it := part.function_response)],
        "blank": sum(not part.model_dump(exclude_none=True) for part in parts),
    }


@check("짝 없는 도구 결과에는 ValueError를 냅니다.")
def refuses_orphan(function: Function, shape: str) -> None:
    """The last message that holds calls is taken out."""
    messages = openai_history(shape)
    del messages[max(index for index, message in enumerate(messages) if "tool_calls" in message)]
    given = {"messages": _listing(messages)}
    try:
        function(messages)
    except ValueError:
        return
    except KeyError:
        given["대신 난 오류"] = "KeyError"
    fail("tool_call_id에 맞는 호출이 없으면 ValueError를 내야 합니다.", given)


@check("시스템 지시와 최근 턴을 남깁니다.")
def trim_chat(function: Function, shapes: Iterable[str], limits: Sequence[int], system_counts: Sequence[int]) -> None:
    for count, shape, limit in product(system_counts, shapes, limits):
        system = [{"role": "system", "content": f"지시 {number}"} for number in range(1, count + 1)]
        messages = [*system, *openai_history(shape, None)]
        given = {"messages": _listing(messages), "max_turns": limit}
        kept = _dicts(_call(function, given, messages, limit), given)
        recent = [message for turn in openai_turns(shape)[max(0, len(shape) - limit) :] for message in turn]
        seen = {**given, "기대한 결과": _listing([*system, *recent]), "실제 결과": _listing(kept)}
        rest = kept[count:]
        if kept[:count] != system:
            fail("맨 앞의 시스템 지시를 모두 남겨야 합니다.", seen)
        if any(message["role"] == "system" for message in rest):
            fail("시스템 지시가 두 번 들어갔습니다. 자를 것이 없을 때를 살펴보세요.", seen)
        if rest and rest[0]["role"] != "user":
            fail('턴의 중간을 잘랐습니다. 턴은 "user" 메시지에서 시작합니다.', seen)
        if rest != recent and not count and rest[:1] == messages[:1] and rest[1:] == recent:
            fail("첫 메시지가 시스템 지시가 아닐 수도 있습니다. role을 확인하세요.", seen)
        if rest and limit == 0:
            fail("max_turns가 0이면 시스템 지시만 남깁니다. -0은 0과 같다는 점을 조심하세요.", seen)
        if rest != recent:
            fail("남긴 턴이 다릅니다. 최근 max_turns턴을 남기고, 모자라면 전부 남기세요.", seen)


@check("도구 루프가 끝까지 돕니다.")
def chat_turn(function: Function, shape: str) -> None:
    history = openai_history("")
    declarations = [_declaration(name, "주문을 조회합니다.", "order_id") for name in TOOL_NAMES]
    for number, kind in enumerate(shape, 1):
        steps = steps_of(kind, number)
        aside: list[str | Call] = [ASIDE] * (kind == "m")
        script: list[Step] = [[*aside, *(Call(it.name, it.args) for it in step)] for step in steps]
        model, lookups = ScriptedModel(*script, f"답 {number}"), [it for step in steps for it in step]
        ran: list[tuple[str, object]] = []
        functions = {name: partial(_look_up, ran, name) for name in TOOL_NAMES}
        given = {"messages": _listing(history), "모델이 할 호출": [[it.name for it in step] for step in steps]}
        call = partial(function, _client(model))
        new = _dicts(_call(call, given, history, f"질문 {number}", declarations, functions), given)
        seen = {**given, "돌려준 이력": _listing(new)}
        if ran != [(it.name, it.order_id) for it in lookups]:
            fail("호출마다 그 인자를 풀어서 도구를 한 번씩 실행하세요.", {**given, "실행한 도구": ran})
        sent = (model.requests[-1].chat or {}).get("messages") if model.requests else None
        if new[: len(history) + 1] != [*history, {"role": "user", "content": f"질문 {number}"}] or not sent:
            fail("받은 이력과 새 질문으로 시작하는 이력을 모델에 보내고, 또 돌려주세요.", seen)
        if new[:-1] != sent or (new[-1]["role"], new[-1].get("content")) != ("assistant", f"답 {number}"):
            fail("돌려준 이력에는 마지막 요청의 메시지 전부와 모델의 답이 있어야 합니다.", seen)
        results = [_parsed(message["content"]) for message in new[len(history) :] if message["role"] == "tool"]
        if results != [it.result for it in lookups]:
            fail("도구가 돌려준 값을 그대로 json.dumps로 바꿔 보내세요. str()은 JSON이 아닙니다.", seen)
        history = new


def _look_up(ran: list[tuple[str, object]], name: str, /, order_id: object) -> Message:
    ran.append((name, order_id))
    if len(ran) > PATIENCE:
        raise Runaway("루프가 멈추지 않고 도구를 계속 실행합니다. 끝나는 조건을 확인하세요.")
    return {"order_id": order_id, "status": "배송중"}


@check("녹음된 대화를 그대로 재생합니다.")
def recorded_chat(function: Function, questions: Sequence[str]) -> None:
    client = make_openai_client("record", CASSETTE) if is_recording() else _client(replay_backend(CASSETTE))
    declarations = [_declaration("search_products", "상품을 이름으로 검색해 가격과 재고를 조회합니다.", "query")]
    functions = {"search_products": CustomerSession("C007").search_products}
    history = openai_history("", SYSTEM)
    for question in questions:
        given = {"질문": question}
        history = _dicts(_call(partial(function, client), given, history, question, declarations, functions), given)
    if [message["content"] for message in history if message["role"] == "user"] != list(questions):
        fail("돌려준 이력에 질문이 한 번씩 있어야 합니다.", {"돌려준 이력": _listing(history)})


@check("담당에게 넘기고 새 이력을 돌려줍니다.")
def supervise(function: Function, turns: Sequence[Sequence[str]]) -> None:
    """Each turn lists the hand-off tools that the model calls in it."""
    history: list[Message] = []
    for number, names in enumerate(turns, 1):
        asked = {"role": "user", "content": f"질문 {number}"}
        handed = [(name, f"고쳐 쓴 질문 {number}-{index}") for index, name in enumerate(names, 1)]
        calls: list[str | Call] = [Call(name, {"question": text}) for name, text in handed]
        model = ScriptedModel(calls or f"감독의 답 {number}")
        heard: list[tuple[str, str, object]] = []
        agents = {name: partial(_agent, heard, name) for name in ("ask_order_agent", "ask_product_agent")}
        given = {"history": _listing(history), "question": asked["content"], "모델이 할 호출": handed}
        new = _dicts(_call(partial(function, _client(model)), given, history, asked["content"], agents), given)
        sent = model.requests[0].chat if model.requests else None
        if not sent or sent["messages"] != [{"role": "system", "content": SYSTEM}, *history, asked]:
            fail("요청에는 시스템 지시, history, 새 질문을 차례로 실으세요.", given)
        if {declared["name"] for declared in model.requests[0].declarations} != set(agents):
            fail("요청에 tools=HANDOFFS를 주세요.", given)
        if [name for name, _, _ in heard] != list(names):
            fail("모델이 부른 담당을 모두 차례대로 한 번씩 부르세요.", {**given, "부른 담당": [it[0] for it in heard]})
        if [(name, text) for name, text, _ in heard] != handed:
            fail("담당에게는 호출의 question 인자를 넘기세요.", {**given, "넘긴 질문": [it[1] for it in heard]})
        if any(shown != history for _, _, shown in heard):
            fail("담당에게는 받은 history를 그대로 보여 주세요. 새 질문은 따로 넘깁니다.", given)
        answer = "\n".join(_answer(text) for _, text in handed) or f"감독의 답 {number}"
        expected = [*history, asked, {"role": "assistant", "content": answer}]
        seen = {**given, "기대한 결과": _listing(expected), "실제 결과": _listing(new)}
        if new[:-1] != expected[:-1]:
            fail("새 이력은 history, 고객이 한 말 그대로, 답으로만 이루어집니다.", seen)
        if new[-1]["role"] != "assistant":
            fail('OpenAI 형식에서 답의 role은 "assistant"입니다.', seen)
        if {name: value for name, value in new[-1].items() if value is not None} != expected[-1]:
            fail("마지막 메시지는 담당의 답을 줄바꿈으로 이은 것이고, 담당이 없으면 모델의 글입니다.", seen)
        history = expected


def _agent(heard: list[tuple[str, str, object]], name: str, /, history: object, question: str) -> str:
    heard.append((name, question, copy.deepcopy(history)))
    return _answer(question)


def _answer(question: str) -> str:
    return f"{question}의 답"


@check("대화 스레드마다 따로 기억합니다.")
def make_chat(function: Function, visits: Sequence[tuple[str, str]]) -> None:
    """Each visit is a customer and a thread."""
    from haru_lib.model.langchain_sdk import make_langchain_model  # slow to load, and only this check needs it

    model = ScriptedModel(*(f"답 {number}" for number in range(1, len(visits) + 1)))
    with stopping({}):
        chat = function(make_langchain_model(limited_client(model)))
    if not callable(chat):
        fail("make_chat은 chat 함수를 돌려줘야 합니다.", {"돌려준 값": chat})
    for number, (customer, thread) in enumerate(visits, 1):
        given = {"질문 1부터의 (고객, thread_id)": list(visits[:number])}
        with stopping(given):
            answer = chat(customer, thread, f"질문 {number}")
        if answer != f"답 {number}":
            fail("chat은 모델의 마지막 답을 문자열로 돌려줘야 합니다.", {**given, "돌려준 값": answer})
        sent = [text_of(content) for content in model.requests[-1].contents]
        earlier = dict(enumerate(visits[: number - 1], 1))
        own = [f"{word} {n}" for n, visit in earlier.items() if visit == (customer, thread) for word in ("질문", "답")]
        expected, carried = [*own, f"질문 {number}"], [visit for n, visit in earlier.items() if f"질문 {n}" in sent]
        seen = {**given, "기대한 요청": expected, "실제 요청": sent}
        if any(other != customer for other, _ in carried):
            fail("다른 고객의 대화가 요청에 실렸습니다. thread_id만으로는 고객을 가릴 수 없습니다.", seen)
        if any(other != thread for _, other in carried):
            fail("같은 고객의 다른 대화 스레드가 요청에 실렸습니다.", seen)
        if set(expected) - set(sent):
            fail("앞선 대화를 잊었습니다. 체크포인터가 질문마다 새로 만들어지지 않는지 보세요.", seen)
        if sent != expected:
            fail("요청에 군더더기가 실렸습니다. 체크포인터가 있으면 새 질문만 넘기세요.", seen)
        if model.requests[-1].system != SYSTEM:
            fail("시스템 지시는 SYSTEM 그대로 두세요.", given)


def _client(backend: Backend) -> openai.OpenAI:
    requests: list[Request] = []

    def answer(request: Request) -> Reply:
        requests.append(request)
        if len(requests) > PATIENCE:
            raise Runaway("루프가 멈추지 않고 요청을 계속 보냅니다. 끝나는 조건을 확인하세요.")
        return backend(request)

    return openai_client_for(answer)


def _declaration(name: str, description: str, parameter: str) -> Message:
    schema = {"type": "object", "properties": {parameter: {"type": "string"}}, "required": [parameter]}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": schema}}


def _call(function: Function, given: Details, history: list[Any], *others: object) -> Any:
    """Call the student's function with a copy of `history`, which it must neither change nor return."""
    theirs = copy.deepcopy(history)
    with stopping(given):
        try:
            result = function(theirs, *others)
        except openai.BadRequestError as error:
            causes = [cause for sign, cause in _REFUSALS.items() if sign in error.message]
            fail(" ".join(["모델이 요청을 거절했습니다.", *causes[:1]]), {**given, "모델의 오류": error.message})
        except TypeError as error:
            if "must be a mapping, not str" not in str(error):
                raise
            fail("arguments는 딕셔너리가 아니라 JSON 문자열입니다. json.loads로 푸세요.", given)
    if theirs != history or result is theirs:
        fail("받은 리스트는 바꾸지도 그대로 돌려주지도 말고, 새 리스트를 만드세요.", given)
    return result


def _dicts(result: object, given: Details) -> list[Message]:
    if isinstance(result, list) and any(isinstance(message, openai.BaseModel) for message in result):
        fail("모델의 메시지는 to_dict()로 딕셔너리로 바꿔서 넣으세요.", given)
    if not isinstance(result, list) or not all(isinstance(message, dict) and "role" in message for message in result):
        fail("role이 든 딕셔너리의 리스트를 돌려주세요.", {**given, "돌려준 값": result})
    return result


def _parsed(text: Any) -> Any:
    """None for what is not JSON text."""
    try:
        return json.loads(text)
    except (TypeError, ValueError):
        return None


def _listing(messages: Sequence[Message]) -> str:
    def line(message: Message) -> str:
        calls = f" (호출 {len(message['tool_calls'])}개)" if message.get("tool_calls") else ""
        return f"{message['role']}: {' / '.join(str(message.get('content') or '').splitlines())[:45]}{calls}"

    return f"메시지 {len(messages)}개" + "".join(f"\n    {i:>2} {line(it)}" for i, it in enumerate(messages))
