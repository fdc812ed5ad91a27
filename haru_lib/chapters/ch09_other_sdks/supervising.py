"""Checks of `supervise`, which hands questions to other agents."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import cycle

from haru_lib.chapters.ch09_other_sdks.formats import Message, openai_history
from haru_lib.chapters.ch09_other_sdks.stage import (
    CALLS_UNSEEN,
    EMPTY_CALLS,
    agent,
    agent_answer,
    always_saying_stop,
    as_dicts,
    call_with_copy,
    limited_openai_client,
    listing,
    with_empty_calls,
)
from haru_lib.chat import SYSTEM
from haru_lib.checks.core import CheckFailed, Details, Function, check, fail, has_failed, requirement, share_for
from haru_lib.model import Call, ScriptedModel
from haru_lib.model.scripted import Cut
from haru_lib.model.wire import Backend, Request

_AGENTS = ("ask_order_agent", "ask_product_agent")
_BY_HAND_OFFS = {0: "하위 에이전트를 부르지 않으면 모델의 글로 답합니다.", 1: ""}
_UNCHANGED = "긴 이력과 고객의 말을 줄이거나 바꾸지 않습니다."
_HANDS_OVER = "하위 에이전트에게 받은 history와 호출의 question 인자를 그대로 줍니다."
_SEVERAL_AGENTS = "하위 에이전트가 여럿이면 모두 부르고 답을 차례대로 잇습니다."


@check("하위 에이전트에게 넘기고 새 이력을 돌려줍니다.")
def supervise(function: Function, turns: Sequence[Sequence[str]]) -> None:
    """Each turn lists the hand-off tools that the model calls in it."""
    history: list[Message] = []
    for number, names in enumerate(turns, 1):
        history = _takes_turn(function, history, f"질문 {number}", names)


@check(_UNCHANGED)
def supervises_long_talk(function: Function, turns: int, question: str) -> None:
    _takes_turn(function, openai_history("t" * turns, None), question, _AGENTS[:1])


def _takes_turn(function: Function, history: list[Message], question: str, names: Sequence[str]) -> list[Message]:
    """The history that is due after the turn, whatever the function returned."""
    number, asked = len(history) // 2 + 1, {"role": "user", "content": question}
    handed = [(name, f"고쳐 쓴 질문 {number}-{index}") for index, name in enumerate(names, 1)]
    calls: list[str | Call] = [Call(name, {"question": text}) for name, text in handed]
    model = ScriptedModel(calls or f"슈퍼바이저의 답 {number}")
    heard: list[tuple[str, str, object]] = []
    agents = {name: partial(agent, heard, name) for name in _AGENTS}
    given = {"history": listing(history), "question": repr(question), "모델이 할 호출": handed}
    answer = "\n".join(agent_answer(text) for _, text in handed) or f"슈퍼바이저의 답 {number}"
    expected = [*history, asked, {"role": "assistant", "content": answer}]
    with share_for(_BY_HAND_OFFS.get(len(names), _SEVERAL_AGENTS)):
        call = partial(function, limited_openai_client(model))
        new = as_dicts(call_with_copy(call, given, history, question, agents), given)
        _supervisor_was_asked(model.requests, [*history, asked], set(agents), given)
        _handed_off(heard, handed, history, question, given)
        said = "\n".join(agent_answer(text) for _, text, _ in heard) or answer
        _same_new_history(new, [*history, asked, {"role": "assistant", "content": said}], handed, given)
    return expected


@check(_SEVERAL_AGENTS)
def joins_any_answers(function: Function, answers: Sequence[str]) -> None:
    """The model makes the same call once for each of `answers`, which the agent gives in turn."""
    calls: list[str | Call] = [Call(_AGENTS[0], {"question": "고쳐 쓴 질문"})] * len(answers)
    coming = cycle(answers)
    agents = dict.fromkeys(_AGENTS, lambda history, question: next(coming))
    given = {"같은 호출에 차례로 받은 답": answers}
    call = partial(function, limited_openai_client(ScriptedModel(calls)))
    joined = as_dicts(call_with_copy(call, given, [], "질문", agents), given)[-1].get("content")
    if joined != "\n".join(answers):
        advice = "호출이나 답이 서로 같아도, 답이 비어 있어도 호출마다 받은 답을 그대로 호출 순서대로 이으세요."
        fail(advice, {**given, "이은 답": repr(joined)}, id="answers-not-all-joined")


@check("글과 함께 온 호출도 하위 에이전트에게 넘깁니다.")
def chatty_hand_off(function: Function, name: str, aside: str) -> None:
    """The model says `aside` as it calls the hand-off tool `name`. Then it does so with the finish reason "stop"."""
    model = ScriptedModel([aside, Call(name, {"question": "질문"})], repeat=True)
    client = limited_openai_client(model)
    agents = {name: partial(agent, [], name) for name in _AGENTS}
    given = {"모델의 글": aside, "모델이 할 호출": name}
    new = as_dicts(call_with_copy(partial(function, client), given, [], "질문", agents), given)
    if not new or new[-1].get("content") != agent_answer("질문"):
        fail(
            "모델은 도구를 부르면서 말도 합니다. content가 아니라 tool_calls로 가리고, 하위 에이전트의 답만 담으세요.",
            {**given, "실제 결과": listing(new)},
            id="aside-taken-for-answer",
        )
    if not has_failed() and not _answers(function, always_saying_stop(model), agent_answer("질문")):
        fail(CALLS_UNSEEN.advice, {**given, "finish_reason": "stop"}, id=CALLS_UNSEEN.id)


@check(_BY_HAND_OFFS[0])
def leaves_choice_to_model(function: Function) -> None:
    """A scripted model plays its script whatever `tool_choice` says, so the request is read. Then come odd answers."""
    model = ScriptedModel("답")
    agents = {name: partial(agent, [], name) for name in _AGENTS}
    call_with_copy(partial(function, limited_openai_client(model)), {}, [], "질문", agents)
    for request in model.requests:
        if (choice := (request.chat or {}).get("tool_choice")) not in (None, "auto"):
            advice = "하위 에이전트를 부를지 직접 답할지는 모델이 고릅니다. 요청에서 tool_choice를 빼세요."
            fail(advice, {"tool_choice": choice}, id="tool-choice-forced")
    if not has_failed() and not _answers(function, ScriptedModel(Cut("답")), "답"):
        advice = "길이 한도에 걸려 끊긴 글도 호출이 없으면 답입니다. finish_reason이 아니라 tool_calls로 가리세요."
        fail(advice, {"답의 finish_reason": "length"}, id="cut-answer-not-final")
    if not has_failed() and not _answers(function, with_empty_calls(ScriptedModel("답")), "답"):
        fail(EMPTY_CALLS.advice, {"답의 tool_calls": []}, id=EMPTY_CALLS.id)


def _answers(function: Function, backend: Backend, answer: str) -> bool:
    agents = {name: partial(agent, [], name) for name in _AGENTS}
    with suppress(CheckFailed):
        new = as_dicts(call_with_copy(partial(function, limited_openai_client(backend)), {}, [], "질문", agents), {})
        return [message.get("content") for message in new[-1:]] == [answer]
    return False


def _supervisor_was_asked(requests: list[Request], messages: list[Message], agents: set[str], given: Details) -> None:
    sent = requests[0].chat if requests else None
    advice = "요청에는 시스템 지시, history, 새 질문을 그대로 차례로 실으세요."
    if not sent:
        fail(advice, given, id="request-incomplete")
    talk = _without_system(sent["messages"])
    is_shortened = len(talk) > 1 and talk == messages[-len(talk) :]
    with share_for(_UNCHANGED if is_shortened else None):
        if talk != messages:
            fail(advice, given, id="request-incomplete")
    with requirement("요청의 맨 앞에 시스템 지시 SYSTEM을 싣습니다."):
        if sent["messages"][0] != {"role": "system", "content": SYSTEM}:
            fail(
                '요청의 첫 메시지는 SYSTEM을 그대로 담은 "system" 메시지여야 합니다.',
                given,
                id="system-instruction-lost",
            )
    if {declared["name"] for declared in requests[0].declarations} != agents:
        fail("요청에 tools=HANDOFFS를 주세요.", given, id="tools-not-declared")


def _without_system(messages: list[Message]) -> list[Message]:
    return messages[1:] if messages and messages[0].get("role") == "system" else messages


def _handed_off(
    heard: list[tuple[str, str, object]],
    handed: list[tuple[str, str]],
    history: list[Message],
    question: str,
    given: Details,
) -> None:
    """`heard` holds each agent that was called, with the question and the history that it got."""
    if [name for name, _, _ in heard] != [name for name, _ in handed]:
        fail(
            "모델이 부른 하위 에이전트를 모두 차례대로 한 번씩 부르세요.",
            {**given, "부른 하위 에이전트": [it[0] for it in heard]},
            id="calls-not-run-once-each",
        )
    texts = [text for _, text, _ in heard]
    with share_for(_HANDS_OVER if texts == [question] * len(texts) else None):
        if texts != [text for _, text in handed]:
            advice = "하위 에이전트에게는 호출의 question 인자를 넘기세요."
            fail(advice, {**given, "넘긴 질문": texts}, id="wrong-question-handed-off")
    with requirement(_HANDS_OVER):
        if any(shown != history for _, _, shown in heard):
            fail(
                "하위 에이전트에게는 받은 history를 그대로 보여 주세요. 새 질문은 따로 넘깁니다.",
                given,
                id="wrong-history-handed-off",
            )


def _same_new_history(
    new: list[Message], expected: list[Message], handed: list[tuple[str, str]], given: Details
) -> None:
    seen = {**given, "기대한 결과": listing(expected), "실제 결과": listing(new)}
    before_answer = _without_system(new)[:-1]
    if before_answer in [[*expected[:-2], {"role": "user", "content": text}] for _, text in handed]:
        with requirement(_UNCHANGED):
            advice = "이력에 고객의 말 대신 모델이 고쳐 쓴 질문이 남았습니다. 매개변수 question을 덮어쓰지 않았나요?"
            fail(advice, seen, id="question-overwritten")
    elif before_answer != expected[:-1]:
        fail("새 이력은 history, 고객이 한 말 그대로, 답으로만 이루어집니다.", seen, id="hand-off-kept-in-history")
    if new[-1].get("content") != expected[-1]["content"]:
        fail(
            "마지막 메시지는 하위 에이전트의 답을 줄바꿈으로 이은 것이고, 하위 에이전트가 없으면 모델의 글입니다.",
            seen,
            id="answer-not-returned",
        )
    with requirement('새 이력에 시스템 지시는 넣지 않고, 답은 글만 든 "assistant" 메시지로 담습니다.'):
        _holds_nothing_else(new, seen)


def _holds_nothing_else(new: list[Message], seen: Details) -> None:
    if new[0]["role"] == "system":
        fail("시스템 지시는 요청에만 싣고 새 이력에는 넣지 마세요.", seen, id="hand-off-kept-in-history")
    if new[-1]["role"] != "assistant":
        fail('OpenAI 형식에서 답의 role은 "assistant"입니다.', seen, id="wrong-role")
    if extra := [name for name, value in new[-1].items() if value is not None and name not in ("role", "content")]:
        fail(
            "답의 글은 맞습니다. 마지막 메시지에는 tool_calls 같은 다른 키 없이 role과 content만 담으세요.",
            {**seen, "더 들어 있는 키": extra},
            id="hand-off-kept-in-history",
        )
