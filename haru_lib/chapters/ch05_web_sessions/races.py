"""The orders in which requests to one thread are made to overlap, and what must hold after each."""

from haru_lib.chapters.ch05_web_sessions.stage import (
    ANSWERING,
    Stage,
    answer_to,
    asked_once,
    questions_in,
    returns,
    turn_for,
)
from haru_lib.checks.core import Details, Function, Mistake, fail, requirement
from haru_lib.checks.histories import join, make_history

_MAX_STEPS = 80  # the usual answer takes a dozen
_REFUSAL = "거절할 때는 (409, None)을 돌려줍니다."

_LOST = {
    ANSWERING: Mistake(
        "not-locked-while-answering", "둘 다 답을 받았는데 턴은 하나만 남았습니다. 답하는 동안 내내 잠겨 있어야 합니다."
    ),
    "꺼낸 직후": Mistake(
        "fetched-before-locking", "잠그기 전에 꺼낸 낡은 이력으로 덮어썼습니다. 잠근 다음에 꺼내세요."
    ),
    "넣기 직전": Mistake("unlocked-before-saving", "다시 넣기 전에 락을 풀어서 턴을 잃었습니다. 넣은 다음에 푸세요."),
}
_TWO_LOCKS = Mistake(
    "lock-not-shared",
    "겹친 두 요청이 모두 락을 지나갔습니다. 락은 setdefault 한 번으로 얻고, acquire 한 번으로 집고, 지우지 마세요.",
)
_CHECKED_THEN_TOOK = Mistake(
    "checked-then-locked",
    "잠겼는지 본 다음에 집으면, 그 틈에 끼어든 요청을 기다리게 됩니다. acquire(blocking=False)로 한 번에 하세요.",
)


def at_moment(function: Function, shape: str, moment: str) -> None:
    """B comes while A is held. If B is refused it comes again, which shows a refusal that frees A's lock."""
    given = {"탭1의 이력": make_history(shape), "B가 도착한 때": f"A가 {moment}"}
    with Stage(function, shape, given) as stage:
        waited = False
        if stage.open_with("질문 A", until=moment):  # a history that is changed in place is never put back
            waited = stage.send("질문 B") == "waiting"
            if not waited and not stage.thinks["질문 B"].histories:
                waited = stage.send("질문 C") == "waiting"
        results = stage.results()
    if moment == ANSWERING:
        if results.get("질문 A") == (409, None) and not stage.thinks["질문 A"].histories:
            fail(
                "아무도 답하고 있지 않은데 첫 요청을 거절했습니다. acquire는 락을 집었을 때 True입니다.",
                given,
                id="free-lock-refused",
            )
        asked_once(stage.thinks["질문 A"], given)
        _refusal_kept_the_lock(stage, given)
    _none_lost(stage, _LOST[moment], given)
    if moment == ANSWERING:
        if waited:
            fail("둘째 요청이 락을 기다립니다. 기다리지 말고 바로 409로 거절하세요.", given, id="waits-for-lock")
        for message, result in results.items():
            _answers_or_refuses(result, message, message == "질문 A", given)
        if stage.answered_two_at_once:
            fail("거절할 요청인데 think를 불렀습니다. 락부터 집으세요.", given, id="refused-too-late")
    _only_answered_turns(stage, shape, given)


def at_every_step(function: Function, shape: str) -> None:
    for step in range(1, _MAX_STEPS):
        for slow in ("질문 B", "질문 A"):
            given = {"탭1의 이력": make_history(shape), "상황": "A가 하던 일 사이에 B가, 이어서 C가 끼어들었습니다"}
            with Stage(function, shape, given) as stage:
                if not stage.open_with("질문 A", until=step):
                    return
                waited = _cut_in(stage, slow)
                results = stage.results()
            if waited:
                fail(_CHECKED_THEN_TOOK.advice, given, id=_CHECKED_THEN_TOOK.id)
            if stage.answered_two_at_once:
                fail(_TWO_LOCKS.advice, given, id=_TWO_LOCKS.id)
            _none_lost(stage, _TWO_LOCKS, given)
            for message, result in results.items():
                _not_the_answer_to(results.keys() - {message}, result, {**given, "돌려준 값": results})
                _answers_or_refuses(result, message, bool(stage.thinks[message].histories), given)
            _only_answered_turns(stage, shape, given)


def _answers_or_refuses(result: tuple[int, object], message: str, is_answered: bool, given: Details) -> None:
    if is_answered or result[0] < 400:
        returns(result, (200, answer_to(message)) if is_answered else (409, None), given)
        return
    with requirement(_REFUSAL):
        if result != (409, None):
            advice = "거절할 때 돌려줄 값은 (409, None)입니다. 상태 코드와 둘째 값을 보세요."
            fail(advice, {**given, "실제 값": result}, id="wrong-refusal")


def _refusal_kept_the_lock(stage: Stage, given: Details) -> None:
    """C is sent only after B has been refused."""
    if "질문 C" in stage.thinks and stage.answered_two_at_once:
        advice = "한 요청을 거절하고 나자 다음 요청이 락을 지나갔습니다. 거절하는 요청은 락을 풀거나 지우면 안 됩니다."
        fail(advice, given, id="refusal-frees-lock")


def _not_the_answer_to(others: set[str], result: object, seen: Details) -> None:
    if result in [(200, answer_to(other)) for other in others]:
        advice = "다른 요청의 답을 돌려주었습니다. 락을 풀면 이력에 남의 턴이 붙으니, 답은 think가 준 턴에서 꺼내세요."
        fail(advice, seen, id="answer-read-after-unlocking")


def _cut_in(stage: Stage, slow: str) -> bool:
    """B overtakes A, A goes on, and C comes while `slow` is answering. True if anyone waited for that answer."""
    b = stage.send("질문 B", until=ANSWERING if slow == "질문 B" else None)
    if b == "waiting":  # for A, which is not answering: it may hold a lock that guards `locks` for an instant
        return False
    a = stage.resume("질문 A", until=ANSWERING if slow == "질문 A" else None)
    if "held" not in (a, b):
        return False
    return a == "waiting" or stage.send("질문 C") == "waiting"


def _answered(stage: Stage) -> list[str]:
    return [message for message, (status, _) in stage.results().items() if status == 200]


def _seen(stage: Stage, given: Details) -> Details:
    return {**given, "돌려준 값": stage.results(), "남은 이력": stage.threads.get("탭1", [])}


def _none_lost(stage: Stage, otherwise: Mistake, given: Details) -> None:
    if not set(_answered(stage)) <= set(questions_in(stage.threads.get("탭1", []))):
        fail(otherwise.advice, _seen(stage, given), id=otherwise.id)


def _only_answered_turns(stage: Stage, shape: str, given: Details) -> None:
    earlier, history = make_history(shape), stage.threads.get("탭1", [])
    added = history[len(earlier) :]
    turns = [turn_for(message) for message in questions_in(added)]
    if history != earlier + join(turns) or sorted(questions_in(added)) != _answered(stage):
        fail("앞선 턴과 200으로 답한 턴만 한 번씩 남아야 합니다.", _seen(stage, given), id="wrong-turns-saved")
    for number, message in enumerate(questions_in(added)):
        if asked_once(stage.thinks[message], given) != earlier + join(turns[:number]):
            fail("이 대화 스레드의 앞선 턴이 think에 그대로 가지 않았습니다.", given, id="earlier-turns-not-sent")
