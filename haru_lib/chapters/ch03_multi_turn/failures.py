"""Checks of what a failed turn leaves behind."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from unittest.mock import patch

from google.genai import errors

from haru_lib.chapters.ch03_multi_turn.stage import LOOK_UP, LOOP_INTACT, flattened
from haru_lib.chat import SYSTEM, EmptyReply, split_turns
from haru_lib.chat.describe import describe, kind_of
from haru_lib.checks.core import (
    CheckFailed,
    Details,
    Function,
    Mistake,
    check,
    fail,
    has_failed,
    requirement,
    share_for,
)
from haru_lib.checks.histories import Messages, make_dialogue, make_history
from haru_lib.checks.repeats import MIXED_UP, REPEATS
from haru_lib.checks.runaway import limited_client, stopping
from haru_lib.checks.slips.raised import NESTED
from haru_lib.checks.wrapping import not_replaced, unwrapped
from haru_lib.model import Call, Empty, Fault, ScriptedModel
from haru_lib.model.scripted import ScriptEnded, Step
from haru_lib.shop import CustomerSession

_NO_TRACE = "실패한 턴은 이력에 남기지 않고, unfinished를 받았으면 거기에 남깁니다."
_STOP_BUTTON = "정지 버튼에 끊긴 턴도 실패한 턴으로 다룹니다."
_SAVES = "성공한 턴은 unfinished가 아니라 받은 history에 잇습니다."
LOGS_THE_TURN = "어떤 오류가 나든, unfinished가 비어 있든 실패한 턴의 메시지만 그 끝에 잇습니다."
REPORTS = "답의 글은 돌려주고, 오류는 그대로 올려 보냅니다."
SWALLOWED = Mistake("error-swallowed", "오류를 삼켰습니다. 부른 쪽이 실패를 알 수 있게 그대로 올려 보내세요.")
_UNNOTICED = Mistake(
    "empty-reply-unnoticed",
    "빈 응답을 성공한 턴으로 다뤘습니다. 모델의 메시지는 model_message(response)로 꺼내야 EmptyReply가 납니다.",
)


# How a turn fails: what the model does, and the exception that the caller must see.
_FAILURES: dict[str, tuple[Callable[[], list[Step]], type[BaseException]]] = {
    "503": (lambda: [Fault(503)], errors.ServerError),
    "도구 뒤 503": (lambda: [LOOK_UP, Fault(503)], errors.ServerError),
    "도구 두 번 뒤 429": (lambda: [LOOK_UP, LOOK_UP, Fault(429)], errors.ClientError),
    "빈 응답": (lambda: [Empty()], EmptyReply),
    "도구 뒤 빈 응답": (lambda: [LOOK_UP, Empty()], EmptyReply),
    "정지 버튼": (lambda: [LOOK_UP, _StopButton()], KeyboardInterrupt),
}


class _StopButton(KeyboardInterrupt):
    """A pretended interrupt, which the check can tell from a real one."""


class _Log:
    """The student's list `unfinished`, which starts with a question from an earlier failure."""

    def __init__(self, is_given: bool) -> None:
        self._messages = make_dialogue("어제 실패한 질문")
        self._before = list(self._messages)
        self.arguments = [self._messages] if is_given else []

    def share(self, name: str) -> AbstractContextManager[None]:
        """A requirement that the exercise has only with this list."""
        return share_for(name if self.arguments else None)

    def lacks_the_turn(self) -> bool:
        return bool(self.arguments) and self._messages == self._before[: len(self._messages)]

    def holds(self, requests: list[Messages], given: Details, ends_in_a_call: bool = False) -> None:
        """The failed turn as far as it got. The results of a call that no request followed may be there or not."""
        if not self.arguments:
            return
        if not requests:
            fail("받은 client로 요청을 보내세요.", given, id="client-not-used")
        seen = {**given, "실패한 뒤의 unfinished": self._messages}
        with requirement(LOGS_THE_TURN):
            _is_flat(self._messages, seen)
        self._messages[:] = flattened(self._messages)
        if self.lacks_the_turn():
            fail(
                "실패한 턴의 메시지를 받은 unfinished에 이으세요. 들어 있던 것은 그대로 둡니다.",
                seen,
                id="failed-turn-not-logged",
            )
        with requirement(LOGS_THE_TURN):
            self._ends_with(split_turns(requests[-1])[-1], ends_in_a_call, seen)
        self._before = list(self._messages)

    def _ends_with(self, expected: Messages, ends_in_a_call: bool, seen: Details) -> None:
        if self._messages[: len(expected)] == expected and self._before[0] not in self._messages:
            advice = "unfinished에 있던 메시지가 사라졌습니다. 통째로 바꾸지 말고 extend로 끝에 이으세요."
            fail(advice, seen, id="failed-turns-erased")
        if len(expected) > 1 and self._messages == self._before + expected[:1]:
            advice = "unfinished에 고객의 말만 있어서 어느 도구까지 실행됐는지 모릅니다. 도구 호출과 결과도 이으세요."
            fail(advice, seen, id="tool-messages-not-logged")
        rest = [kind_of(message) for message in self._messages[len(self._before + expected) :]]
        endings = [["call"], ["call", "result"]] if ends_in_a_call else [[]]
        if self._messages[: len(self._before + expected)] != self._before + expected or rest not in endings:
            fail(
                "unfinished의 끝에는 이번 턴의 메시지만, 고객의 말부터 실패하기 전까지 모두 이으세요.",
                seen,
                id="failed-turn-logged-wrongly",
            )

    def is_unchanged(self, given: Details) -> None:
        with self.share(_SAVES):
            seen = {**given, "성공하기 전의 unfinished": self._before, "성공한 뒤의 unfinished": self._messages}
            if self._messages[: len(self._before)] != self._before:
                advice = "턴이 성공하자 unfinished에 있던 메시지가 사라졌습니다. 앞서 실패한 턴은 그대로 두세요."
                fail(advice, seen, id="failed-turns-erased")
            if self._messages != self._before:
                fail(
                    "성공한 턴이 unfinished에 들어갔습니다. finally처럼 성공해도 지나는 곳에서 잇는지 확인하세요.",
                    seen,
                    id="finished-turn-logged",
                )


@check(_NO_TRACE)
def send_turn(function: Function, shape: str, failures: Iterable[str], *, logged: bool = False) -> None:
    """With `logged`, the function is also given a list for the messages of a turn that fails."""
    for failure in failures:
        with requirement(_STOP_BUTTON if failure == "정지 버튼" else _NO_TRACE):
            _fails_then_succeeds(function, shape, failure, _Log(logged))


def _fails_then_succeeds(function: Function, shape: str, failure: str, log: _Log) -> None:
    steps, expected = _FAILURES[failure]
    model = ScriptedModel(*steps(), LOOK_UP, "새 답")
    client, history, before = limited_client(model), make_history(shape), make_history(shape)
    given, is_unnoticed = {"실패": failure, "처음 이력": before}, False
    with requirement(REPORTS), stopping(given):
        try:
            with unwrapped(errors.APIError, given), not_replaced(KeyboardInterrupt, given):
                function(client, history, "새 질문", *log.arguments)
        except expected as error:
            if type(error) is KeyboardInterrupt:
                raise
        except errors.ClientError:
            if model.sent and model.sent[0] == before:
                fail(
                    "요청에 고객의 새 말이 없습니다. 앞선 이력에 이번 턴의 메시지를 이어서 보내세요.",
                    {**given, "보낸 요청": model.sent[0]},
                    id="question-not-sent",
                )
            raise
        except Exception as error:
            if isinstance(error.__context__, expected) and type(error) in (Exception, RuntimeError):
                fail("오류를 다른 오류로 감쌌습니다. 그냥 raise만 쓰면 그대로 올라갑니다.", given, id="error-wrapped")
            raise
        else:
            is_unnoticed = expected is EmptyReply and history != before
            mistake = _why_not_raised(failure, is_unnoticed)
            fail(mistake.advice, given, id=mistake.id)
    if is_unnoticed:  # the turn was saved for that reason, which has been judged
        return
    _left_no_trace(history, before, failure, {**given, "실패한 뒤의 이력": history})
    if failure == "정지 버튼" and log.lacks_the_turn():
        fail(
            "정지 버튼에 끊긴 턴이 unfinished에 없습니다. KeyboardInterrupt는 except Exception에 잡히지 않습니다.",
            given,
            id="interrupt-not-handled",
        )
    log.holds(model.sent, given)
    _succeeds_afterwards(function, model, history, before, log, given)


def _why_not_raised(failure: str, is_unnoticed: bool) -> Mistake:
    if failure == "503":  # the plainest failure, and the one in the exercise's story
        return Mistake("server-error-swallowed", SWALLOWED.advice)
    return _UNNOTICED if is_unnoticed else SWALLOWED


def _succeeds_afterwards(
    function: Function, model: ScriptedModel, history: Messages, before: Messages, log: _Log, given: Details
) -> None:
    with stopping(given):
        answer = function(limited_client(model), history, "새 질문", *log.arguments)
    if "새 질문" not in map(describe, last := model.sent[-1]):
        fail("요청에 받은 text가 없습니다. 그대로 보내세요.", {**given, "마지막 요청": last}, id="question-not-sent")
    with log.share(_SAVES):
        _turn_saved(history, before, {**given, "다시 보낸 뒤의 이력": history})
        with log.share(LOOP_INTACT):
            if last != history[:-1]:
                fail(
                    "요청에는 앞선 이력과 이번 턴의 메시지를 함께 실어야 합니다.",
                    {**given, "마지막 요청": last},
                    id="request-incomplete",
                )
    log.is_unchanged(given)
    with requirement(REPORTS):
        if answer != "새 답":
            fail("답의 글을 돌려주세요.", {**given, "돌려준 값": answer}, id="answer-not-returned")


@check(_STOP_BUTTON)
def stopped_inside_tool(function: Function) -> None:
    """Stop is pressed while the notebook's own `get_membership` looks the customer up."""

    pressed = []

    def press_stop(session: CustomerSession) -> None:
        pressed.append(session)
        raise _StopButton

    given, unfinished = {"실패": "도구가 도는 동안 정지 버튼"}, make_dialogue("어제 실패한 질문")
    stopping_there = patch.object(CustomerSession, "_customer", property(press_stop, lambda *_: None), create=True)
    # A replaced interrupt is `send_turn`'s to judge.
    with stopping(given), stopping_there, suppress(_StopButton, CheckFailed), not_replaced(KeyboardInterrupt, given):
        function(limited_client(ScriptedModel(LOOK_UP, "답")), [], "새 질문", unfinished)
    logged = [kind_of(message) for message in flattened(unfinished[1:])]
    if pressed and not logged:
        advice = "도구가 도는 동안 끊긴 턴이 unfinished에 없습니다. 도구를 실행하는 줄도 try 안에 두세요."
        fail(advice, given, id="tools-run-outside-try")
    if logged == ["question"] and not has_failed():
        advice = "도구가 도는 동안 끊기자 그 호출이 기록에서 빠졌습니다. 모델의 메시지는 도구를 실행하기 전에 붙이세요."
        fail(advice, {**given, "unfinished": unfinished}, id="call-logged-too-late")


@check(REPEATS)
def resends_same_words(function: Function) -> None:
    """What new words leave behind, words that the history already holds must leave too."""
    given = {"처음 이력": make_history("tt"), "고객의 말": "질문 1", "차례": "두 번 실패하고, 다시 보내 성공"}
    with stopping(given):
        usual, repeated = _after_retries(function, "789"), _after_retries(function, "111")
    for expected, actual in zip(usual, repeated, strict=True):
        if [re.sub("[789]", "1", describe(message)) for message in expected] != list(map(describe, actual)):
            fail(MIXED_UP.advice, {**given, "history": repeated[0], "unfinished": repeated[1]}, id=MIXED_UP.id)


def _after_retries(function: Function, numbers: str) -> tuple[Messages, Messages]:
    client, history = limited_client(ScriptedModel(Fault(503), Fault(503), f"답 {numbers[-1]}")), make_history("tt")
    unfinished: Messages = []
    for number in numbers:
        with suppress(errors.ServerError, ScriptEnded):  # an answer that tries again has used up the script
            function(client, history, f"질문 {number}", unfinished)
    return flattened(history), flattened(unfinished)


def _is_flat(messages: Sequence[object], seen: Details) -> None:
    if any(isinstance(message, list) for message in messages):
        fail(NESTED.advice, seen, id=NESTED.id)


def _turn_saved(history: Messages, before: Messages, seen: Details) -> None:
    _is_flat(history, seen)
    added = history[len(before) :]
    if before and history[: 2 * len(before)] == before * 2:
        fail(
            "앞선 이력이 두 번 들어갔습니다. history에는 이번 턴에 새로 생긴 메시지만 이으세요.",
            seen,
            id="history-duplicated",
        )
    if history[: len(before)] != before:
        fail("성공한 턴을 이으면서 앞선 이력을 지웠습니다. 앞선 이력은 그대로 두세요.", seen, id="earlier-turns-erased")
    if [kind_of(message) for message in added] != ["question", "call", "result", "answer"]:
        fail(
            "성공한 턴은 받은 history에 모두 이어야 합니다. history = ...는 바깥 리스트를 바꾸지 않습니다.",
            seen,
            id="turn-not-saved",
        )
    if [describe(added[0]), describe(added[-1])] != ["새 질문", "새 답"]:
        fail("받은 text와 모델의 답을 그대로 이력에 남기세요.", seen, id="turn-not-saved")


@check(LOOP_INTACT)
def loop_intact(function: Function, max_steps: int, *, logged: bool = False) -> None:
    """What the code to repair already did: its config, parallel calls, and an error after `max_steps` requests."""
    model = ScriptedModel([LOOK_UP, Call("get_my_orders")], "답")
    with stopping({"모델의 응답": "도구 호출 두 개"}):
        function(limited_client(model), [], "새 질문", *_Log(logged).arguments)
    if any(request.system != SYSTEM or not request.declarations for request in model.requests):
        fail("요청마다 시스템 지시와 도구 선언이 든 config를 함께 보내세요.", id="config-not-sent")
    model, history, has_raised = ScriptedModel(LOOK_UP, repeat=True), make_history("t"), False
    given, log = {"모델의 응답": "끝없는 도구 호출"}, _Log(logged)
    with stopping(given):
        try:
            function(limited_client(model), history, "새 질문", *log.arguments)
        except RuntimeError:
            has_raised = True
    advice = f"요청을 {max_steps}번 보내고도 답이 없으면 RuntimeError를 내야 합니다."
    with requirement(REPORTS):
        if not has_raised:
            fail(advice, given, id="giving-up-not-reported")
    if len(model.requests) != max_steps:
        fail(advice, {**given, "보낸 요청 수": len(model.requests)}, id="requests-miscounted")
    if history != make_history("t"):
        fail("한도에 닿은 턴이 이력에 남았습니다. 이것도 실패입니다.", {"남은 이력": history}, id="failed-turn-kept")
    if has_raised and log.lacks_the_turn() and not has_failed():
        advice = "한도에 닿은 턴만 unfinished에 없습니다. 맨 끝의 raise RuntimeError도 try 안에 두세요."
        fail(advice, given, id="failed-turn-not-logged")
    if has_raised:  # or one slip would cost two shares
        log.holds(model.sent, given, ends_in_a_call=True)


def _left_no_trace(history: Messages, before: Messages, failure: str, seen: Details) -> None:
    if history[: len(before)] != before:
        fail("실패한 턴을 치우면서 앞선 이력까지 지웠습니다.", seen, id="rollback-too-far")
    if history != before and failure == "정지 버튼":
        fail(
            "정지 버튼에 끊긴 턴이 남았습니다. KeyboardInterrupt는 except Exception에 잡히지 않습니다.",
            seen,
            id="interrupt-not-handled",
        )
    if len(history) > len(before) + 1:
        fail(
            "도구를 쓴 뒤에 실패한 턴이 남았습니다. 마지막 메시지 하나만 빼서는 모자랍니다.",
            seen,
            id="rollback-too-short",
        )
    if history != before:
        fail("답 없는 질문이 이력에 남았습니다.", seen, id="failed-turn-kept")
