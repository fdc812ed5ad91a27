"""Checks of asking for the next summary."""

import re
from collections.abc import Sequence

from haru_lib.chat.describe import describe, kind_of
from haru_lib.checks.core import Details, Function, Mistake, check, fail, requirement, share_for
from haru_lib.checks.histories import make_dialogue, make_history, make_turn_in_parts
from haru_lib.checks.replies import EVERY_PART
from haru_lib.checks.runaway import limited_client, stopping
from haru_lib.model import ScriptedModel
from haru_lib.model.wire import Request

# "요약할 것" is a request only after an object. Alone it may be a heading: "what is to be summarised".
_ASKS = re.compile(
    r"(요약|정리|작성)(하세요|하라|하십시오|하시오|해라|해\.|해 ?(줘|주세요|주십시오|주시기)| ?바랍니다| ?바람)"
    r"|[을를] ?(요약|정리|작성)할 ?것(?![가-힣])|요약을? ?부탁"
)
_FEW_TURNS = 2
_ANY_LENGTH = "앞선 요약이 비었거나 한도보다 길어도, 대화가 길어도 빠짐없이 담습니다."
_UNCUT = "받은 요약을 자르지 않고 돌려줍니다."
_NOT_APART = Mistake("instruction-not-apart", "부탁하는 문장과 길이 한도는 config의 system_instruction에 적으세요.")


@check("앞선 요약과 대화를 담아 요약을 부탁합니다.")
def next_summary(function: Function, summary: str, shape: str, max_chars: int, *, apart: bool = False) -> None:
    """With `apart`, the system text must hold the limit, and nothing of the conversation."""
    old, model = make_history(shape), ScriptedModel("새 요약입니다.", repeat=True)
    given = {"summary": summary, "old": make_history(shape), "max_chars": max_chars}
    # Later models refuse a request that ends with the model's message, which the exercise does not forbid.
    client = limited_client(model, rules_of="gemini-3.5-flash")
    with stopping(given):
        try:
            result = function(client, summary, old, max_chars)
        except AttributeError as error:
            if error.name != "parts" or not isinstance(error.obj, list):
                raise
            fail(
                "메시지가 올 자리에 턴을 주었습니다. 준비 셀의 as_text는 메시지의 리스트를 받습니다.",
                given,
                id="turns-taken-for-messages",
            )
    if len(model.requests) != 1:
        fail("받은 client로 요청을 한 번만 보내세요.", {"보낸 요청 수": len(model.requests)}, id="not-one-request")
    sent = _text_of(model.requests[0])
    seen = {**given, "보낸 글": sent}
    _summary_sent(summary, sent, max_chars, seen)
    with requirement("도구 결과는 요청에 넣지 않습니다."):
        if "배송중" in sent:
            fail(
                "요청에 도구 결과가 들어갔습니다. 고객의 말과 모델의 답만 넣으세요.", seen, id="tool-results-summarised"
            )
    spoken = [describe(one) for one in make_history(shape) if kind_of(one) in ("question", "answer")]
    with share_for(_ANY_LENGTH if len(shape) > _FEW_TURNS else None):
        if not all(text in sent for text in spoken):
            fail("접을 턴에 든 고객의 말과 모델의 답을 모두 넣으세요.", seen, id="dialogue-not-sent")
    if _has_limit_to_judge(model.requests[0], max_chars, apart):
        with requirement("요청에 길이 한도를 적습니다."):
            other = max_chars + 613
            with stopping({**given, "max_chars": other}):
                function(client, "전혀 다른 앞선 요약입니다.", make_history(shape), other)
            if not _follows_the_limit(sent, max_chars, _text_of(model.requests[-1]), other):
                fail("요청에 길이 한도가 없습니다. 받은 max_chars를 적으세요.", seen, id="length-limit-not-sent")
    if result != "새 요약입니다.":
        fail("모델이 쓴 요약의 글(.text)만 돌려주세요.", {"돌려준 값": result}, id="answer-not-returned")
    if apart:
        _instruction_apart(model.requests[0], [*_telling_lines(summary, model.requests[1:]), *spoken], max_chars)


def _has_limit_to_judge(request: Request, max_chars: int, apart: bool) -> bool:
    """With no instruction at all, `_instruction_apart` names the cause."""
    return not apart or bool(request.system) or _states(_text_of(request), max_chars)


def _telling_lines(summary: str, others: Sequence[Request]) -> list[str]:
    """A line that the instruction holds for another summary too is the answer's own example."""
    return [line for line in summary.splitlines() if not any(line in request.system for request in others)]


@check(EVERY_PART)
def summarises_every_part(function: Function, question: Sequence[str], answer: Sequence[str]) -> None:
    old = make_turn_in_parts(question, answer)
    model, given = ScriptedModel("새 요약입니다.", repeat=True), {"고객의 조각": question, "모델의 조각": answer}
    with stopping(given):
        function(limited_client(model, rules_of="gemini-3.5-flash"), "앞선 요약입니다.", old, 100)
    sent = _text_of(model.requests[0])
    if not all(text in sent for text in [*question, *answer]):
        fail(
            "빠진 조각이 있습니다. parts[0]만이 아니라 모두 넣으세요.",
            {**given, "보낸 글": sent},
            id="only-first-part-read",
        )


@check(_ANY_LENGTH)
def summarises_at_length(function: Function, count: int) -> None:
    """The first fold, so there is no earlier summary. It has `count` turns, whose answers are all the same."""
    questions, answer = [f"{number}번 상품은 {'정말 ' * 20}좋은가요?" for number in range(count)], "그렇고말고요."
    old = make_dialogue(*(text for question in questions for text in (question, answer)))
    model, given = ScriptedModel("새 요약입니다.", repeat=True), {"summary": "", "old": list(old)}
    with stopping(given):
        function(limited_client(model, rules_of="gemini-3.5-flash"), "", old, 100)
    sent = "\n".join(map(_text_of, model.requests))
    if not all(question in sent for question in questions) or sent.count(answer) < count:
        fail(
            "대화의 일부가 빠졌습니다. 앞선 요약이 비어 있어도, 길거나 같은 말이 되풀이돼도 모두 넣으세요.",
            {**given, "보낸 글": sent},
            id="dialogue-sent-in-part",
        )


@check("요청에는 이번에 받은 요약과 대화만 담습니다.")
def keeps_talks_apart(function: Function) -> None:
    """Two customers' conversations are folded in turn."""
    model = ScriptedModel("첫 고객의 새 요약", repeat=True)
    client = limited_client(model, rules_of="gemini-3.5-flash")
    for who in ("첫 고객", "둘째 고객"):
        with stopping({}):
            function(client, f"{who}의 요약", make_dialogue(f"{who}의 질문", f"{who}에게 한 답"), 100)
    if "첫 고객" in (sent := _text_of(model.requests[-1])):
        fail(
            "앞서 접은 다른 대화가 요청에 섞였습니다. 전역 변수나 매개변수의 기본값에 글을 모으지 않는지 확인하세요.",
            {"둘째 고객의 요청": sent},
            id="customers-mixed",
        )


@check(_UNCUT)
def takes_long_summary(function: Function, written: str, max_chars: int) -> None:
    """The model answers with `written`, which is too long. That is no reason to ask again, or to have stopped it."""
    model, given = ScriptedModel(written, repeat=True), {"모델이 쓴 요약": written, "max_chars": max_chars}
    with stopping(given):
        function(limited_client(model, rules_of="gemini-3.5-flash"), "앞선 요약입니다.", make_history("t"), max_chars)
    if len(model.requests) != 1:
        fail("요약이 한도보다 길어도 요청은 한 번만 보내세요.", given, id="not-one-request")
    tokens = model.requests[0].body.get("generationConfig", {}).get("maxOutputTokens")
    if tokens is not None and tokens <= max_chars:
        advice = "max_output_tokens는 요약을 중간에서 자릅니다. 길이 한도는 시스템 지시에만 적으세요."
        fail(advice, given, id="summary-cut-by-token-limit")


@check(_UNCUT)
def summary_uncut(function: Function, written: str, max_chars: int) -> None:
    """The model answers with `written`, which is longer than it was asked to be."""
    client = limited_client(ScriptedModel(written, repeat=True), rules_of="gemini-3.5-flash")
    given = {"모델이 쓴 요약": written, "max_chars": max_chars}
    with stopping(given):
        result = function(client, "앞선 요약입니다.", make_history("t"), max_chars)
    if result != written:
        fail(
            "모델이 쓴 요약은 max_chars보다 길어도 그대로 돌려주세요. 자르면 주문번호가 중간에서 끊길 수 있습니다.",
            {**given, "돌려준 값": result},
            id="summary-cut",
        )


def _summary_sent(summary: str, sent: str, max_chars: int, seen: Details) -> None:
    with share_for(_ANY_LENGTH if len(summary) > max_chars else None):
        if not all(line in sent for line in summary.splitlines()):
            advice = "요청에 앞선 요약이 없거나 잘렸습니다. 그러면 먼저 접은 턴이 사라집니다."
            fail(advice, seen, id="earlier-summary-not-sent")


def _text_of(request: Request) -> str:
    return "\n".join([request.system, *map(describe, request.messages)]).strip()


def _states(text: str, number: int) -> bool:
    """As a number of its own, not as some digits of another."""
    return bool(re.search(rf"(?<!\d)({number}|{number:,})(?!\d)", text))


def _follows_the_limit(text: str, limit: int, other_text: str, other_limit: int) -> bool:
    """A text that only lists many numbers holds the other limit too, or lacks it when it is asked for."""
    return _states(text, limit) and not _states(text, other_limit) and _states(other_text, other_limit)


def _instruction_apart(request: Request, material: Sequence[str], max_chars: int) -> None:
    """An instruction without the limit has lost the share for that, and does not lose this one for it too."""
    seen = {"시스템 지시": request.system}
    with requirement("길이 한도는 시스템 지시에, 요약과 대화는 그 밖에 적습니다."):
        if any(text in request.system for text in material):
            fail(
                "앞선 요약이나 대화가 시스템 지시에 들어갔습니다. 그러면 고객의 말이 지시가 됩니다.",
                seen,
                id="dialogue-in-system-instruction",
            )
        messages = "\n".join(map(describe, request.messages))
        asks, limits = bool(_ASKS.search(messages)), _states(messages, max_chars)
        if not request.system or (asks and not _states(request.system, max_chars)):
            fail(_NOT_APART.advice, seen, id="instruction-left-in-contents")
        if asks or (limits and not _states(request.system, max_chars)):
            fail(_NOT_APART.advice, seen, id=_NOT_APART.id)
