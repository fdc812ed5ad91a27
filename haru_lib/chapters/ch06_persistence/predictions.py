"""Checks of the predictions."""

from collections.abc import Mapping

from haru_lib.checks.core import Mistake, check, fail
from haru_lib.checks.histories import join, make_turns
from haru_lib.checks.predictions import whole_numbers

# By the way of saving.
_CRASH_MISTAKES = {
    "한 줄에 메시지 하나": Mistake(
        "half-turn-overlooked", "한 줄에 메시지 하나씩 쓰면 다 쓴 줄은 턴이 반쪽이어도 남습니다."
    ),
    "한 줄에 턴 하나": Mistake("torn-line-misjudged", "한 줄에 턴 하나씩 쓰면 끊긴 줄만 통째로 버립니다."),
    "트랜잭션": Mistake("rollback-misjudged", "트랜잭션은 커밋하지 못한 행만 모두 취소합니다."),
    "통째로 다시 쓰기": Mistake(
        "truncation-overlooked", '"w"로 여는 순간 옛 내용은 사라지고, 새로 쓰던 한 줄은 끊겼습니다.'
    ),
}


@check("예측이 맞았습니다.")
def crash_prediction(predictions: object, crashes: Mapping[str, tuple[str, str, int]], names: str) -> None:
    """A crash is a way of saving, a shape, and how many messages of the last turn had been written."""
    for name, predicted in whole_numbers(predictions, list(names)).items():
        way, shape, written = crashes[name]
        saved = len(join(make_turns(shape)[:-1]))
        actual = {
            "한 줄에 메시지 하나": saved + written,
            "한 줄에 턴 하나": saved,
            "트랜잭션": saved,
            "통째로 다시 쓰기": 0,
        }[way]
        if predicted != actual:
            mistake = _CRASH_MISTAKES[way]
            fail(f"{mistake.advice} 그러고 남는 메시지를 세어 보세요.", {f"{name}의 예측": predicted}, id=mistake.id)
