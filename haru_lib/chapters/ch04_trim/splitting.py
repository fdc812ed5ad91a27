"""Checks of `split_history`."""

from collections.abc import Iterable, Sequence

from google.genai import types

from haru_lib.chapters.ch04_trim.stage import call_on, messages_in, whole_recent_turns
from haru_lib.chat import is_turn_start
from haru_lib.checks.core import Details, Function, check, fail, requirement
from haru_lib.checks.histories import Messages, join, make_history, make_turns

_SPLITS = "턴의 경계에서 나누어 (dropped, kept)의 순서로 돌려줍니다."
_EDGES = "턴이 max_turns개 이하이면 전부 남기고, max_turns가 0이면 전부 버리며, 첫인사는 첫 턴과 함께 둡니다."
_GREETING_LOST = (
    "첫인사가 첫 턴과 같은 쪽에 없습니다. 턴이 꼭 max_turns개일 때도 살펴보세요. "
    "split_turns나 trim을 썼다면, 그 결과에는 첫인사가 없습니다."
)


@check(_SPLITS)
def split_history(function: Function, shapes: Iterable[str], limits: Sequence[int], greeting: bool = False) -> None:
    """With `greeting` the model speaks first, and that message belongs to the first turn."""
    for shape in shapes:
        turns = _greeted_turns(shape, greeting)
        for limit in limits:
            with requirement(_SPLITS if 0 < limit < len(turns) and not greeting else _EDGES):
                history, given = join(_greeted_turns(shape, greeting)), {"history": join(turns), "max_turns": limit}
                dropped, kept = _pair(call_on(function, history, limit, given=given), history, given)
                _split_at_the_limit(function, dropped, kept, turns, limit, given)


def _greeted_turns(shape: str, greeting: bool) -> list[Messages]:
    turns = make_turns(shape)
    if greeting:
        turns = turns or [[]]
        turns[0].insert(0, types.Content(role="model", parts=[types.Part(text="무엇을 도와드릴까요?")]))
    return turns


def _pair(result: object, history: Messages, given: Details) -> list[Messages]:
    if not isinstance(result, tuple | list) or len(result) != 2 or isinstance(result[0], types.Content):
        fail("리스트 두 개를 (dropped, kept)로 돌려주세요.", {**given, "돌려준 값": result}, id="wrong-return-shape")
    return [messages_in(part, history, given) for part in result]


def _split_at_the_limit(
    function: Function, dropped: Messages, kept: Messages, turns: list[Messages], limit: int, given: Details
) -> None:
    history, expected = join(turns), join(turns[max(0, len(turns) - limit) :])
    seen = {**given, "기대한 kept": expected, "실제 kept": kept}
    if kept != expected:
        if dropped == expected and _is_swapped(function):
            fail("두 리스트의 순서가 바뀌었습니다. 버린 쪽이 먼저인 (dropped, kept)입니다.", seen, id="pair-swapped")
        if limit == 0:
            fail(
                "max_turns가 0이면 아무것도 남기지 않습니다. 음수 인덱스로 자른다면 -0은 0과 같다는 점을 조심하세요.",
                seen,
                id="minus-zero-slice" if kept == history and len(kept) > 1 else "turns-miscounted",
            )
        if expected and kept == expected[1:] and not is_turn_start(expected[0]):
            fail(_GREETING_LOST, seen, id="greeting-dropped" if kept else "lone-greeting-dropped")
        whole_recent_turns(kept, history, seen)
        if limit < len(turns) and kept == join(turns[limit:]):
            fail(
                "앞에서부터 max_turns턴을 버렸습니다. 남길 턴은 음수 인덱스로 뒤에서부터 세세요.",
                seen,
                id="counted-from-the-front",
            )
        fail(
            "남긴 턴의 수가 다릅니다. 메시지가 아니라 턴을 세고, 턴이 모자라면 전부 남기세요.",
            seen,
            id="turns-miscounted",
        )
    _drops_the_rest(dropped, history[: len(history) - len(kept)], given)


def _drops_the_rest(dropped: Messages, rest: Messages, given: Details) -> None:
    if dropped == rest:
        return
    seen = {**given, "실제 dropped": dropped}
    if rest and dropped == rest[1:] and not is_turn_start(rest[0]):
        fail(_GREETING_LOST, seen, id="greeting-dropped" if dropped else "lone-greeting-dropped")
    fail("dropped와 kept를 이으면 원래 이력이 되어야 합니다.", seen, id="dropped-not-the-rest")


def _is_swapped(function: Function) -> bool:
    """A short history cannot tell a swapped pair from a miscount, so ask about a longer one."""
    turns = make_turns("ttt")
    return list(function(join(turns), 1)) == [turns[-1], join(turns[:-1])]


@check("음수를 받으면 ValueError를 냅니다.")
def refuses_negative(function: Function, shape: str, limit: int) -> None:
    try:
        function(make_history(shape), limit)
    except ValueError:
        return
    remedy = "오류는 return이 아니라 raise로 냅니다." if shape else "이력이 비어 있어도 그러니, 음수인지부터 보세요."
    fail(
        f"max_turns가 음수이면 ValueError를 내야 합니다. {remedy}",
        {"history": make_history(shape), "max_turns": limit},
        id="bad-input-not-refused",
    )
