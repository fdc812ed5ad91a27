"""Checks of the predictions."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

from google.genai import errors

from haru_lib.chat import ChatSession, is_turn_start
from haru_lib.chat.describe import describe
from haru_lib.checks.core import check, fail
from haru_lib.checks.histories import make_history
from haru_lib.checks.predictions import prediction_for
from haru_lib.model import Fault, ScriptedModel


@check("여기서 확인한 예측이 맞았습니다.")
def shape_prediction(predictions: Any, shapes: Mapping[str, str]) -> None:
    for name, shape in shapes.items():
        predicted = prediction_for(predictions, name)
        count, starts = prediction_for(predicted, "메시지 수"), prediction_for(predicted, "턴의 시작")
        if not isinstance(starts, list | tuple) or not all(isinstance(number, Real) for number in [count, *starts]):
            fail(
                "메시지 수는 정수로, 턴의 시작은 정수의 리스트로 적으세요.",
                {f"대화 {name}의 예측": predicted},
                id="prediction-malformed",
            )
        history, seen = make_history(shape), {f"대화 {name}의 예측": predicted}
        if count != len(history):
            fail(
                "메시지 수가 다릅니다. 도구 호출과 결과도 세고, 병렬 호출은 한 메시지로 세세요.",
                seen,
                id="messages-miscounted",
            )
        if sorted(starts) != [index for index, message in enumerate(history) if is_turn_start(message)]:
            if set(starts) == {index for index, message in enumerate(history) if message.role == "user"}:
                fail("도구 결과도 role이 user이지만 턴의 시작은 아닙니다.", seen, id="result-taken-for-turn-start")
            fail(
                "턴의 시작이 다릅니다. 번호는 0부터 세고, 고객의 말이 있는 자리만 적으세요.",
                seen,
                id="turn-start-misplaced",
            )


@check("여기서 확인한 예측이 맞았습니다.")
def request_prediction(
    predictions: Any, events: Sequence[tuple[str, str, bool]], word: str, threads: Sequence[str]
) -> None:
    """An event is a thread, what the customer says in it, and whether the turn succeeds."""
    for thread in threads:
        predicted = prediction_for(predictions, thread)
        if not isinstance(predicted, bool):
            fail("예측은 따옴표 없이 True나 False로 적으세요.", {thread: repr(predicted)}, id="prediction-malformed")
    model = ScriptedModel(*("네." if succeeds else Fault(503) for _, _, succeeds in events))
    sessions = {thread: ChatSession(thread, client=model.client, verbose=False) for thread, _, _ in events}
    for thread, text, _ in events:
        try:
            sessions[thread].send(text)
        except errors.ServerError:
            continue
    for thread in threads:
        if predictions[thread] != any(word in describe(message) for message in sessions[thread].history):
            if all(succeeds for name, _, succeeds in events if name == thread):
                fail(
                    "요청에 어느 턴들이 실리는지 3장 7절을 다시 보세요.",
                    {"대화 스레드": thread},
                    id="sent-turns-misjudged",
                )
            fail(
                "실패가 끼어 있을 때 이력에 무엇이 남는지 3장 5절을 다시 보세요.",
                {"대화 스레드": thread},
                id="failed-turn-misjudged",
            )
