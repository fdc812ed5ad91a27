"""Checks of the predicted totals and cache hits."""

from collections.abc import Mapping, Sequence

from haru_lib.chapters.ch08_caching_and_cost.stage import made_request, text_of_size
from haru_lib.chat import count_tokens, trim
from haru_lib.checks.core import check, fail
from haru_lib.checks.histories import Messages, make_dialogue
from haru_lib.checks.predictions import filled_in, no_blank_left, whole_numbers
from haru_lib.model.caching import PrefixCache
from haru_lib.model.tokens import estimate_text


@check("예측이 맞았습니다.")
def total_prediction(
    predictions: object,
    numbers: Sequence[int],
    max_turns: int | None = None,
    *,
    unjudged: object = None,
    names: Sequence[str] = (),
) -> None:
    """`unjudged` are predictions that need only be filled in.

    `names` are what the notebook calls the two tables, so that a student is told which still has a blank.
    """
    no_blank_left(dict(zip(names, [predictions, unjudged], strict=False)))
    if unjudged is not None:
        filled_in(unjudged, [])
    predicted, sizes = whole_numbers(predictions, numbers), list[int]()
    history: Messages = []
    for number in range(1, max(numbers) + 1):
        history = trim(history, max_turns or number) + make_dialogue(text_of_size(49), text_of_size(49))
        sizes.append(estimate_text(text_of_size(1000)) + count_tokens(history[:-1]))
        if predicted.get(number, sum(sizes)) == sum(sizes):
            continue
        given = {f"{number}턴까지의 예측": predicted[number]}
        if predicted[number] == sizes[-1]:
            fail("마지막 요청의 크기가 아니라 모든 요청의 합계를 적으세요.", given, id="last-request-taken-for-total")
        if predicted[number] == sum(sizes) + 50 * number:
            fail("이번 턴의 답은 출력입니다. 다음 요청부터 입력으로 세세요.", given, id="answer-counted-as-input")
        if max_turns:
            fail(
                "앞선 턴이 한도만큼 쌓일 때까지는 요청이 더 작습니다. 새 질문은 한도에 세지 않습니다.",
                given,
                id="window-growth-misjudged",
            )
        fail("요청마다 시스템 지시, 앞선 턴 전부, 새 질문이 다시 실립니다.", given, id="resent-history-overlooked")


@check("예측이 맞았습니다.")
def cached_prediction(predictions: object, numbers: Sequence[int], sent: Mapping[int, str]) -> None:
    predicted, cache, no_minimum = whole_numbers(predictions, numbers), PrefixCache(), PrefixCache(min_tokens=0)
    for number, letters in sent.items():
        request = made_request(text_of_size(999, letter) for letter in letters)
        cached, shared = cache.account(request), no_minimum.account(request)
        if predicted.get(number, cached) == cached:
            continue
        given = {f"{number}번 요청": letters, "예측": predicted[number]}
        if 0 < predicted[number] <= len(letters):
            fail(
                "글자의 수가 아니라 토큰의 수를 적으세요. 글자 하나가 1,000 토큰입니다.",
                given,
                id="letters-taken-for-tokens",
            )
        if predicted[number] == shared:
            fail("겹치는 앞부분이 최소 크기보다 짧으면 캐시되지 않습니다.", given, id="cache-minimum-overlooked")
        if predicted[number] > cached:
            fail("캐시는 맨 앞에서부터 처음 달라지는 곳까지만 맞습니다.", given, id="cache-beyond-prefix")
        fail(
            "바로 앞 요청만이 아니라 앞선 모든 요청과 견주세요. 겹치는 앞부분은 모두 캐시됩니다.",
            given,
            id="earlier-requests-overlooked",
        )
