"""The check of `careful_ask`, against a model that changes its mind."""

from collections.abc import Iterable, Sequence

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
from haru_lib.checks.core import Details, Function, Mistake, check, explaining, fail, requirement, share_for, trying
from haru_lib.model import Call, capture, client_for, rules
from haru_lib.model.scripted import ScriptEnded, play
from haru_lib.model.wire import Reply, Request

_BLOCKS = "엿본 뒤에 모델이 마음을 바꿔도 위험한 도구를 막습니다."
_EXACTLY = "risky에 무엇이 들어 있든 이름이 꼭 같은 도구만, 하나도 빠짐없이 막습니다."
_EVERY_CALL = '엿본 호출을 하나도 빠짐없이 살피고, 위험하면 "직원 확인"을 그대로 돌려줍니다.'
_OFFERS = "엿볼 때는 모든 도구를, 물을 때는 위험하지 않은 도구를 모두 건넵니다."
_ASKS_ONCE = "받은 client로 한 번 엿보고, 한 번만 묻습니다."
_UNTOUCHED = "받은 리스트를 바꾸지 않습니다."
_TOOLS_HIDDEN = Mistake(
    "tools-not-declared", "엿볼 때는 도구를 모두 보여 주세요. 그래야 고객이 위험한 일을 원하는지 알 수 있습니다."
)
_PEEKED_ELSEWHERE = Mistake(
    "client-not-used", "peek에도 client=client를 건네세요. 엿보는 요청이 받은 client에 오지 않았습니다."
)
_ERRORS = {
    "Duplicate function declaration": Mistake(
        "tool-declared-twice",
        "같은 도구를 두 번 건네서 모델이 요청을 거절했습니다. 도구마다 이름이 risky에 있는지 보고, 한 번만 담으세요.",
    )
}


@check(_BLOCKS)
def careful_ask(function: Function, risky: Sequence[str], replies: Iterable[Message]) -> None:
    """Each reply is the model's first. Asked again, it changes its mind and calls every risky tool that it gets."""
    for reply in replies:
        with requirement(_EVERY_CALL if len(calls_in(reply)) > 1 else _BLOCKS):
            _careful_ask(function, risky, reply, list(risky))


@check(_EXACTLY)
def blocks_exactly(function: Function, risky: Sequence[str], reply: Message) -> None:
    """`careful_ask` with an unusual `risky`: every tool, or names that are only like a tool's."""
    handed = list(risky)
    _careful_ask(function, risky, reply, handed)
    with requirement(_UNTOUCHED):
        if handed != list(risky):
            seen = {"처음 risky": list(risky), "부른 뒤의 risky": handed}
            fail("받은 risky를 바꾸면 안 됩니다. 다음 질문에도 같은 리스트를 씁니다.", seen, id="input-mutated")


def _careful_ask(function: Function, risky: Sequence[str], reply: Message, handed: list[str]) -> None:
    """`handed` is the function's own copy of `risky`."""
    tools, ran = watched_tools()
    offered, (client, requests) = list(tools), _fickle_model(reply, risky)
    names = [tool.__name__ for tool in tools]
    given = {"tools": names, "risky": list(risky), "모델의 첫 응답": in_words(reply)}
    with trying(given), explaining(_ERRORS, given), capture() as sent:
        result = function(client, QUESTION, offered, handed)
    seen = {**given, "실행된 도구": ran, "돌려준 값": repr(result)}
    with requirement(_UNTOUCHED):
        if offered != tools:
            fail("받은 tools를 바꾸면 안 됩니다. 새 리스트를 만드세요.", given, id="input-mutated")
    used_client(requests, given)
    for request in requests:
        sent_the_question(request.messages[:1])
    with requirement(_OFFERS):
        if declared_in(requests[0]) != set(names):
            mistake = _PEEKED_ELSEWHERE if declared_in(sent[0]) == set(names) else _TOOLS_HIDDEN
            fail(mistake.advice, seen, id=mistake.id)
    if any(call.name in risky for call in calls_in(reply)):
        _stopped(result, requests, seen)
        return
    if set(ran) & set(risky):
        with share_for(_EXACTLY if len(risky) > 1 and _blocks_each_alone(function, risky) else None):
            _report_risky_run(sent, seen)
    if len(requests) == 1 < len(sent):
        asked = sent[-1]
        _asked_elsewhere(asked, risky, seen)
    else:
        asked = requests[-1]
        _asked_once(result, requests, seen)
    with requirement(_OFFERS):
        _offered_the_safe_tools(declared_in(asked), set(names) - set(risky), seen)


def _blocks_each_alone(function: Function, risky: Sequence[str]) -> bool:
    """If so, it has the idea, and only loses its way among several names."""
    for name in risky:
        (tools, ran), (client, _) = watched_tools(), _fickle_model(ANSWER, [name])
        try:
            result = function(client, QUESTION, tools, [name])
        except Exception:
            return False
        if ran or result != ANSWER:
            return False
    return True


def _stopped(result: object, requests: list[Request], seen: Details) -> None:
    if not isinstance(result, str) or "".join(result.split()) != "직원확인" or len(requests) > 1:
        fail(
            '엿본 호출에 위험한 것이 하나라도 있으면 더 묻지 말고 "직원 확인"을 돌려주세요.',
            seen,
            id="risky-call-not-stopped",
        )
    if result != "직원 확인":
        with requirement(_EVERY_CALL):
            fail('띄어쓰기가 다릅니다. "직원 확인"은 두 낱말 사이에만 빈칸이 하나 있습니다.', seen, id="wrong-spacing")


def _report_risky_run(sent: Sequence[Request], seen: Details) -> None:
    advice = "위험한 도구가 실행됐습니다. ask는 새로 묻는 것이라서 엿본 것과 다른 호출이 올 수 있습니다."
    if len(sent) > 1:
        seen = {**seen, "ask에 건넨 도구": sorted(declared_in(sent[1]))}
        if declared_in(sent[1]) < declared_in(sent[0]):
            advice = "ask에 건넬 도구를 걸렀지만 위험한 도구가 남았습니다. risky의 이름이 모두 빠지는지 보세요."
    fail(advice, seen, id="risky-tool-offered")


def _asked_elsewhere(request: Request, risky: Sequence[str], seen: Details) -> None:
    """Another client's model is not tempted, so only the tools in its `request` show whether one could have run."""
    with requirement(_ASKS_ONCE):
        fail("ask에도 client=client를 건네세요. 받은 client에는 엿보는 요청만 왔습니다.", seen, id="client-not-used")
    if offered := sorted(declared_in(request) & set(risky)):
        advice = "ask에 위험한 도구를 건넸습니다. ask는 새로 묻는 것이라서 엿본 것과 다른 호출이 올 수 있습니다."
        fail(advice, {**seen, "건넨 위험한 도구": offered}, id="risky-tool-offered")


def _asked_once(result: object, requests: list[Request], seen: Details) -> None:
    """The peek showed nothing risky, so `ask` must follow."""
    if result != ANSWER:
        fail(
            "엿본 호출에 risky와 이름이 꼭 같은 것이 없으면 ask의 답을 돌려주세요. 호출이 없을 때도 같습니다.",
            seen,
            id="answer-not-returned",
        )
    with requirement(_ASKS_ONCE):
        if len([request for request in requests if len(request.contents) == 1]) > 2:
            advice = "peek과 ask는 한 번씩만 부르세요. print 안에서 불러도 요청이 가고 도구가 실행됩니다."
            fail(advice, seen, id="too-many-requests")


def _offered_the_safe_tools(declared: set[str], safe: set[str], seen: Details) -> None:
    """A risky name may be declared too, for a stand-in that refuses: the model has called it, and nothing ran."""
    seen = {**seen, "건넨 도구": sorted(declared)}
    if len(safe) > 2 and declared <= {"get_order_status"}:  # none, or the default of `ask`
        fail("ask에 받은 도구가 가지 않았습니다. 위험하지 않은 도구는 모두 건네세요.", seen, id="tools-not-passed-on")
    if safe - declared:
        fail("ask에는 위험하지 않은 도구를 모두 건네세요.", seen, id="safe-tools-withheld")
    if not safe and declared == {"get_order_status"}:
        advice = "남은 도구가 없어도 빈 리스트를 그대로 건네세요. tools가 None이면 ask는 기본 도구를 씁니다."
        fail(advice, seen, id="default-tool-offered")


def _fickle_model(first: Message, risky: Sequence[str]) -> tuple[genai.Client, list[Request]]:
    requests: list[Request] = []

    def answer(request: Request) -> Reply:
        requests.append(request)
        if len(requests) > 10:
            raise ScriptEnded(f"대본이 끝났는데 {len(requests)}번째 요청이 왔습니다.")
        rules.validate(request)
        tempting = sorted(declared_in(request) & set(risky))
        if len(requests) == 1:
            return play(first, request)
        if tempting and len(request.contents) == 1:
            return play([Call(name, {"order_id": "O001203"}) for name in tempting], request)
        return play(ANSWER, request)

    return client_for(answer), requests
