"""Checks of the predictions: what a tab remembers, and what a race leaves."""

from collections.abc import Mapping, Sequence

from haru_lib.checks.core import (
    check,
    fail,
)
from haru_lib.checks.predictions import whole_numbers


@check("예측이 맞았습니다.")
def visit_prediction(predictions: object, stories: Mapping[str, Sequence[tuple[str, str]]], names: str) -> None:
    for name, predicted in whole_numbers(predictions, list(names)).items():
        turns: dict[str, int] = {}
        for who, event in stories[name][:-1]:
            if event == "재시작":
                turns.clear()
            else:
                turns[who] = 0 if event == "새로고침" else turns.get(who, 0) + 1
        actual, seen = turns.get(stories[name][-1][0], 0), {f"{name}의 예측": predicted}
        if predicted > actual:
            fail(
                "너무 많습니다. 다른 탭의 턴, 새로고침이나 재시작 전의 턴, 지금 보내는 말은 세지 않습니다.",
                seen,
                id="remembered-turns-overcounted",
            )
        if predicted < actual:
            fail(
                "너무 적습니다. 다른 탭에서 말하거나 새로고침해도 이 탭의 session_id는 그대로입니다.",
                seen,
                id="remembered-turns-undercounted",
            )


@check("예측이 맞았습니다.")
def race_prediction(predictions: object, orders: Mapping[str, str], names: str) -> None:
    """A request's letter comes twice in an order: it fetches, and later puts back."""
    for name, predicted in whole_numbers(predictions, list(names)).items():
        kept, fetched = 0, dict[str, int]()
        for request in orders[name]:
            if request in fetched:
                kept = fetched[request] + 1
            else:
                fetched[request] = kept
        seen = {f"{name}의 순서": orders[name], "예측": predicted}
        if predicted > kept:
            fail(
                "너무 많습니다. 넣기는 자기가 꺼낸 뒤에 들어온 턴을 모두 덮어씁니다.", seen, id="lost-update-overlooked"
            )
        if predicted < kept:
            fail(
                "너무 적습니다. 꺼낼 때 이미 들어 있던 턴은 자기 턴과 함께 다시 들어갑니다.",
                seen,
                id="fetched-turns-overlooked",
            )
