"""The check of `trim_chat`."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import product

from haru_lib.chapters.ch09_other_sdks.formats import Message, openai_turns
from haru_lib.chapters.ch09_other_sdks.stage import as_dicts, call_with_copy, listing
from haru_lib.chapters.ch09_other_sdks.wording import reworded_chat
from haru_lib.checks.core import Details, Function, check, fail, share_for


@check("시스템 지시와 최근 턴을 남깁니다.")
def trim_chat(
    function: Function,
    shapes: Iterable[str],
    limits: Sequence[int],
    system_counts: Sequence[int],
    *,
    seed: int | None = None,
) -> None:
    cases = [(case, _edges(*case)) for case in product(system_counts, shapes, limits)]
    unmet: set[str] = set()
    # Cases at several edges come last, and are left out after a slip at one of them, which would else cost twice.
    for case, edges in sorted(cases, key=lambda it: len(it[1]) > 1):
        if unmet.intersection(edges):
            continue
        unmet.update(edges[:1])
        with share_for(edges[0] if edges else ""):
            _trims(function, *case, seed)
            unmet.difference_update(edges)


def _edges(count: int, shape: str, limit: int) -> list[str]:
    edges = []
    if count != 1:
        edges.append("시스템 지시가 없거나 여럿이어도 맞게 남깁니다.")
    if limit == 0:
        edges.append("max_turns가 0이면 시스템 지시만 남깁니다.")
    if limit >= len(shape):
        edges.append("자를 턴이 없으면 전부 남깁니다.")
    return edges


def _trims(function: Function, count: int, shape: str, limit: int, seed: int | None) -> None:
    system = reworded_chat([{"role": "system", "content": f"지시 {number}"} for number in range(1, count + 1)], seed)
    turns = [reworded_chat(turn, seed) for turn in openai_turns(shape)]
    messages = [*system, *(message for turn in turns for message in turn)]
    given = {"messages": listing(messages), "max_turns": limit}
    kept = as_dicts(call_with_copy(function, given, messages, limit), given)
    recent = [message for turn in turns[max(0, len(shape) - limit) :] for message in turn]
    seen = {**given, "기대한 결과": listing([*system, *recent]), "실제 결과": listing(kept)}
    if kept[:count] != system:
        fail("맨 앞의 시스템 지시를 모두 남겨야 합니다.", seen, id="system-instruction-lost")
    rest = kept[count:]
    _starts_a_turn(rest, seen)
    if not count and rest != recent and (rest == [*messages[:1], *recent] or _keeps_first_message(function)):
        fail(
            "첫 메시지가 시스템 지시가 아닐 수도 있습니다. role을 확인하세요.",
            seen,
            id="first-message-taken-for-system",
        )
    if rest and limit == 0:
        fail(
            "max_turns가 0이면 시스템 지시만 남깁니다. -0은 0과 같다는 점을 조심하세요.",
            seen,
            id="minus-zero-slice",
        )
    if rest != recent:
        fail("남긴 턴이 다릅니다. 최근 max_turns턴을 남기고, 모자라면 전부 남기세요.", seen, id="turns-miscounted")


def _keeps_first_message(function: Function) -> bool:
    """Whether a first question is kept like a system message. In a short history that looks like a miscount."""
    first, second, last = openai_turns("ttt")
    expected = [first[0], *last]
    with suppress(Exception):
        return bool(function([*first, *second, *last], 1) == expected)
    return False


def _starts_a_turn(rest: list[Message], seen: Details) -> None:
    """`rest` is what was kept after the system messages."""
    if any(message["role"] == "system" for message in rest):
        fail(
            "시스템 지시가 두 번 들어갔습니다. 자를 것이 없을 때를 살펴보세요.",
            seen,
            id="system-instruction-duplicated",
        )
    if rest and rest[0]["role"] != "user":
        fail('턴의 중간을 잘랐습니다. 턴은 "user" 메시지에서 시작합니다.', seen, id="cut-mid-turn")
