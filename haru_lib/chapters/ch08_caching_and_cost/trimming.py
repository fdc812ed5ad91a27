"""Checks of trimming between a high and a low mark."""

import copy
import random
from collections.abc import Iterable, Sequence
from itertools import combinations_with_replacement

from google.genai import types

from haru_lib.chapters.ch08_caching_and_cost.stage import text_of_size
from haru_lib.chat import count_tokens, drop_signatures, run_turn, split_turns
from haru_lib.checks.core import (
    Details,
    Function,
    Mistake,
    check,
    explaining,
    fail,
    has_failed,
    replay_client,
    requirement,
    share_for,
    trying,
)
from haru_lib.checks.histories import Messages, join, make_history, make_turns
from haru_lib.checks.untidy import AS_IS
from haru_lib.shop import CustomerSession

_TRIMS = "토큰이 넘치면 오래된 턴부터 통째로 버립니다."
_TWO_MARKS = "딱 high 토큰까지는 자르지 않고, 넘으면 딱 low 토큰까지 한꺼번에 자릅니다."
_NO_TURN_LEFT = {
    "max_turns는 1 이상.*받은 값: 0": Mistake(
        "zero-turns-passed", "trim에 남길 턴 수로 0을 넘겼습니다. 마지막 턴은 한도를 넘더라도 남기니 1에서 멈추세요."
    )
}


@check(_TRIMS)
def trim_by_tokens(function: Function, shapes: Iterable[str]) -> None:
    """The plain cuts come first, so that the advice for a wrong one is not about an edge or a signature."""
    histories = [(shape, _History(make_history(shape))) for shape in shapes]
    for shape, history in histories:
        if "m" not in shape:
            history.cut_plainly(function)
    for shape, history in histories:
        has_asides = "m" in shape  # text beside a tool's result is an edge of its own, at every limit
        if has_asides and has_failed():
            continue
        for high, low in history.limits():
            with share_for(AS_IS if has_asides else history.edge_at(high, low)):
                history.trimmed(function, high, low)


@check(_TRIMS)
def trims_at_length(function: Function, count: int, *, seed: int = 0) -> None:
    """`count` turns of very different sizes, with limits that keep all, most, half, a few and one of them."""
    chance = random.Random(seed)
    turns = make_turns("".join(chance.choices("tttc", k=count)))
    for number, turn in enumerate(turns, 1):
        turn[-1].parts = [types.Part(text=f"답 {number} " + text_of_size(chance.choice([10, 100, 400, 900])))]
    for turn in turns[-3:]:
        turn[-1].parts = [types.Part(text=text_of_size(chance.randrange(700, 1500)))]
    history = _History(join(turns))
    whole = history.sizes[0]
    with requirement(AS_IS):
        history.trimmed(function, whole + 1, history.sizes[-1] + 1)
        history.trimmed(function, 2 * whole, whole + 2)
        for keep in (count - 1, count // 2, 3, 2, 1):
            history.trimmed(function, whole - 1, history.sizes[-keep] + 1)
    with share_for(history.edge_at(whole - 1, 0)):
        history.trimmed(function, whole - 1, 0)


class _History:
    """A history, measured once for all the limits that it is tried with."""

    def __init__(self, messages: Messages) -> None:
        self._messages, self._argument = messages, copy.deepcopy(messages)
        turns = split_turns(drop_signatures(messages))
        self._tokens = list(map(count_tokens, turns))
        # What remains once n turns are dropped, and its size.
        self._tails = [join(turns[start:]) for start in range(len(turns))] or [[]]
        self.sizes = [sum(self._tokens[start:]) for start in range(len(self._tails))]

    def limits(self) -> list[tuple[int, int]]:
        """Pairs of high and low: at, and just under, the size of each tail, and one above them all."""
        sizes = self.sizes if self._messages else [2]
        marks = sorted({size - less for size in sizes for less in (0, 1)}, reverse=True)
        return [*combinations_with_replacement(marks, 2), (marks[0] + 1, marks[-1])]

    def edge_at(self, high: int, low: int) -> str | None:
        """The requirement that these limits belong to, unless it is the main behaviour."""
        if not self._messages or (self.sizes[0] > high and self.sizes[-1] > low):
            return "마지막 턴은 한도를 넘어도 남기고, 빈 이력도 다룹니다."
        if high == self.sizes[0] or (high < self.sizes[0] and low in self.sizes):
            return _TWO_MARKS
        return None

    def cut_plainly(self, function: Function) -> None:
        """Only which turns are kept is judged, at the limits that are no edge."""
        for high, low in self.limits():
            if not self.edge_at(high, low):
                result, given = self._called(function, high, low)
                seen = {**given, "돌려준 값": result}
                self._just_enough(self._turns_dropped(result, seen), high, low, seen)

    def _called(self, function: Function, high: int, low: int) -> tuple[Messages, Details]:
        given = {"history": self._messages, "턴마다의 토큰": self._tokens, "high": high, "low": low}
        if self._argument != self._messages:  # the call before changed it
            self._argument = copy.deepcopy(self._messages)
        with trying(given), explaining(_NO_TURN_LEFT if self._messages else {}, given):
            return function(self._argument, high, low), given

    def trimmed(self, function: Function, high: int, low: int) -> Messages:
        result, given = self._called(function, high, low)
        seen = {**given, "돌려준 값": result}
        with requirement("받은 history를 바꾸지 않습니다."):
            if self._argument != self._messages:
                fail("받은 history를 바꾸면 안 됩니다.", given, id="input-mutated")
        dropped = self._turns_dropped(result, seen)
        self._just_enough(dropped, high, low, seen)
        with requirement("턴을 버렸을 때만 서명을 뗍니다."):
            if not dropped and result != self._messages:
                fail("버린 턴이 없으면 서명도 그대로 두세요.", seen, id="signature-dropped-without-cut")
            if dropped and result != self._tails[dropped]:
                fail("턴을 버린 뒤에는 남은 메시지의 서명을 떼세요.", seen, id="signature-kept-after-cut")
        return list(result)

    def _turns_dropped(self, result: object, seen: Details) -> int:
        if not isinstance(result, list) or not all(isinstance(message, types.Content) for message in result):
            fail("메시지를 바로 담은 리스트를 돌려주세요. 턴의 리스트는 펼치세요.", seen, id="wrong-return-shape")
        if self._messages and not result:
            fail("마지막 턴은 한도를 넘더라도 남기세요.", seen, id="last-turn-dropped")
        if result == self._messages:
            return 0
        for dropped, tail in enumerate(self._tails):
            if len(tail) == len(result) and (result == tail or drop_signatures(result) == tail):
                return dropped
        fail("오래된 턴부터 통째로 버리고 나머지는 순서대로 남기세요.", seen, id="not-the-latest-turns")

    def _just_enough(self, dropped: int, high: int, low: int, seen: Details) -> None:
        overflows = self.sizes[0] > high
        if not overflows and dropped:
            fail("high 이하일 때는 자르지 마세요. 자를 때마다 캐시가 깨집니다.", seen, id="trimmed-below-limit")
        if overflows and self.sizes[dropped] > low and dropped < len(self._tails) - 1:
            fail(
                "high를 넘었으면 low 이하가 될 때까지 버리세요. 조금만 자르면 곧 또 잘라야 합니다.",
                seen,
                id="too-many-turns-kept",
            )
        if dropped and self.sizes[dropped - 1] < low:
            fail(
                "low 안에 들어가는 턴까지 버렸습니다. 턴의 수나 크기로 따로 자르지 말고, low 이하가 되면 멈추세요.",
                seen,
                id="too-few-turns-kept",
            )
        if dropped and self.sizes[dropped - 1] == low:
            fail("너무 많이 버렸습니다. 딱 low 토큰이어도 멈춥니다.", seen, id="too-few-turns-kept")


@check("녹음된 대화를 그대로 재현했습니다.")
def recorded_chat(function: Function, questions: Sequence[str], high: int, low: int) -> None:
    if has_failed():
        return
    client, tools = replay_client("ps08_caching_and_cost"), CustomerSession("C007").tools()
    history: Messages = []
    for question in questions:
        history = _History(history + run_turn(client, history, question, tools).messages).trimmed(function, high, low)
