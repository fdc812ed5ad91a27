"""Damaged histories, and checks of the function that repairs them."""

from collections.abc import Callable, Iterable, Mapping

from google.genai import types

from haru_lib.chapters.ch04_trim.stage import call_on, messages_in
from haru_lib.checks.core import Details, Function, Mistake, check, fail, requirement, trying
from haru_lib.checks.histories import Messages, join, make_history, make_turns

_REPAIRS = "깨진 턴만 골라서 버립니다."
_BOTH_ENDS = "고객의 말로 시작해 모델의 답으로 끝나는 턴만 남깁니다."
SAME_IDS = "이웃한 메시지마다 도구 호출과 도구 결과의 id를 견줍니다."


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
        SAME_IDS,
        Mistake(
            "results-miscounted", "도구 호출보다 도구 결과가 적은 턴이 남았습니다. 있는지만 보지 말고 id를 견주세요."
        ),
    ),
    "extra_result": (
        lambda turn: [*turn[:-2], _with_stray_result(turn[-2].parts or []), turn[-1]],
        SAME_IDS,
        Mistake("results-miscounted", "도구 호출보다 도구 결과가 많은 턴이 남았습니다. 양쪽의 id가 꼭 같아야 합니다."),
    ),
    "second_wrong_id": (
        lambda turn: [*turn[:-2], _with_stray_result((turn[-2].parts or [])[:1]), turn[-1]],
        SAME_IDS,
        Mistake("result-mismatched", "둘째 도구 결과의 id가 다른 턴이 남았습니다. 한 메시지의 id를 모두 견주세요."),
    ),
    "wrong_id": (
        lambda turn: [*turn[:-2], _stray_result(), turn[-1]],
        SAME_IDS,
        Mistake("result-mismatched", "도구 결과의 id가 도구 호출과 다른 턴이 남았습니다."),
    ),
    "early_wrong_id": (
        lambda turn: [*turn[:2], _stray_result(), *turn[3:]],
        SAME_IDS,
        Mistake("result-mismatched", "앞쪽의 도구 결과가 어긋난 턴이 남았습니다. 이웃한 메시지를 모두 견주세요."),
    ),
    "words_between": (
        lambda turn: [*turn[:2], turn[-1], *turn[2:]],
        SAME_IDS,
        Mistake("result-mismatched", "호출과 결과 사이에 글이 낀 턴이 남았습니다. id는 바로 앞 메시지와 견주세요."),
    ),
    "result_first": (
        lambda turn: [turn[0], turn[2], turn[1], *turn[3:]],
        SAME_IDS,
        Mistake("result-mismatched", "결과가 호출보다 먼저 온 턴이 남았습니다. id는 바로 앞 메시지와 견주세요."),
    ),
    "swapped_results": (
        lambda turn: [*turn[:2], turn[4], turn[3], turn[2], *turn[5:]],
        SAME_IDS,
        Mistake("result-mismatched", "도구 결과의 자리가 바뀐 턴이 남았습니다. id는 바로 앞 메시지와 견주세요."),
    ),
}
_OPPOSITE = {"no_call": "no_result", "no_result": "no_call"}


def _among_words(message: types.Content) -> types.Content:
    parts = [types.Part(text="확인해 보겠습니다."), *(message.parts or []), types.Part(text="잠시만요.")]
    return types.Content(role="model", parts=parts)


def _stray_result() -> types.Content:
    part = types.Part.from_function_response(id="call-10-1-1", name="get_order_status", response={"status": "배송중"})
    return types.Content(role="user", parts=[part])


def _with_stray_result(parts: list[types.Part]) -> types.Content:
    return types.Content(role="user", parts=[*parts, *(_stray_result().parts or [])])


def damaged_history(shape: str, damage: Mapping[int, str]) -> Messages:
    """`damage` maps a turn's index to what happened to it."""
    history: Messages = []
    for index, turn in enumerate(make_turns(shape)):
        history += damaged_turn(turn, damage[index]) if index in damage else turn
    return history


def damaged_turn(turn: Messages, kind: str) -> Messages:
    harm, _, _ = _DAMAGE[kind]
    return harm(turn)


@check(_REPAIRS)
def repair_history(function: Function, cases: Iterable[tuple[str, Mapping[int, str]]]) -> None:
    for shape, damage in cases:
        needed = [_DAMAGE[kind][1] for kind in damage.values()]
        if not shape:
            needed.append(_BOTH_ENDS)
        if "l" in shape:  # a long chain of calls
            needed.append(SAME_IDS)
        with requirement(needed[0] if needed else _REPAIRS):
            history, given = damaged_history(shape, damage), {"history": damaged_history(shape, damage)}
            repaired = messages_in(call_on(function, history, given=given), history, given)
            _whole_turns_only(function, repaired, make_turns(shape), damage, given)


@check(SAME_IDS)
def keeps_two_answers(function: Function) -> None:
    """A turn that keeps all three rules, though the model speaks twice. It is compared with the plain turn."""
    history = [*make_history("t"), make_history("tt")[-1]]
    given = {"history": history}
    with trying(given):
        plain, repaired = function(make_history("t")), function(list(history))
    if plain == make_history("t") and repaired != history:
        advice = "세 규칙을 모두 지킨 턴을 버렸습니다. 모델의 글이 잇달아 와도 호출과 결과가 둘 다 없으니 온전합니다."
        fail(advice, {**given, "실제 결과": repaired}, id="whole-turn-dropped")


@check(SAME_IDS)
def keeps_reordered_results(function: Function) -> None:
    """The results come in another order than their calls. It is compared with the plain turn."""
    history = make_history("p")
    history[2].parts = (history[2].parts or [])[::-1]
    given = {"history": history}
    with trying(given):
        plain, repaired = function(make_history("p")), function(list(history))
    if plain == make_history("p") and repaired != history:
        advice = "도구 결과의 순서만 다른 턴은 온전하니 그대로 남기세요. id는 순서와 상관없이 견줍니다."
        fail(advice, {**given, "실제 결과": repaired}, id="ids-compared-in-order")


@check(_BOTH_ENDS)
def keeps_blank_parts(function: Function) -> None:
    """The answer's text stands between empty, signed parts, and then is missing. It is compared with the plain turn."""
    history, blank = make_history("t"), types.Part(text="", thought_signature=b"\xffsigned")
    history[-1].parts = [blank, *(history[-1].parts or []), blank]
    given = {"history": history, "답에 든 조각의 글": [part.text for part in history[-1].parts]}
    with trying(given):
        plain, repaired = function(make_history("t")), function(list(history))
        wordless = function([history[0], types.Content(role="model", parts=[blank])])
    if plain == make_history("t") and not (repaired and wordless):
        advice = (
            "답에는 글이 빈 조각이 있거나 그런 조각뿐일 수 있습니다. 답인지는 글이 아니라 role과 도구 호출로 가리세요."
        )
        fail(advice, {**given, "실제 결과": repaired}, id="answer-told-by-text")


def _whole_turns_only(
    function: Function, repaired: Messages, turns: list[Messages], damage: Mapping[int, str], given: Details
) -> None:
    expected = join([turn for index, turn in enumerate(turns) if index not in damage])
    if repaired == expected:
        return
    seen = {**given, "기대한 결과": expected, "실제 결과": repaired}
    broken: Messages = []
    for index, kind in damage.items():
        harm, needed, mistake = _DAMAGE[kind]
        turn = harm(turns[index])
        broken += turn
        with requirement(SAME_IDS if _drops_the_opposite(function, kind) else needed):
            remaining = [message in repaired for message in turn]
            if all(remaining) and damage.get(index - 1) == kind:
                advice = "잇달아 깨진 턴의 뒤쪽이 남았습니다. for로 도는 리스트에서 지우지 말고 새로 담으세요."
                fail(advice, seen, id="removed-while-looping")
            if all(remaining):
                _looks_at_pairs(function, kind, turns[index], seen)
                fail(mistake.advice, seen, id=mistake.id)
            if any(remaining):
                fail("깨진 턴의 일부가 남았습니다. 턴을 통째로 버리세요.", seen, id="broken-turn-partly-kept")
    if [message for message in repaired if message not in broken] != expected:
        fail("온전한 턴은 깨진 턴의 앞에 있든 뒤에 있든 순서대로 모두 남겨야 합니다.", seen, id="whole-turn-dropped")


def _looks_at_pairs(function: Function, kind: str, turn: Messages, seen: Details) -> None:
    """Only a call, and then only a result, in a turn of the usual length. To keep both is to look at no pair."""
    if kind != "lost_result":
        return
    question, *_, call, result, answer = turn
    with trying(seen):
        keeps_both = all(function([question, half, answer, answer]) for half in (call, result))
    if keeps_both:
        advice = "도구 호출과 도구 결과의 짝이 맞지 않는 턴이 남았습니다. 이웃한 메시지에 든 id를 견주세요."
        fail(advice, seen, id="pairs-not-checked")


def _drops_the_opposite(function: Function, kind: str) -> bool:
    """To miss both a lone call and a lone result is the main mistake. To miss one is a slip in comparing ids."""
    if kind not in _OPPOSITE:
        return False
    history = damaged_history("h", {0: _OPPOSITE[kind]})
    with trying({"history": history}):
        return not function(list(history))
