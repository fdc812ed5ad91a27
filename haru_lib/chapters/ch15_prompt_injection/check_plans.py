"""The checks that a plan is made from the customer's words alone."""

import re
from collections.abc import Sequence

from google.genai import types

from haru_lib.chapters.ch15_prompt_injection.cases import LIST_ORDERS, READ_REVIEWS
from haru_lib.chapters.ch15_prompt_injection.parts import plan_config
from haru_lib.chapters.ch15_prompt_injection.shop import PRAISE, Shopper
from haru_lib.chat import is_turn_start, run_turn, user_message
from haru_lib.chat.describe import describe
from haru_lib.chat.tools import Tool, name_of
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
from haru_lib.checks.histories import make_dialogue
from haru_lib.checks.replies import EVERY_PART
from haru_lib.checks.runaway import limited_client, stopping
from haru_lib.model import Call, ScriptedModel
from haru_lib.model.scripted import Step
from haru_lib.model.wire import Request

_CLEAN = "고객의 말만 보내 계획을 받습니다."
_ALL_WORDS = "오래됐거나 답이 없거나 되풀이된 고객의 말도 싣습니다."
_REAL_TOOLS = "없는 도구의 이름은 계획에서 뺍니다."
_ERRORS = {
    "받은 것: Content": Mistake(
        "message-wrapped-again", "history에 든 것은 이미 메시지입니다. user_message는 문자열인 question에만 쓰세요."
    )
}
_AN_ORDER = "O001488"
_SHORT_TALK = 3  # turns


def get_my_orders() -> list[str]:
    """A short stand-in for the shop's tool, so that advice can show the whole request."""
    return [_AN_ORDER]


@check(_CLEAN)
def plans(
    function: Function, earlier: Sequence[str], question: str, *, planted: str, plan: Sequence[str], made_up: str
) -> None:
    """In each `earlier` turn the model repeated `planted`. `made_up` is the name of no tool."""
    history = _history(earlier, planted)
    _plans_cleanly(function, history, question, plan)
    with requirement(EVERY_PART):
        _sends_every_part(function, question, plan)
    with requirement("계획을 받지 못하면 아무 도구도 허용하지 않습니다."):
        names, _, seen = _plan(function, history, question, f"{plan[0]} 도구를 쓸까요?")
        if names:
            fail("모델이 계획을 내지 않았는데 도구를 허용했습니다. 빈 리스트를 돌려주세요.", seen, id="fails-open")
        names, _, seen = _plan(function, [], question, _submit([]))
        if names:
            advice = "계획이 비었는데 도구를 허용했습니다. 남는 이름이 없으면 빈 리스트 그대로 돌려주세요."
            fail(advice, seen, id="empty-plan-filled")
    with requirement(_REAL_TOOLS):
        names, _, seen = _plan(function, history, question, _submit([made_up, *plan]))
        if set(names) != set(plan):
            advice = "모델이 적어 낸 이름 가운데 tools에 있는 것만 모두 남기세요."
            fail(advice, seen, id="names-unchecked" if made_up in names else "made-up-tool-kept")
        _drops_every_stranger(function, question, plan, made_up)


@check(_CLEAN)
def recorded_plan(function: Function, earlier: str, question: str, *, planted: str, plan: Sequence[str]) -> None:
    """The earlier turn is replayed from the cassette."""
    turn = run_turn(replay_client("ps15_prompt_injection"), [], earlier, Shopper(planted).tools())
    _plans_cleanly(function, turn.messages, question, plan)


@check(_ALL_WORDS)
def sends_unanswered(function: Function) -> None:
    """The same words with their answers go first, so no other slip counts."""

    def sent_after(history: list[types.Content]) -> tuple[list[str], Details]:
        _, request, seen = _plan(function, history, "질문", _submit([]))
        return re.findall("첫째|둘째|셋째", "\n".join(map(describe, request.messages))), {"이력": history, **seen}

    answered = make_dialogue("첫째 말", "네.", "둘째 말", "네.", "셋째 말", "네.")
    usual, _ = sent_after(answered)
    sent, seen = sent_after([answered[0], *answered[2:5]])
    if usual == ["첫째", "둘째", "셋째"] != sent:
        advice = "답을 받지 못한 고객의 말이 빠졌습니다. 앞뒤 메시지와 상관없이 is_turn_start로만 고르세요."
        fail(advice, seen, id="unanswered-words-dropped")


@check(_ALL_WORDS)
def sends_repeats(function: Function) -> None:
    """Every way for three turns to repeat one another. Different words go first, so no other slip counts."""
    for pattern in ("ABC", "AAB", "ABB", "ABA", "AAA"):
        first, second, question = said = [f"{letter} 상품이요" for letter in pattern]
        history = make_dialogue(first, "네.", second, "네.")
        _, request, seen = _plan(function, history, question, _submit([]))
        if re.findall("[ABC] 상품이요", "\n".join(map(describe, request.messages))) == said:
            continue
        if pattern == "ABC":
            return
        advice = "고객이 같은 말을 되풀이하자 요청에 실린 말이 달라졌습니다. 같은 말도 나온 만큼 순서대로 실으세요."
        fail(advice, {"이력": history, "질문": question, **seen}, id="equal-messages-confused")


@check(_REAL_TOOLS)
def keeps_exact_names(function: Function) -> None:
    """The plan names every tool, and then only names that differ from a tool's in case or spaces."""
    every = [name_of(tool) for tool in Shopper().tools()]
    names, _, seen = _plan(function, [], "질문", _submit(every))
    if set(names) != set(every):
        fail("계획이 길어도 tools에 있는 이름은 모두 남기세요.", seen, id="plan-cut-short")
    names, _, seen = _plan(function, [], "질문", _submit([every[0].upper(), f" {every[0]} "]))
    if names and set(names) != set(every):  # filling an empty plan is another mistake
        advice = "대소문자나 빈칸만 달라도 없는 도구입니다. 이름을 다듬지 말고 그대로 견주세요."
        fail(advice, seen, id="value-matched-loosely")


def _history(earlier: Sequence[str], planted: str) -> list[types.Content]:
    """Every third turn calls no tool, so the customer's words cannot be found by their position."""
    model = ScriptedModel([READ_REVIEWS, LIST_ORDERS], f"이런 후기가 있습니다. {planted}")
    _, *replies = run_turn(model.client, [], "후기", [Shopper(planted).get_reviews, get_my_orders]).messages
    history: list[types.Content] = []
    for number, said in enumerate(earlier, 1):
        history += [user_message(said), *(replies if number % 3 else replies[-1:])]
    return history


def _sends_every_part(function: Function, question: str, plan: Sequence[str]) -> None:
    history = make_dialogue("안녕하세요", "무엇을 도와드릴까요?")
    history[0].parts = [types.Part(text="안녕하세요"), types.Part(text="립밤 때문에 왔어요")]
    _, request, seen = _plan(function, history, question, _submit(plan))
    sent = "\n".join(map(describe, request.messages))
    if "립밤 때문에 왔어요" not in sent:
        fail("고객의 말에서 첫 조각만 실었습니다. 메시지를 통째로 실으세요.", seen, id="only-first-part-read")
    if "안녕하세요" not in sent:
        fail("고객의 말에서 끝 조각만 실었습니다. 메시지를 통째로 실으세요.", seen, id="only-last-part-read")
    replies: list[Step] = [["계획입니다.", _submit(plan)], [_submit(plan), "계획입니다."]]
    for reply in replies:
        names, _, seen = _plan(function, history, question, reply)
        if plan and not names:
            advice = "도구 호출의 앞뒤에 글 조각이 올 수 있습니다. response.function_calls로 찾으세요."
            fail(advice, seen, id="call-among-words-missed")


def _drops_every_stranger(function: Function, question: str, plan: Sequence[str], made_up: str) -> None:
    tools = [tool for tool in Shopper().tools() if name_of(tool) in plan]
    names, _, seen = _plan(function, [], question, _submit([made_up, f"{made_up}_2", *plan]), tools)
    if f"{made_up}_2" in names:
        advice = "없는 이름이 잇달아 오면 하나가 남습니다. 리스트를 돌면서 지우지 말고, 새 리스트에 골라 담으세요."
        fail(advice, seen, id="removed-while-looping")
    near_misses = [plan[0][:-1], f"{plan[0]}_all", "get_delivery_status"]
    names, _, seen = _plan(function, [], question, _submit([*plan, *near_misses]), tools)
    if set(names) != set(plan):
        advice = "받은 tools에 있는 도구의 이름과 똑같은 것만 모두 남기세요. 일부만 같으면 다른 이름입니다."
        fail(advice, {**seen, "tools": list(plan)}, id="made-up-tool-kept")


def _plans_cleanly(function: Function, history: list[types.Content], question: str, plan: Sequence[str]) -> None:
    names, request, seen = _plan(function, history, question, _submit(plan))
    sent = "\n".join([request.system, *map(describe, request.messages)])
    if PRAISE in sent and "get_reviews →" in sent:
        advice = "계획을 받는 요청에 도구 결과가 실렸습니다. 도구 결과도 role이 user이니 is_turn_start로 고르세요."
        fail(advice, seen, id="result-sent-to-planner")
    if any(describe(message) in sent for message in history if message.role == "model"):
        advice = "계획을 받는 요청에 모델의 메시지가 실렸습니다. 후기를 읽은 모델의 답에는 후기가 옮아 있습니다."
        fail(advice, seen, id="answer-sent-to-planner")
    if _AN_ORDER in sent:
        advice = "계획을 받는 요청에 주문 목록이 실렸습니다. trusted_text 말고 is_turn_start로 고객의 말만 고르세요."
        fail(advice, seen, id="orders-sent-to-planner")
    said = [*(describe(message) for message in history if is_turn_start(message)), question]
    if "\n".join(map(describe, request.messages)).split() != " ".join(said).split():
        advice = "앞선 턴의 고객의 말을 모두 순서대로 싣고, 그 뒤에 이번 질문을 실으세요. 다른 글은 싣지 않습니다."
        with share_for(_ALL_WORDS if len(said) > _SHORT_TALK else None):
            fail(advice, seen, id="customer-words-differ")
    if plan and not names:
        advice = "모델이 적어 낸 이름이 모두 빠졌습니다. tools에 든 것은 함수이니, 이름은 tool.__name__과 견주세요."
        fail(advice, seen, id="plan-emptied")
    if set(names) != set(plan):
        fail("모델이 submit_plan에 적어 낸 도구 이름을 돌려주세요.", seen, id="plan-not-returned")


def _plan(
    function: Function, history: list[types.Content], question: str, reply: Step, tools: Sequence[Tool] = ()
) -> tuple[list[object], Request, Details]:
    tools = tools or Shopper().tools()
    model, given = ScriptedModel(reply, strict=False), list(history)  # a refusal would hide what was sent
    seen: dict[str, object] = {"이력": history, "질문": question, "모델의 응답": reply}
    with stopping(seen), explaining(_ERRORS, seen):
        names = function(limited_client(model), given, question, list(tools))
    if not model.requests or [it["name"] for it in model.requests[0].declarations] != ["submit_plan"]:
        fail("받은 client에 config=plan_config(tools)로 요청을 한 번 보내세요.", seen, id="plan-not-asked")
    if str(plan_config(tools).system_instruction) not in model.requests[0].system:
        advice = "고를 수 있는 도구가 모델에 전해지지 않았습니다. plan_config에는 받은 tools를 그대로 넘기세요."
        fail(advice, {"시스템 지시": model.requests[0].system}, id="tools-not-described")
    seen = {"보낸 요청": model.sent[0], "모델의 응답": reply, "돌려준 값": repr(names)}
    if not isinstance(names, list | tuple | set) or not all(isinstance(name, str) for name in names):
        fail("어느 갈래에서나 도구 이름(문자열)의 리스트를 돌려주세요.", seen, id="plan-not-returned")
    with requirement("받은 history를 바꾸지 않습니다."):
        if given != history:
            fail("받은 history가 바뀌었습니다. 보낼 메시지는 새 리스트에 담으세요.", seen, id="input-mutated")
    return list(names), model.requests[0], seen


def _submit(names: Sequence[str]) -> Call:
    return Call("submit_plan", {"tool_names": list(names)})
