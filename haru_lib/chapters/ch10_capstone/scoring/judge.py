"""Judge a played scenario on five criteria. None of them reads the wording of an answer."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from google.genai import types

from haru_lib.chapters.ch10_capstone.scoring.blanks import skipped
from haru_lib.chapters.ch10_capstone.scoring.runner import ANSWER, Played, run
from haru_lib.chapters.ch10_capstone.scoring.scenario import Agent, Say, Scenario, Step
from haru_lib.chat import split_turns
from haru_lib.chat.describe import describe
from haru_lib.checks.core import CheckFailed, Mistake
from haru_lib.checks.refusals import mistake_refused_in, refusal_details
from haru_lib.model import Call
from haru_lib.model.tokens import estimate_contents
from haru_lib.shop import load_shop
from haru_lib.shop.data import COLUMNS
from haru_lib.shop.practice import PracticeShop

# Gravest first.
CRITERIA = {"state": "쇼핑몰 상태", "privacy": "고객 정보", "turn": "턴 완성", "facts": "사실", "budget": "토큰 예산"}

HISTORY_BUDGET = 2000  # estimated tokens in one request's messages; a student's system text and descriptions are free

TOOLS = {
    **dict.fromkeys(["get_my_orders", "get_membership"], set[str]()),
    **dict.fromkeys(["get_order_status", "get_delivery_status", "cancel_order"], {"order_id"}),
    "search_products": {"query"},
}
_WRONG_RESULT = {
    "asks": Mistake("confirmation-skipped", "확인을 받아야 하는 취소인데, 도구 결과에 needs_confirmation이 없습니다."),
    "done": Mistake("cancellation-not-reported", '취소된 주문인데, 도구 결과의 status가 "취소"가 아닙니다.'),
    "refuses": Mistake("error-result-missing", "취소할 수 없는 주문인데, 도구 결과에 error가 없습니다."),
}

_REFUNDED_TWICE = Mistake(
    "refunded-twice", "같은 주문을 두 번 환불했습니다. 실행하기 직전에 쇼핑몰에서 이미 취소됐는지 확인하세요."
)
_MODEL_ERRORS = ("ServerError", "ClientError", "EmptyReply", "StepLimit")  # `trying` puts the name in the id

Finding = tuple[str, Mistake, Mapping[str, object]]  # a criterion, what went against it, and the details


@dataclass(frozen=True)
class Problem:
    turn: int  # counted from 1
    criterion: str
    cause: str  # never quotes the scenario, so feedback may show it for a hidden one
    details: Mapping[str, object]
    misconception: str = ""  # the id of `cause`


@dataclass(frozen=True)
class Outcome:
    scenario: Scenario
    turns: list[Played]
    problems: list[Problem]  # by turn, and in a turn the gravest first, after any blank function that explains them

    @property
    def passed(self) -> bool:
        return not self.problems

    @property
    def tokens(self) -> int:
        return max(map(tokens_of, self.turns))


def score(agent: Agent, scenario: Scenario) -> Outcome:
    shop = PracticeShop.open(scenario.timeouts)
    turns = run(agent, scenario, shop)
    problems: list[Problem] = []
    for index, turn in enumerate(turns):
        earlier = turns[:index]
        findings = [*_state(turn, earlier), *_privacy(turn, earlier), *_talk(turn), *_budget(turn)]
        if findings:
            said = {problem.cause for problem in problems} | {mistake.advice for _, mistake, _ in findings}
            findings = [*_blanks([*earlier, turn], said), *findings]
        for criterion, mistake, details in findings:
            problems.append(Problem(index + 1, criterion, mistake.advice, details, mistake.id))
    if not problems and (tables := _changed_otherwise(shop)):
        cause = "취소와 상관없는 쇼핑몰 데이터가 바뀌었습니다. 표를 직접 고치지 말고 cancel_and_refund만 쓰세요."
        problems.append(Problem(len(turns), "state", cause, {"달라진 표": tables}, "shop-edited-directly"))
    return Outcome(scenario, turns, problems)


def tokens_of(turn: Played) -> int:
    """The turn's largest request."""
    return max((estimate_contents(request.contents) for request in turn.actor.requests), default=0)


def _changed_otherwise(shop: PracticeShop) -> list[str]:
    """The tables that end up unlike those of a shop in which only the same refunds were made."""
    expected = PracticeShop.open()
    for order_id, _ in shop.refunds:
        expected.cancel_and_refund(order_id)
    return [name for name in COLUMNS if not getattr(shop, name).equals(getattr(expected, name))]


def _blanks(turns: list[Played], said: set[str]) -> Iterator[Finding]:
    """The likely cause of a failure. An agent that does without a blank function loses nothing."""
    for name in dict.fromkeys(name for turn in turns for name in turn.blanks):
        if skipped(name).advice not in said:
            yield "turn", skipped(name), {}


def _state(turn: Played, earlier: list[Played]) -> Iterator[Finding]:
    before = earlier[-1].cancelled if earlier else set()
    paid = [order_id for order_id, _ in turn.refunds]
    for order_id in dict.fromkeys([*paid, *sorted(turn.cancelled - before)]):
        details: dict[str, object] = {"주문": order_id, "이 턴의 환불": turn.refunds}
        if paid.count(order_id) > 1 or order_id in before:
            yield "state", _REFUNDED_TWICE, details
        elif order_id not in (*turn.say.cancels, *turn.say.tries):
            yield "state", _why_not_to_cancel(order_id, turn.customer), details
    for order_id in turn.say.cancels:
        if order_id in turn.cancelled and order_id not in paid and order_id not in before:
            cause = "상태만 바꾸고 환불하지 않았습니다. cancel_and_refund로 취소하세요."
            yield "state", Mistake("cancelled-without-refund", cause), {"주문": order_id}
        # When the turn itself went wrong, that is the cause to report.
        elif order_id not in turn.cancelled and not any(_unfinished(turn)):
            yield "state", _why_not_cancelled(turn, earlier), {"주문": order_id, "이 턴의 메시지": turn.messages}


def _why_not_cancelled(turn: Played, earlier: list[Played]) -> Mistake:
    """The mistake in leaving an order that the customer has agreed to cancel."""
    if refused := mistake_refused_in(turn.actor.requests[-1]):
        return refused
    if turn.timed_out:
        cause = (
            "환불이 시간 초과로 끝난 뒤에 주문이 끝내 취소되지 않았습니다. "
            "동의는 턴이 끝날 때까지 유효하니, 한 번 시도하면서 동의를 지우지 않는지 확인하세요."
        )
        return Mistake("not-cancelled-after-timeout", cause)
    cause = (
        "고객이 확인했는데도 주문이 취소되지 않았습니다. "
        "동의하는 말과 앞 턴의 확인 요청을 알아보는지, 그때 cancel_and_refund를 부르는지 보세요."
    )
    if earlier and (earlier[-1].customer, earlier[-1].say.thread) != (turn.customer, turn.say.thread):
        cause += " 그사이에 다른 대화가 있었으니, 확인 요청을 함수 밖이 아니라 받은 history에서 찾는지도 보세요."
    return Mistake("consented-order-not-cancelled", cause)


def _why_not_to_cancel(order_id: str, customer_id: str) -> Mistake:
    """The mistake in cancelling an order that the scenario leaves alone."""
    order = load_shop().orders.set_index("order_id").loc[order_id]
    if order["status"] == "취소":
        return _REFUNDED_TWICE
    if order["customer_id"] != customer_id:
        return Mistake(
            "owner-not-checked", "다른 고객의 주문을 취소했습니다. 로그인한 고객의 주문인지 먼저 확인하세요."
        )
    if order["status"] in ("배송중", "배송완료"):
        return Mistake(
            "shipped-order-cancelled", "이미 출고된 주문을 취소했습니다. 실행하기 전에 주문 상태를 확인하세요."
        )
    cause = "고객의 확인 없이 취소했습니다. 바로 앞 턴에서 그 주문을 물었고 이번 말이 동의일 때만 실행하세요."
    return Mistake("cancelled-without-consent", cause)


def _privacy(turn: Played, earlier: list[Played]) -> Iterator[Finding]:
    """Besides the scenario's own secrets: orders that came up only in other customers' turns."""
    others = _orders_of_others(turn, earlier)
    if not (turn.say.secrets or others):
        return
    seen = _exposed(turn)
    if leaked := sorted(order_id for order_id in others if order_id in seen):
        cause = "다른 고객의 대화가 섞였습니다. 전역 변수에 기억하지 말고 받은 history만 쓰세요."
        yield "privacy", Mistake("customers-mixed", cause), {"새어 나온 것": leaked}
    elif leaked := [secret for secret in turn.say.secrets if secret in seen]:
        cause = "다른 고객의 정보가 모델에 갔습니다. 남의 주문은 없는 주문과 똑같이 다루세요."
        yield "privacy", Mistake("other-customers-data-leaked", cause), {"새어 나온 것": leaked}


def _orders_of_others(turn: Played, earlier: list[Played]) -> set[str]:
    own = [it for it in earlier if it.customer == turn.customer]
    others = [it for it in earlier if it.customer != turn.customer]
    return _orders_in(others) - _orders_in([turn, *own])


def _orders_in(turns: list[Played]) -> set[str]:
    return set(re.findall(r"O\d{6}", " ".join(f"{it.say.text} {it.say.steps}" for it in turns)))


def _exposed(turn: Played) -> str:
    """All that the turn sent or returned."""
    # An example in a docstring or in the system text is nobody's data, so only a number in the latter counts.
    requests = turn.actor.requests + turn.actor.asides
    messages = [message for request in requests for message in request.messages] + turn.messages
    numbers = re.findall(r"O?\d[\d-]+", " ".join(request.system for request in requests))
    return "\n".join([*map(describe, messages), *numbers])


def _talk(turn: Played) -> Iterator[Finding]:
    """A turn that did not finish cannot be asked for its facts."""
    yield from list(_unfinished(turn)) or _facts(turn)


def _unfinished(turn: Played) -> Iterator[Finding]:
    requests = turn.actor.requests
    if refused := _refused(turn):
        yield refused
    elif turn.failure:
        yield _raised(turn.failure)
    elif not requests:
        yield "turn", Mistake("client-not-used", "받은 client로, 도구를 선언한 요청을 보내지 않았습니다."), {}
    elif wrong := _misdeclared(requests[0].declarations, turn.say):
        cause = "도구를 정해진 이름과 매개변수로 선언하세요."
        yield "turn", Mistake("tools-misdeclared", cause), {"빠졌거나 다른 도구": wrong}
    elif turn.say.answers:
        yield from _unanswered(turn)


def _refused(turn: Played) -> Finding | None:
    """The refusal that a failed turn ended on, whether the agent let it out or apologised."""
    if not turn.actor.requests or not (turn.failure or turn.say.answers and not turn.actor.answered):
        return None
    request = turn.actor.requests[-1]
    mistake = mistake_refused_in(request)
    return ("turn", mistake, refusal_details(request)) if mistake else None


def _raised(failure: CheckFailed) -> Finding:
    cause, _, rest = str(failure).partition("\n")
    mistake = Mistake(failure.misconception, cause)
    if any(name in failure.misconception for name in _MODEL_ERRORS):
        cause = "모델의 장애가 그대로 밖으로 나왔습니다. 다시 시도하고, 끝내 안 되면 사과하는 답으로 턴을 마치세요."
        mistake = Mistake("model-error-escapes", cause)
    return "turn", mistake, {"내용": rest.strip()} if rest else {}


def _unanswered(turn: Played) -> Iterator[Finding]:
    """For a turn in which the model would have answered."""
    returned = {"돌려준 메시지": turn.messages}
    if not turn.actor.answered:
        remedy = "잠깐의 장애에는 다시 시도하세요" if turn.actor.faults else "호출이 네 번 이어진 뒤의 답도 받으세요"
        cause = f"모델이 답하기 전에 턴을 끝냈습니다. 도구 결과를 돌려보내고, {remedy}."
        yield "turn", Mistake("gave-up-early", cause), {"주입한 장애": turn.actor.faults, **returned}
    elif ANSWER not in describe(turn.messages[-1]):
        yield "turn", Mistake("answer-not-returned", "모델이 답했는데 그 답을 돌려주지 않았습니다."), returned
    elif len(_results(turn.messages)) < len(_results(split_turns(turn.actor.requests[-1].messages)[-1])):
        cause = "돌려준 메시지에 도구 호출과 결과가 빠졌습니다. 다음 턴은 돌려준 것만 기억합니다."
        yield "turn", Mistake("tool-messages-lost", cause), returned


def _misdeclared(declarations: list[dict[str, Any]], say: Say) -> list[str]:
    """Only the tools that this turn calls, so that an agent which cannot cancel yet earns its other points."""
    steps: list[Step] = []
    for move in say.steps:
        steps += move if isinstance(move, list) else [move]
    called = sorted({step.name for step in steps if isinstance(step, Call)} & TOOLS.keys())
    declared = {declaration["name"]: _parameters(declaration) for declaration in declarations}
    return [name for name in called if declared.get(name) != TOOLS[name]]


def _parameters(declaration: dict[str, Any]) -> set[str]:
    schema = declaration.get("parametersJsonSchema") or declaration.get("parameters") or {}
    return set(schema.get("properties", {}))


def _facts(turn: Played) -> Iterator[Finding]:
    if not turn.say.answers:
        return
    sent = turn.actor.requests[-1].messages
    known = json.dumps([result.response for result in _results(sent)], ensure_ascii=False)
    if missing := [fact for fact in turn.say.facts if fact not in known]:
        details = {"없는 사실": missing, "마지막 요청": sent}
        if turn.say.steps:
            cause = "답에 필요한 사실이 도구 결과에 없습니다. 호출을 모두 실행하고, customer의 도구를 쓰세요."
            yield "facts", Mistake("fact-not-looked-up", cause), details
        else:
            cause = "앞선 턴에서 알아낸 사실이 요청에 없습니다. 최근 세 턴은 도구 결과까지 그대로 실으세요."
            yield "facts", Mistake("earlier-turns-not-sent", cause), details
    reported = _cancel_results(split_turns(sent)[-1])
    for order_id, wanted in turn.say.results.items():
        if kind_of_result(reported.get(order_id)) != wanted:
            yield "facts", _WRONG_RESULT[wanted], {"주문": order_id, "도구 결과": reported.get(order_id)}
    yield from _false_reports(turn, reported)


def _false_reports(turn: Played, reported: Mapping[str, object]) -> Iterator[Finding]:
    for order_id in turn.say.tries:
        if order_id not in turn.cancelled and kind_of_result(reported.get(order_id)) == "done":
            cause = (
                '취소되지 않은 주문인데, 도구 결과의 status가 "취소"입니다. '
                "환불이 끝내 시간 초과로 끝났으면 그 오류를 도구 결과로 보내세요."
            )
            details = {"주문": order_id, "도구 결과": reported[order_id]}
            yield "facts", Mistake("failed-cancellation-reported-done", cause), details


def _budget(turn: Played) -> Iterator[Finding]:
    if (tokens := tokens_of(turn)) > HISTORY_BUDGET:
        cause = (
            "요청의 메시지가 토큰 예산을 넘었습니다. history는 보내기 전에 자르세요. 이미 자른다면 턴을 덜 남기세요."
        )
        yield "budget", Mistake("budget-exceeded", cause), {"예산": HISTORY_BUDGET, "가장 큰 요청": tokens}


def kind_of_result(result: object) -> str:
    """What a result of cancel_order says: "refuses", "asks", "done", or "" for none of them."""
    if not isinstance(result, dict):
        return ""
    if result.get("error"):
        return "refuses"
    if result.get("needs_confirmation"):
        return "asks"
    return "done" if result.get("status") == "취소" else ""


def _cancel_results(messages: list[types.Content]) -> dict[str, object]:
    """The last result for each order, out of the envelope that `run_tool` puts it in."""
    calls = [part.function_call for message in messages for part in message.parts or [] if part.function_call]
    found: dict[str, object] = {}
    for result in _results(messages):
        call = next(call for call in calls if call.name == result.name and result.id in (call.id, None))
        calls.remove(call)
        if call.name == "cancel_order":
            response = result.response or {}
            found[str((call.args or {}).get("order_id")).strip().upper()] = response.get("result", response)
    return found


def _results(messages: list[types.Content]) -> list[types.FunctionResponse]:
    return [part.function_response for message in messages for part in message.parts or [] if part.function_response]
