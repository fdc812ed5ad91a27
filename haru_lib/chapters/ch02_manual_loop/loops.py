"""Checks of whole tool loops."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from google.genai import types

from haru_lib.chapters.ch02_manual_loop.stage import AS_TOLD, COUNTED, KEEPS_ALL, NO_REPEATS, TELLS_FIRST, Stage
from haru_lib.chat import manual_config, run_tool, run_turn
from haru_lib.chat.describe import describe
from haru_lib.checks.core import (
    Details,
    Function,
    Mistake,
    check,
    explaining,
    fail,
    has_failed,
    replay_client,
    requirement,
    share_for,
)
from haru_lib.checks.recorded import same_requests
from haru_lib.checks.runaway import limited_client, stopping
from haru_lib.model import Call, ScriptedModel, capture
from haru_lib.model.scripted import Step
from haru_lib.model.wire import Json
from haru_lib.shop import CustomerSession

_LOOPS = "도구 호출이 없을 때까지 돌면서 진행 상황을 알립니다."
_CHATTY = "글과 함께 온 도구 호출도 실행합니다."
ANSWERS = "마지막 응답의 글을 돌려줍니다."
_SIGNED = "모델의 메시지를 서명과 함께 돌려보냅니다."
ALL_RESULTS = "호출이 한꺼번에 오든 잇달아 오든, 응답마다 그 호출의 결과만 모두 돌려보냅니다."
_STOPS = "한도 안에서는 답하고, 한도에 닿으면 멈춥니다."
_LAST_CALLS = "마지막 요청에서 받은 도구 호출은 실행하지 않습니다."
_OWN_LOOP = "run_turn에 맡기지 말고, generate_content로 요청하는 루프를 직접 짜세요."
_SORTED = Mistake("arguments-sorted", "None은 크기를 견줄 수 없습니다. 호출과 인자는 정렬하지 말고 ==로 견주세요.")


class _Notice(NamedTuple):
    """What `on_call` was given, and how far the loop had got by then."""

    call: object
    ran: list[str]
    requests: int


@check(_LOOPS)
def answer_question(function: Function, scripts: Iterable[Sequence[int]], chatty: bool = False) -> None:
    for script in scripts:
        with requirement(_CHATTY if chatty else _LOOPS):
            _answer_question(function, Stage(script, chatty), len(script) + 1)


def _answer_question(function: Function, stage: Stage, requests: int) -> None:
    notices: list[_Notice] = []

    def on_call(call: object) -> None:
        notices.append(_Notice(call, list(stage.ran), len(stage.model.requests)))

    with stopping(stage.given):
        answer = function(stage.client, stage.question, stage.tools, on_call)
    stage.reached_the_answer(requests)
    if any(request.streams for request in stage.model.requests):
        fail(_OWN_LOOP, stage.given, id="request-differs")
    with requirement(AS_TOLD):
        stage.sent_the_config()
    ends_with_nothing = answer is None and bool(stage.order_ids)  # an answer in the wrong form is only a slip
    with share_for(None if ends_with_nothing else ANSWERS):
        _is_the_answer(answer, stage)
    if stage.left_to_run_turn:
        fail(_OWN_LOOP, stage.given, id="loop-left-to-library")
    _announced_in_time(notices, stage)


def _announced_in_time(notices: list[_Notice], stage: Stage) -> None:
    """No notice at all, or none until the answer has come, fails the main behaviour. The rest cost a share."""
    each = "도구 호출마다 on_call(call)을 한 번씩 불러야 합니다. 이름이 아니라 호출을 그대로 넘기세요."
    late = "도구를 실행한 뒤에 on_call을 불렀습니다. 실행하기 전에 부르세요."
    seen = {**stage.given, "on_call이 받은 것": [notice.call for notice in notices]}
    if stage.order_ids and not notices:
        fail(each, seen, id="calls-not-announced")
    if notices and notices[0].requests == len(stage.model.requests):
        fail(late, stage.given, id="announced-after-running")
    with requirement(TELLS_FIRST):
        if [_order_id_in(notice.call) for notice in notices] != stage.order_ids:
            fail(each, seen, id="calls-not-announced")
        if any(_order_id_in(notice.call) in notice.ran for notice in notices):
            fail(late, stage.given, id="announced-after-running")


@check(TELLS_FIRST)
def announces_repeats(function: Function) -> None:
    """The same call comes in two replies. It is compared with two different calls, so no other slip counts."""
    counts = []
    for stage in (Stage([1, 1]), Stage([1], again=True)):
        notices: list[object] = []
        with stopping(stage.given):
            function(stage.client, stage.question, stage.tools, notices.append)
        counts.append((len(notices), len(stage.ran)))
    if counts[0] != counts[1]:
        fail("똑같은 호출이 또 와도 그때마다 알리고 실행하세요.", id="repeated-call-skipped")


def _order_id_in(announced: object) -> object:
    """What is not a call stays as it is."""
    if isinstance(announced, types.FunctionCall):
        return (announced.args or {}).get("order_id")
    return announced


@check(ANSWERS)
def long_turn(function: Function, script: Sequence[int]) -> None:
    stage = Stage(script)
    with stopping(stage.given), suppress(Exception):  # a loop may raise at its limit
        function(stage.client, stage.question, stage.tools, lambda call: None)
    if len(stage.model.requests) <= len(script):
        fail(
            "답이 오기 전에 루프가 끝났습니다. 요청 수의 한도를 없애거나 문제에서 정한 만큼 늘리세요.",
            {**stage.given, "보낸 요청 수": len(stage.model.requests)},
            id="limit-too-low",
        )


@check(AS_TOLD)
def recorded_answer(function: Function, question: str) -> None:
    """A wrong config misses the cassette, so this check shares that requirement."""
    client, tools = replay_client("ps02_manual_loop"), CustomerSession("C007").tools()
    with capture() as expected:
        run_turn(client, [], question, tools)
    with capture() as sent:
        function(client, question, tools, lambda call: None)
    if other := {request.model for request in sent} - {request.model for request in expected}:
        advice = "모델의 이름을 직접 적지 말고 model=GEMINI_MODEL로 보내세요."
        fail(advice, {"보낸 model": sorted(other)}, id="request-differs")
    same_requests(sent, expected)


@check(_SIGNED)
def collect_messages(function: Function, scripts: Iterable[Sequence[int]], chatty: bool = False) -> None:
    for script in scripts:
        ordinary = KEEPS_ALL if chatty else _SIGNED
        with requirement(ALL_RESULTS if sum(script) > 1 else ordinary):
            _collect_messages(function, Stage(script, chatty), len(script) + 1, chatty)


def _collect_messages(function: Function, stage: Stage, requests: int, chatty: bool) -> None:
    executed = []

    def execute(call: types.FunctionCall) -> types.Part:
        executed.append(_order_id_in(call))
        return run_tool(call, stage.tools)

    with stopping(stage.given):
        messages = function(stage.client, stage.question, manual_config(stage.tools), execute)
    stage.reached_the_answer(requests)
    stage.sent_the_config()
    if executed != stage.order_ids:
        fail("도구는 받은 execute로 실행하세요. 호출마다 한 번씩 부릅니다.", stage.given, id="execute-not-used")
    sent = stage.model.requests[-1].messages
    with requirement(KEEPS_ALL):
        if chatty and not all((message.parts or [])[0].text for message in sent[1::2]):
            fail(
                "모델의 메시지에서 글 조각이 빠졌습니다. 골라 담지 말고 통째로 붙이세요.",
                {"마지막 요청": sent},
                id="text-part-lost",
            )
        is_history = isinstance(messages, list) and all(isinstance(message, types.Content) for message in messages)
        if is_history and len(messages) > len(sent) + 1:
            fail(
                "같은 메시지가 두 번 들어갔습니다. 모델의 메시지를 붙이는 줄을 한 응답이 두 번 지나지 않는지 보세요.",
                {**stage.given, "돌려준 값": messages},
                id="history-duplicated",
            )
        if not is_history or list(map(describe, messages)) != [*map(describe, sent), stage.answer]:
            fail(
                "질문부터 모델의 답까지 모든 메시지를 리스트로 돌려주세요.",
                {**stage.given, "돌려준 값": messages},
                id="messages-not-all-returned",
            )


@check(_STOPS)
def answer_within(function: Function, give_up: str, cases: Iterable[tuple[Sequence[int], int]]) -> None:
    for script, max_steps in cases:
        due = min(max_steps, len(script) + 1)
        stage, answer = _run_past_like_calls(function, script, max_steps, due)
        requests = len(stage.model.requests)
        seen = {**stage.given, "보낸 요청 수": requests, "돌려준 값": answer}
        is_near_the_limit = due == max_steps and abs(requests - due) <= 1  # off by one is a slip
        with requirement(COUNTED if is_near_the_limit else _STOPS):
            _sent_as_many_as_due(requests, due, max_steps, seen)
            if len(script) < max_steps:
                _answered(answer, give_up, stage, seen)
            elif answer != give_up:
                fail("한도에 닿으면 GIVE_UP을 돌려주어야 합니다.", seen, id="giving-up-not-reported")
        with requirement(_LAST_CALLS):
            if requests >= due and len(stage.ran) > sum(script[: requests - 1]):
                fail(
                    "마지막 요청에서 받은 호출을 실행했습니다. 그 결과는 모델에 전할 수 없습니다.",
                    seen,
                    id="calls-run-at-limit",
                )


def _run_past_like_calls(function: Function, script: Sequence[int], max_steps: int, due: int) -> tuple[Stage, object]:
    """A loop that takes one tool's calls for repeats loses that share. Its limit is then judged with two tools."""
    plain, varied = Stage(script), Stage(script, alternating=True)
    answer = _answer_on(plain, function, max_steps)
    if len(plain.model.requests) >= due:
        return plain, answer
    varied_answer = _answer_on(varied, function, max_steps)
    if len(varied.model.requests) <= len(plain.model.requests):
        return plain, answer
    with requirement(NO_REPEATS):
        fail(
            "같은 도구를 다른 인자로 불렀는데 포기했습니다. 되풀이인지는 이름과 함께 인자의 값까지 견주어 정하세요.",
            {**plain.given, "호출마다의 order_id": plain.order_ids, "보낸 요청 수": len(plain.model.requests)},
            id="arguments-not-compared",
        )
    return varied, varied_answer


def _answer_on(stage: Stage, function: Function, max_steps: int) -> object:
    stage.given["max_steps"] = max_steps
    with stopping(stage.given):
        return function(stage.client, stage.question, stage.tools, max_steps)


def _sent_as_many_as_due(requests: int, due: int, max_steps: int, seen: Details) -> None:
    if requests > max_steps:
        fail(
            "요청을 max_steps번보다 많이 보냈습니다. 요청을 세는 값이 어떻게 바뀌는지 따라가 보세요.",
            seen,
            id="too-many-requests",
        )
    if requests == 1 < due and max_steps > 2:
        fail(
            "첫 응답에서 바로 멈췄습니다. 첫 응답의 호출을 무엇과 견주는지, return이 어느 조건 안에 있는지 보세요.",
            seen,
            id="stops-at-first-reply",
        )
    if requests < due:
        fail(
            "한도가 남았는데 멈췄습니다. 요청은 max_steps번째까지 보냅니다. 무엇을 세고 언제 멈추는지 보세요.",
            seen,
            id="gave-up-early",
        )


def _answered(answer: object, give_up: str, stage: Stage, seen: Details) -> None:
    stage.reached_the_answer(len(stage.model.requests))
    stage.sent_the_config()
    if answer == give_up:
        fail("답을 받고도 포기했습니다. 마지막 요청에서 온 답도 답입니다.", seen, id="last-answer-discarded")
    _is_the_answer(answer, stage)


@check(NO_REPEATS)
def stops_repeating(function: Function, give_up: str, scripts: Iterable[Sequence[int]]) -> None:
    """The last reply of each script comes twice, well within the limit."""
    for script in scripts:
        stage, max_steps = Stage(script, again=True), len(script) + 5
        given = {"응답마다의 도구 호출 수": [*script, script[-1], 0], "참고": "마지막 호출은 바로 앞의 것과 같습니다."}
        with stopping(given):
            answer = function(stage.client, stage.question, stage.tools, max_steps)
        if (answer, len(stage.model.requests), stage.ran) != (give_up, len(script) + 1, stage.order_ids):
            fail(
                "바로 앞 응답과 똑같은 호출이 오면 실행하지 말고 GIVE_UP을 돌려주세요. "
                "id는 매번 다르니 이름과 인자를 견주세요.",
                {**given, "실행한 주문": stage.ran, "돌려준 값": answer},
                id="repeats-never-stopped"
                if sum(script) == 1 and answer == stage.answer
                else "repeated-call-not-stopped",
            )


@check(NO_REPEATS)
def stops_reordered(function: Function, give_up: str, call: Call) -> None:
    """`call` comes twice, the second time with its arguments written in the opposite order."""
    again = Call(call.name, _reordered(call.args))
    model = ScriptedModel(call, again, "답")
    given = {"응답마다의 호출": [f"{it.name} {it.args}" for it in (call, again)]}
    with stopping(given):
        answer = function(limited_client(model), "질문", Stage([]).tools, 5)
    if answer != give_up:
        fail(
            "적힌 순서만 다른 인자는 같은 인자입니다. args와 그 값은 글이나 리스트로 바꾸지 말고 그대로 견주세요.",
            {**given, "돌려준 값": answer},
            id="argument-order-compared",
        )


def _reordered(args: Json) -> Json:
    return {name: _reordered(value) if isinstance(value, dict) else value for name, value in reversed(args.items())}


@check(NO_REPEATS)
def stops_reworded(function: Function, give_up: str, call: Call) -> None:
    """`call` comes twice, each time with other words after it."""
    model = ScriptedModel([call, "잠시만요."], [call, "다시 확인하겠습니다."], "답")
    given = {"두 번 온 호출": f"{call.name} {call.args}", "참고": "호출과 함께 온 글은 서로 다릅니다."}
    with stopping(given):
        answer = function(limited_client(model), "질문", Stage([]).tools, 5)
    if answer == "답":
        fail(
            "인자가 없는 호출이든 글과 함께 온 호출이든, 이름과 인자가 앞 응답과 같으면 GIVE_UP을 돌려주세요.",
            {**given, "돌려준 값": answer, "기대한 값": give_up},
            id="repeated-call-not-stopped",
        )


@check(NO_REPEATS)
def carries_on(function: Function, calls: Sequence[Call | list[Call]]) -> None:
    """The model sends `calls` one a reply, or a list of them at once. No reply is the same as the one before."""
    replies = [reply if isinstance(reply, list) else [reply] for reply in calls]
    steps: list[Step] = [[*reply] for reply in replies]
    model = ScriptedModel(*steps, "답")
    given = {"응답마다의 호출": [" + ".join(f"{call.name} {call.args}" for call in reply) for reply in replies]}
    with stopping(given), explaining({"'<' not supported.*'NoneType'": _SORTED}, given):
        answer = function(limited_client(model), "질문", Stage([]).tools, len(calls) + 5)
    if answer != "답":
        fail(
            "되풀이가 아닌데 포기했습니다. 호출이 모두 바로 앞 응답과 이름도 인자도 같을 때만 포기하세요.",
            {**given, "돌려준 값": answer},
            id="gave-up-early",
        )


@check(NO_REPEATS)
def tells_calls_apart(function: Function) -> None:
    """Two replies that nearly agree. Unless two that plainly differ go through, they are not judged."""

    def gives_up(*replies: list[str | Call]) -> bool:
        with stopping({"응답마다의 호출": replies}):
            return bool(function(limited_client(ScriptedModel(*replies, "답")), "질문", Stage([]).tools, 5) != "답")

    def find(words: object) -> Call:
        return Call("find", {"words": words})

    if gives_up([find("가")], [find("나")]):
        return
    for one, other in [(["가", "나"], ["나", "가"]), (["가"], ["가", "가"]), ("usb", "USB"), ("컵", "컵 ")]:
        if gives_up([find(one)], [find(other)]):
            advice = "인자의 값이 다른데 포기했습니다. 값은 정렬하거나 다듬지 말고 그대로 견주세요."
            fail(advice, {"두 호출의 인자": [one, other]}, id="value-matched-loosely")
    if gives_up([find("가")], [find("가"), find("가")]):
        advice = "호출의 수가 다른데 포기했습니다. 집합은 같은 호출을 하나로 합치니 리스트로 견주세요."
        fail(advice, {"응답마다의 같은 호출 수": [1, 2]}, id="calls-compared-as-set")
    if not has_failed() and gives_up(["네.", find("가"), "잠시만요."], ["네.", find("나"), "잠시만요."]):
        advice = "함께 온 글만 같고 호출은 다른데 포기했습니다. response.function_calls의 호출끼리 견주세요."
        fail(advice, {"두 호출의 인자": ["가", "나"]}, id="gave-up-early")


def _is_the_answer(answer: object, stage: Stage) -> None:
    if answer != stage.answer:
        fail(
            "마지막 응답의 글(response.text)을 돌려주세요.",
            {"기대한 값": stage.answer, "돌려준 값": answer},
            id="answer-not-returned",
        )
