"""Checks of `ask_whole`. `due` are the output limits that its requests must carry, in order."""

from collections.abc import Sequence
from functools import partial
from itertools import cycle
from typing import Any

from google.genai import types

from haru_lib.chapters.ch11_structured_output.stage import (
    AWKWARD_TEXT,
    CHANGED_QUESTION,
    Schema,
    Script,
    asked_with,
    outcome_of,
    response_to,
    told,
)
from haru_lib.checks.core import Details, Function, Mistake, check, fail, has_failed, requirement, share_for
from haru_lib.checks.runaway import limited_client
from haru_lib.checks.waiting import without_waiting
from haru_lib.model import Cut, Empty
from haru_lib.model.scripted import Step
from haru_lib.model.wire import text_of

_TO_THE_CEILING = "ceiling을 넘기지 않고, 거기서도 잘리면 알립니다."
_ONLY_CUTS = "잘렸는지는 종료 이유로 가리고, 잘린 것만 다시 묻습니다."
_CUT_RETURNED = Mistake(
    "finish-reason-unchecked", "잘린 응답을 돌려주었습니다. parsed나 글이 아니라 finish_reason으로 가리세요."
)


class Retry:
    """One run of the student's function on a script."""

    def __init__(self, function: Function, schema: Schema, steps: Sequence[Step], limit: int, ceiling: int) -> None:
        self.schema, self.last, self.model = schema, steps[-1], Script(*steps)
        self.seen: dict[str, object] = {"모델의 응답": told(*steps), "limit": limit, "ceiling": ceiling}
        client = limited_client(self.model)
        ask = partial(function, client, AWKWARD_TEXT, schema, limit, ceiling)
        with without_waiting(function):
            self.result = outcome_of(ask, self.last, self.seen)
        asked_with(schema, self.model, self.seen)
        self.limits = [request.body["generationConfig"].get("maxOutputTokens") for request in self.model.requests]
        self.seen["보낸 한도"] = self.limits

    @property
    def took_a_cut_for_whole(self) -> bool:
        """It returned a reply that was cut just after its JSON had ended."""
        if not isinstance(self.result, types.GenerateContentResponse) or self.result.parsed is None:
            return False
        return any(reason == "MAX_TOKENS" for reason, _ in _gist(self.result))

    def returns_the_last_reply(self) -> None:
        expected = response_to(self.last, self.schema)
        if not isinstance(self.result, types.GenerateContentResponse) or _gist(self.result) != _gist(expected):
            advice = "잘리지 않은 응답은 parsed나 글이 아니라 응답(response) 그대로 돌려주세요."
            fail(advice, self.seen | {"결과": repr(self.result)}, id="response-not-returned")


def _gist(response: types.GenerateContentResponse) -> list[Any]:
    return [(candidate.finish_reason, candidate.content) for candidate in response.candidates or []]


@check("잘리면 한도를 두 배로 올려 다시 받습니다.")
def doubles_limit(function: Function, schema: Schema, steps: Sequence[Step], due: Sequence[int]) -> None:
    retry = Retry(function, schema, steps, due[0], 10 * due[-1])
    seen = retry.seen | {"기대한 한도": due}
    if retry.limits[: len(due)] != list(due[: len(retry.limits)]):
        if retry.limits[0] == due[0] and len(set(retry.limits)) == len(retry.limits):
            advice = "한도를 바꿨지만 두 배가 아닙니다. 다음 한도는 지금 한도 * 2와 ceiling 가운데 작은 쪽(min)입니다."
            fail(advice, seen, id="limit-raised-wrongly")
        advice = "같은 한도에서는 또 잘립니다. limit에서 시작해 잘릴 때마다 두 배로 올린 값을 send에 넘기세요."
        fail(advice, seen, id="limit-not-doubled")
    if len(retry.limits) < len(due):
        _stopped_early(retry, seen)
        return
    if len(retry.limits) > len(due):
        fail("온전한 답을 받았으면 더 묻지 말고 바로 돌려주세요.", seen, id="too-many-requests")
    retry.returns_the_last_reply()
    with requirement("요청마다 고객의 말만 싣습니다."):
        for request in retry.model.requests:
            if len(request.contents) > 1:
                advice = "잘린 답은 버리세요. 붙여 보내면 입력 토큰만 늘어납니다. 고객의 말 하나만 그대로 보냅니다."
                fail(advice, {"보낸 요청": request.messages}, id="cut-reply-sent-back")
            if text_of(request.contents[0]) != AWKWARD_TEXT:
                fail(CHANGED_QUESTION.advice, {"보낸 요청": request.messages}, id=CHANGED_QUESTION.id)


def _stopped_early(retry: Retry, seen: Details) -> None:
    if isinstance(retry.result, RuntimeError) or len(retry.limits) > 1:
        with share_for(_TO_THE_CEILING if len(retry.limits) > 2 else None):
            fail("횟수를 정해 두지 말고, ceiling에서도 잘릴 때에만 포기하세요.", seen, id="gave-up-early")
    else:
        with share_for(_ONLY_CUTS if retry.took_a_cut_for_whole else None):
            fail(_CUT_RETURNED.advice, seen, id=_CUT_RETURNED.id)


@check(_TO_THE_CEILING)
def keeps_ceiling(function: Function, schema: Schema, cut: Step, good: str, due: Sequence[int]) -> None:
    retry = Retry(function, schema, [cut], due[0], due[-1])
    if retry.took_a_cut_for_whole and has_failed():
        return  # `doubles_limit` charges for that
    seen = retry.seen | {"기대한 한도": due}
    if any(limit is None or limit > due[-1] for limit in retry.limits):
        fail("두 배가 ceiling을 넘으면 ceiling으로 보내세요. min을 쓰면 됩니다.", seen, id="ceiling-exceeded")
    if retry.limits.count(due[-1]) > 1:
        fail("ceiling으로는 한 번만 보내세요. 같은 한도에서는 또 잘립니다.", seen, id="too-many-tries")
    if retry.limits != list(due) and isinstance(retry.result, types.GenerateContentResponse):
        fail(_CUT_RETURNED.advice, seen, id=_CUT_RETURNED.id)
    if retry.limits != list(due) and retry.limits[-1] == due[-1]:
        advice = "ceiling에 이르기까지의 한도가 다릅니다. 두 배가 ceiling을 넘지 않으면 꼭 두 배로 보내세요."
        fail(advice, seen, id="limit-raised-wrongly")
    if retry.limits != list(due):
        fail(
            "횟수나 다른 상한을 두지 마세요. 포기하기 전에 ceiling으로도 한 번 보내 보아야 합니다.",
            seen,
            id="ceiling-not-tried",
        )
    if not isinstance(retry.result, RuntimeError):
        fail("ceiling에서도 잘리면 RuntimeError를 내세요.", seen, id="giving-up-not-reported")
    Retry(function, schema, [*[cut] * (len(due) - 1), good], due[0], due[-1]).returns_the_last_reply()


def keeps_any_ceiling(function: Function, schema: Schema, good: str) -> None:
    """A ceiling at, just over and just under a doubled limit, for a reply cut anywhere. Then a long way up."""
    cuts: list[Step] = [Empty("MAX_TOKENS"), Cut(good), Cut(good[:-1])]
    climbs = [[10, 11], [10], [10, 19], [10, 20, 21], [10, 20, 39], [2**power for power in range(4, 18)]]
    for due, cut in zip(climbs, cycle(cuts)):
        keeps_ceiling(function, schema, cut, good, due)


@check(_ONLY_CUTS)
def retries_only_cuts(function: Function, schema: Schema, others: Sequence[Step]) -> None:
    for step in others:
        retry = Retry(function, schema, [step], 100, 400)
        if len(retry.limits) > 1:
            advice = "한도를 올려서 낫는 것은 MAX_TOKENS뿐입니다. 그 밖의 응답은 그대로 돌려주세요."
            fail(advice, retry.seen, id="other-failure-retried")
        retry.returns_the_last_reply()


@check(_ONLY_CUTS)
def returns_others_after_cut(function: Function, schema: Schema, cut: Step, good: str, others: Sequence[Step]) -> None:
    """Each of `others` comes after a cut, at the ceiling."""
    if isinstance(Retry(function, schema, [cut, good], 100, 200).result, RuntimeError):
        return  # `keeps_ceiling` charges for that
    for step in others:
        retry = Retry(function, schema, [cut, step], 100, 200)
        if isinstance(retry.result, RuntimeError):
            advice = "RuntimeError는 ceiling에서도 MAX_TOKENS일 때만 냅니다. 그 밖의 응답은 그대로 돌려주세요."
            fail(advice, retry.seen, id="other-failure-raised")
        retry.returns_the_last_reply()
