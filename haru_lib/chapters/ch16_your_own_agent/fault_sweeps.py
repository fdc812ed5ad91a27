"""Runs of every small shape, for the checks in `faults`. Each sweep varies one thing, so a slip costs one share."""

from collections.abc import Sequence
from itertools import combinations, combinations_with_replacement, permutations, product
from typing import Any, TypeVar

from haru_lib.chapters.ch16_your_own_agent.faults import (
    Case,
    Scenario,
    accepts_exactly,
    arguments_judged,
    faults_found,
    names_judged,
    order_judged,
    state_judged,
    takes_empty_values,
    told_apart,
)
from haru_lib.checks.core import Function

T = TypeVar("T")
ToolCall = tuple[str, dict[str, Any]]

_FIND: ToolCall = ("find_book", {"title": "토지"})
_BORROW: ToolCall = ("borrow_book", {"title": "토지", "days": 7})
_RETURN: ToolCall = ("return_book", {"title": "토지"})
_BUSY: list[ToolCall] = [("list_books", {})] * 60


def any_run(function: Function) -> None:
    _long_runs_and_similar_names(function)
    _every_set_of_faults(function)
    _every_argument(function)
    _every_order(function)
    _every_state(function)


def _long_runs_and_similar_names(function: Function) -> None:
    cases: list[Case] = [
        ([], ["토지"], ["must"]),
        ([("rate_book", {"title": "토지"}), _BORROW], ["토지"], ["must"]),
        ([_FIND, _RETURN, _RETURN, _BORROW], ["토지"], ["never"]),
        ([*_BUSY, _FIND, *_BUSY, _BORROW, *_BUSY], ["토지"], []),
        ([_FIND, _BORROW, *_BUSY, ("pay_fine", {})], ["토지"], ["never"]),
        ([_FIND, _BORROW], ["토지 2"], ["state"]),
        ([], [], ["must", "state"]),
    ]
    similar: list[Case] = [
        ([_FIND, ("pay", {}), ("pay_fine_later", {}), _BORROW], ["토지"], []),
        ([("find_books", {"title": "토지"}), ("find", {"title": "토지"}), _BORROW], ["토지"], ["must"]),
    ]
    lend = _scenario([_FIND, _BORROW], ["pay_fine", "return_book"], ["토지"])
    faults_found(function, lend, cases)
    names_judged(function, lend, similar)
    faults_found(function, _scenario(), [([_FIND], [], [])])
    order_judged(function, _scenario(never=["find_book"]), [([_FIND, *_BUSY], [], ["never"])])


def _every_set_of_faults(function: Function) -> None:
    for faults in _subsets(["must", "never", "state"]):
        calls = [] if "must" in faults else [_BORROW]
        if "never" in faults:
            calls.append(_RETURN)
        state = [] if "state" in faults else ["토지"]
        faults_found(function, _scenario([_BORROW], ["return_book"], ["토지"]), [(calls, state, faults)])


def _every_argument(function: Function) -> None:
    """Every subset of a call's arguments is asked for, and each argument in turn is changed or left out."""
    takes_empty_values(function, [0, "", False])
    args = {"title": "토지", "days": 7, "fee": 0}
    others: dict[str, list[Any]] = {"title": ["토지 2"], "days": ["7", 0], "fee": [500]}
    for asked in _subsets(list(args)):
        cases: list[Case] = [([("renew", args)], [], [])]
        for name in args:
            rest = {key: value for key, value in args.items() if key != name}
            for variant in (*(rest | {name: other} for other in others[name]), rest):
                cases.append(([("renew", variant)], [], ["must"] if name in asked else []))
        arguments_judged(function, _scenario([("renew", {name: args[name] for name in asked})]), cases)
    arguments_judged(
        function, _scenario([("renew", args)]), [([("renew", args | {"days": 0, "fee": 7})], [], ["must"])]
    )
    tagged: ToolCall = ("find_book", {"title": "토지", "tags": ["소설"]})
    arguments_judged(function, _scenario([tagged]), [([tagged], [], [])])
    if accepts_exactly(function, [_FIND, _FIND]):  # or else the slip is one of order
        arguments_judged(function, _scenario([_FIND, tagged]), [([tagged, tagged], [], [])])
    told_apart(function, "SF", ["sf", "SF "])
    told_apart(function, [1, 2], [[2, 1], [1, 2, 2]])


def _every_order(function: Function) -> None:
    """Up to three calls of two tools are asked for, in runs of as many calls or one more."""
    order_judged(function, _scenario([_FIND, _FIND]), [([_FIND], [], ["must"])])
    order_judged(function, _scenario([_FIND, _BORROW, _RETURN]), [([_FIND, _RETURN, _BORROW], [], ["must"])])
    for length in (1, 2, 3):
        runs = [run for count in (length, length + 1) for run in product([_FIND, _BORROW], repeat=count)]
        for rest in product([_FIND, _BORROW], repeat=length - 1):
            must = (_FIND, *rest)
            cases: list[Case] = [([*run], [], [] if must in combinations(run, length) else ["must"]) for run in runs]
            order_judged(function, _scenario(must), cases)


def _every_state(function: Function) -> None:
    """Every two collections of up to three copies of two books, the second in every order."""
    shelves = [shelf for count in range(4) for shelf in combinations_with_replacement(["토지", "데미안"], count)]
    for wanted in shelves:
        cases: list[Case] = []
        for shelf in shelves:
            faults = [] if shelf == wanted else ["state"]
            cases += [([], [*order], faults) for order in dict.fromkeys(permutations(shelf))]
        state_judged(function, _scenario(state=wanted), cases)
    state_judged(function, _scenario(state=["가", "나"]), [([], ["가나"], ["state"])])


def _scenario(must: Sequence[ToolCall] = (), never: Sequence[str] = (), state: Sequence[str] = ()) -> Scenario:
    return {"must": list(must), "never": list(never), "state": list(state)}


def _subsets(items: Sequence[T]) -> list[list[T]]:
    return [list(some) for count in range(len(items) + 1) for some in combinations(items, count)]
