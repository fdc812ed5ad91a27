"""Checks of a chat that sends its recent turns and keeps a record of all."""

from collections.abc import Sequence
from contextlib import suppress

from haru_lib.chapters.ch04_trim.stage import messages_in
from haru_lib.chat import is_turn_start, split_turns
from haru_lib.chat.describe import describe, kind_of
from haru_lib.chat.loop import MAX_STEPS, StepLimit
from haru_lib.checks.core import Details, Function, check, fail, has_failed, replay_client, requirement, trying
from haru_lib.checks.histories import Messages, join, make_turns
from haru_lib.checks.repeats import MIXED_UP, REPEATS
from haru_lib.model import Call, ScriptedModel, capture
from haru_lib.model.scripted import Step
from haru_lib.model.wire import Request

_RECENT_ONLY = "요청에는 앞선 턴을 최근 것만 싣습니다."
_NO_MEMORY = "max_turns가 0이면 앞선 턴을 싣지 않습니다."
_FULL_RECORD = "잘린 것까지 모든 메시지를 돌려줍니다."
_SIGNATURES = "턴이 실제로 잘려 나갔을 때만 서명을 뗍니다."
_MANY_TURNS = 12  # past a cap of 10 turns or 20 messages; the time grows with its square


@check(_RECENT_ONLY)
def chat_with_record(function: Function, shape: str, max_turns: int) -> None:
    """The scripted model plays one turn for each letter of `shape`, t or c."""
    script: list[Step] = []
    for number, kind in enumerate(shape, 1):
        if kind == "c":
            script.append(Call("get_membership"))
        script.append(f"답 {number}")
    model, questions = ScriptedModel(*script), [f"질문 {number}" for number in range(1, len(shape) + 1)]
    given, turns = {"questions": questions, "max_turns": max_turns}, make_turns(shape)
    with requirement(_RECENT_ONLY if max_turns else _NO_MEMORY):
        with trying(given):
            record = function(model.client, list(questions), max_turns)
        for index, sent in enumerate(_openings(model.requests, questions, given)):
            seen = {**given, f"{index + 1}번째 질문의 요청": sent}
            _recent_turns_only(sent, questions[:index], max_turns, seen)
            if _outline(sent[:-1]) != _outline(join(turns[max(0, index - max_turns) : index])):
                fail("앞선 턴은 도구 호출, 도구 결과, 답까지 모두 남겨야 합니다.", seen, id="tool-messages-lost")
            with requirement(_SIGNATURES):
                _signed_until_cut(function, sent, index > max_turns, seen)
        with requirement(_FULL_RECORD):
            _whole_record(messages_in(record, None, given), turns, max_turns, {**given, "돌려준 기록": record})


def _whole_record(record: Messages, turns: list[Messages], max_turns: int, seen: Details) -> None:
    if (outline := _outline(record)) == _outline(join(turns)):
        return
    if max_turns and outline == _outline(join(turns[-max_turns:])):
        fail("돌려준 기록에 최근 턴만 있습니다. 기록은 보낼 이력과 따로 모아 돌려주세요.", seen, id="record-trimmed")
    fail("돌려준 기록에는 모든 턴의 메시지가 순서대로 한 번씩 있어야 합니다.", seen, id="messages-not-all-returned")


@check(REPEATS)
def records_repeats(function: Function, question: str, times: int) -> None:
    """Its record and last request are compared with its own for different questions, so no other slip counts."""
    given = {"questions": [question] * times, "max_turns": times}
    with trying(given):
        sizes = _sizes_after(function, [question] * times, ["답"] * times)
        if sizes == (2 * times, 2 * times - 1):
            return
        usual = _sizes_after(function, [f"질문 {n}" for n in range(times)], [f"답 {n}" for n in range(times)])
    if sizes != usual:
        fail(MIXED_UP.advice, {**given, "기록과 마지막 요청의 메시지 수": sizes}, id=MIXED_UP.id)


def _sizes_after(function: Function, questions: list[str], answers: list[str]) -> tuple[int, int]:
    """Of the record and of the last request, when nothing need be cut."""
    model = ScriptedModel(*answers)
    record = function(model.client, questions, len(questions))
    return len(record), len(model.sent[-1]) if model.requests else 0


@check(REPEATS)
def unsigns_repeats(function: Function) -> None:
    """The turn that is cut opens with the same words as the one that stays. Different words must go well."""
    questions = ["네"] * 3
    given = {"questions": questions, "max_turns": 1, "참고": "둘째 턴에서 도구를 씁니다."}
    with trying(given):
        is_confused = _ends_signed(function, questions) and not _ends_signed(function, ["질문 1", "질문 2", "질문 3"])
    if is_confused:
        advice = "같은 질문이 되풀이되자 자른 뒤에도 서명이 남았습니다. 잘렸는지는 내용이 아니라 길이로 견주세요."
        fail(advice, given, id=MIXED_UP.id)


def _ends_signed(function: Function, questions: list[str], max_turns: int = 1) -> bool:
    model = ScriptedModel("답", Call("get_membership"), "답", "답")
    function(model.client, list(questions), max_turns)
    return any(part.thought_signature for sent in model.sent[-1:] for message in sent for part in message.parts or [])


@check(_FULL_RECORD)
def keeps_record_signed(function: Function) -> None:
    """Two turns use a tool. One is cut, and the other is kept and loses its signature in the history."""
    model, questions = ScriptedModel(Call("get_membership"), "답", repeat=True), ["질문 1", "질문 2"]
    given = {"questions": questions, "max_turns": 1}
    with trying(given):
        record = messages_in(function(model.client, list(questions), 1), None, given)
    calls = [part for message in record for part in message.parts or [] if part.function_call]
    if not all(part.thought_signature for part in calls):
        fail("서명은 보낼 이력에서만 뗍니다. 기록은 따로 모아 받은 그대로 두세요.", given, id="record-unsigned")


@check(_FULL_RECORD)
def chats_at_length(function: Function) -> None:
    """A turn with as many calls as `run_turn` allows, and then many turns, none of which need be cut."""
    if has_failed():
        return
    model = ScriptedModel(*[Call("get_membership")] * (MAX_STEPS - 1), "답")
    given: Details = {"모델의 응답": f"도구 호출 {MAX_STEPS - 1}번, 그다음에 답"}
    with trying(given), suppress(StepLimit):
        function(model.client, ["질문"], 1)
    if len(model.requests) < MAX_STEPS:
        advice = "도구 호출이 이어지는 턴이 답이 오기 전에 끝났습니다. run_turn을 부르는 줄은 그대로 두세요."
        fail(advice, {**given, "보낸 요청 수": len(model.requests)}, id="loop-ends-early")
    given = {"질문의 수": _MANY_TURNS, "max_turns": _MANY_TURNS}
    with trying(given):
        sizes = _sizes_after(function, [f"질문 {n}" for n in range(_MANY_TURNS)], ["답"] * _MANY_TURNS)
    if sizes != (expected := (2 * _MANY_TURNS, 2 * _MANY_TURNS - 1)):
        advice = "대화가 길어지자 메시지의 수가 틀렸습니다. 받은 max_turns 말고 다른 한도를 두지 않았는지 보세요."
        fail(advice, {**given, "기록과 마지막 요청의 메시지 수": sizes, "기대한 수": expected}, id="fixed-cap")


def _openings(requests: Sequence[Request], questions: Sequence[str], given: Details) -> list[Messages]:
    """The first request of each turn."""
    openings = [sent for sent in (request.messages for request in requests) if is_turn_start(sent[-1])]
    if [describe(sent[-1]) for sent in openings] != list(questions):
        fail("질문을 순서대로 한 번씩 보내야 합니다.", given, id="question-not-sent")
    return openings


def _outline(messages: Messages) -> list[str]:
    """The words of questions and answers. Of a call or a result, only that it is one."""
    return [kind_of(message) if kind_of(message) in ("call", "result") else describe(message) for message in messages]


def _recent_turns_only(sent: Messages, asked_before: Sequence[str], max_turns: int, seen: Details) -> None:
    earlier = [describe(turn[0]) for turn in split_turns(sent[:-1])]
    if any(earlier.count(question) > asked_before.count(question) > 0 for question in earlier):
        fail(
            "같은 턴이 요청에 두 번 실렸습니다. record = history는 복사가 아니니 리스트를 따로 만드세요.",
            seen,
            id="history-duplicated",
        )
    if earlier and not max_turns:
        advice = "max_turns가 0인데 앞선 턴이 실렸습니다. 0일 때는 보낼 이력을 빈 리스트로 두세요."
        fail(advice, seen, id="turns-sent-at-zero")
    if len(earlier) > max_turns:
        fail(
            "요청에 앞선 턴이 max_turns보다 많이 실렸습니다. trim은 이력을 고치지 않고 새 리스트를 돌려줍니다.",
            seen,
            id="too-many-turns-kept",
        )
    if earlier != list(asked_before[max(0, len(asked_before) - max_turns) :]):
        fail(
            "요청에 실려야 할 앞선 턴이 빠졌습니다. 새 질문은 max_turns에 세지 않습니다.",
            seen,
            id="earlier-turns-not-sent",
        )


def _signed_until_cut(function: Function, sent: Messages, is_cut: bool, seen: Details) -> None:
    has_calls = any(kind_of(message) == "call" for message in sent)
    is_signed = any(part.thought_signature for message in sent for part in message.parts or [])
    if is_cut and is_signed:
        mistake = "signature-kept-after-cut" if _minds_the_cut(function) else "signatures-never-dropped"
        fail("자른 뒤에도 서명이 남아 있습니다.", seen, id=mistake)
    if not is_cut and has_calls and not is_signed:
        mistake = "signature-dropped-without-cut" if _minds_the_cut(function) else "signatures-always-dropped"
        fail("아직 아무것도 자르지 않았는데 서명을 뗐습니다.", seen, id=mistake)


def _minds_the_cut(function: Function) -> bool:
    """Whether a talk that is cut and one far below its limit differ in their signatures at all."""
    questions = ["질문 1", "질문 2", "질문 3"]
    with suppress(Exception):
        return _ends_signed(function, questions, 1) != _ends_signed(function, questions, 9)
    return True


@check(_SIGNATURES)
def recorded_chat(function: Function, questions: Sequence[str], max_turns: int) -> None:
    """The cassette answers no request but those of the right conversation, so only their order is left to judge.

    A wrong signature is enough to miss the cassette. This check shares that requirement, or the slip would cost twice.
    """
    given = {"questions": questions, "max_turns": max_turns}
    with capture() as requests:
        function(replay_client("ps04_trim"), list(questions), max_turns)
    for index, sent in enumerate(_openings(requests, questions, given)):
        _recent_turns_only(sent, questions[:index], max_turns, {**given, f"{index + 1}번째 질문의 요청": sent})
