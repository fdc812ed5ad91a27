"""Checks for the assignment of chapter 4. Histories are given as shapes: see `histories`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from google.genai import types

from haru_lib.chat import is_turn_start, split_turns, user_message
from haru_lib.chat.describe import KIND_NAMES, describe, kind_of
from haru_lib.checks.core import Details, Function, Mistake, check, fail, replay_client, requirement, trying
from haru_lib.checks.histories import Messages, join, make_history, make_turns
from haru_lib.checks.predictions import filled_in, whole_numbers
from haru_lib.checks.repeats import MIXED_UP, REPEATS
from haru_lib.checks.repeats import tells_repeats_apart as tells_repeats_apart
from haru_lib.model import GEMINI_MODEL, Call, ScriptedModel, capture, rules
from haru_lib.model.scripted import Step
from haru_lib.model.wire import Refusal, Request

# The requirements, each of which earns a share of its exercise.
_UNTOUCHED = "받은 history를 바꾸지 않고 새 리스트를 돌려줍니다."
_SPLITS = "턴의 경계에서 바르게 나눕니다."
_ALL_OR_NOTHING = "턴이 max_turns개 이하이면 전부 남기고, max_turns가 0이면 전부 버립니다."
_WITHIN_LIMIT = "메시지 한도 안에서 온전한 턴만 남깁니다."
_NOTHING_FITS = "남길 수 있는 턴이 없으면 빈 리스트를 돌려줍니다."
_EXACT_FIT = "한도에 딱 맞는 턴도 남깁니다."
_WITHIN_BUDGET = "예산 안에서 최근 턴을 최대한 남깁니다."
_LAST_TURN = "마지막 턴은 예산을 넘어도 남기고, 빈 이력에는 빈 리스트를 돌려줍니다."
_REPAIRS = "깨진 턴만 골라서 버립니다."
_BOTH_ENDS = "고객의 말로 시작해 모델의 답으로 끝나는 턴만 남깁니다."
_SAME_IDS = "이웃한 메시지마다 도구 호출과 도구 결과의 id를 견줍니다."
_RECENT_ONLY = "요청에는 앞선 턴을 최근 것만 싣습니다."
_NO_MEMORY = "max_turns가 0이면 앞선 턴을 싣지 않습니다."
_FULL_RECORD = "잘린 것까지 모든 메시지를 돌려줍니다."
_SIGNATURES = "턴이 실제로 잘려 나갔을 때만 서명을 뗍니다."


@check("여기서 확인한 예측이 맞았습니다.")
def cut_prediction(predictions: Mapping[int, object], shape: str, counts: Sequence[int]) -> None:
    history = make_history(shape)
    for count, predicted in filled_in(predictions, counts).items():
        if predicted not in ("통과", "거절"):
            fail('예측은 "통과"나 "거절"로 적으세요.', {f"{count}개": repr(predicted)}, id="prediction-malformed")
        kept = history[-count:]
        actual = "거절" if _is_refused([*kept, user_message("고맙습니다")]) else "통과"
        if predicted != actual:
            kind = kind_of(kept[0])
            advice = f"첫 메시지가 '{KIND_NAMES[kind]}'일 때 어떻게 되는지 4장 2절을 다시 보세요."
            fail(advice, {f"{count}개를 남긴 이력": kept}, id=f"cut-before-{kind}-misjudged")


def _is_refused(messages: Messages) -> bool:
    """By the rules that the simulator applies to every request."""
    contents = [message.model_dump(mode="json", by_alias=True, exclude_none=True) for message in messages]
    try:
        rules.validate(Request(GEMINI_MODEL, "generateContent", {"contents": contents}))
    except Refusal:
        return True
    return False


@check("여기서 확인한 예측이 맞았습니다.")
def memory_prediction(
    predictions: Mapping[str, object], shown: Mapping[str, Messages], clues: Mapping[str, str]
) -> None:
    """`clues` says, for each conversation checked, which word must stay in the request."""
    for name, predicted in whole_numbers(predictions, list(clues), least=1).items():
        turns = split_turns(shown[name])[:-1]
        holds = [any(clues[name] in describe(message) for message in turn) for turn in turns]
        if not any(holds[-predicted:]):
            fail(
                "그 값으로는 이름이 나온 턴이 모두 잘립니다.",
                {f"대화 {name}에서 남는 이력": join(turns[-predicted:])},
                id="too-few-turns-kept",
            )
        if predicted > 1 and any(holds[1 - predicted :]):
            fail(
                "더 작은 값으로도 이름이 남습니다. 새 질문은 세지 않고, 이름은 답이나 도구 결과에 있어도 됩니다.",
                {f"대화 {name}의 예측": predicted},
                id="too-many-turns-kept",
            )


@check(_SPLITS)
def split_history(function: Function, shapes: Iterable[str], limits: Sequence[int], greeting: bool = False) -> None:
    """With `greeting` the model speaks first, and that message belongs to the first turn."""
    for shape in shapes:
        turns = _greeted_turns(shape, greeting)
        for limit in limits:
            with requirement(_SPLITS if 0 < limit < len(turns) else _ALL_OR_NOTHING):
                history, given = join(_greeted_turns(shape, greeting)), {"history": join(turns), "max_turns": limit}
                dropped, kept = _pair(_call(function, history, limit, given=given), history, given)
                _split_at_the_limit(function, dropped, kept, turns, limit, given)


def _greeted_turns(shape: str, greeting: bool) -> list[Messages]:
    turns = make_turns(shape)
    if greeting:
        turns = turns or [[]]
        turns[0].insert(0, types.Content(role="model", parts=[types.Part(text="무엇을 도와드릴까요?")]))
    return turns


def _pair(result: object, history: Messages, given: Details) -> list[Messages]:
    if not isinstance(result, tuple | list) or len(result) != 2 or isinstance(result[0], types.Content):
        fail("리스트 두 개를 (dropped, kept)로 돌려주세요.", {**given, "돌려준 값": result}, id="wrong-return-shape")
    return [_messages(part, history, given) for part in result]


def _split_at_the_limit(
    function: Function, dropped: Messages, kept: Messages, turns: list[Messages], limit: int, given: Details
) -> None:
    history, expected = join(turns), join(turns[max(0, len(turns) - limit) :])
    seen = {**given, "기대한 kept": expected, "실제 kept": kept}
    if kept != expected:
        if dropped == expected and _is_swapped(function):
            fail("두 리스트의 순서가 바뀌었습니다. 버린 쪽이 먼저인 (dropped, kept)입니다.", seen, id="pair-swapped")
        if limit == 0:
            fail(
                "max_turns가 0이면 아무것도 남기지 않습니다. -0은 0과 같다는 점을 조심하세요.",
                seen,
                id="minus-zero-slice",
            )
        if expected and kept == expected[1:] and not is_turn_start(expected[0]):
            fail("첫인사가 빠졌습니다. 첫 턴이 남으면 첫인사도 함께 남깁니다.", seen, id="greeting-dropped")
        _whole_recent_turns(kept, history, seen)
        if limit < len(turns) and kept == join(turns[limit:]):
            fail(
                "앞에서부터 max_turns턴을 버렸습니다. 남길 턴은 음수 인덱스로 뒤에서부터 세세요.",
                seen,
                id="counted-from-the-front",
            )
        fail(
            "남긴 턴의 수가 다릅니다. 메시지가 아니라 턴을 세고, 턴이 모자라면 전부 남기세요.",
            seen,
            id="turns-miscounted",
        )
    if dropped != history[: len(history) - len(kept)]:
        fail(
            "dropped와 kept를 이으면 원래 이력이 되어야 합니다.",
            {**given, "실제 dropped": dropped},
            id="dropped-not-the-rest",
        )


def _is_swapped(function: Function) -> bool:
    """A short history cannot tell a swapped pair from a miscount, so ask about a longer one."""
    turns = make_turns("ttt")
    return list(function(join(turns), 1)) == [turns[-1], join(turns[:-1])]


@check("음수를 받으면 ValueError를 냅니다.")
def refuses_negative(function: Function, shape: str, limit: int) -> None:
    try:
        function(make_history(shape), limit)
    except ValueError:
        return
    fail(
        "max_turns가 음수이면 ValueError를 내야 합니다. 오류는 return이 아니라 raise로 냅니다.",
        {"max_turns": limit},
        id="bad-input-not-refused",
    )


@check(_WITHIN_LIMIT)
def keep_recent(function: Function, shapes: Iterable[str], limits: Sequence[int]) -> None:
    for shape in shapes:
        turns = make_turns(shape)
        sizes = _tail_sizes(turns, len)
        for limit in limits:
            with requirement(_requirement_for(limit, sizes, ordinary=_WITHIN_LIMIT, too_small=_NOTHING_FITS)):
                history, given = make_history(shape), {"history": join(turns), "max_messages": limit}
                kept = _messages(_call(function, history, limit, given=given), history, given)
                _as_many_as_fit(kept, join(turns), limit, {**given, "실제 결과": kept})


def _as_many_as_fit(kept: Messages, history: Messages, limit: int, seen: Details) -> None:
    too_many = "남긴 메시지가 max_messages보다 많습니다."
    if kept and limit == 0:
        fail(f"{too_many} -0은 0과 같다는 점을 조심하세요.", seen, id="minus-zero-slice")
    if len(kept) > limit:
        fail(f"{too_many} 걸친 턴은 통째로 버리세요.", seen, id="too-many-turns-kept")
    _whole_recent_turns(kept, history, seen)
    if (more := _with_one_more_turn(kept, history)) and len(more) <= limit:
        fail("한도 안에 한 턴을 더 남길 수 있습니다.", {**seen, "더 남길 수 있는 이력": more}, id="too-few-turns-kept")


@check(_WITHIN_BUDGET)
def trim_to_budget(function: Function, shapes: Iterable[str], count: Callable[[Messages], int]) -> None:
    """Tries budgets at and just under the cost of each possible result, and one with room to spare."""
    for shape in shapes:
        turns = make_turns(shape)
        costs = _tail_sizes(turns, count)
        shown = {"history": join(turns), "턴마다의 토큰": [count(turn) for turn in turns]}
        for budget in sorted({0, *costs, *(cost - 1 for cost in costs), max(costs, default=0) + 1}):
            with requirement(_requirement_for(budget, costs, ordinary=_WITHIN_BUDGET, too_small=_LAST_TURN)):
                history, given = make_history(shape), {**shown, "budget": budget}
                kept = _messages(_call(function, history, budget, count, given=given), history, given)
                _as_many_as_afforded(kept, join(turns), budget, costs, {**given, "실제 결과": kept})


def _as_many_as_afforded(kept: Messages, history: Messages, budget: int, costs: list[int], seen: Details) -> None:
    _whole_recent_turns(kept, history, seen)
    if history and not kept:
        fail("마지막 턴은 예산을 넘더라도 남겨야 합니다.", seen, id="last-turn-dropped")
    turns = len(split_turns(kept))
    if turns > 1 and costs[turns - 1] > budget and turns == len(costs) - 1:
        fail(
            "한 턴을 버렸지만 아직 예산을 넘습니다. 받은 count로 남길 메시지 전체를 세어, 들 때까지 되풀이하세요.",
            seen,
            id="only-one-dropped",
        )
    if turns > 1 and costs[turns - 1] > budget:
        fail("남긴 이력이 예산을 넘습니다. 받은 count 함수로 남길 메시지 전체를 세세요.", seen, id="budget-exceeded")
    if turns < len(costs) and costs[turns] <= budget:
        fail(
            "예산 안에 한 턴을 더 남길 수 있습니다. 딱 같아도 됩니다. 받은 count로 남길 메시지를 한꺼번에 세세요.",
            seen,
            id="too-few-turns-kept",
        )


def _tail_sizes(turns: list[Messages], count: Callable[[Messages], int]) -> list[int]:
    """The size of the last turn, of the last two, and so on."""
    return [count(join(turns[start:])) for start in reversed(range(len(turns)))]


def _requirement_for(limit: int, sizes: list[int], ordinary: str, too_small: str) -> str:
    if not sizes or limit < sizes[0]:
        return too_small
    return _EXACT_FIT if limit in sizes else ordinary


# How a turn gets damaged, the requirement that drops it, and what to say to someone who kept it.
_DAMAGE: dict[str, tuple[Callable[[Messages], Messages], str, Mistake]] = {
    "no_question": (
        lambda turn: turn[1:],
        _BOTH_ENDS,
        Mistake("turn-without-question-kept", "첫 고객의 말보다 앞에 있는 메시지가 남았습니다."),
    ),
    "no_call": (
        lambda turn: turn[:-3] + turn[-2:],
        _REPAIRS,
        Mistake("result-without-call", "도구 호출이 없는 도구 결과가 남았습니다."),
    ),
    "no_result": (
        lambda turn: turn[:-2] + turn[-1:],
        _REPAIRS,
        Mistake("call-without-result", "도구 결과가 없는 도구 호출이 남았습니다."),
    ),
    "no_answer": (
        lambda turn: turn[:-1],
        _BOTH_ENDS,
        Mistake("unanswered-turn-kept", "모델의 답으로 끝나지 않은 턴이 남았습니다."),
    ),
    "ends_on_call": (
        lambda turn: turn[:-2],
        _BOTH_ENDS,
        Mistake("call-taken-for-answer", "도구 호출에서 끊긴 턴이 남았습니다. role이 model이어도 답이 아닙니다."),
    ),
    "ends_on_words_and_call": (
        lambda turn: [turn[0], _among_words(turn[1])],
        _BOTH_ENDS,
        Mistake("call-taken-for-answer", "글과 함께 온 도구 호출에서 끊긴 턴이 남았습니다. 모든 조각을 보세요."),
    ),
    "lost_result": (
        lambda turn: [*turn[:-2], types.Content(role="user", parts=(turn[-2].parts or [])[:-1]), turn[-1]],
        _SAME_IDS,
        Mistake(
            "results-miscounted", "도구 호출보다 도구 결과가 적은 턴이 남았습니다. 있는지만 보지 말고 id를 견주세요."
        ),
    ),
    "wrong_id": (
        lambda turn: [*turn[:-2], _stray_result(), turn[-1]],
        _SAME_IDS,
        Mistake("result-mismatched", "도구 결과의 id가 도구 호출과 다른 턴이 남았습니다."),
    ),
    "early_wrong_id": (
        lambda turn: [*turn[:2], _stray_result(), *turn[3:]],
        _SAME_IDS,
        Mistake("result-mismatched", "앞쪽의 도구 결과가 어긋난 턴이 남았습니다. 이웃한 메시지를 모두 견주세요."),
    ),
    "swapped_results": (
        lambda turn: [*turn[:2], turn[4], turn[3], turn[2], *turn[5:]],
        _SAME_IDS,
        Mistake("result-mismatched", "도구 결과의 자리가 바뀐 턴이 남았습니다. id는 바로 앞 메시지와 견주세요."),
    ),
}


def _among_words(message: types.Content) -> types.Content:
    parts = [types.Part(text="확인해 보겠습니다."), *(message.parts or []), types.Part(text="잠시만요.")]
    return types.Content(role="model", parts=parts)


def _stray_result() -> types.Content:
    part = types.Part.from_function_response(id="call-10-1-1", name="get_order_status", response={"status": "배송중"})
    return types.Content(role="user", parts=[part])


def damaged_history(shape: str, damage: Mapping[int, str]) -> Messages:
    """`damage` maps a turn's index to what happened to it."""
    history: Messages = []
    for index, turn in enumerate(make_turns(shape)):
        if index in damage:
            harm, _, _ = _DAMAGE[damage[index]]
            turn = harm(turn)
        history += turn
    return history


@check(_REPAIRS)
def repair_history(function: Function, cases: Iterable[tuple[str, Mapping[int, str]]]) -> None:
    for shape, damage in cases:
        needed = [_DAMAGE[kind][1] for kind in damage.values()]
        if not shape:
            needed.append(_BOTH_ENDS)
        with requirement(needed[0] if needed else _REPAIRS):
            history, given = damaged_history(shape, damage), {"history": damaged_history(shape, damage)}
            repaired = _messages(_call(function, history, given=given), history, given)
            _whole_turns_only(repaired, make_turns(shape), damage, given)


def _whole_turns_only(repaired: Messages, turns: list[Messages], damage: Mapping[int, str], given: Details) -> None:
    expected = join([turn for index, turn in enumerate(turns) if index not in damage])
    if repaired == expected:
        return
    seen = {**given, "기대한 결과": expected, "실제 결과": repaired}
    broken: Messages = []
    for index, kind in damage.items():
        harm, needed, mistake = _DAMAGE[kind]
        turn = harm(turns[index])
        broken += turn
        with requirement(needed):
            remaining = [message in repaired for message in turn]
            if all(remaining):
                fail(mistake.advice, seen, id=mistake.id)
            if any(remaining):
                fail("깨진 턴의 일부가 남았습니다. 턴을 통째로 버리세요.", seen, id="broken-turn-partly-kept")
    if [message for message in repaired if message not in broken] != expected:
        fail("온전한 턴은 깨진 턴의 앞에 있든 뒤에 있든 순서대로 모두 남겨야 합니다.", seen, id="whole-turn-dropped")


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
                _signed_until_cut(sent, index > max_turns, seen)
        with requirement(_FULL_RECORD):
            if _outline(_messages(record, None, given)) != _outline(join(turns)):
                fail(
                    "돌려준 기록에는 모든 턴의 메시지가 순서대로 한 번씩 있어야 합니다.",
                    {**given, "돌려준 기록": record},
                    id="messages-not-all-returned",
                )


@check(REPEATS)
def records_repeats(function: Function, question: str, times: int) -> None:
    """A short record is compared with the function's own of different questions, so no other slip counts."""
    given = {"questions": [question] * times, "max_turns": times}
    with trying(given):
        record = function(ScriptedModel(*["답"] * times).client, [question] * times, times)
        if len(record) == 2 * times:
            return
        different = [f"질문 {number}" for number in range(times)]
        usual = function(ScriptedModel(*[f"답 {number}" for number in range(times)]).client, different, times)
    if len(record) != len(usual):
        fail(MIXED_UP.advice, {**given, "돌려준 기록": record}, id=MIXED_UP.id)


@check(_FULL_RECORD)
def keeps_record_signed(function: Function) -> None:
    model, given = ScriptedModel(Call("get_membership"), "답"), {"questions": ["질문"], "max_turns": 1}
    with trying(given):
        record = _messages(function(model.client, ["질문"], 1), None, given)
    calls = [part for message in record for part in message.parts or [] if part.function_call]
    if not all(part.thought_signature for part in calls):
        fail("서명은 보낼 이력에서만 뗍니다. 기록은 받은 그대로 두세요.", given, id="record-unsigned")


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


def _signed_until_cut(sent: Messages, is_cut: bool, seen: Details) -> None:
    has_calls = any(kind_of(message) == "call" for message in sent)
    is_signed = any(part.thought_signature for message in sent for part in message.parts or [])
    if is_cut and is_signed:
        fail("자른 뒤에도 서명이 남아 있습니다.", seen, id="signature-kept-after-cut")
    if not is_cut and has_calls and not is_signed:
        fail("아직 아무것도 자르지 않았는데 서명을 뗐습니다.", seen, id="signature-dropped-without-cut")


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


def _call(function: Function, history: Messages, *args: object, given: Details) -> Any:
    """`given` holds an equal history that the function never sees. Later steps must judge by that one."""
    with trying(given):
        result = function(history, *args)
    with requirement(_UNTOUCHED):
        if history != given["history"]:
            fail("받은 history를 바꾸면 안 됩니다. 새 리스트를 만들어 돌려주세요.", given, id="input-mutated")
    return result


def _messages(value: object, history: Messages | None, given: Details) -> Messages:
    if value is None:
        fail("함수가 None을 돌려주었습니다. return을 빠뜨리지 않았는지 보세요.", given, id="nothing-returned")
    if not isinstance(value, list) or not all(isinstance(item, types.Content) for item in value):
        fail(
            "메시지를 바로 담은 리스트를 돌려주세요. 턴의 리스트라면 펼쳐야 합니다.",
            {**given, "돌려준 값": value},
            id="wrong-return-shape",
        )
    if value is history:
        with requirement(_UNTOUCHED):
            fail(
                "받은 리스트를 그대로 돌려주었습니다. 자를 것이 없어도 list(history)처럼 새 리스트를 돌려주세요.",
                given,
                id="input-returned",
            )
    return value


def _whole_recent_turns(kept: Messages, history: Messages, seen: Details) -> None:
    if kept and kind_of(kept[0]) == "result":
        fail(
            "남긴 이력이 도구 결과로 시작합니다. 도구 결과도 role이 user이지만 턴의 시작은 아닙니다.",
            seen,
            id="result-taken-for-turn-start",
        )
    if kept and not is_turn_start(kept[0]):
        fail("남긴 이력이 턴의 중간에서 시작합니다. 고객의 말 바로 앞에서 자르세요.", seen, id="cut-mid-turn")
    if kept != history[len(history) - len(kept) :]:
        fail("가장 최근 턴들을 건너뛰지 말고 원래 순서대로 남기세요.", seen, id="not-the-latest-turns")


def _with_one_more_turn(kept: Messages, history: Messages) -> Messages:
    """Empty when everything was kept."""
    older = split_turns(history[: len(history) - len(kept)])
    return older[-1] + kept if older else []
