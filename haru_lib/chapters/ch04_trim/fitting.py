"""Checks of functions that keep as many turns as fit a limit of messages or a budget of tokens."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from haru_lib.chapters.ch04_trim.stage import call_on, messages_in, whole_recent_turns
from haru_lib.chat import count_tokens, split_turns
from haru_lib.checks.core import CheckFailed, Details, Function, check, fail, requirement, share_for, trying
from haru_lib.checks.histories import Messages, join, make_history, make_turns

_WITHIN_LIMIT = "메시지 한도 안에서 온전한 턴만 남깁니다."
_NOTHING_FITS = "남길 수 있는 턴이 없으면 빈 리스트를 돌려줍니다."
_EXACT_FIT = "한도에 딱 맞는 턴은 남기고, 넘치는 턴에서 멈춥니다."
_WITHIN_BUDGET = "예산 안에서 최근 턴을 최대한 남깁니다."
_LAST_TURN = "마지막 턴은 예산을 넘어도 남기고, 빈 이력에는 빈 리스트를 돌려줍니다."
_AS_A_WHOLE = "받은 count로 남길 이력 전체를 한꺼번에 셉니다."
_MISCOUNTED = {"only-one-dropped", "budget-exceeded", "too-few-turns-kept"}


@check(_WITHIN_LIMIT)
def keep_recent(function: Function, shapes: Iterable[str], limits: Sequence[int]) -> None:
    for shape in shapes:
        turns = make_turns(shape)
        sizes = _tail_sizes(turns, len)
        for limit in limits:
            with requirement(_requirement_for(limit, sizes, ordinary=_WITHIN_LIMIT, too_small=_NOTHING_FITS)):
                history, given = make_history(shape), {"history": join(turns), "max_messages": limit}
                kept = messages_in(call_on(function, history, limit, given=given), history, given)
                seen = {**given, "실제 결과": kept}
                try:
                    _as_many_as_fit(kept, join(turns), limit, seen)
                except CheckFailed:
                    if len(kept) > limit or not _skips_a_turn(kept, turns, sum(size <= limit for size in sizes), seen):
                        raise


def _skips_a_turn(kept: Messages, turns: list[Messages], fitting: int, seen: Details) -> bool:
    """Whether the last `fitting` turns are kept and, past the one that does not fit, older ones. That costs a share."""
    found, misfit = split_turns(kept), len(turns) - fitting - 1
    older = [turn for turn in turns[: max(0, misfit)] if turn in found]
    if not older or kept != join(older + turns[misfit + 1 :]):
        return False
    with requirement(_EXACT_FIT):
        advice = "들어가지 않는 턴을 건너뛰고 더 오래된 턴을 남겼습니다. 넘치는 턴을 만나면 거기서 멈추세요."
        fail(advice, seen, id="not-the-latest-turns")
    return True


def _as_many_as_fit(kept: Messages, history: Messages, limit: int, seen: Details) -> None:
    too_many = "남긴 메시지가 max_messages보다 많습니다."
    if kept and limit == 0:
        fail(f"{too_many} -0은 0과 같다는 점을 조심하세요.", seen, id="minus-zero-slice")
    if len(kept) > limit:
        fail(f"{too_many} 걸친 턴은 통째로 버리세요.", seen, id="too-many-turns-kept")
    whole_recent_turns(kept, history, seen)
    if (more := _with_one_more_turn(kept, history)) and len(more) <= limit:
        fail("한도 안에 한 턴을 더 남길 수 있습니다.", {**seen, "더 남길 수 있는 이력": more}, id="too-few-turns-kept")


@check(_WITHIN_BUDGET)
def trim_to_budget(
    function: Function, shapes: Iterable[str], count: Callable[[Messages], int], *, least_turns: int = 1
) -> None:
    """Tries budgets at and just under the cost of each result of `least_turns` or more, and one with room to spare."""
    for shape in shapes:
        priced = _Priced(shape, count)
        costs = priced.costs
        tried = costs[least_turns - 1 :]
        for budget in sorted({0, *tried, *(cost - 1 for cost in tried), max(costs, default=0) + 1}):
            with requirement(_requirement_for(budget, costs, ordinary=_WITHIN_BUDGET, too_small=_LAST_TURN)):
                priced.trims(function, budget)


@check(_AS_A_WHOLE)
def counts_as_a_whole(function: Function, shape: str, overhead: int) -> None:
    """Every count includes `overhead`, so the counts of turns do not add up. No budget here is an exact fit."""

    def count(messages: Messages) -> int:
        return overhead + len(messages)

    priced = _Priced(shape, count)
    for cost in priced.costs[1:]:
        for budget in (cost - 1, cost + 1):
            priced.trims(function, budget)


@check(_EXACT_FIT)
def counts_signatures_too(function: Function) -> None:
    """Only a signature puts the history over the budget. A plain excess goes first, so no other slip counts."""

    def count(messages: Messages) -> int:
        return len(messages) + sum(bool(part.thought_signature) for it in messages for part in it.parts or [])

    history = make_history("ct")
    budget = len(history)
    given = {"history": history, "count(history)": count(history), "budget": budget}
    with trying(given):
        plain, kept = function(make_history("ct"), budget - 1, len), function(make_history("ct"), budget, count)
    if plain != history and kept == history:
        advice = "센 이력과 돌려준 이력이 달라서 예산을 넘습니다. 서명을 떼지 말고 남길 메시지를 그대로 세세요."
        fail(advice, given, id="counted-without-signatures")


class _Priced:
    """A history that is counted once, and then tried at several budgets."""

    def __init__(self, shape: str, count: Callable[[Messages], int]) -> None:
        turns = make_turns(shape)
        self.costs = _tail_sizes(turns, count)
        self._shape, self._count, self._history = shape, count, join(turns)
        self._given = {"history": self._history, "턴마다의 토큰": [count(turn) for turn in turns]}

    def trims(self, function: Function, budget: int) -> None:
        history, given = make_history(self._shape), {**self._given, "budget": budget}
        kept = messages_in(call_on(function, history, budget, self._count, given=given), history, given)
        seen = {**given, "실제 결과": kept}
        try:
            _as_many_as_afforded(kept, self._history, budget, self.costs, seen)
        except CheckFailed as failure:
            fitting = max(1, sum(cost <= budget for cost in self.costs))
            if failure.misconception in _MISCOUNTED and not self._is_counted_by(function, budget):
                advice = "받은 count를 부르지 않았습니다. count_tokens나 len이 아니라 매개변수 count로 세세요."
                with share_for(None if self._count is count_tokens else _AS_A_WHOLE):
                    fail(advice, seen, id="count-not-used")
            elif failure.misconception == "last-turn-dropped" and _keeps_a_turn_too_big(function):
                fail("예산이 아무리 작아도 마지막 턴은 남겨야 합니다.", seen, id="last-turn-dropped-at-edge")
            elif not _skips_a_turn(kept, make_turns(self._shape), fitting, seen):
                raise

    def _is_counted_by(self, function: Function, budget: int) -> bool:
        counted = []

        def count(messages: Messages) -> int:
            counted.append(messages)
            return self._count(messages)

        with suppress(Exception):
            function(make_history(self._shape), budget, count)
        return bool(counted)


def _keeps_a_turn_too_big(function: Function) -> bool:
    with suppress(Exception):
        return bool(function(make_history("tc"), 2, len))
    return False


def _as_many_as_afforded(kept: Messages, history: Messages, budget: int, costs: list[int], seen: Details) -> None:
    whole_recent_turns(kept, history, seen)
    if history and not kept:
        fail("마지막 턴은 예산을 넘더라도 남겨야 합니다.", seen, id="last-turn-dropped")
    turns = len(split_turns(kept))
    if turns > 1 and costs[turns - 1] > budget and turns == len(costs) - 1:
        fail(
            "한 턴을 버렸지만 아직 예산을 넘습니다. 받은 count로 남길 메시지 전체를 세어, 들 때까지 되풀이하세요.",
            seen,
            id="only-one-dropped",
        )
    if turns > 1 and costs[turns - 1] > budget:
        fail("남긴 이력이 예산을 넘습니다. 받은 count 함수로 남길 메시지 전체를 세세요.", seen, id="budget-exceeded")
    if turns < len(costs) and costs[turns] <= budget:
        fail(
            "예산 안에 한 턴을 더 남길 수 있습니다. 딱 같아도 됩니다. 받은 count로 남길 메시지를 한꺼번에 세세요.",
            seen,
            id="too-few-turns-kept",
        )


def _tail_sizes(turns: list[Messages], count: Callable[[Messages], int]) -> list[int]:
    """The size of the last turn, of the last two, and so on."""
    return [count(join(turns[start:])) for start in reversed(range(len(turns)))]


def _requirement_for(limit: int, sizes: list[int], ordinary: str, too_small: str) -> str:
    if not sizes or limit < sizes[0]:
        return too_small
    return _EXACT_FIT if limit in sizes else ordinary


def _with_one_more_turn(kept: Messages, history: Messages) -> Messages:
    """Empty when everything was kept."""
    older = split_turns(history[: len(history) - len(kept)])
    return older[-1] + kept if older else []
