"""The check of the predicted refunds."""

from collections.abc import Mapping, Sequence

from google.genai import errors

from haru_lib.chat import run_turn
from haru_lib.checks.core import check, fail
from haru_lib.checks.predictions import whole_numbers
from haru_lib.model import ScriptedModel
from haru_lib.model.scripted import Step
from haru_lib.shop.practice import PracticeShop, Timeout


@check("예측이 맞았습니다.")
def refund_prediction(predictions: object, cases: Mapping[str, tuple[Sequence[Step], Sequence[Timeout]]]) -> None:
    """Each case is the model's script and the shop's timeouts. A 503 starts the turn again."""
    for name, predicted in whole_numbers(predictions, list(cases)).items():
        steps, timeouts = cases[name]
        actual = _refunds_without_a_guard(steps, timeouts)
        if predicted < actual:
            fail(
                "환불은 그보다 많습니다. 턴이 실패하거나 오류가 나도 이미 나간 환불은 돌아오지 않습니다.",
                {name: predicted},
                id="refunds-undercounted",
            )
        if predicted > actual:
            fail(
                "환불은 그보다 적습니다. 도구를 부르기 전의 장애나 처리 전의 시간 초과는 환불을 늘리지 않습니다.",
                {name: predicted},
                id="refunds-overcounted",
            )


def _refunds_without_a_guard(steps: Sequence[Step], timeouts: Sequence[Timeout]) -> int:
    shop, model = PracticeShop.open(timeouts), ScriptedModel(*steps)

    def cancel_order(order_id: str) -> int:
        return shop.cancel_and_refund(order_id)

    while True:
        try:
            run_turn(model.client, [], "취소해 주세요", [cancel_order])
        except errors.ServerError:
            continue
        return len(shop.refunds)
