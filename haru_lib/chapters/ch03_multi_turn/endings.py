"""Checks that `send_turn` treats an unusual turn as it treats an ordinary one, whether it fails or finishes."""

from contextlib import suppress
from typing import NamedTuple

from google.genai import errors

from haru_lib.chapters.ch03_multi_turn.failures import LOGS_THE_TURN, REPORTS, SWALLOWED
from haru_lib.chapters.ch03_multi_turn.stage import LOOK_UP, LOOP_INTACT, flattened
from haru_lib.chat import EmptyReply
from haru_lib.chat.describe import kind_of
from haru_lib.checks.core import Function, Mistake, check, fail, has_failed, requirement
from haru_lib.checks.histories import Messages, make_dialogue
from haru_lib.checks.runaway import limited_client, stopping
from haru_lib.checks.wrapping import not_replaced, unwrapped
from haru_lib.model import Empty, Fault, ScriptedModel
from haru_lib.model.scripted import Step
from haru_lib.shop import CustomerSession


class _Left(NamedTuple):
    """The kinds of the messages that a turn added to each list."""

    history: list[str]
    unfinished: list[str]


@check(LOGS_THE_TURN)
def logs_any_failure(function: Function) -> None:
    """The function is compared with itself on a busy server, so no other slip counts."""
    usual = _left_by(function, ScriptedModel(Fault(503)), make_dialogue("어제 실패한 질문"))
    if _left_by(function, ScriptedModel(ConnectionError("연결 끊김")), make_dialogue("어제 실패한 질문")) != usual:
        advice = "연결이 끊긴 턴은 뒷정리하지 않았습니다. 오류의 종류를 고르지 말고 except BaseException으로 잡으세요."
        fail(advice, {"실패": "ConnectionError"}, id="error-kind-missed")
    if _left_by(function, ScriptedModel(Fault(503)), []) != usual:
        advice = "받은 unfinished가 비어 있을 때도 그 리스트에 이으세요. unfinished or []는 다른 리스트를 만듭니다."
        fail(advice, {"처음 unfinished": []}, id="empty-list-replaced")
    if not has_failed():
        with requirement(REPORTS):
            _lets_out(function, Fault(503), errors.ServerError)
            _lets_out(function, Empty(), EmptyReply)
            _lets_out(function, ConnectionError("연결 끊김"), ConnectionError)


def _lets_out(function: Function, failure: Step, kind: type[Exception]) -> None:
    given = {"실패": kind.__name__}
    with stopping(given), suppress(kind), unwrapped(kind, given), not_replaced(kind, given):
        function(limited_client(ScriptedModel(failure)), [], "새 질문", [])
        fail(SWALLOWED.advice, given, id=SWALLOWED.id)


@check(LOOP_INTACT)
def finishes_any_turn(function: Function, max_steps: int) -> None:
    """Unless a turn with one call is saved, the others are not judged."""
    ordinary = ScriptedModel(LOOK_UP, "답")
    if _left_by(function, ordinary, []).history != ["question", "call", "result", "answer"]:
        return
    _used_the_tools(ordinary)
    unusual: list[tuple[list[Step], Mistake]] = [
        ([], Mistake("turn-not-saved", "도구를 쓰지 않은 턴도 history에 이어야 합니다.")),
        (
            [["확인해 보겠습니다.", LOOK_UP]],
            Mistake("only-first-part-read", "호출 앞에 글 조각이 올 수도 있습니다. response.function_calls를 보세요."),
        ),
        (
            [LOOK_UP] * (max_steps - 1),
            Mistake("last-answer-discarded", "마지막 요청에서 온 답도 답입니다. 그 턴은 성공입니다."),
        ),
    ]
    for steps, mistake in unusual:
        left = _left_by(function, ScriptedModel(*steps, "답"), [])
        if left.history != ["question", *["call", "result"] * len(steps), "answer"]:
            seen = {"답 앞의 응답 수": len(steps), "history에 이은 메시지 수": len(left.history)}
            fail(mistake.advice, seen, id=mistake.id)
    logged = _left_by(function, ScriptedModel(LOOK_UP, repeat=True), []).unfinished
    if logged == ["question", *["call", "result"] * max_steps][:-1]:
        advice = "마지막 응답의 도구 결과가 unfinished에 없습니다. 그 호출도 지금처럼 실행하고 결과를 붙이세요."
        fail(advice, {"모델의 응답": "끝없는 도구 호출", "남은 메시지 수": len(logged)}, id="last-calls-not-run")


def _used_the_tools(model: ScriptedModel) -> None:
    login, request = CustomerSession("C007"), model.requests[-1]
    lacking = {tool.__name__ for tool in login.tools()} - {declared["name"] for declared in request.declarations}
    results = [part.function_response.response for part in request.messages[-1].parts or [] if part.function_response]
    if lacking or results != [{"result": login.get_membership()}]:
        advice = "도구는 지금처럼 TOOLS를 모두 싣고, run_tool(call, TOOLS)로 실행하세요."
        fail(advice, {"빠진 도구": sorted(lacking), "도구 결과": results}, id="tools-not-declared")


def _left_by(function: Function, model: ScriptedModel, unfinished: Messages) -> _Left:
    history, logged = Messages(), len(unfinished)
    with stopping({}), suppress(Exception):  # what the caller sees is judged elsewhere
        function(limited_client(model), history, "새 질문", unfinished)
    return _Left(list(map(kind_of, flattened(history))), list(map(kind_of, flattened(unfinished[logged:]))))
