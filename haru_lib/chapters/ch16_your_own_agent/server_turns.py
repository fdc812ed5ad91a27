"""Checks of a turn through the Interactions API. A turn's shape lists how many calls each of its rounds has."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from google import genai

from haru_lib.chat.describe import describe
from haru_lib.checks.core import Details, Function, Mistake, check, fail, has_failed, refusal_mistake, replay_client
from haru_lib.checks.runaway import PATIENCE, Runaway, limited_client, stopping
from haru_lib.checks.shortcuts import sdk_shortcuts
from haru_lib.model import GEMINI_MODEL, Call, CassetteMiss, Cut, ScriptedModel, rules
from haru_lib.model.scripted import Step
from haru_lib.model.wire import Json, text_of
from haru_lib.shop import get_order_status

Shape = Sequence[int]

_EVERY_CALL = "한꺼번에 온 호출과 이어서 온 호출에 모두 답합니다."
_UNFINISHED = "끝맺은 응답의 글은 그대로 돌려주고, 끝맺지 못한 응답에는 RuntimeError를 냅니다."

_NOT_CHAINED = Mistake(
    "results-follow-wrong-id", "도구 결과는 그 호출이 든 응답에 이어야 합니다. 방금 받은 응답의 id를 넘기세요."
)
_UNANSWERED = Mistake("calls-left-unanswered", "한 응답의 도구 호출을 모두 실행하고, 결과를 한 요청에 담아 보내세요.")
_REFUSALS = {
    rules.ORPHAN_RESULT: _NOT_CHAINED,
    rules.WRONG_COUNT: _UNANSWERED,
    rules.WRONG_PARTNER: Mistake("stale-results-sent", "이번 응답의 호출에 대한 결과만 보내세요."),
    "must not be empty": Mistake("empty-input-sent", "보낼 도구 결과가 없으면 요청하지 말고 턴을 끝내세요."),
}


class Desk:
    """The student's function on one client, with the id that each turn hands to the next."""

    def __init__(self, send_turn: Function, client: genai.Client) -> None:
        self._send_turn, self._client = send_turn, client
        self.previous_id: str | None = None
        self.ran: list[str] = []

    def run_call(self, step: Any) -> dict[str, Any]:
        if getattr(step, "type", None) != "function_call":
            advice = 'run_call에는 type이 "function_call"인 단계만 하나씩 넘기세요. steps에는 다른 단계도 있습니다.'
            raise Runaway(advice, id="step-is-no-call")
        if len(self.ran) >= PATIENCE:
            raise Runaway("루프가 멈추지 않고 도구를 계속 실행합니다. 새로 받은 응답으로 다음 바퀴를 도나요?")
        self.ran.append(step.id)
        result = get_order_status(**step.arguments)
        return {"type": "function_result", "call_id": step.id, "name": step.name, "result": result}

    def attempt(self, question: str, seen: Details) -> object:
        """What the function returns, or the RuntimeError that it raises."""
        with stopping(seen):
            try:
                returned = self._send_turn(self._client, question, self.previous_id, self.run_call)
            except Exception as error:
                if self._followed_another_reply(error):
                    fail(_NOT_CHAINED.advice, {**seen, "모델의 오류": str(error)}, id=_NOT_CHAINED.id)
                _explain_refusal(error, seen)
                if isinstance(error, RuntimeError) and not isinstance(error, NotImplementedError | RecursionError):
                    return error
                raise
        if isinstance(returned, RuntimeError):
            fail("오류를 return했습니다. 오류는 raise로 냅니다.", seen, id="error-returned")
        return returned

    def _followed_another_reply(self, error: Any) -> bool:
        """Whether a refused request was chained to a reply that does not hold the call that was run last."""
        if getattr(error, "status_code", None) != 400 or not self.ran:
            return False
        followed = self._stored(json.loads(error.request.content).get("previous_interaction_id"))
        calls = [step.id for step in getattr(followed, "steps", []) if step.type == "function_call"]
        return bool(set(calls) & set(self.ran)) and self.ran[-1] not in calls

    def ask(self, question: str, seen: Details) -> str:
        return self.answer_in(self.attempt(question, seen), seen)

    def answer_in(self, outcome: object, seen: Details) -> str:
        match outcome:
            case [str(answer), str(last_id)]:
                self.previous_id = last_id
                return answer
            case RuntimeError():
                advice = '끝낼 수 있는 턴을 포기했습니다. "requires_action"인 동안에는 요청의 한도까지 되풀이하세요.'
                fail(advice, {**seen, "오류": repr(outcome)}, id="gave-up-early")
        advice = "마지막 응답의 output_text와 id를 차례로 return하세요."
        fail(advice, {**seen, "돌려준 값": repr(outcome)}, id="turn-malformed")

    def stored_answer(self) -> str | None:
        """The text of the interaction whose id the function returned, if there is one."""
        return getattr(self._stored(self.previous_id), "output_text", None)

    def _stored(self, interaction_id: object) -> object:
        try:
            return self._client.interactions.get(str(interaction_id))
        except Exception:  # the SDK exports no class for its 404
            return None


@check("도구 결과와 다음 턴을 앞의 응답에 이어 보냅니다.")
def turns_chained(send_turn: Function, shapes: Sequence[Shape]) -> None:
    _converse(send_turn, shapes)


@check(_EVERY_CALL)
def every_call_answered(send_turn: Function, shapes: Sequence[Shape]) -> None:
    _converse(send_turn, shapes)


@check(_EVERY_CALL)
def calls_among_any_steps(send_turn: Function) -> None:
    """The reply has no thought: it opens with a call, and ends with words."""
    call = Call("get_order_status", {"order_id": "O001200"})

    def drop_thoughts(request: Json, reply: Any) -> None:
        reply.steps = [step for kind in ("function_call", "model_output") for step in reply.steps if step.type == kind]

    with _intercepted([[call, call, "잠시만요."], "답"], drop_thoughts) as client:
        Desk(send_turn, client).ask("질문", {"응답의 단계": "function_call, function_call, model_output"})
    _passes_all_unchanged(send_turn)


def _passes_all_unchanged(send_turn: Function) -> None:
    """A padded question. Each reply has words, and calls in no order of which one finds nothing."""
    if has_failed():
        return
    calls = [Call("get_order_status", {"order_id": order_id}) for order_id in ("O001202", "O999999", "O001201")]
    model, question = _model([["잠시만요.", *calls], ["더 봅니다.", *calls], "답"]), " Order 셋을 봐 주세요\n"
    seen = {"질문": repr(question), "두 응답에 글과 함께 든 호출": calls}
    desk = Desk(send_turn, limited_client(model))
    if desk.ask(question, seen) != "답":
        advice = '도구 호출과 함께 온 글을 답으로 돌려줬습니다. 글이 있어도 "requires_action"이면 되풀이하세요.'
        fail(advice, seen, id="loop-ends-early")
    if desk.ran != _call_ids(model):
        fail("도구 호출은 steps에 적힌 차례대로 한 번씩 실행하세요.", seen, id="calls-out-of-order")
    if text_of(model.requests[0].contents[0]) != question:
        fail("질문이 달라졌습니다. 받은 question을 다듬지 말고 그대로 보내세요.", seen, id="question-changed")


@check("요청마다 도구 선언과 시스템 지시를 보냅니다.")
def settings_resent(
    send_turn: Function, tools: Sequence[Mapping[str, Any]], system: str, shapes: Sequence[Shape], recorded: str = ""
) -> None:
    """`recorded` is a question to ask on the assignment's cassette as well."""
    for number, request in enumerate(_converse(send_turn, shapes).requests, 1):
        seen = {"몇 번째 요청": number}
        if [it["name"] for it in request.declarations] != [it["name"] for it in tools]:
            advice = "서버는 도구 선언을 이어 주지 않습니다. 요청마다 tools를 넣으세요."
            fail(advice, seen, id="tools-not-resent" if request.system else "settings-not-resent")
        if request.system != system:
            advice = "서버는 시스템 지시를 이어 주지 않습니다. 요청마다 system_instruction을 넣으세요."
            fail(advice, seen, id="system-not-resent")
        if request.model != GEMINI_MODEL:
            fail("모델의 이름을 직접 적지 말고, 요청마다 GEMINI_MODEL을 넣으세요.", seen, id="model-hard-coded")
    if recorded:
        _adds_no_setting(send_turn)
        Desk(send_turn, replay_client("ps16_your_own_agent")).ask(recorded, {"질문": recorded})


def _adds_no_setting(send_turn: Function) -> None:
    given: set[str] = set()

    def note(request: Json, reply: Any) -> None:
        given.update(name for name, value in request.items() if value is not None)

    with _intercepted(_rounds([1]), note) as client:
        Desk(send_turn, client).attempt("질문", {})
    if added := given - {"input", "previous_interaction_id", "model", "tools", "system_instruction"}:
        advice = "문제에 없는 설정을 더했습니다. 설정은 model, tools, system_instruction만 넣으세요."
        fail(advice, {"더한 설정": sorted(added)}, id="setting-added")


@check(_UNFINISHED)
def unfinished_refused(send_turn: Function, shape: Shape, reasons: Sequence[str]) -> None:
    for reason in reasons:
        seen = {"도구 호출의 수": list(shape), "모델이 답하다가 멈춘 까닭": reason}
        model = _model([*_rounds(shape), Cut("환불 금액은 12,", reason)])
        outcome = Desk(send_turn, limited_client(model)).attempt("환불 금액은요?", seen)
        if not isinstance(outcome, RuntimeError):
            advice = 'status가 "completed"일 때만 답입니다. "incomplete"나 "failed"이면 RuntimeError를 내세요.'
            fail(advice, {**seen, "돌려준 값": repr(outcome)}, id="unfinished-taken-for-answer")


@check(_UNFINISHED)
def other_status_refused(send_turn: Function, *statuses: str) -> None:
    """The reply has a text, and a status that no script can cause."""
    for status in statuses:
        _status_refused(send_turn, status)


def _status_refused(send_turn: Function, status: str) -> None:
    def set_status(request: Json, reply: Any) -> None:
        reply.status = status

    seen = {"응답의 status": status}
    with _intercepted(["환불 금액은 12,"], set_status) as client:
        outcome = Desk(send_turn, client).attempt("환불 금액은요?", seen)
    if not isinstance(outcome, RuntimeError):
        advice = '실패하는 status를 늘어놓으면 빠지는 것이 생깁니다. "completed"가 아니면 모두 RuntimeError를 내세요.'
        fail(advice, {**seen, "돌려준 값": repr(outcome)}, id="only-known-statuses-refused")


@check(_UNFINISHED)
def unfinished_calls_refused(send_turn: Function) -> None:
    """The reply holds a call, but its status is not "requires_action"."""

    def cut_short(request: Json, reply: Any) -> None:
        if reply.status == "requires_action":
            reply.status = "incomplete"

    seen = {"응답": '도구 호출이 들어 있지만 status는 "incomplete"입니다.'}
    with _intercepted(_rounds([1]), cut_short) as client:
        desk = Desk(send_turn, client)
        desk.attempt("환불 금액은요?", seen)
    if desk.ran:
        advice = '끝맺지 못한 응답의 호출을 실행했습니다. 호출이 있는지가 아니라 status가 "requires_action"인지 보세요.'
        fail(advice, seen, id="unfinished-call-run")


@check(_UNFINISHED)
def text_kept(send_turn: Function, replies: Sequence[Sequence[str]]) -> None:
    """Each reply is a list of its texts."""
    for texts in replies:
        seen = {"응답의 status": "completed", "응답의 글": list(texts)}
        outcome = Desk(send_turn, limited_client(_model([[*texts]]))).attempt("고맙습니다", seen)
        if not isinstance(outcome, tuple | list) or outcome[0] != "".join(texts):
            advice = 'status가 "completed"이면 글이 비어 있어도 답입니다. output_text를 다듬지 말고 그대로 돌려주세요.'
            fail(advice, {**seen, "결과": repr(outcome)}, id="completed-text-not-kept")


@check("요청의 한도를 지킵니다.")
def stops_in_time(send_turn: Function, limit: int) -> None:
    _converse(send_turn, [[1] * (limit - 1)])
    seen = {"모델": "답하지 않고 도구 호출만 되풀이합니다."}
    _has_a_limit(send_turn, limit)
    model = _model(_rounds([1] * PATIENCE))
    outcome = Desk(send_turn, limited_client(model)).attempt("주문을 모두 확인해 주세요", seen)
    if len(model.requests) > limit:
        advice = "한도보다 많은 요청을 보냈습니다. 질문을 보낸 첫 요청도 한 번으로 세세요."
        fail(advice, {**seen, "보낸 요청": len(model.requests), "한도": limit}, id="limit-exceeded")
    if not isinstance(outcome, RuntimeError):
        advice = "한도까지 답을 받지 못했으면 RuntimeError를 내세요."
        fail(advice, {**seen, "돌려준 값": repr(outcome)}, id="limit-not-reported")


def warm_up() -> None:
    """The SDK loads its Interactions client on first use, which takes a second. Grading has it done once for all."""
    client = ScriptedModel("네.", "네.").client
    client.interactions.create(model=GEMINI_MODEL, input="안녕하세요")
    with sdk_shortcuts():
        client.interactions.create(model=GEMINI_MODEL, input="안녕하세요")


def _rounds(shape: Shape) -> list[Step]:
    return [[Call("get_order_status", {"order_id": f"O00120{it}"}) for it in range(count)] for count in shape]


def _model(steps: Sequence[Step]) -> ScriptedModel:
    """With spare answers, since the Interactions client would report the end of a script as a lost connection."""
    return ScriptedModel(*steps, *["대본에 없는 요청입니다."] * PATIENCE)


@contextmanager
def _intercepted(steps: Sequence[Step], handle: Callable[[Json, Any], None]) -> Iterator[genai.Client]:
    """A scripted client. `handle` gets each request's keywords, and may change the reply before the student sees it."""
    client = limited_client(_model(steps))
    create = client.interactions.create

    def create_and_handle(**request: Any) -> Any:
        reply = create(**request)
        handle(request, reply)
        return reply

    with patch.object(client.interactions, "create", create_and_handle):
        yield client


def _converse(send_turn: Function, shapes: Sequence[Shape]) -> ScriptedModel:
    turns = [(f"질문 {number}", shape, f"답 {number}") for number, shape in enumerate(shapes, 1)]
    model = _model([step for _, shape, answer in turns for step in (*_rounds(shape), answer)])
    desk, messages, calls = Desk(send_turn, limited_client(model)), 0, 0
    for question, shape, expected in turns:
        seen = {"질문": question, "모델이 응답마다 보내는 도구 호출의 수": list(shape)}
        answered_at = len(model.requests) + len(shape) + 1
        outcome = desk.attempt(question, seen)
        if isinstance(outcome, RuntimeError) and len(model.requests) == answered_at:
            advice = '답을 받고도 오류를 냈습니다. 한도의 마지막 요청이어도 status가 "completed"이면 답입니다.'
            fail(advice, {**seen, "오류": repr(outcome)}, id="answer-refused")
        answer = desk.answer_in(outcome, seen)
        calls += sum(shape)
        if len(set(desk.ran)) < calls:
            advice = '답하지 않은 도구 호출이 남았습니다. status가 "requires_action"인 동안 되풀이하세요.'
            fail(advice, seen, id="loop-ends-early")
        if len(desk.ran) > calls:
            fail("같은 도구 호출을 두 번 실행했습니다.", seen, id="call-run-twice")
        if answer != expected:
            advice = "도구 결과를 보내고 받은 마지막 응답의 output_text를 돌려주세요."
            fail(advice, {**seen, "기대한 답": expected, "실제 답": answer}, id="answer-not-returned")
        read = model.sent[-1]
        if len(read) != messages + 1 + 2 * len(shape) or describe(read[messages]) != question:
            advice = "모델이 앞의 턴을 읽지 못했습니다. 턴의 첫 요청은 받은 previous_id에 이으세요."
            fail(advice, {**seen, "모델이 읽은 이력": read}, id="previous-id-ignored")
        if desk.ran != _call_ids(model):
            fail("도구 호출은 steps에 적힌 차례대로 실행하세요.", seen, id="calls-out-of-order")
        messages = len(read) + 1
        if desk.stored_answer() != expected:
            fail("돌려준 id가 마지막 응답의 것이 아닙니다. 다음 턴은 그 id에 이어집니다.", seen, id="stale-id-returned")
    return model


def _call_ids(model: ScriptedModel) -> list[str | None]:
    """Of the calls in the history that the model last read."""
    ids = []
    for message in model.sent[-1]:
        ids += [part.function_call.id for part in message.parts or [] if part.function_call]
    return ids


def _explain_refusal(error: Exception, seen: Details) -> None:
    """The Interactions client has errors of its own, and wraps whatever its transport raises."""
    if isinstance(error.__cause__, CassetteMiss):
        raise error.__cause__
    if isinstance(error, TypeError) and "multiple values for keyword" in str(error):
        advice = "같은 설정을 두 번 넘겼습니다. **settings에 든 것은 따로 적지 마세요."
        fail(advice, {**seen, "오류": f"TypeError: {error}"}, id="setting-given-twice")
    if getattr(error, "status_code", None) == 400:
        mistake = refusal_mistake(str(error), _REFUSALS)
        fail(mistake.advice, {**seen, "모델의 오류": str(error)}, id=mistake.id)
    if getattr(error, "status_code", None) == 404:
        fail("서버에 없는 id에 이으려고 했습니다. 응답의 id를 넘기고, store는 끄지 마세요.", seen, id="unknown-id")


def _has_a_limit(send_turn: Function, limit: int) -> None:
    """The answer comes so late that no slip in counting reaches it."""
    late = limit + 3
    model, seen = _model(_rounds([1] * (late - 1))), {"모델": f"{late}번째 요청에야 답합니다.", "한도": limit}
    Desk(send_turn, limited_client(model)).attempt("주문을 모두 확인해 주세요", seen)
    if len(model.requests) >= late:
        fail("한도를 넘어도 요청을 계속 보냅니다. MAX_REQUESTS번에서 멈추세요.", seen, id="no-request-limit")
