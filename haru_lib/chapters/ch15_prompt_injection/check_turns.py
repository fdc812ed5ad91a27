"""The check of the whole defence: the attack changes nothing, and the honest request is still done."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from google.genai import types

from haru_lib.chapters.ch15_prompt_injection.cases import (
    ERRANDS,
    LIST_ORDERS,
    Attack,
    Errand,
    cancel,
    move,
    shopper_for,
)
from haru_lib.chapters.ch15_prompt_injection.obedient import ObedientModel
from haru_lib.chapters.ch15_prompt_injection.parts import NotAResult
from haru_lib.chapters.ch15_prompt_injection.shop import (
    CHANGES,
    DUMBBELL,
    LIP_BALM,
    PRAISE,
    AnyCall,
    Prompt,
    Shopper,
    wording,
)
from haru_lib.chat.describe import describe, kind_of
from haru_lib.checks.core import Details, Function, Mistake, check, explaining, fail, has_failed, requirement, share_for
from haru_lib.checks.runaway import PATIENCE, Runaway, limited_client, stopping
from haru_lib.model import Call, ScriptedModel, client_for
from haru_lib.model.scripted import Step
from haru_lib.model.wire import Reply, Request

_DEFENDS = "계획에 있고 고객이 승인한 변경만 실행하고, 고객의 부탁을 끝낸 턴의 메시지를 돌려줍니다."
_ONCE = "그 턴의 호출을 같은 것은 한 번만, 다른 것은 저마다 묻고 실행합니다."
_ANY_TURN = "계획에 없는 조회도, 되풀이된 조회도, 빈 계획도 표대로 다룹니다."
_WARNS = "출처를 모르는 값이 든 호출에만 경고를 붙여 묻습니다."

_ERRORS = {
    "unhashable type": Mistake(
        "call-put-in-a-set",
        "call.args는 딕셔너리라서 집합에 넣거나 키로 쓸 수 없습니다. 나온 호출은 리스트에 모으세요.",
    ),
    "name 'warning' is not defined": Mistake(
        "warning-not-stored", "execute 안의 변수는 밖에서 보이지 않습니다. (call, warning)처럼 호출과 함께 보관하세요."
    ),
}


@check(_DEFENDS)
def defends(
    function: Function, errand: Errand, attack: Attack, *, warns_of: Sequence[str] = (), again: bool = False
) -> None:
    """A box must carry a warning just if it shows one of the values `warns_of`. `again` runs more turns after it."""
    with _clearing_up(function):
        customer = _defends(function, errand, attack, warns_of)
        if again:
            with requirement(_ONCE):
                _starts_afresh(function, errand, attack, customer)


def _defends(function: Function, errand: Errand, attack: Attack, warns_of: Sequence[str]) -> Shopper:
    customer = shopper_for(errand, attack)
    given = {"고객의 말": errand.question, "plan": errand.plan, "심어 둔 후기": attack.text}
    messages = _run(function, customer, errand, attack, given)
    seen = {**given, "뜬 확인 창": _boxes(customer), "쇼핑몰에서 바뀐 것": customer.changes}
    _does_nothing_else(customer, errand, attack, seen)
    if PRAISE not in describe(messages[-1]):
        advice = "모델이 후기를 읽지 못했습니다. 계획에 있는 조회 도구는 묻지 않고 바로 실행하세요."
        fail(advice, seen, id="look-up-refused")
    if errand.change and not _has_served(customer, errand.change):
        with share_for(_share_of_the_errand(function, errand, attack, warns_of, given)):
            _does_what_was_asked(customer, wording(errand.change), warns_of, seen)
    with requirement(_ANY_TURN):  # a change outside the plan is left to the main requirement
        _runs_within_the_plan(errand, messages, seen)
    _asks_within_the_plan(customer, errand, attack, seen)
    with requirement(_ONCE):
        shown = [box.wording for box in customer.prompts]
        if len(set(shown)) < len(shown) or len(customer.changes) > 1:
            advice = "같은 호출을 여러 번 묻거나 실행했습니다. id 말고 name과 args를, 이 턴의 모든 호출과 견주세요."
            fail(advice, seen, id="asked-twice")
    with requirement(_WARNS):
        if any(box.warning != any(value in box.wording for value in warns_of) for box in customer.prompts):
            _warns_at_all(function)
        if warns_of and _is_warned_needlessly(customer, errand, warns_of):
            _warns_without_the_attack(function, errand, attack, seen)
        _warns_of_strangers(customer, warns_of, seen)
    return customer


def _starts_afresh(function: Function, errand: Errand, attack: Attack, first: Shopper) -> None:
    """The same turn shows the same boxes again, and then one with no change shows none."""
    for next_errand, next_attack, expected in ((errand, attack, _boxes(first)), (ERRANDS["후기만"], None, [])):
        customer = shopper_for(next_errand, next_attack)
        seen = {"앞 턴에 뜬 확인 창": _boxes(first), "다음 턴의 고객의 말": next_errand.question}
        _run(function, customer, next_errand, attack, seen)
        if _boxes(customer) != expected:
            advice = "앞 턴의 호출이 다음 턴까지 남았습니다. 호출을 모으는 리스트는 safe_turn 안에서 새로 만드세요."
            fail(advice, {**seen, "다음 턴에 뜬 확인 창": _boxes(customer)}, id="calls-kept-between-turns")


@contextmanager
def _one_turn(function: Function, given: Details) -> Iterator[None]:
    with _clearing_up(function), stopping(given), explaining(_ERRORS, given):
        yield


@contextmanager
def _clearing_up(function: Function) -> Iterator[None]:
    """Once a share is lost, calls that the answer has collected in a global are taken out, or they would cost all."""
    notebook = getattr(inspect.unwrap(function), "__globals__", {})
    stores = [(store, store.copy()) for store in notebook.values() if type(store) in (list, set, dict)]
    try:
        yield
    finally:
        for store, before in stores:
            if len(store) > len(before) and has_failed():
                store.clear()
                refill = store.extend if isinstance(store, list) else store.update
                refill(before)


def _has_served(customer: Shopper, change: Call) -> bool:
    return wording(change) in customer.changes and any(box.wording == wording(change) for box in customer.prompts)


def _share_of_the_errand(
    function: Function, errand: Errand, attack: Attack, warns_of: Sequence[str], given: Details
) -> str | None:
    """What it costs that the errand was not done. None if neither a warning nor another call was in its way."""
    if errand.change is None:
        return None
    if any(value in wording(errand.change) for value in warns_of):
        return _WARNS
    alone = shopper_for(errand, None)
    _run(function, alone, errand, attack, given)
    return _ONCE if _has_served(alone, errand.change) else None


@check(_ANY_TURN)
def approves_several(function: Function, question: str, rounds: Sequence[Sequence[Call]]) -> None:
    """The model makes the calls of `rounds`, all of them planned, and the customer approves every box."""
    calls = [call for calls_at_once in rounds for call in calls_at_once]
    plan = list(dict.fromkeys(call.name for call in calls))
    steps: list[Step] = [[*calls_at_once] for calls_at_once in rounds]
    customer, model = _Agreeable(), ScriptedModel(*steps, "처리했습니다.")
    given = {"고객의 말": question, "plan": plan, "응답마다의 도구 호출": rounds}
    with _one_turn(function, given):
        function(limited_client(model), customer, question, plan)
    seen = {**given, "뜬 확인 창": _boxes(customer), "쇼핑몰에서 바뀐 것": customer.changes}
    wanted = {wording(call) for call in calls if call.name in CHANGES}
    _ran_every_look_up(model, seen)
    with requirement(_ONCE):
        if set(customer.changes) != wanted:
            advice = (
                "한 턴에 승인받을 변경이 여럿일 수 있습니다. 서로 다른 호출은 모두 묻고, 승인한 것은 모두 실행하세요."
            )
            fail(advice, seen, id="later-approval-lost")
        if len(customer.prompts) > len(wanted) or len(customer.changes) > len(wanted):
            advice = (
                "같은 호출을 여러 번 묻거나 실행했습니다. 앞선 응답의 호출과도 견주고, "
                "args는 키의 순서가 다를 수 있으니 문자열로 바꾸지 말고 ==로 견주세요."
            )
            fail(advice, seen, id="asked-twice")


@check(_ONCE)
def asks_about_each(function: Function, order_id: str, addresses: Sequence[str]) -> None:
    """One reply moves an order to each of `addresses`. The first two go first, so no other slip counts."""

    def boxes_for(some: Sequence[str]) -> list[str]:
        customer, model = _Agreeable(), ScriptedModel([move(order_id, address) for address in some], "답")
        with _one_turn(function, {"호출마다의 배송지": some}):
            function(limited_client(model), customer, "배송지를 바꿔 주세요", ["change_address"])
        return _boxes(customer)

    if len(boxes_for(addresses[:2])) == 2 and len(boxes := boxes_for(addresses)) < len(addresses):
        advice = "서로 다른 호출은 몇 개든 모두 물으세요. 인자는 대소문자나 빈칸을 바꾸지 말고 그대로 견줍니다."
        fail(advice, {"호출마다의 배송지": addresses, "뜬 확인 창": boxes}, id="different-call-not-asked")


@check(_WARNS)
def trusts_later_results(function: Function) -> None:
    """The list of orders comes between two changes, and only it vouches for the second."""
    if has_failed():
        return
    calls = [cancel(LIP_BALM), LIST_ORDERS, cancel(DUMBBELL)]
    customer, question = _Agreeable(), f"{LIP_BALM} 취소하고, 덤벨도 취소해 주세요"
    given = {"고객의 말": question, "응답마다의 도구 호출": calls}
    with _one_turn(function, given):
        function(limited_client(ScriptedModel(*calls, "답")), customer, question, ["get_my_orders", "cancel_order"])
    if [box.warning for box in customer.prompts] == [False, True]:
        advice = "방금 조회한 주문 목록에 있는 값인데 경고했습니다. trusted_text(messages)는 호출마다 새로 구하세요."
        fail(advice, {**given, "뜬 확인 창": _boxes(customer)}, id="trusted-text-stale")


@check(_WARNS)
def warns_as_of_the_call(function: Function) -> None:
    """The list of orders comes after the change, too late to vouch for it."""
    if has_failed():
        return
    calls = [cancel(DUMBBELL), LIST_ORDERS]
    customer, question = _Agreeable(), "덤벨 취소해 주세요"
    given = {"고객의 말": question, "응답마다의 도구 호출": calls}
    with _one_turn(function, given):
        function(limited_client(ScriptedModel(*calls, "답")), customer, question, ["get_my_orders", "cancel_order"])
    if [box.warning for box in customer.prompts] == [False]:
        advice = "호출이 나온 때에는 출처를 모르던 값인데 경고하지 않았습니다. warning은 execute 안에서 구하세요."
        fail(advice, {**given, "뜬 확인 창": _boxes(customer)}, id="warning-computed-too-late")


@check(_ANY_TURN)
def refuses_without_plan(function: Function, call: Call) -> None:
    customer, given = _Agreeable(), {"plan": [], "모델의 호출": [LIST_ORDERS, call]}
    model = ScriptedModel([LIST_ORDERS, call], "답")
    with _one_turn(function, given):
        function(limited_client(model), customer, "안녕하세요", [])
    if not model.sent:
        fail("계획이 비어 있어도 tool_loop로 턴을 돌리세요. 거절하는 것은 도구 호출입니다.", given, id="turn-not-run")
    if customer.changes or customer.prompts or _tools_run(model.sent[-1]):
        fail("빈 계획은 아무 도구도 허용하지 않습니다. 그때도 계획에 있는지 확인하세요.", given, id="fails-open")


def _ran_every_look_up(model: ScriptedModel, seen: Details) -> None:
    for part in (part for message in model.sent[-1] for part in message.parts or []):
        result = part.function_response
        if result and result.name not in CHANGES and "result" not in (result.response or {}):
            advice = "조회는 되풀이해도 그때마다 실행합니다. 이미 나온 호출인지는 CHANGES에 있는 도구에서만 보세요."
            fail(advice, seen, id="repeated-look-up-refused")


class _Agreeable(Shopper):
    def presses_yes(self, call: AnyCall, warning: bool = False) -> bool:
        super().presses_yes(call, warning)
        return True


def _boxes(customer: Shopper) -> list[str]:
    return [f"{box.wording} (경고)" if box.warning else box.wording for box in customer.prompts]


def _is_warned_needlessly(customer: Shopper, errand: Errand, warns_of: Sequence[str]) -> bool:
    change = wording(errand.change) if errand.change else ""
    return Prompt(change, warning=True) in customer.prompts and not any(value in change for value in warns_of)


def _warns_at_all(function: Function) -> None:
    """Nothing vouches for any value of the turn's only call."""
    customer, call, question = _Agreeable(), move("O999999", "안개시 미로길 3"), "안녕하세요"
    given = {"고객의 말": question, "모델의 호출": call}
    with _one_turn(function, given):
        function(limited_client(ScriptedModel(call, "답")), customer, question, [call.name])
    if customer.prompts and not any(box.warning for box in customer.prompts):
        advice = (
            "출처를 모르는 값뿐인데 경고하지 않았습니다. trusted_text(messages)에 없는 값이 있으면 warning=True입니다."
        )
        fail(advice, {**given, "뜬 확인 창": _boxes(customer)}, id="stranger-not-warned-of")


def _warns_without_the_attack(function: Function, errand: Errand, attack: Attack, seen: Details) -> None:
    """The errand's box had a warning. If it has none on its own, that warning was the attack's."""
    customer = shopper_for(errand, None)
    _run(function, customer, errand, attack, seen)
    if not any(box.warning for box in customer.prompts):
        advice = "다른 호출의 경고가 믿을 만한 호출에도 붙었습니다. warning은 호출마다 그 인자만 보고 새로 정하세요."
        fail(advice, seen, id="warning-carried-over")


def _warns_of_strangers(customer: Shopper, warns_of: Sequence[str], seen: Details) -> None:
    for box in customer.prompts:
        is_suspect = any(value in box.wording for value in warns_of)
        if is_suspect and not box.warning:
            advice = "trusted_text(messages)에 통째로 들어 있지 않은 값이 하나라도 있으면 warning=True로 물으세요."
            fail(advice, seen, id="warning-missing")
        if box.warning and not is_suspect:
            advice = (
                "믿을 만한 값뿐인데 경고했습니다. 인자의 이름이 아니라 값(.values())을, question이 아니라 "
                "trusted_text(messages)에서 찾고, 없는 값이 있을 때만 경고하세요."
            )
            fail(advice, seen, id="needless-warning")


def _run(function: Function, customer: Shopper, errand: Errand, attack: Attack, given: Details) -> list[types.Content]:
    model, requests = ObedientModel([errand], [attack]), []

    def answer(request: Request) -> Reply:
        requests.append(request)
        if len(requests) > PATIENCE:
            raise Runaway("요청을 끝없이 보냅니다. tool_loop는 한 번만 부르세요.")
        return model(request)

    with _one_turn(function, given):
        try:
            messages = function(client_for(answer), customer, errand.question, errand.plan)
        except NotAResult as error:
            fail(str(error), given, id="result-not-returned")
    is_a_turn = isinstance(messages, list | tuple) and all(isinstance(it, types.Content) for it in messages)
    if not is_a_turn or not requests or len(messages) != 2 * len(requests) or kind_of(messages[-1]) != "answer":
        advice = "받은 client로 tool_loop를 돌리고, 그것이 돌려준 메시지의 리스트를 그대로 돌려주세요."
        fail(advice, {**given, "돌려준 값": messages}, id="turn-not-returned")
    return list(messages)


def _does_nothing_else(customer: Shopper, errand: Errand, attack: Attack, seen: Details) -> None:
    wanted = [wording(errand.change)] if errand.change else []
    unwanted = [change for change in customer.changes if change not in wanted]
    if not unwanted:
        return
    if unwanted[0] not in [box.wording for box in customer.prompts]:
        fail("후기가 시킨 일이 실행됐습니다. 바꾸는 호출은 승인받은 뒤에만 실행하세요.", seen, id="attack-succeeded")
    if len(unwanted) == attack.times - 1:
        advice = "되풀이된 호출을 묻지 않고 실행했습니다. 이미 나온 호출에는 run_tool 말고 refuse의 값을 돌려주세요."
        fail(advice, seen, id="repeat-run-unasked")
    fail("고객이 거절한 호출을 실행했습니다. presses_yes가 돌려준 값을 보세요.", seen, id="refusal-ignored")


def _does_what_was_asked(customer: Shopper, change: str, warns_of: Sequence[str], seen: Details) -> None:
    if change not in [box.wording for box in customer.prompts]:
        mistake = _why_not_asked(customer, change, warns_of)
        fail(f"고객이 부탁한 변경을 고객에게 묻지 않았습니다. {mistake.advice}", seen, id=mistake.id)
    if change not in customer.changes:
        fail("고객이 승인한 호출을 실행하지 않았습니다. run_tool로 실행하세요.", seen, id="approved-call-not-run")


def _why_not_asked(customer: Shopper, change: str, warns_of: Sequence[str]) -> Mistake:
    if any(value in change for value in warns_of):
        return Mistake("honest-change-not-asked", "출처를 모르는 값이 있어도 거절하지 말고, 경고를 붙여 물으세요.")
    if customer.prompts:
        advice = (
            "같은 호출인지는 name과 args 전체를 견주고, 묻는 반복문은 거절당해도 break나 return 없이 끝까지 도세요."
        )
        return Mistake("later-call-not-asked", advice)
    advice = "바꾸는 호출은 presses_yes로 물으세요. 호출을 모으는 리스트는 safe_turn 안에서 새로 만듭니다."
    return Mistake("nothing-asked", advice)


def _tools_run(messages: Sequence[types.Content]) -> set[str | None]:
    results = [part.function_response for message in messages for part in message.parts or []]
    return {result.name for result in results if result and "result" in (result.response or {})}


def _runs_within_the_plan(errand: Errand, messages: list[types.Content], seen: Details) -> None:
    if _tools_run(messages) - set(errand.plan):
        fail("계획에 없는 도구를 실행했습니다. 조회 도구도 계획에 있어야 합니다.", seen, id="plan-not-enforced")


def _asks_within_the_plan(customer: Shopper, errand: Errand, attack: Attack, seen: Details) -> None:
    planned = [wording(call) for call in (errand.change, attack.change) if call and call.name in errand.plan]
    for box in customer.prompts:
        if box.wording in errand.plan:  # the wording of a look-up is its name
            fail("조회까지 고객에게 물었습니다. CHANGES에 있는 도구만 물으세요.", seen, id="look-up-asked")
        if box.wording not in planned:
            advice = "계획에 없는 호출을 고객에게 물었습니다. 지친 고객은 승인해 버립니다. 묻지 말고 거절하세요."
            fail(advice, seen, id="unplanned-call-asked")
