"""Checks of the predictions of chapter 4."""

from collections.abc import Mapping, Sequence

from haru_lib.chat import split_turns, user_message
from haru_lib.chat.describe import KIND_NAMES, describe, kind_of
from haru_lib.checks.core import check, fail
from haru_lib.checks.histories import Messages, join, make_history
from haru_lib.checks.predictions import filled_in, whole_numbers
from haru_lib.model import GEMINI_MODEL, rules
from haru_lib.model.wire import Refusal, Request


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
