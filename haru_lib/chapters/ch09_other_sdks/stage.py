"""What the checks of chapter 9 put around a student's function: a client, tools and agents that keep a record."""

import copy
import json
from collections.abc import Sequence
from itertools import count
from typing import Any

import openai

from haru_lib.chapters.ch09_other_sdks.formats import Message
from haru_lib.checks.core import Details, Function, Mistake, explaining, fail, refusal_mistake, requirement
from haru_lib.checks.repeats import unshared
from haru_lib.checks.runaway import PATIENCE, Runaway, stopping
from haru_lib.checks.slips.raised import NESTED
from haru_lib.model import rules
from haru_lib.model.openai_sdk import openai_client_for
from haru_lib.model.wire import Backend, Reply, Request

_REFUSALS = {
    "thought_signature": Mistake(
        "signature-lost", "모델의 메시지에서 서명(extra_content)이 빠졌습니다. 받은 메시지를 통째로 넣으세요."
    ),
    rules.WRONG_COUNT: Mistake("results-miscounted", '호출마다 "tool" 메시지가 하나씩 있어야 합니다.'),
    rules.ORPHAN_RESULT: Mistake("result-without-call", '"tool" 메시지 앞에 그 호출이 든 모델의 메시지가 없습니다.'),
    rules.WRONG_PARTNER: Mistake("result-mismatched", "tool_call_id가 호출의 id와 다릅니다."),
    "]': expected an object": Mistake(
        "non-message-in-history", "messages에 딕셔너리가 아닌 것이 있습니다. 리스트는 통째로 넣지 말고 +로 이으세요."
    ),
    ".content'": Mistake("content-not-a-string", "content는 문자열이어야 합니다. 도구 결과는 json.dumps로 바꾸세요."),
}
_EVALUATED = {
    "^NameError: name '(true|false|null)'|^ValueError: malformed node": Mistake(
        "json-read-as-python", "JSON을 파이썬 코드로 읽었습니다. eval은 true와 null을 모릅니다. json.loads로 푸세요."
    )
}
CALLS_UNSEEN = Mistake(
    "finish-reason-taken-for-calls",
    '호출이 든 메시지도 finish_reason이 "stop"일 수 있습니다. 호출이 있는지는 tool_calls로 가리세요.',
)
EMPTY_CALLS = Mistake(
    "empty-calls-not-final",
    "tool_calls가 빈 리스트여도 마지막 답입니다. None인지, 키가 있는지가 아니라 비었는지를 보세요.",
)
_RUNS = count(1)


def limited_openai_client(backend: Backend) -> openai.OpenAI:
    requests: list[Request] = []

    def answer(request: Request) -> Reply:
        requests.append(request)
        if len(requests) > PATIENCE:
            raise Runaway("루프가 멈추지 않고 요청을 계속 보냅니다. 끝나는 조건을 확인하세요.")
        return backend(request)

    return openai_client_for(answer)


def always_saying_stop(model: Backend) -> Backend:
    """As some servers do, it gives "stop" as the finish reason of a message with calls too."""

    def answer(request: Request) -> Reply:
        reply = model(request).as_asked(request)
        match reply.body:
            case {"choices": [dict(choice)]}:
                choice["finish_reason"] = "stop"
        return reply

    return answer


def with_empty_calls(model: Backend) -> Backend:
    """As some servers do, it gives an answer an empty list of calls."""

    def answer(request: Request) -> Reply:
        reply = model(request).as_asked(request)
        match reply.body:
            case {"choices": [{"message": dict(message)}]}:
                message["tool_calls"] = []
        return reply

    return answer


def with_escaped_arguments(model: Backend) -> Backend:
    """As some servers do, it writes the arguments of a call in ASCII."""

    def answer(request: Request) -> Reply:
        reply = model(request).as_asked(request)
        match reply.body:
            case {"choices": [{"message": {"tool_calls": [{"function": dict(function)}]}}]}:
                function["arguments"] = json.dumps(json.loads(function["arguments"]))
        return reply

    return answer


def declaration(name: str, description: str, parameter: str) -> Message:
    schema = {"type": "object", "properties": {parameter: {"type": "string"}}, "required": [parameter]}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": schema}}


def look_up(ran: list[tuple[str, object]], name: str, /, order_id: object, **options: object) -> Message:
    ran.append((name, order_id))
    if len(ran) > PATIENCE:
        raise Runaway("루프가 멈추지 않고 도구를 계속 실행합니다. 끝나는 조건을 확인하세요.")
    return {"order_id": order_id, "status": "배송중", **options}


def agent(heard: list[tuple[str, str, object]], name: str, /, history: object, question: str) -> str:
    heard.append((name, question, copy.deepcopy(history)))
    return agent_answer(question)


def agent_answer(question: str) -> str:
    return f"{question}의 답"


def on_new_threads(visits: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """With thread ids that no earlier check has used, since a checkpointer outside `make_chat` remembers those."""
    run = next(_RUNS)
    return [(customer, f"{thread}-{run}") for customer, thread in visits]


def call_with_copy(function: Function, given: Details, history: list[Any], *others: object) -> Any:
    """Call the student's function with a copy of `history`, which it must neither change nor return."""
    theirs = unshared(history)
    with stopping(given), explaining(_EVALUATED, given):
        try:
            result = function(theirs, *others)
        except openai.BadRequestError as error:
            mistake = refusal_mistake(error.message, _REFUSALS)
            fail(mistake.advice, {**given, "모델의 오류": error.message}, id=mistake.id)
        except KeyError as error:
            if error.args != ("tool_calls",):
                raise
            fail(
                '호출이 없는 메시지에는 "tool_calls" 키가 없습니다. get이나 in으로 있는지 먼저 보세요.',
                given,
                id="no-calls-not-handled",
            )
        except TypeError as error:
            if "must be a mapping, not str" not in str(error):
                raise
            fail(
                "arguments는 딕셔너리가 아니라 JSON 문자열입니다. json.loads로 푸세요.",
                given,
                id="arguments-not-parsed",
            )
    with requirement("받은 리스트를 바꾸지 않고 새 리스트를 돌려줍니다."):
        if theirs != history or result is theirs:
            fail(
                "받은 리스트는 바꾸지도 그대로 돌려주지도 말고, 새 리스트를 만드세요.",
                given,
                id="input-mutated" if theirs != history else "input-returned",
            )
    return result


def as_dicts(result: object, given: Details) -> list[Message]:
    if isinstance(result, list) and any(isinstance(message, openai.BaseModel) for message in result):
        fail("모델의 메시지는 to_dict()로 딕셔너리로 바꿔서 넣으세요.", given, id="messages-not-converted")
    if isinstance(result, list) and any(isinstance(message, list) for message in result):
        fail(NESTED.advice, {**given, "돌려준 값": result}, id=NESTED.id)
    if not isinstance(result, list) or not all(isinstance(message, dict) and "role" in message for message in result):
        fail("role이 든 딕셔너리의 리스트를 돌려주세요.", {**given, "돌려준 값": result}, id="wrong-return-shape")
    return result


def parsed(text: Any) -> Any:
    """None for what is not JSON text."""
    try:
        return json.loads(text)
    except (TypeError, ValueError):
        return None


def listing(messages: Sequence[Message]) -> str:
    def line(message: Message) -> str:
        calls = f" (호출 {len(message['tool_calls'])}개)" if message.get("tool_calls") else ""
        return f"{message['role']}: {' / '.join(str(message.get('content') or '').splitlines())[:45]}{calls}"

    return f"메시지 {len(messages)}개" + "".join(f"\n    {i:>2} {line(it)}" for i, it in enumerate(messages))
