"""Checks of the itemised bill."""

import math
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from numbers import Real

from google.genai import types

from haru_lib.checks.core import Details, Function, Mistake, check, fail, requirement, share_for, trying

BILLS = "토큰에 단가를 곱해 항목별 요금을 돌려줍니다."
_UNROUNDED = "요금을 반올림하지 않습니다."
NONE_IS_ZERO = "None과 빈 리스트는 0으로 읽습니다."
SURCHARGES = "입력이 limit을 넘는 요청에만, 세 항목 모두 할증합니다."
_ITEMS = {
    "입력": Mistake(
        "cached-tokens-billed-twice",
        "입력 요금이 다릅니다. 캐시된 토큰은 prompt_token_count에 이미 들어 있으니 빼세요.",
    ),
    "캐시": Mistake("cache-cost-wrong", "캐시 요금이 다릅니다. 모든 요청의 캐시된 토큰에 캐시 단가를 곱하세요."),
    "출력": Mistake(
        "thinking-tokens-left-out",
        "출력 요금이 다릅니다. 생각 토큰은 candidates_token_count에 없으니 더하고, 입력이 없는 요청도 세세요.",
    ),
}
_OTHER_COSTS = {
    "입력": Mistake(
        "input-cost-wrong",
        "입력 요금이 다릅니다. 모든 요청의 캐시되지 않은 입력 토큰에 입력 단가를 곱한 값이어야 합니다.",
    ),
    "출력": Mistake(
        "output-cost-wrong", "출력 요금이 다릅니다. 입력이 없는 요청까지, 출력과 생각 토큰을 모두 더하세요."
    ),
}


@check(BILLS)
def itemize(
    function: Function,
    prices: Mapping[str, float],
    requests: Sequence[Sequence[int | None]],
    expected: Sequence[float],
    *,
    limit: int | None = None,
) -> None:
    """A request is its (prompt, cached, candidates, thoughts) tokens. `expected` is the won for each of the items."""
    with _usage_rule(requests):
        _itemized(_with_limit(function, limit), prices, requests, expected)


def _with_limit(function: Function, limit: int | None) -> Function:
    """None is for a function without that parameter."""
    return function if limit is None else lambda usages, prices: function(usages, prices, limit)


def _usage_rule(requests: Sequence[Sequence[int | None]]) -> AbstractContextManager[None]:
    if not requests or any(None in tokens for tokens in requests):
        return requirement(NONE_IS_ZERO)
    if any(prompt == cached for prompt, cached, *_ in requests):
        return requirement(_ONLY_IMPOSSIBLE)
    return nullcontext()


_ONLY_IMPOSSIBLE = "캐시된 토큰이 입력보다 많은 기록만 거절합니다."
_ITEM_RULES = {"입력": "캐시된 토큰은 입력 요금에서 뺍니다.", "출력": "생각 토큰은 출력 요금에 넣습니다."}


def _itemized(
    function: Function, prices: Mapping[str, float], requests: Sequence[Sequence[int | None]], expected: Sequence[float]
) -> None:
    usages = [usage_of(*tokens) for tokens in requests]
    given = {"(입력, 캐시, 출력, 생각) 토큰": requests, "prices": prices}
    with trying(given):
        try:
            result = function(usages, dict(prices))
        except TypeError as error:
            if "NoneType" not in str(error):
                raise
            fail("값이 0인 항목은 None으로 옵니다. (값 or 0)으로 읽으세요.", given, id="none-count-not-handled")
    seen = {**given, "기대한 값": dict(zip(_ITEMS, expected, strict=True)), "실제 값": result}
    if not isinstance(result, Mapping) or not all(isinstance(result.get(name), Real) for name in _ITEMS):
        fail("입력, 캐시, 출력의 요금을 숫자로 담은 딕셔너리를 돌려주세요.", seen, id="wrong-return-shape")
    for (name, mistake), won in zip(_ITEMS.items(), expected, strict=True):
        with requirement(_ITEM_RULES[name]) if name in _ITEM_RULES else nullcontext():
            if len(usages) > 1 and not math.isclose(result[name], won, abs_tol=1e-9):
                earlier, last = function(usages[:-1], dict(prices)), function(usages[-1:], dict(prices))
                _adds_up(result[name], earlier[name], last[name], seen)
            is_established = math.isclose(result[name], _face_value(name, requests, prices))
            _same_cost(result[name], won, mistake if is_established else _OTHER_COSTS.get(name, mistake), seen)


def _face_value(name: str, requests: Sequence[Sequence[int | None]], prices: Mapping[str, float]) -> float:
    """An item's cost by its own count alone: with the cached tokens in the input, and no thoughts in the output."""
    return sum(tokens[list(_ITEMS).index(name)] or 0 for tokens in requests) * prices[name] / 1_000_000


@check(_ONLY_IMPOSSIBLE)
def refuses_usage(
    function: Function,
    prices: Mapping[str, float],
    requests: Sequence[Sequence[int | None]],
    *,
    limit: int | None = None,
) -> None:
    """One of `requests` has more cached tokens than prompt tokens."""
    given = {"(입력, 캐시, 출력, 생각) 토큰": requests}
    is_billed = False
    with _usage_rule(requests), trying(given), suppress(ValueError):
        _with_limit(function, limit)([usage_of(*tokens) for tokens in requests], dict(prices))
        is_billed = True
    if is_billed:
        fail(
            "캐시된 토큰이 입력보다 많은 요청이 하나라도 있으면 ValueError를 내세요.",
            given,
            id="impossible-usage-billed",
        )


@check(BILLS)
def surcharges(
    function: Function, prices: Mapping[str, float], requests: Sequence[Sequence[int | None]], limit: int
) -> None:
    """Some of `requests` are longer than `limit`. A slip in the plain prices is `itemize`'s to find, so the bill is
    compared with the function's own for each request alone, under a limit that none reaches.
    """
    with _usage_rule(requests), share_for(SURCHARGES if limit == 0 else None):
        surcharged(function, prices, requests, limit)


def surcharged(
    function: Function, prices: Mapping[str, float], requests: Sequence[Sequence[int | None]], limit: int
) -> None:
    given = {"(입력, 캐시, 출력, 생각) 토큰": requests, "prices": prices, "limit": limit}
    plain, expected = dict.fromkeys(_ITEMS, 0.0), dict.fromkeys(_ITEMS, 0.0)
    with trying(given):
        actual = function([usage_of(*tokens) for tokens in requests], dict(prices), limit)
        for tokens in requests:
            alone = function([usage_of(*tokens)], dict(prices), 10 * sum(filter(None, tokens)))
            for name in _ITEMS:
                plain[name] += alone[name]
                expected[name] += alone[name] * (2 if (tokens[0] or 0) > limit else 1)
    seen = {**given, "기대한 값": {name: round(won, 9) for name, won in expected.items()}, "실제 값": actual}
    with requirement(SURCHARGES):
        if same_bill(actual, plain):
            fail(
                "limit을 넘는 요청에 할증이 붙지 않았습니다. 요청마다 prompt_token_count를 받은 limit과 견주세요.",
                seen,
                id="long-request-not-surcharged",
            )
        if not same_bill(actual, expected):
            fail(
                "할증이 다릅니다. 캐시를 포함한 입력이 limit보다 많은 요청만, 그 요청의 세 항목을 모두 두 배로 셉니다.",
                seen,
                id="surcharge-misapplied",
            )


@check(_UNROUNDED)
def unrounded(function: Function, prices: Mapping[str, float], requests: Sequence[Sequence[int]], limit: int) -> None:
    """The bill is compared with the function's own at far higher prices, where rounding loses next to nothing."""
    given, factor = {"(입력, 캐시, 출력, 생각) 토큰": requests, "prices": prices}, 2**40
    higher = {name: price * factor for name, price in prices.items()}
    with trying(given):
        actual = function([usage_of(*tokens) for tokens in requests], dict(prices), limit)
        scaled = function([usage_of(*tokens) for tokens in requests], higher, limit)
    for name in _ITEMS:
        if not math.isclose(actual[name], scaled[name] / factor):
            fail(
                "요금을 반올림하거나 버리지 마세요. 소수점 아래가 길어도 계산한 그대로 돌려줍니다.",
                {**given, f"기대한 {name} 요금": scaled[name] / factor, "실제 값": actual},
                id="cost-rounded",
            )


@check("단가를 키로 찾고, 같은 세 키만 돌려줍니다.")
def same_keys(function: Function, prices: Mapping[str, float], requests: Sequence[Sequence[int]], limit: int) -> None:
    """The bill is compared with the function's own when `prices` lists its keys backwards."""
    backwards = dict(reversed(list(prices.items())))
    given = {"(입력, 캐시, 출력, 생각) 토큰": requests, "prices": backwards}
    with trying(given):
        expected = function([usage_of(*tokens) for tokens in requests], dict(prices), limit)
        actual = function([usage_of(*tokens) for tokens in requests], dict(backwards), limit)
    seen = {**given, "실제 값": actual}
    if set(actual) != set(_ITEMS):
        fail("돌려주는 딕셔너리에는 입력, 캐시, 출력의 세 키만 담으세요.", seen, id="extra-keys-returned")
    if not same_bill(actual, expected):
        fail(
            "prices에 적힌 순서는 다를 수 있습니다. 단가는 순서가 아니라 키로 찾으세요.",
            seen,
            id="prices-read-by-position",
        )


def same_bill(actual: Mapping[str, float], expected: Mapping[str, float]) -> bool:
    return all(math.isclose(actual[name], won, abs_tol=1e-9) for name, won in expected.items())


def usage_of(
    prompt: int | None, cached: int | None, output: int | None, thoughts: int | None
) -> types.GenerateContentResponseUsageMetadata:
    return types.GenerateContentResponseUsageMetadata(
        prompt_token_count=prompt,
        cached_content_token_count=cached,
        candidates_token_count=output,
        thoughts_token_count=thoughts,
        total_token_count=(prompt or 0) + (output or 0) + (thoughts or 0) or None,
    )


def _adds_up(total: float, earlier: float, last: float, seen: Details) -> None:
    if earlier and total == last:
        fail("마지막 요청의 요금만 남았습니다. =로 덮어쓰지 말고 +=로 더하세요.", seen, id="total-overwritten")


def _same_cost(actual: float, won: float, otherwise: Mistake, seen: Details) -> None:
    if won and math.isclose(actual, won * 1_000_000):
        fail("단가는 100만 토큰의 값입니다. 1_000_000으로 나누세요.", seen, id="price-not-per-million")
    if math.isclose(actual, won, abs_tol=1e-9):
        return
    if actual and any(math.isclose(actual, round(won, digits)) for digits in range(9)):
        with requirement(_UNROUNDED):
            fail("요금을 반올림하지 마세요.", seen, id="cost-rounded")
        return
    fail(otherwise.advice, seen, id=otherwise.id)
