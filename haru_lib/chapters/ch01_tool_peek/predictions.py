"""Checks of the predictions."""

import re
from collections.abc import Mapping, Sequence
from numbers import Real

from haru_lib.chapters.ch01_tool_peek.stage import (
    watched_tools,
)
from haru_lib.chat import peek
from haru_lib.checks.core import Function, check, fail
from haru_lib.checks.predictions import filled_in
from haru_lib.model import capture, simulator_client


@check("여기서 확인한 예측이 맞았습니다.")
def call_prediction(predictions: object, questions: Mapping[str, str], names: Sequence[str]) -> None:
    client = simulator_client()
    for name, predicted in filled_in(predictions, names).items():
        given = {f"질문 {name}": questions[name], "예측": repr(predicted)}
        if not _is_whole(predicted) or predicted < 0:
            fail("호출의 수를 0 이상의 정수로 적으세요.", given, id="not-a-whole-number")
        actual = len(peek(questions[name], client=client))
        if predicted != actual and re.search(r"O\d{6}", questions[name]):
            fail(
                "호출 하나에 주문번호가 몇 개 들어가는지, 모델이 주문 표를 볼 수 있는지 1장 5절에서 보세요.",
                given,
                id="calls-for-orders-miscounted",
            )
        if predicted != actual:
            fail(
                "이 질문에 도구가 필요한지, 인자를 채울 값이 질문에 있는지 1장 5절에서 보세요.",
                given,
                id="need-for-tool-misjudged",
            )


@check("여기서 확인한 예측이 맞았습니다.")
def run_prediction(predictions: object, cases: Mapping[str, tuple[Function, str]], names: Sequence[str]) -> None:
    """A case is `ask` or `peek`, and a question."""
    client = simulator_client()
    for name, predicted in filled_in(predictions, names).items():
        function, question = cases[name]
        given = {f"경우 {name}": f"{function.__name__}({question!r})", "예측": repr(predicted)}
        if not isinstance(predicted, tuple | list) or len(predicted) != 2:
            fail("(요청 수, 실행 수)처럼 정수 두 개를 괄호로 묶어 적으세요.", given, id="prediction-malformed")
        if not all(map(_is_whole, predicted)):
            fail("요청 수와 실행 수는 따옴표 없이 정수로 적으세요.", given, id="not-a-whole-number")
        tools, ran = watched_tools()
        with capture() as requests:
            function(question, tools[:1], client=client)
        if predicted[1] != len(ran):
            fail(
                "실행 수가 다릅니다. 누가 언제 도구를 실행하는지 1장 3절을 다시 보세요.",
                given,
                id="tool-runs-miscounted",
            )
        if predicted[0] != len(requests):
            fail(
                "요청 수가 다릅니다. 모델에 언제 요청을 한 번 더 보내는지 1장 2절과 5절을 다시 보세요.",
                given,
                id="requests-miscounted",
            )


def _is_whole(number: object) -> bool:
    """2.0 and numpy's integers are. True is not."""
    return isinstance(number, Real) and not isinstance(number, bool) and not number % 1
