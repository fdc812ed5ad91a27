"""Checks of the predictions."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

from haru_lib.chapters.ch02_manual_loop.stage import Stage
from haru_lib.chat import run_turn
from haru_lib.checks.core import Mistake, check, fail
from haru_lib.checks.predictions import filled_in, prediction_for
from haru_lib.model import ScriptedModel
from haru_lib.model.scripted import Step

_COUNTS = {
    "요청": Mistake(
        "requests-miscounted", "요청 수가 다릅니다. 응답 하나에 요청 하나이고, 마지막 답을 받는 것도 요청입니다."
    ),
    "실행": Mistake(
        "tool-runs-miscounted",
        "도구 실행 수가 다릅니다. 한 응답에 든 호출은 모두 실행하고, 없는 도구는 실행할 수 없습니다.",
    ),
    "메시지": Mistake(
        "messages-miscounted", "메시지 수가 다릅니다. 질문과 답도 세고, 함께 온 호출과 그 결과는 각각 한 메시지입니다."
    ),
}


@check("여기서 확인한 예측이 맞았습니다.")
def count_prediction(predictions: Any, scripts: Mapping[str, Sequence[Step]], names: Sequence[str]) -> None:
    stage = Stage([])
    for name in names:
        predicted = filled_in(prediction_for(predictions, name), list(_COUNTS))
        if not all(isinstance(number, Real) for number in predicted.values()):
            fail("예측은 따옴표 없이 정수로 적으세요.", {f"대본 {name}의 예측": predicted}, id="not-a-whole-number")
        stage.ran.clear()
        model = ScriptedModel(*scripts[name])
        turn = run_turn(model.client, [], "질문", stage.tools)
        actual = {"요청": len(model.requests), "실행": len(stage.ran), "메시지": len(turn.messages)}
        for key, mistake in _COUNTS.items():
            if predicted[key] != actual[key]:
                fail(mistake.advice, {f"대본 {name}의 예측": predicted[key]}, id=mistake.id)
