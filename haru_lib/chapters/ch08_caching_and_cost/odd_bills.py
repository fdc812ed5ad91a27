"""Checks of the bill on requests that they bring along: a table of edge cases, and sweeps."""

from collections.abc import Iterator, Sequence
from itertools import product

from haru_lib.chapters.ch08_caching_and_cost.bills import (
    BILLS,
    NONE_IS_ZERO,
    SURCHARGES,
    itemize,
    refuses_usage,
    same_bill,
    surcharged,
    surcharges,
    usage_of,
)
from haru_lib.checks.core import Function, check, fail, requirement, trying

_Tokens = Sequence[int | None]  # prompt, cached, candidates, thoughts

_PRICES, _LIMIT = {"입력": 300, "캐시": 30, "출력": 2500}, 10_000
_WHOLE_WON = {"입력": 10_000_000, "캐시": 1_000_000, "출력": 60_000_000}  # so that rounding costs no other share
_ORDINARY = (9000, 500, 5, 5)
_BILLED: list[tuple[Sequence[_Tokens], Sequence[float]]] = [
    ([(4200, 4100, 7, 0), (5001, 4101, 1, 3)], (0.3, 0.24603, 0.0275)),
    ([(5000, 5000, 2, 2)], (0, 0.15, 0.01)),
    ([(None, None, None, None), (70, None, 0, 0)], (0.021, 0, 0)),
    ([], (0, 0, 0)),
    ([(5000, 4000, 10, 10)] * 200, (60, 24, 10)),
    ([(None, None, 30, 10), (0, 0, 40, None)], (0, 0, 0.2)),
    ([(800, 100, None, None)], (0.21, 0.003, 0)),
]
_REFUSED: list[Sequence[_Tokens]] = [[(0, 1, 0, 0)], [(None, 5, 0, 0), (9000, 0, 5, 0)]]
_SURCHARGED: list[Sequence[_Tokens]] = [
    [(10_001, 1, 5, 5), (9999, 8999, 800, 700), (50_000, 10, 5, 5), (100, 0, 12_000, 0)],
    [(12_000, 3000, 5, 5), (11_000, 0, 5, 5)],
    [(25_000, 3000, 5, 5), (11_000, 11_000, 5, 5)],
    [(12_000, None, None, 5), (11_000, 900, 5, None)],
]


@check(BILLS)
def bills_edge_cases(function: Function) -> None:
    for requests, expected in _BILLED:
        itemize(function, _PRICES, requests, expected, limit=_LIMIT)
    for requests in _REFUSED:
        refuses_usage(function, _PRICES, requests, limit=_LIMIT)
    for requests in _SURCHARGED:
        surcharges(function, _WHOLE_WON, requests, _LIMIT)
    surcharges(function, _WHOLE_WON, [(10, 2, 1, 1)], limit=0)


@check(BILLS)
def bills_any_mix(function: Function) -> None:
    """Short and long requests in each order, an impossible one in each place, and None in each subset of the fields."""
    short, long = (_LIMIT - 1, 700, 30, 20), (3 * _LIMIT, 900, 40, 10)
    with requirement(SURCHARGES):
        for requests in product([short, long], repeat=4):
            if long in requests:
                surcharged(function, _WHOLE_WON, requests, _LIMIT)
    for prompt, before, after in product([4200, 2 * _LIMIT], range(2), range(2)):
        mixed = [*[_ORDINARY] * before, (prompt, prompt + 1, 5, 0), *[_ORDINARY] * after]
        refuses_usage(function, _PRICES, mixed, limit=_LIMIT)
    with requirement(NONE_IS_ZERO):
        for tokens in _with_gaps():
            _reads_none_as_zero(function, tokens)


def _with_gaps() -> Iterator[_Tokens]:
    for prompt, cached, output, thoughts in product([5000, 2 * _LIMIT, None], [700, None], [30, None], [20, None]):
        if prompt or not cached:
            yield prompt, cached, output, thoughts


def _reads_none_as_zero(function: Function, tokens: _Tokens) -> None:
    """After an ordinary request, whose counts must not stand in for the missing ones."""
    expected = _bill(function, [_ORDINARY, [count or 0 for count in tokens]])
    actual = _bill(function, [_ORDINARY, tokens])
    if not same_bill(actual, expected):
        fail(
            "None인 항목이 0일 때와 요금이 다릅니다. 항목마다 따로 (값 or 0)으로 읽는지 확인하세요.",
            {**_given([_ORDINARY, tokens]), "기대한 값": expected, "실제 값": actual},
            id="none-count-not-handled",
        )


def _bill(function: Function, requests: Sequence[_Tokens]) -> dict[str, float]:
    with trying(_given(requests)):
        return dict(function([usage_of(*tokens) for tokens in requests], dict(_PRICES), _LIMIT))


def _given(requests: Sequence[_Tokens]) -> dict[str, object]:
    return {"(입력, 캐시, 출력, 생각) 토큰": list(requests), "prices": _PRICES, "limit": _LIMIT}
