"""The check of the predicted folds."""

from collections.abc import Sequence

from haru_lib.chat import ChatSession, split_turns
from haru_lib.checks.core import check, fail
from haru_lib.checks.predictions import filled_in, no_blank_left, whole_numbers
from haru_lib.model import Fault, ScriptedModel, client_for
from haru_lib.model.wire import Reply, Request


@check("예측이 맞았습니다.")
def fold_prediction(
    predictions: object,
    numbers: Sequence[int],
    max_turns: int,
    failures: int = 0,
    *,
    unjudged: object = None,
    names: Sequence[str] = (),
) -> None:
    """The first `failures` requests for a summary get a 503. `unjudged` are predictions that need only be filled in.

    `names` are what the notebook calls the two tables, so that a student is told which still has a blank.
    """
    no_blank_left(dict(zip(names, [predictions, unjudged], strict=False)))
    if unjudged is not None:
        filled_in(unjudged, [])
    predicted = whole_numbers(predictions, numbers)
    talker, writer = ScriptedModel("답", repeat=True), ScriptedModel(*[Fault(503)] * failures, *["요약"] * max(numbers))

    def answer(request: Request) -> Reply:
        return talker(request) if request.declarations else writer(request)

    chat = ChatSession("검사", max_turns, client=client_for(answer), verbose=False, summarize=True)
    for number in range(1, max(numbers) + 1):
        asked_before = len(writer.requests)
        chat.send(f"질문 {number}")
        if number in predicted and predicted[number] != len(split_turns(chat.history)) - 1:
            given = {f"{number}번째 질문의 예측": predicted[number]}
            if failures:
                fail(
                    "요약에 실패한 턴과 그다음 턴에 무슨 일이 생기는지 7장 5절을 다시 보세요.",
                    given,
                    id="failed-summary-misjudged",
                )
            if len(writer.requests) > asked_before:
                fail(
                    "접고 나면 몇 턴이 남는지 7장 6절을 다시 보세요. 자르기와는 다릅니다.",
                    given,
                    id="folding-taken-for-trimming",
                )
            fail("언제 접는지 7장 6절을 다시 보세요. 새 질문은 세지 않습니다.", given, id="folding-time-misjudged")
