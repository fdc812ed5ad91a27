"""Checks of trying again when another server has saved first."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from haru_lib.chapters.ch06_persistence.stage import apart_if
from haru_lib.chat.describe import describe
from haru_lib.chat.stores import Conflict, MemoryStore, NotOwner
from haru_lib.checks.core import Details, Function, check, fail, requirement
from haru_lib.checks.histories import Messages, join, make_dialogue, make_turn_in_parts, make_turns
from haru_lib.checks.runaway import Runaway, stopping
from haru_lib.checks.waiting import without_waiting
from haru_lib.checks.wrapping import not_replaced, unwrapped

_UP_TO_TRIES = "꼭 tries번까지 시도하고, 끝내 안 되면 Conflict를 냅니다."
_ONLY_CONFLICTS = "Conflict가 아닌 오류는 그대로 내보냅니다."
_ANSWERS = "저장한 턴의 답을 글로 돌려줍니다."


@check("끼어든 턴을 읽고 다시 답합니다.")
def retries(function: Function, shape: str, rivals: int, tries: int) -> None:
    """Another server saves a turn while `think` runs, the first `rivals` times."""
    with apart_if(rivals > 1 or rivals >= tries - 1, _UP_TO_TRIES):  # to try again once is the main behaviour
        _against_rivals(function, shape, rivals, tries)


@check(_UP_TO_TRIES)
def retries_up_to(function: Function, most: int) -> None:
    """Each `tries` up to `most`, against as many rivals as use them all up, and against one fewer."""
    for tries in range(1, most + 1):
        for rivals in (tries, tries - 1):
            _against_rivals(function, "t", rivals, tries)


def _against_rivals(function: Function, shape: str, rivals: int, tries: int) -> None:
    store, turns, asked = MemoryStore(), make_turns(shape), list[Messages]()
    for after, turn in enumerate(turns):
        store.append("탭1", "C007", turn, after=after)
    given = {"저장돼 있던 턴": len(turns), "다른 서버가 끼어드는 횟수": rivals, "tries": tries}

    def think(history: Messages, message: str) -> Messages:
        if asked and list(history) == join([*turns, asked[-1]]):
            raise Runaway("저장에 성공했는데 또 시도했습니다. 성공하면 바로 return하세요.", id="turn-not-saved-once")
        if 0 < len(history) < len(join(turns)) and list(history) == join(turns)[-len(history) :]:
            raise Runaway("think에 이력의 뒷부분만 주었습니다. 저장된 이력을 자르지 말고 주세요.", id="history-capped")
        if list(history) != join(turns):
            raise Runaway(
                "think에 낡은 이력을 주었습니다. 시도할 때마다 저장소에서 다시 꺼내세요.", id="stale-history-used"
            )
        question, answer = make_dialogue(message, f"{len(asked) + 1}번째 시도의 답")
        asked.append([question, *make_turns("c")[0][1:-1], answer])
        if len(asked) > tries:
            raise _too_many_tries(function)
        if len(asked) <= rivals:
            turns.append(make_dialogue(f"끼어든 질문 {len(asked)}", "다른 서버의 답"))
            store.append("탭1", "C007", turns[-1], after=len(turns) - 1)
        return asked[-1]

    answer, gave_up = None, False
    with stopping(given), without_waiting(function):
        try:
            answer = function(store, "탭1", "C007", "내 질문", think, tries)
        except Conflict:
            gave_up = True
    saved = store.load("탭1", "C007").turns
    seen = {**given, "think를 부른 횟수": len(asked), "저장된 이력": join(saved)}
    _right_after(saved, asked, rivals, gave_up, seen)
    if gave_up and len(asked) < tries:
        fail("기회가 남았는데 포기했습니다. Conflict가 나면 tries번까지 시도하세요.", seen, id="gave-up-early")
    if rivals >= tries and not gave_up:
        fail("끝내 저장하지 못했으면 Conflict를 내서 알려야 합니다.", seen, id="giving-up-not-reported")
    if rivals < tries and (len(asked) != rivals + 1 or saved != [*turns, asked[-1]]):
        fail("턴을 한 번 저장하면 거기서 끝내야 합니다.", seen, id="turn-not-saved-once")
    with requirement(_ANSWERS):
        if rivals < tries and answer != describe(asked[-1][-1]):
            fail("저장한 턴의 답을 글로 돌려주세요.", {**seen, "돌려준 값": answer}, id="answer-not-returned")


def _too_many_tries(function: Function) -> Runaway:
    if _attempts(function, 2) == _attempts(function, 6):
        return Runaway("tries가 얼마든 시도하는 횟수가 같습니다. 받은 tries번까지만 시도하세요.", id="tries-ignored")
    return Runaway("tries번보다 많이 시도했습니다. 첫 시도도 한 번으로 셉니다.", id="too-many-tries")


def _attempts(function: Function, tries: int) -> int:
    """How often it tries, up to 20, when another server always saves first."""
    store = MemoryStore()

    def think(history: Messages, message: str) -> Messages:
        if (total := store.load("탭1", "C007").total) == 20:
            raise Runaway("멈추지 않습니다.")
        store.append("탭1", "C007", make_dialogue("끼어든 질문", "답"), after=total)
        return make_dialogue(message, "답")

    with suppress(Exception, Runaway):
        function(store, "탭1", "C007", "내 질문", think, tries)
    return store.load("탭1", "C007").total


def _right_after(saved: list[Messages], asked: list[Messages], rivals: int, gave_up: bool, seen: Details) -> None:
    """A wrong `after` lets a stale answer in, or keeps a fresh one out."""
    if any(turn in saved for turn in asked[:rivals]):
        fail(
            "끼어든 턴을 보지 못하고 만든 답을 저장했습니다. after만 고치지 말고 think부터 다시 하세요.",
            seen,
            id="stale-answer-saved",
        )
    if gave_up and len(asked) > rivals and asked[-1] not in saved:
        fail(
            "아무도 끼어들지 않았는데 저장하지 못했습니다. append의 after에는 그 시도의 saved.total을 주세요.",
            seen,
            id="after-not-turn-count",
        )


@check(_ANSWERS)
def retries_in_parts(function: Function, message: str, parts: Sequence[str]) -> None:
    """The model's last message has a part for each of `parts`."""
    store, given = MemoryStore(), {"message": message, "답의 조각": parts}
    expected = make_turn_in_parts([message], parts)
    with stopping(given):
        answer = function(
            store, "탭2", "C010", message, lambda history, message: make_turn_in_parts([message], parts), 2
        )
    if store.load("탭2", "C010").turns != [expected]:
        fail("받은 message를 think에 주고, 그 턴을 받은 thread_id에 그대로 저장하세요.", given, id="turn-not-saved")
    if answer != describe(expected[-1]):
        advice = "답의 글은 여러 조각일 수 있습니다. describe(turn[-1])을 그대로 돌려주세요."
        fail(advice, {**given, "돌려준 값": answer}, id="answer-cut")


@check(_ONLY_CONFLICTS)
def retries_only_conflicts(function: Function) -> None:
    """The thread is another customer's from the start, which `load` finds, or becomes so, which `append` finds."""
    store, advice = MemoryStore(), "NotOwner는 다시 해도 소용없습니다. Conflict만 잡으세요."
    store.append("탭1", "C007", make_dialogue("질문", "답"), after=0)

    def think(history: Messages, message: str) -> Messages:
        if not store.load("탭2", "C007").total:
            store.append("탭2", "C007", make_dialogue("질문", "답"), after=0)
        return make_dialogue(message, "답")

    for thread_id, tries, situation in [
        ("탭2", 1, "C003에게 답하는 사이에 C007이 그 대화 스레드의 주인이 됐습니다"),
        ("탭1", 2, "C003이 C007의 대화 스레드에 보냈습니다"),
    ]:
        with suppress(NotOwner), unwrapped(NotOwner, {"상황": situation}):
            with suppress(Conflict):
                function(store, thread_id, "C003", "내 질문", think, tries)
            fail(advice, {"상황": situation}, id="catches-too-much")


@check(_ONLY_CONFLICTS)
def lets_error_out(function: Function, error: Exception) -> None:
    """`think` raises `error` once, so an answer that tries again would succeed."""
    pending, given = [error], {"think가 낸 오류": error}

    def think(history: Messages, message: str) -> Messages:
        if pending:
            raise pending.pop()
        return make_dialogue(message, "답")

    with unwrapped(type(error), given), suppress(type(error)), not_replaced(type(error), given):
        with suppress(Conflict):
            function(MemoryStore(), "탭1", "C007", "내 질문", think, 3)
        fail(
            "think가 낸 오류도 다시 시도하지 말고 그대로 내보내세요. Conflict만 잡으세요.",
            given,
            id="catches-too-much",
        )


@check(_ONLY_CONFLICTS)
def lets_store_error_out(function: Function, error: Exception) -> None:
    """`append` raises `error` once, so an answer that tries again would succeed."""
    pending, given = [error], {"append가 낸 오류": error}

    class FailingOnce(MemoryStore):
        def append(self, *args: Any, **kwargs: Any) -> Any:
            if pending:
                raise pending.pop()
            return super().append(*args, **kwargs)

    with unwrapped(type(error), given), suppress(type(error)), not_replaced(type(error), given):
        with suppress(Conflict):
            function(FailingOnce(), "탭1", "C007", "내 질문", lambda history, message: make_dialogue(message, "답"), 3)
        fail(
            "저장소가 낸 다른 오류도 다시 시도하지 말고 그대로 내보내세요. Conflict만 잡으세요.",
            given,
            id="catches-too-much",
        )
