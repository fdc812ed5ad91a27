"""Checks for the assignment of chapter 3. Histories and turns are given as shapes: see `histories`."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

from google.genai import errors, types

from haru_lib.chat import SYSTEM, ChatSession, EmptyReply, is_turn_start
from haru_lib.chat.describe import describe, kind_of
from haru_lib.checks.core import check, fail, replay_client, requirement, trying
from haru_lib.checks.histories import Messages, make_history
from haru_lib.checks.predictions import prediction_for
from haru_lib.checks.runaway import limited_client, stopping
from haru_lib.model import Call, Empty, Fault, ScriptedModel, capture
from haru_lib.model.scripted import Step
from haru_lib.shop import CustomerSession

Function = Callable[..., Any]
Details = Mapping[str, object]

# The requirements, each of which earns a share of its exercise.
_DUMPS = "메시지마다 한 줄씩 적고, 턴의 시작을 표시했습니다."
_FORMAT = "줄 번호는 0부터, 턴 번호는 1부터 세고 빈칸으로 띄워 적습니다."
_MANY_PARTS = "조각이 여럿인 메시지도 모든 조각을 보고 한 줄로 적습니다."
_READS_ONLY = "받은 history를 바꾸지 않고, 빈 이력에는 빈 리스트를 돌려줍니다."
_OWN_HISTORY = "대화 스레드마다 자기 이력만 보냅니다."
_NOTHING_LEFT_OUT = "요청에 도구와 앞선 턴의 메시지를 빠짐없이 싣습니다."
_ANSWERS = "답의 글을 도착한 순서대로 돌려줍니다."
_FRESH_START = "새로 부르면 빈 이력에서 시작합니다."
_OWN_LIST = "객체마다 자기 이력을 가집니다."
_CARRIES_ON = "넘겨받은 이력에서 대화를 이어 가고, 답의 글을 돌려줍니다."
_COPIES = "넘겨받은 리스트를 바꾸지 않습니다."
_NO_TRACE = "실패한 턴은 흔적을 남기지 않습니다."
_STOP_BUTTON = "정지 버튼에 끊긴 턴도 남기지 않습니다."
_REPORTS = "답의 글은 돌려주고, 오류는 그대로 올려 보냅니다."
_OWNER_ONLY = "대화 스레드는 주인만 이어 갑니다."
_LOGS_IN_AGAIN = "다시 로그인한 주인도 알아봅니다."
_REFUSES_FIRST = "거절할 때는 요청을 보내지 않고 대화 스레드를 그대로 둡니다."
_OWN_TOOLS = "로그인한 고객의 도구로 턴을 돌리고 답의 글을 돌려줍니다."

_SHORT_THREAD = 4  # turns; a fault that shows only in a longer thread is a slip, not the main mistake
_LOOK_UP = Call("get_membership")
# How a turn fails: what the model does, and the exception that the caller must see.
_FAILURES: dict[str, tuple[Callable[[], list[Step]], type[BaseException]]] = {
    "503": (lambda: [Fault(503)], errors.ServerError),
    "도구 뒤 503": (lambda: [_LOOK_UP, Fault(503)], errors.ServerError),
    "도구 두 번 뒤 429": (lambda: [_LOOK_UP, _LOOK_UP, Fault(429)], errors.ClientError),
    "빈 응답": (lambda: [Empty()], EmptyReply),
    "도구 뒤 빈 응답": (lambda: [_LOOK_UP, Empty()], EmptyReply),
    "정지 버튼": (lambda: [_LOOK_UP, _StopButton()], KeyboardInterrupt),
}


class _StopButton(KeyboardInterrupt):
    """A pretended interrupt, which the check can tell from a real one."""


@check("여기서 확인한 예측이 맞았습니다.")
def shape_prediction(predictions: Any, shapes: Mapping[str, str]) -> None:
    for name, shape in shapes.items():
        predicted = prediction_for(predictions, name)
        count, starts = prediction_for(predicted, "메시지 수"), prediction_for(predicted, "턴의 시작")
        if not isinstance(starts, list | tuple) or not all(isinstance(number, Real) for number in [count, *starts]):
            fail(
                "메시지 수는 정수로, 턴의 시작은 정수의 리스트로 적으세요.",
                {f"대화 {name}의 예측": predicted},
                id="prediction-malformed",
            )
        history, seen = make_history(shape), {f"대화 {name}의 예측": predicted}
        if count != len(history):
            fail(
                "메시지 수가 다릅니다. 도구 호출과 결과도 세고, 병렬 호출은 한 메시지로 세세요.",
                seen,
                id="messages-miscounted",
            )
        if sorted(starts) != [index for index, message in enumerate(history) if is_turn_start(message)]:
            if set(starts) == {index for index, message in enumerate(history) if message.role == "user"}:
                fail("도구 결과도 role이 user이지만 턴의 시작은 아닙니다.", seen, id="result-taken-for-turn-start")
            fail(
                "턴의 시작이 다릅니다. 번호는 0부터 세고, 고객의 말이 있는 자리만 적으세요.",
                seen,
                id="turn-start-misplaced",
            )


@check("여기서 확인한 예측이 맞았습니다.")
def request_prediction(
    predictions: Any, events: Sequence[tuple[str, str, bool]], word: str, threads: Sequence[str]
) -> None:
    """An event is a thread, what the customer says in it, and whether the turn succeeds."""
    for thread in threads:
        predicted = prediction_for(predictions, thread)
        if not isinstance(predicted, bool):
            fail("예측은 따옴표 없이 True나 False로 적으세요.", {thread: repr(predicted)}, id="prediction-malformed")
    model = ScriptedModel(*("네." if succeeds else Fault(503) for _, _, succeeds in events))
    sessions = {thread: ChatSession(thread, client=model.client, verbose=False) for thread, _, _ in events}
    for thread, text, _ in events:
        try:
            sessions[thread].send(text)
        except errors.ServerError:
            continue
    for thread in threads:
        if predictions[thread] != any(word in describe(message) for message in sessions[thread].history):
            if all(succeeds for name, _, succeeds in events if name == thread):
                fail(
                    "요청에 어느 턴들이 실리는지 3장 7절을 다시 보세요.",
                    {"대화 스레드": thread},
                    id="sent-turns-misjudged",
                )
            fail(
                "실패가 끼어 있을 때 이력에 무엇이 남는지 3장 5절을 다시 보세요.",
                {"대화 스레드": thread},
                id="failed-turn-misjudged",
            )


@check(_DUMPS)
def dump_history(function: Function, shapes: Iterable[str], text_last: bool = False) -> None:
    """With `text_last`, a message's text comes after its calls or results."""
    for shape in shapes:
        ordinary = _DUMPS if shape else _READS_ONLY
        with requirement(_MANY_PARTS if set(shape) & set("pm") else ordinary):
            _dump_history(function, _history(shape, text_last), _history(shape, text_last))


def _history(shape: str, text_last: bool) -> Messages:
    history = make_history(shape)
    if text_last:
        for message in history:
            message.parts = sorted(message.parts or [], key=lambda part: part.text is not None)
    return history


def _dump_history(function: Function, handed: Messages, history: Messages) -> None:
    given = {"history": history}
    with trying(given):
        lines = function(handed)
    if not isinstance(lines, list) or not all(isinstance(line, str) for line in lines):
        fail("print하지 말고 문자열의 리스트를 return하세요.", {**given, "돌려준 값": lines}, id="wrong-return-shape")
    with requirement(_READS_ONLY):
        if handed != history:
            fail("받은 history를 바꾸면 안 됩니다.", given, id="input-mutated")
    if len(lines) != len(history):
        fail("조각이 여럿이어도 메시지 하나에 한 줄입니다.", {**given, "돌려준 값": lines}, id="line-for-each-part")
    for index, (message, line) in enumerate(zip(history, lines, strict=True)):
        _dumped_line(line, index, message, history, given)


def _dumped_line(line: str, index: int, message: types.Content, history: Messages, given: Details) -> None:
    turn = sum(map(is_turn_start, history[: index + 1]))
    kind = {"call": "호출", "result": "결과"}.get(kind_of(message), "글")
    expected = [str(index), str(message.role), kind]
    if is_turn_start(message):
        expected.append(f"<턴{turn}>")
    words, seen = line.split(), {**given, "기대한 줄": " ".join(expected), "실제 줄": line}
    with requirement(_FORMAT):
        if words[:2] != expected[:2]:
            fail("줄은 0부터 센 번호와 role로 시작합니다. 사이는 빈칸으로 띄우세요.", seen, id="wrong-index-or-role")
        if words != expected and "".join(words) == "".join(expected):
            fail("빈칸만 다릅니다. 종류와 턴 표시 사이는 띄우고, <턴1> 안은 붙여 쓰세요.", seen, id="wrong-spacing")
    if re.findall("호출|결과|글", line) != [kind]:
        fail(
            "종류가 다릅니다. 첫 조각만, 또는 끝 조각만 보지 말고 모든 조각에서 호출과 결과를 찾으세요.",
            seen,
            id="only-first-part-read",
        )
    if "턴" in line and not is_turn_start(message):
        fail(
            "턴의 시작이 아닌 줄에 표시가 붙었습니다. 도구 결과도 role이 user입니다.",
            seen,
            id="result-taken-for-turn-start",
        )
    numbering = "고객의 말에는 <턴1>처럼 1부터 센 턴 번호를 붙이세요."
    if "턴" not in line and is_turn_start(message):
        fail(numbering, seen, id="turn-number-wrong")
    with requirement(_FORMAT):
        if words != expected and is_turn_start(message):
            fail(numbering, seen, id="turn-number-wrong")
        if words != expected:
            fail("이 줄에는 번호, role, 종류만 적으세요.", seen, id="line-has-extra-words")


@check(_OWN_HISTORY)
def run_threads(function: Function, order: str, tools_at: Sequence[int] = ()) -> None:
    """`order` has a thread's letter for each question. The questions numbered in `tools_at` use a tool."""
    events = [(thread, f"{thread}의 질문 {number}") for number, thread in enumerate(order, 1)]
    answers, given = [f"답 {number}" for number in range(1, len(order) + 1)], {"events": events}
    longest = max(Counter(order).values(), default=0)
    ordinary = _OWN_HISTORY if order else _ANSWERS
    with requirement(_NOTHING_LEFT_OUT if longest > _SHORT_THREAD else ordinary):
        returned, openings = _run_events(function, events, _model_answering(answers, tools_at))
        _own_turns(openings, events, tools_at, given)
        with requirement(_ANSWERS):
            if returned != answers:
                fail(
                    "답의 글을 events의 순서대로 리스트에 담아 돌려주세요.",
                    {**given, "돌려준 값": returned},
                    id="answer-not-returned",
                )
    if events:
        with requirement(_FRESH_START):
            _, [opening] = _run_events(function, events[-1:], ScriptedModel("답"))
            if len(opening) > 1:
                fail(
                    "앞선 호출의 이력이 남아 있습니다. 이력을 담는 딕셔너리는 함수 안에서 만드세요.",
                    given,
                    id="history-outlives-call",
                )


def _run_events(
    function: Function, events: Sequence[tuple[str, str]], model: ScriptedModel
) -> tuple[object, list[Messages]]:
    """What the function returned, and the first request of each turn."""
    given = {"events": events}
    with stopping(given):
        returned = function(limited_client(model), list(events))
    if returned and not model.requests:
        fail("받은 client로 요청을 보내세요. ChatSession에는 client=client를 건넵니다.", given, id="client-not-used")
    openings = [sent for sent in model.sent if is_turn_start(sent[-1])]
    if [describe(sent[-1]) for sent in openings] != [text for _, text in events]:
        fail("events의 말을 받은 순서대로 한 번씩 보내야 합니다.", given, id="question-not-sent")
    return returned, openings


def _model_answering(answers: Sequence[str], tools_at: Sequence[int]) -> ScriptedModel:
    script: list[Step] = []
    for number, answer in enumerate(answers, 1):
        if number in tools_at:
            script.append(_LOOK_UP)
        script.append(answer)
    return ScriptedModel(*script)


def _own_turns(
    openings: list[Messages], events: Sequence[tuple[str, str]], tools_at: Sequence[int], given: Details
) -> None:
    """Each turn's first request must carry the earlier turns of its thread, whole, and no others."""
    said: dict[str, list[str]] = {}
    lengths = Counter[str]()
    for number, (sent, (thread, text)) in enumerate(zip(openings, events, strict=True), 1):
        seen = {**given, f"{number}번째 말의 요청": sent}
        _own_questions(sent, said.setdefault(thread, []), seen)
        with requirement(_NOTHING_LEFT_OUT):
            if len(sent) - 1 != lengths[thread]:
                fail("앞선 턴은 도구 호출, 도구 결과, 답까지 모두 남겨야 합니다.", seen, id="tool-messages-lost")
        said[thread].append(text)
        lengths[thread] += 4 if number in tools_at else 2


@check(_NOTHING_LEFT_OUT)
def recorded_threads(function: Function, events: Sequence[tuple[str, str]]) -> None:
    """Whatever is left out of a request misses the cassette, so this check shares that requirement."""
    client = replay_client("ps03_multi_turn")
    threads = {name: ChatSession(name, client=client, verbose=False) for name, _ in events}
    expected = [threads[name].send(text) for name, text in events]
    with capture() as sent:
        answers = function(client, list(events))
    advice, seen = "녹음된 대화와 답이나 요청의 수가 다릅니다.", {"기대한 답": expected, "실제 답": answers}
    if len(sent) != sum(len(turn.requests) for thread in threads.values() for turn in thread.usage):
        fail(advice, seen, id="replay-differs")
    with requirement(_ANSWERS):
        if answers != expected:
            fail(advice, seen, id="replay-differs")


@check(_OWN_LIST)
def separate_threads(thread_class: Function, opening: str | None, answers: bool = False) -> None:
    """Two objects are made from one list of this shape, or with None from no list.

    With `answers`, `send` must also return the answer.
    """
    with requirement(_OWN_LIST if opening is None else _CARRIES_ON):
        _separate_threads(thread_class, opening, answers)


def _separate_threads(thread_class: Function, opening: str | None, answers: bool) -> None:
    model = ScriptedModel("답", repeat=True)
    client, original, shared = limited_client(model), make_history(opening or ""), make_history(opening or "")
    arguments = [] if opening is None else [shared]
    given = {"만든 방법": "Thread(client) 두 번" if opening is None else "같은 리스트로 Thread(client, history) 두 번"}
    with stopping(given):
        first, second = thread_class(client, *arguments), thread_class(client, *arguments)
        returned = [first.send("첫째의 질문"), second.send("둘째의 질문"), first.send("첫째의 다음 질문")]
    with requirement(_COPIES):
        if shared != original:
            fail(
                "넘겨받은 리스트가 바뀌었습니다. 그대로 쓰지 말고 복사하세요.",
                {**given, "넘긴 리스트": shared},
                id="input-mutated",
            )
    sent = model.sent
    if len(sent) != 3:
        fail("send는 한 번에 한 턴을 돌려야 합니다.", given, id="turn-not-run-once")
    if any(messages[: len(original)] != original for messages in sent):
        fail("넘겨받은 이력에서 대화를 이어 가야 합니다.", {**given, "첫 요청": sent[0]}, id="given-history-ignored")
    if shared == original:  # or they mix for that reason, which has been judged
        _kept_apart(sent, len(original), given)
    with requirement(_CARRIES_ON):
        if answers and returned != ["답"] * 3:
            fail("send는 답의 글을 돌려주어야 합니다.", {**given, "돌려준 값": returned[0]}, id="answer-not-returned")


def _kept_apart(sent: list[Messages], inherited: int, given: Details) -> None:
    if len(sent[1]) > inherited + 1:
        fail(
            "두 객체가 리스트 하나를 같이 씁니다. 객체마다 새로 만드세요.",
            {**given, "둘째의 요청": sent[1]},
            id="threads-mixed",
        )
    _own_questions(sent[2][inherited:], ["첫째의 질문"], {**given, "첫째의 다음 요청": sent[2]})


@check(_NO_TRACE)
def send_turn(function: Function, shape: str, failures: Iterable[str]) -> None:
    for failure in failures:
        with requirement(_STOP_BUTTON if failure == "정지 버튼" else _NO_TRACE):
            _fails_then_succeeds(function, shape, failure)


def _fails_then_succeeds(function: Function, shape: str, failure: str) -> None:
    steps, expected = _FAILURES[failure]
    model = ScriptedModel(*steps(), _LOOK_UP, "새 답")
    client, history, before = limited_client(model), make_history(shape), make_history(shape)
    given = {"실패": failure, "처음 이력": before}
    with requirement(_REPORTS), stopping(given):
        try:
            function(client, history, "새 질문")
        except expected as error:
            if type(error) is KeyboardInterrupt:
                raise
        else:
            fail("오류를 삼켰습니다. 부른 쪽이 실패를 알 수 있게 그대로 올려 보내세요.", given, id="error-swallowed")
    _left_no_trace(history, before, failure, {**given, "실패한 뒤의 이력": history})
    with stopping(given):
        answer = function(client, history, "새 질문")
    _turn_saved(history, before, {**given, "다시 보낸 뒤의 이력": history})
    if (last := model.requests[-1].messages) != history[:-1]:
        fail(
            "요청에는 앞선 이력과 이번 턴의 메시지를 함께 실어야 합니다.",
            {**given, "마지막 요청": last},
            id="request-incomplete",
        )
    with requirement(_REPORTS):
        if answer != "새 답":
            fail("답의 글을 돌려주세요.", {**given, "돌려준 값": answer}, id="answer-not-returned")


def _turn_saved(history: Messages, before: Messages, seen: Details) -> None:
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


@check("도구 루프는 고치기 전처럼 돌고, 한도에 닿은 턴도 남기지 않습니다.")
def loop_intact(function: Function, max_steps: int) -> None:
    """What the code to repair already did: its config, parallel calls, and an error after `max_steps` requests."""
    model = ScriptedModel([_LOOK_UP, Call("get_my_orders")], "답")
    with stopping({"모델의 응답": "도구 호출 두 개"}):
        function(limited_client(model), [], "새 질문")
    if any(request.system != SYSTEM or not request.declarations for request in model.requests):
        fail("요청마다 시스템 지시와 도구 선언이 든 config를 함께 보내세요.", id="config-not-sent")
    model, history, has_raised = ScriptedModel(_LOOK_UP, repeat=True), make_history("t"), False
    given = {"모델의 응답": "끝없는 도구 호출"}
    with stopping(given):
        try:
            function(limited_client(model), history, "새 질문")
        except RuntimeError:
            has_raised = True
    advice = f"요청을 {max_steps}번 보내고도 답이 없으면 RuntimeError를 내야 합니다."
    with requirement(_REPORTS):
        if not has_raised:
            fail(advice, given, id="giving-up-not-reported")
    if len(model.requests) != max_steps:
        fail(advice, {**given, "보낸 요청 수": len(model.requests)}, id="requests-miscounted")
    if history != make_history("t"):
        fail("한도에 닿은 턴이 이력에 남았습니다. 이것도 실패입니다.", {"남은 이력": history}, id="failed-turn-kept")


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


@check(_OWNER_ONLY)
def send_as(function: Function, events: Sequence[tuple[str, str]]) -> None:
    """An event is who is logged in, and the thread that they write to."""
    desk = _Desk(function)
    for number, (customer_id, thread_id) in enumerate(events, 1):
        given, text = {"(고객, 대화 스레드)의 순서": events[:number]}, f"질문 {number}"
        if desk.owners.setdefault(thread_id, customer_id) == customer_id:
            desk.serves(CustomerSession(customer_id), thread_id, text, given)
        elif not desk.turns_away(CustomerSession(customer_id), thread_id, text, given):
            return  # the thread is spoilt, and later events would fail for the same slip


class _Desk:
    """The student's `send_as` with its threads, and what those should hold."""

    _REFUSED = object()

    def __init__(self, function: Function) -> None:
        self.function = function
        self.model = ScriptedModel(Call("get_my_orders"), "답", repeat=True)
        self.client = limited_client(self.model)
        self.threads: dict[str, Any] = {}
        self.owners: dict[str, str] = {}
        self.said: dict[str, list[str]] = {}

    def serves(self, login: CustomerSession, thread_id: str, text: str, given: Details) -> None:
        answer, sent = self._send(login, thread_id, text, given)
        with requirement(_LOGS_IN_AGAIN if thread_id in self.said else _OWNER_ONLY):
            if answer is self._REFUSED:
                fail(
                    "주인을 거절했습니다. 다시 로그인하면 객체가 달라지니 customer_id를 견주세요.",
                    given,
                    id="owner-refused",
                )
        if answer is self._REFUSED:
            return
        advice, seen = "받은 client로 한 턴을 돌리고 답의 글을 돌려주세요.", {**given, "돌려준 값": answer}
        if len(sent) != 2:
            fail(advice, seen, id="answer-not-returned")
        with requirement(_OWN_TOOLS):
            if answer != "답":
                fail(advice, seen, id="answer-not-returned")
        if not isinstance(self.threads.get(thread_id), ChatSession):
            fail(
                "새 대화 스레드는 threads[thread_id]에 넣어 두세요. 값은 ChatSession입니다.",
                given,
                id="thread-not-stored",
            )
        _own_questions(sent[0], self.said.setdefault(thread_id, []), {**given, "보낸 요청": sent[0]})
        self.said[thread_id].append(text)
        with requirement(_OWN_TOOLS):
            result = (sent[1][-1].parts or [])[0].function_response
            if not result or result.response != {"result": login.get_my_orders()}:
                fail("로그인한 고객의 도구가 아닙니다. ChatSession에 customer를 넘기세요.", given, id="wrong-customer")

    def turns_away(self, login: CustomerSession, thread_id: str, text: str, given: Details) -> bool:
        """Whether it did so without a trace."""
        before = self._state()
        answer, sent = self._send(login, thread_id, text, given)
        if answer is not self._REFUSED:
            fail("다른 고객의 대화 스레드에는 PermissionError를 내야 합니다.", given, id="owner-not-checked")
        is_untouched = self._state() == before
        with requirement(_REFUSES_FIRST):
            if sent:
                fail("거절하기 전에 요청을 보냈습니다. 주인부터 확인하세요.", given, id="owner-checked-too-late")
            if not is_untouched:
                fail(
                    "거절하면서 대화 스레드를 바꿨습니다. 이력도 주인도 그대로 두세요.",
                    given,
                    id="refusal-changes-thread",
                )
        return is_untouched and not sent

    def _send(self, login: CustomerSession, thread_id: str, text: str, given: Details) -> tuple[object, list[Messages]]:
        start = len(self.model.requests)
        with stopping(given):
            try:
                answer = self.function(self.threads, self.client, login, thread_id, text)
            except PermissionError:
                answer = self._REFUSED
        return answer, [request.messages for request in self.model.requests[start:]]

    def _state(self) -> dict[str, tuple[object, str, Messages]]:
        threads = {name: self.threads[name] for name in self.said if name in self.threads}
        return {name: (thread, thread.customer.customer_id, list(thread.history)) for name, thread in threads.items()}


def _own_questions(sent: Messages, expected: Sequence[str], seen: Details) -> None:
    earlier = [describe(message) for message in sent[:-1] if is_turn_start(message)]
    if set(earlier) - set(expected):
        fail("다른 대화 스레드의 말이 요청에 섞였습니다. 이력은 대화 스레드마다 따로 두세요.", seen, id="threads-mixed")
    if earlier != list(expected):
        fail(
            "같은 대화 스레드의 앞선 턴이 요청에 한 번씩 실려야 합니다. 이력을 간직했다가 다시 쓰세요.",
            seen,
            id="earlier-turns-not-sent",
        )
