"""Checks that try many short histories.

They share their messages between cases and only compare results, which is quick. A case that differs goes to the
exercise's own check, for its advice and its requirement.
"""

from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

from haru_lib.chapters.ch04_trim.fitting import keep_recent, trim_to_budget
from haru_lib.chapters.ch04_trim.repairing import SAME_IDS, damaged_turn, repair_history
from haru_lib.chapters.ch04_trim.splitting import split_history
from haru_lib.chapters.ch04_trim.unanswered import OWN_TURN, kept_of
from haru_lib.checks.core import Function, check, fail, has_failed
from haru_lib.checks.histories import Messages, all_shapes, join, make_turns
from haru_lib.checks.untidy import Quirk, Talk, bears

_MOST_TURNS = 3
# Here q stands for a question with no answer, and x for a turn that broke off at its call.
_ANSWERED = [*all_shapes("tc", up_to=2), "ht", "th", "tct", "ctc"]
_UNANSWERED = [*(shape for shape in all_shapes("qc", _MOST_TURNS) if "q" in shape), "xt", "tx", "txc"]

# The kinds of turn that each damage can befall. A missing call or result is the main case, which the test cell shows.
_BEFALLS = {
    "no_question": "tch",
    "no_answer": "tc",
    "ends_on_call": "ch",
    "lost_result": "p",
    "wrong_id": "cl",
    "early_wrong_id": "hl",
    "words_between": "c",
    "result_first": "c",
    "swapped_results": "h",
    "ends_on_words_and_call": "c",
    "extra_result": "cp",
    "second_wrong_id": "p",
}


class _Case(NamedTuple):
    shape: str
    history: Messages
    limit: int
    kept: Messages


Limits = Callable[[list[Messages], list[Messages]], range]  # those at which the older turns go and the newer stay


@check(OWN_TURN)
def splits_any_history(function: Function) -> None:
    def limits(older: list[Messages], newer: list[Messages]) -> range:
        return range(len(newer), len(newer) + 1)

    _sweep(function, limits, lambda case: split_history(function, [case.shape], [case.limit]))
    _keeps_long_talk(lambda talk: function(talk.history, len(talk.earlier_turns)))


@check(OWN_TURN)
def keeps_any_history(function: Function) -> None:
    _sweep(function, _room_for, lambda case: keep_recent(function, [case.shape], [case.limit]))


@check(OWN_TURN)
def trims_any_history(function: Function) -> None:
    """A message counts as one token."""

    def budgets(older: list[Messages], newer: list[Messages]) -> range:
        room = _room_for(older, newer)
        if older and not newer:
            return range(0)
        return range(room.stop) if len(newer) == 1 else room

    def trim(history: Messages, budget: int) -> object:
        return function(history, budget, len)

    _sweep(trim, budgets, lambda case: trim_to_budget(function, [case.shape], len))
    _keeps_long_talk(lambda talk: trim(talk.history, len(talk.history) + 1))


def _keeps_long_talk(keep_all: Callable[[Talk], object]) -> None:
    if not has_failed():
        bears(lambda talk: kept_of(keep_all(talk)) == talk.history, Quirk.LENGTH)


def _room_for(older: list[Messages], newer: list[Messages]) -> range:
    size = len(join(newer))
    return range(size, size + (len(older[-1]) if older else 2))


def _sweep(function: Function, limits: Limits, judge: Callable[[_Case], None]) -> None:
    """Unless answered turns go well, the others are not judged."""
    for case in _cases(_ANSWERED, limits):
        if kept_of(_outcome(function, case.history, case.limit)) != case.kept:
            return judge(case)
    for case in _cases(_UNANSWERED, limits):
        if (kept := kept_of(_outcome(function, case.history, case.limit))) != case.kept:
            fail(
                "답 없이 끊긴 턴이 든 이력에서 틀렸습니다. 고객의 말 하나뿐이어도, 도구 호출에서 끝나도 한 턴입니다.",
                {"history": case.history, "한도": case.limit, "남겨야 할 이력": case.kept, "실제": kept},
                id="unanswered-turn-miscounted",
            )


def _cases(shapes: list[str], limits: Limits) -> Iterator[_Case]:
    """Each cut of each history, with the least and the greatest limit that call for it."""
    stock = {kind: make_turns(kind * _MOST_TURNS) for kind in "tch"}
    stock["q"] = [turn[:1] for turn in stock["t"]]
    stock["x"] = [turn[:2] for turn in stock["c"]]
    for shape in shapes:
        turns = [stock[kind][index] for index, kind in enumerate(shape)]
        history = join(turns)
        for cut in range(len(turns) + 1):
            kept = join(turns[cut:])
            span = limits(turns[:cut], turns[cut:])
            for limit in sorted({*span[:1], *span[-1:]}):
                yield _Case(shape, history, limit, kept)


def _outcome(function: Function, history: Messages, *arguments: object) -> object:
    try:
        return function(list(history), *arguments)
    except Exception as error:
        return repr(error)


@check(SAME_IDS)
def repairs_any_damage(function: Function) -> None:
    """Each damage in every place among whole turns. Of each kind, the first that goes wrong is judged."""
    stock = {kind: make_turns(kind * _MOST_TURNS) for kind in "tcphl"}

    def is_wrong(shape: str, damage: dict[int, str]) -> bool:
        turns = {index: stock[kind][index] for index, kind in enumerate(shape)}
        broken = {index: damaged_turn(turns.pop(index), harm) for index, harm in damage.items()}
        history = join([turn for _, turn in sorted({**turns, **broken}.items())])
        return _outcome(function, history) != join(list(turns.values()))

    for cases in [_undamaged(), *map(_damaged, _BEFALLS)]:
        if wrong := next((case for case in cases if is_wrong(*case)), None):
            repair_history(function, [wrong])
    _keeps_long_talk(lambda talk: function(talk.history))


def _undamaged() -> Iterator[tuple[str, dict[int, str]]]:
    for shape in [*all_shapes("tcphl", up_to=1), "tl", "hp"]:
        yield shape, {}


def _damaged(harm: str) -> Iterator[tuple[str, dict[int, str]]]:
    """Only the first turn can lose its question, for any other would join the turn before."""
    befores = [""] if harm == "no_question" else ["", "t"]
    for before, after, kind in product(befores, ["t", ""], _BEFALLS[harm]):
        yield before + kind + after, {len(before): harm}
    if harm == "no_answer":
        yield "ttt", {0: harm, 1: harm}
