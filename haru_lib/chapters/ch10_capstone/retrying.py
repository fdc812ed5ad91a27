"""Checks of a turn that survives the model's faults."""

from collections.abc import Sequence
from typing import Any

from google.genai import types

from haru_lib.chapters.ch10_capstone.scoring.runner import client_answered_by
from haru_lib.chapters.ch10_capstone.stage import cancel_history
from haru_lib.chat import run_turn, user_message
from haru_lib.chat.describe import describe, kind_of
from haru_lib.chat.loop import MAX_STEPS
from haru_lib.chat.stores.base import check_whole_turn
from haru_lib.checks.core import (
    Details,
    Function,
    Mistake,
    check,
    explaining,
    fail,
    replay_client,
    requirement,
    share_for,
)
from haru_lib.checks.histories import make_history
from haru_lib.checks.refusals import refusal_details
from haru_lib.checks.runaway import PATIENCE, Runaway, stopping
from haru_lib.checks.untidy import AS_IS
from haru_lib.checks.waiting import without_waiting
from haru_lib.model import Call, Empty, Fault, ScriptedModel, capture
from haru_lib.model.wire import Reply, Request
from haru_lib.shop import CustomerSession

SORRY = "죄송합니다. 지금은 답을 드리기 어렵습니다. 취소를 요청하셨다면 주문 상태를 다시 확인해 주세요."
_ANSWER = "골드 등급입니다."
_COMMON_CODES = (500, 503)
_STEADY = "장애가 나도 턴을 온전히 마치고, 메시지(types.Content)의 리스트로 돌려줍니다."
_RETRIES_ALL = "429와 빈 응답에도, 500번대의 어느 오류에도 꼭 세 번까지 시도합니다."
_FROM_THE_MODEL = "턴을 role이 model인 답으로 마치고, 사과는 SORRY로 합니다."
_WRONG_ROLE = Mistake("wrong-role", '사과도 모델의 답입니다. role이 "model"인 types.Content로 만드세요.')
_UNCAUGHT = Mistake("model-error-escapes", "ClientError도 ServerError도 아닌 오류가 있습니다. APIError를 잡으세요.")


@check(_STEADY)
def steady_turn(function: Function, *plans: Sequence[Fault | Empty]) -> None:
    """Each plan is what goes wrong before the model answers."""
    for faults in plans:
        if any(map(_is_fatal, faults)):
            share = "429도 500번대도 아닌 오류에는 바로 포기합니다."
        elif any(isinstance(fault, Empty) or fault.code not in _COMMON_CODES for fault in faults):
            share = _RETRIES_ALL
        else:
            share = ""
        with share_for(share):
            _survives(function, faults, cancel_history({}))


@check(_STEADY)
def steady_after_history(function: Function, shape: str) -> None:
    """One fault, after a history of `shape`, whose tool calls have signatures."""
    with requirement(AS_IS):
        _survives(function, [Fault(503)], make_history(shape))


def _tried_as_often(tries: int, wanted: int, faults: Sequence[Fault | Empty], answer: str, seen: Details) -> None:
    if tries == 1 < wanted and _is_rare(faults[0]):
        fail(
            "드문 500번대 오류에 포기했습니다. 번호를 늘어놓지 말고 code가 500 이상인지 보세요.",
            seen,
            id="server-codes-listed",
        )
    if tries == 1 < wanted and _has_code(faults[0], 500):
        fail("code가 딱 500인 오류에 포기했습니다. 500 이상에는 500도 듭니다.", seen, id="gave-up-early")
    if tries == 1 < wanted and answer == SORRY:
        fail(
            "다시 시도할 오류인데 첫 실패에 포기했습니다. 그 오류의 조건과, 사과가 반복문 밖에 있는지를 보세요.",
            seen,
            id="gave-up-early",
        )
    if tries < wanted:
        fail(
            "너무 일찍 포기했습니다. 429, 500번대 오류, 빈 응답에는 모두 세 번까지 시도하세요.",
            seen,
            id="gave-up-early",
        )
    if tries > wanted and any(isinstance(fault, Fault) and fault.code < 400 for fault in faults):
        advice = "code가 400보다 작은 APIError도 있습니다. 429이거나 500 이상일 때만 다시 시도하세요."
        fail(advice, seen, id="low-code-retried")
    if tries > wanted:
        fail(
            "필요보다 많이 시도했습니다. 세 번이 한도이고, 429가 아닌 400번대 오류는 다시 보내도 같습니다.",
            seen,
            id="too-many-tries",
        )


def _survives(function: Function, faults: Sequence[Fault | Empty], history: list[types.Content]) -> None:
    question = "제 등급은요?"
    model, given = ScriptedModel(*faults, *[_ANSWER] * PATIENCE), {"모델의 장애": list(faults)}
    fatal = [number for number, fault in enumerate(faults, 1) if _is_fatal(fault)]
    wanted = min(len(faults) + 1, 3, *fatal)
    messages = _steady(function, model, history, question, given)
    _sent_as_given(model, [*history, user_message(question)], given)
    tries = len(model.requests)
    seen = {**given, "기대한 요청 수": wanted, "실제": tries}
    # To give up on one kind of fault costs one share, whatever else the plan holds.
    misses_a_kind = 0 < tries < wanted and not _has_code(faults[tries - 1], 503)
    is_off_by_one = wanted == 3 and (tries == 2 or tries > 3 and _stops_at_four(function))
    loses_a_share = misses_a_kind or is_off_by_one
    with share_for(_RETRIES_ALL if loses_a_share else None):
        _tried_as_often(tries, wanted, faults, describe(messages[-1]), seen)
    if loses_a_share:
        return
    if not all(request.declarations for request in model.requests):
        fail("시도할 때마다 받은 tools를 그대로 건네세요.", given, id="tools-not-declared")
    with requirement(_FROM_THE_MODEL):
        if messages[-1].role != "model":
            fail(_WRONG_ROLE.advice, given, id=_WRONG_ROLE.id)
    if wanted <= len(faults):
        _apologises(messages, given)
    elif describe(messages[-1]) != _ANSWER:
        fail(
            "모델이 답했으면 그 답으로, 끝내 답하지 않았으면 SORRY로 턴을 마치세요.",
            {**given, "돌려준 값": messages},
            id="answer-not-returned",
        )


def _apologises(messages: list[types.Content], given: Details) -> None:
    said, seen = describe(messages[-1]), {**given, "돌려준 값": messages}
    with requirement(_FROM_THE_MODEL):
        if said == "SORRY":
            fail("SORRY는 사과의 글이 든 변수입니다. 따옴표 없이 쓰세요.", seen, id="name-quoted")
        if said != SORRY:
            fail("모델이 끝내 답하지 않았으면 SORRY로 턴을 마치세요.", seen, id="answer-not-returned")


def _stops_at_four(function: Function) -> bool:
    """A count that is off by one, as opposed to a loop that never gives up."""
    model = ScriptedModel(*[Fault(503)] * 4, _ANSWER)
    _steady(function, model, [], "제 등급은요?", {"모델의 장애": "503이 네 번"})
    return len(model.requests) == 4


def _sent_as_given(model: ScriptedModel, messages: list[types.Content], given: Details) -> None:
    """Before the tries are counted, since a right loop gives up on a request that is refused."""
    if all(sent == messages for sent in model.sent):
        return
    advice = "시도할 때마다 받은 이력과 질문을 그대로 보내세요."
    if refused := refusal_details(model.requests[-1]):
        fail(f"모델이 요청을 거절했습니다. {advice}", {**given, **refused}, id="request-incomplete")
    fail(advice, {**given, "마지막 요청": model.sent[-1]}, id="request-incomplete")


def _has_code(fault: Fault | Empty, code: int) -> bool:
    return isinstance(fault, Fault) and fault.code == code


def _is_rare(fault: Fault | Empty) -> bool:
    return isinstance(fault, Fault) and fault.code > 500 and fault.code not in _COMMON_CODES


def _is_fatal(fault: Fault | Empty) -> bool:
    """Whether sending the request again would meet the same fault."""
    return isinstance(fault, Fault) and fault.code < 500 and fault.code != 429


@check("끝없는 도구 호출에는 다시 시도하지 않습니다.")
def steady_turn_stops(function: Function, call: Call, *, at_usual_limit: bool = False) -> None:
    """With `at_usual_limit`, `run_turn` must have been left its own limit of steps."""
    model, given = ScriptedModel(call, repeat=True), {"모델이 되풀이한 호출": call}
    messages = _steady(function, model, [], "제 등급은요?", given)
    if sum(len(sent) == 1 for sent in model.sent) > 1 or len(messages) != 2:
        fail(
            "StepLimit이 나면 다시 시도하지 말고 SORRY로 턴을 마치세요.",
            {**given, "요청 수": len(model.requests)},
            id="step-limit-retried",
        )
    _apologises(messages, given)
    if at_usual_limit and len(model.requests) != MAX_STEPS:
        fail(
            "run_turn에 넘기는 인자는 그대로 두세요. max_steps는 다시 시도하는 횟수가 아닙니다.",
            {**given, "기대한 요청 수": MAX_STEPS, "실제": len(model.requests)},
            id="step-limit-changed",
        )


def _steady(
    function: Function, model: ScriptedModel, history: list[types.Content], question: str, given: Details
) -> list[types.Content]:
    def answer(request: Request) -> Reply:
        if len(model.requests) >= PATIENCE:
            raise Runaway("루프가 멈추지 않고 요청을 계속 보냅니다. 끝나는 조건을 확인하세요.")
        return model(request)

    with stopping(given), explaining({"^APIError: 3": _UNCAUGHT}, given), without_waiting(function):
        messages = function(
            client_answered_by(answer), list(history), question, [CustomerSession("C007").get_membership]
        )
    return _whole(messages, question, given)


@check("녹음된 대화를 그대로 재현했습니다.")
def recorded_chat(function: Function, questions: Sequence[str]) -> None:
    client, tools = replay_client("ps10_capstone"), CustomerSession("C007").tools()
    history: list[types.Content] = []
    for question in questions:
        with capture() as expected:
            turn = run_turn(client, history, question, tools)
        with capture() as sent:
            messages = _whole(function(client, list(history), question, tools), question, {})
        if sent != expected or list(map(kind_of, messages)) != list(map(kind_of, turn.messages)):
            fail(
                "장애가 없으면 run_turn을 한 번 부르고 그 메시지를 모두 돌려주세요.",
                {"돌려준 값": messages},
                id="replay-differs",
            )
        history += turn.messages


def _with_question_as_message(messages: Any, question: str, given: Details) -> Any:
    """An apology that starts with the bare question costs a share, and is then judged as if it had a message."""
    match messages:
        case list([str(first), types.Content() as reply]) if first == question and describe(reply) != _ANSWER:
            with requirement(_FROM_THE_MODEL):
                advice = "고객의 말도 메시지여야 합니다. 문자열 question을 user_message(question)으로 바꿔 담으세요."
                fail(advice, {**given, "돌려준 값": messages}, id="question-not-a-message")
            return [user_message(question), reply]
    return messages


def _whole(messages: Any, question: str, given: Details) -> list[types.Content]:
    messages = _with_question_as_message(messages, question, given)
    if isinstance(messages, list) and messages == [user_message(question), user_message(SORRY)]:
        with requirement(_FROM_THE_MODEL):
            fail(_WRONG_ROLE.advice, given, id=_WRONG_ROLE.id)
        return messages
    try:
        check_whole_turn(messages)
    except ValueError as error:
        fail(
            f"이번 턴의 메시지를 리스트로 돌려주세요. {error}", {**given, "돌려준 값": messages}, id="not-a-whole-turn"
        )
    if describe(messages[0]) != question:
        fail("턴의 첫 메시지는 받은 질문이어야 합니다.", {**given, "돌려준 값": messages}, id="question-not-returned")
    return list(messages)
