"""The check of the predicted numbers of messages."""

from collections.abc import Mapping, Sequence

from haru_lib.chapters.ch09_other_sdks.formats import openai_history
from haru_lib.checks.core import check, fail
from haru_lib.checks.predictions import whole_numbers


@check("예측이 맞았습니다.")
def count_prediction(predictions: Mapping[str, object], shapes: Sequence[str]) -> None:
    for shape, predicted in whole_numbers(predictions, shapes).items():
        actual, given = len(openai_history(shape)), {f'"{shape}"의 예측': predicted}
        if predicted < actual:
            fail(
                "빠뜨린 메시지가 있습니다. 시스템 지시와 도구 결과가 어디에 담기는지 보세요.",
                given,
                id="messages-undercounted",
            )
        if predicted > actual:
            fail(
                "나뉘지 않는 메시지를 나눠 셌습니다. 모델의 메시지 하나는 옮겨도 하나입니다.",
                given,
                id="messages-overcounted",
            )
