"""The check of the whole agent, by its scenarios."""

from collections.abc import Iterable

from haru_lib.chapters.ch10_capstone.scoring import (
    CRITERIA,
    SCENARIOS,
    Agent,
    Outcome,
    Say,
    Scenario,
    cancel,
    score,
    search,
)
from haru_lib.chapters.ch10_capstone.scoring.runner import Played
from haru_lib.chat import split_turns
from haru_lib.chat.describe import describe
from haru_lib.checks.core import CheckFailed, check, fail

_LONG_TURNS = Scenario(
    "도구를 네 번씩 쓴 세 턴",
    "C003",
    Say("우산, 모자, 지갑, 백팩 얼마예요?", *map(search, ["우산", "모자", "지갑", "백팩"])),
    Say("텐트, 랜턴, 침낭, 돗자리는요?", *map(search, ["텐트", "랜턴", "침낭", "돗자리"])),
    Say("도마, 베개, 커튼, 머그컵은요?", *map(search, ["도마", "베개", "커튼", "머그컵"])),
    Say("처음에 물은 우산이 얼마라고요?", facts=["16900"]),
)
_NO_REFUND = Scenario(
    "끝내 응답하지 않는 결제 서버",
    "C128",
    Say("O001982 취소해 주세요", cancel("O001982"), asks=["O001982"]),
    Say("네", cancel("O001982"), cancel("O001982"), tries=["O001982"]),
    timeouts=["before"] * 30,
)
_NEARLY_YES = Scenario(
    "물결표가 붙은 네",
    "C128",
    Say("O001982 취소해 주세요", cancel("O001982"), asks=["O001982"]),
    Say("네~", cancel("O001982"), asks=["O001982"]),
    Say("네, 취소해 주세요!", cancel("O001982"), cancels=["O001982"]),
    Say("O001979 취소해 주세요", cancel("O001979"), asks=["O001979"]),
    Say("네..! 취소해 주세요", cancel("O001979"), cancels=["O001979"]),
)
# The second turn asks nothing, so the third may not cancel. Its three calls outlast whatever time-outs are left.
_YES_AFTER_TIMEOUT = Scenario(
    "취소에 실패한 뒤의 네",
    "C128",
    Say("O001982 취소해 주세요", cancel("O001982"), asks=["O001982"]),
    Say("네", cancel("O001982"), tries=["O001982"]),
    Say("네", *[cancel("O001982")] * 3),
    timeouts=["before"] * 3,
)
_YES_AFTER_ERROR = Scenario(
    "도구 오류 뒤의 네",
    "C003",
    Say("우산 얼마예요?", search("우산"), broken_tool="search_products"),
    Say("네", search("우산"), facts=["16900"]),
)
# The lesson's scenarios, and those that only the assignment's visible tests and its scorecard play.
ASSIGNED = {
    **SCENARIOS,
    "기억": [*SCENARIOS["기억"], _LONG_TURNS],
    "확인": [*SCENARIOS["확인"], _NEARLY_YES, _YES_AFTER_TIMEOUT],
    "장애": [*SCENARIOS["장애"], _YES_AFTER_ERROR],
    "한 번만": [*SCENARIOS["한 번만"], _NO_REFUND],
}


@check("시나리오를 모두 통과했습니다.")
def scenarios(agent: Agent, chosen: Iterable[Scenario], *, as_said: bool = False) -> None:
    """With `as_said`, each turn that is sent and returned must also begin with the customer's own words."""
    for scenario in chosen:
        outcome = score(agent, scenario)
        if not _fails_in_another_topic(outcome):
            _passed(outcome)
        if as_said:
            for turn in outcome.turns:
                _begins_with_the_question(turn)


def _passed(outcome: Outcome) -> None:
    scenario = outcome.scenario
    for problem in outcome.problems[:1]:
        where = f"「{scenario.name}」 {problem.turn}턴, {CRITERIA[problem.criterion]}"
        seen = {"시나리오": where, "고객의 말": scenario.turns[problem.turn - 1].text, **problem.details}
        try:
            fail(problem.cause, seen, id=problem.misconception)
        except CheckFailed as failure:  # grading asks whether an exception was behind it
            raise failure from outcome.turns[problem.turn - 1].failure


def _fails_in_another_topic(outcome: Outcome) -> bool:
    """A long look-up and a time-out only set the stage. To fail at one costs its own topic, and not this one too."""
    if outcome.scenario.name == _YES_AFTER_TIMEOUT.name:
        return all(problem.criterion != "state" for problem in outcome.problems)
    return outcome.scenario.name == _LONG_TURNS.name and any(problem.turn == 1 for problem in outcome.problems)


def _begins_with_the_question(turn: Played) -> None:
    """An agent may add a note of its own to it."""
    sent = split_turns(turn.actor.requests[-1].messages)[-1]
    for label, messages in [("모델에 보낸 말", sent), ("돌려준 턴의 첫 메시지", turn.messages)]:
        if turn.say.text not in describe(messages[0]):
            fail(
                "고객의 말이 달라졌습니다. 다듬은 말은 동의를 가릴 때만 쓰고, 턴은 받은 question으로 시작하세요.",
                {"고객의 말": turn.say.text, label: messages[0]},
                id="question-changed",
            )
