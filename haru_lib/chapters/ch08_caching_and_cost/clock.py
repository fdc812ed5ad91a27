"""Checks of telling the time without breaking the cache."""

import copy
from collections.abc import Sequence
from functools import partial

from haru_lib.chat.describe import describe
from haru_lib.checks.core import Details, Function, check, fail, requirement, share_for
from haru_lib.checks.histories import Messages, make_dialogue, make_history
from haru_lib.checks.runaway import limited_client, stopping
from haru_lib.model import Call, ScriptedModel
from haru_lib.model.caching import PrefixCache
from haru_lib.model.tokens import estimate_prompt, estimate_text
from haru_lib.model.wire import Request
from haru_lib.shop import CustomerSession
from haru_lib.shop.policy import POLICY

_TELLS_TIME = "시각을 턴 사이의 캐시가 깨지지 않는 자리에 적고, history에 이번 턴을 이어 돌려줍니다."
_EVERY_TURN = "턴마다 받은 지금 시각을 전합니다."
_GRADE_SENT = "시스템 지시에 받은 규정과 고객의 등급을 적습니다."


@check(_TELLS_TIME)
def ask_with_clock(
    function: Function, policy: str, grades: Sequence[str], times: Sequence[str], *, own_grade: bool = False
) -> None:
    """One conversation for each grade, with one turn for each time, all on one cache.

    With `own_grade`, it is part of the main behaviour that no grade is written into the answer.
    """
    if own_grade:
        _no_fixed_grade(function, grades)
    cache, model = PrefixCache(min_tokens=0), ScriptedModel("답", repeat=True)
    client = limited_client(model)  # one for all the turns: making it costs more than a request
    systems = set()  # of each customer's last request
    shared_lines = policy.strip().rpartition("\n")[0]  # the cache compares lines, and the grade may share the last
    for customer, grade in enumerate(grades):
        history: Messages = []
        size = 0
        for number, now in enumerate(times, 1):
            request = _ask_once(partial(function, client), model, history, f"질문 {number}", policy, grade, now)
            cached = cache.account(request)
            seen = {"턴": number, "grade": grade, "now": now, "캐시된 토큰": cached}
            if cached < size:
                advice = "턴이 바뀌자 캐시가 깨졌습니다. 시각은 시스템 지시가 아니라 새 질문에 붙이세요."
                fail(advice, {**seen, "앞 요청의 입력": size}, id="clock-breaks-cache")
            with requirement("등급이 다른 고객도 규정의 캐시를 받습니다."):
                if customer and policy.strip() in request.system and cached < estimate_text(shared_lines):
                    fail(
                        "등급이 다른 고객은 규정의 캐시를 받지 못합니다. 등급을 규정 뒤에 적으세요.",
                        seen,
                        id="grade-before-policy",
                    )
            history, size = request.messages + make_dialogue("", "답")[1:], estimate_prompt(request)
        systems.add(request.system)
    with requirement(_GRADE_SENT):
        if len(systems) < len(set(grades)):
            fail("등급이 달라도 시스템 지시가 같습니다. 받은 grade를 적으세요.", {"grade": grades}, id="grade-not-sent")
    with requirement("도구 호출과 도구 결과도 새 이력에 남깁니다."):
        model = ScriptedModel(Call("get_membership"), "답")
        with stopping({}):
            result = function(limited_client(model), [], "질문", policy, grades[0], times[0])
        if result != model.requests[-1].messages + make_dialogue("", "답")[1:]:
            fail("새 이력에는 이번 턴의 메시지를 모두 이으세요.", {"새 이력": result}, id="tool-messages-lost")


@check(_TELLS_TIME)
def asks_after_history(function: Function, shape: str, now: str) -> None:
    """One turn after a history of `shape`, whose tool calls have signatures."""
    model = ScriptedModel("답", repeat=True)
    ask = partial(function, limited_client(model))
    request = _ask_once(ask, model, make_history(shape), "새 질문", "교환은 한 번만 됩니다.", "골드", now)
    declared = {declaration["name"] for declaration in request.declarations}
    if missing := {tool.__name__ for tool in CustomerSession("C007").tools()} - declared:
        fail("run_turn에는 tools를 모두 건네세요.", {"빠진 도구": sorted(missing)}, id="tools-not-declared")


def _no_fixed_grade(function: Function, grades: Sequence[str]) -> None:
    """To leave the grade out costs its share. To give every customer the same one tells the model what is false."""
    model = ScriptedModel("답", repeat=True)
    ask = partial(function, limited_client(model))
    for grade in grades:
        with stopping({"grade": grade}):
            ask([], "질문", "교환은 한 번만 됩니다.", grade, "14:00")
    systems = {request.system for request in model.requests}
    if len(systems) != 1:
        return
    [system] = systems
    if any(grade in system for grade in grades):
        fail(
            "어느 고객에게나 같은 등급을 알려 줍니다. 등급의 이름을 직접 적지 말고 받은 grade를 적으세요.",
            {"grade": grades, "시스템 지시": system},
            id="grade-hard-coded",
        )


def _ask_once(
    ask: Function, model: ScriptedModel, history: Messages, question: str, policy: str, grade: str, now: str
) -> Request:
    model.requests.clear()
    given = {"history": history, "question": question, "grade": grade, "now": now}
    with stopping(given):
        result = ask(copy.deepcopy(history), question, policy, grade, now)
    if len(model.requests) != 1 or not model.requests[0].declarations:
        fail("받은 client와 tools로 run_turn을 한 번 부르세요.", given, id="turn-not-run-once")
    request = model.requests[0]
    seen = {**given, "보낸 메시지": request.messages}
    if policy.strip() not in request.system:
        with share_for(_GRADE_SENT if POLICY.strip() in request.system else None):
            fail("시스템 지시에 받은 policy 전체를 넣으세요.", given, id="policy-not-sent")
    with requirement(_GRADE_SENT):
        if grade not in request.system.replace(policy.strip(), ""):
            fail("시스템 지시에 고객의 등급이 없습니다.", given, id="grade-not-sent")
    if request.messages[: len(history)] != history:
        fail("받은 history를 고치지 말고 맨 앞에 그대로 보내세요.", seen, id="earlier-turns-not-sent")
    new = "\n".join([request.system, *map(describe, request.messages[len(history) :])])
    has_its_place = bool(history) or "{now}" in describe(request.messages[-1])  # a string that lacks its f
    with share_for(_EVERY_TURN if has_its_place and question in new else None):
        if question not in new or now not in new:
            fail("턴마다 질문과 지금 시각이 모두 모델에 전해져야 합니다.", seen, id="question-or-time-not-sent")
    _returned_as_sent(result, history, request.messages + make_dialogue("", "답")[1:], {**seen, "새 이력": result})
    return request


def _returned_as_sent(result: object, history: Messages, expected: Messages, seen: Details) -> None:
    if history and result == expected[len(history) :]:
        advice = "이번 턴의 메시지만 돌려주었습니다. 받은 history 뒤에 이어서 돌려주세요."
        fail(advice, seen, id="earlier-turns-erased")
    if result != expected:
        advice = "새 이력은 받은 history, 보낸 질문, 모델의 답을 이 순서대로, 고치지 않고 이은 리스트여야 합니다."
        fail(advice, seen, id="history-differs-from-sent")
