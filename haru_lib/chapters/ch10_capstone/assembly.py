"""The check of the whole agent, by its scenarios."""

from collections.abc import Iterable

from haru_lib.chapters.ch10_capstone.scoring import CRITERIA, Agent, Scenario, score
from haru_lib.checks.core import check, fail


@check("시나리오를 모두 통과했습니다.")
def scenarios(agent: Agent, chosen: Iterable[Scenario]) -> None:
    for scenario in chosen:
        for problem in score(agent, scenario).problems[:1]:
            where = f"「{scenario.name}」 {problem.turn}턴, {CRITERIA[problem.criterion]}"
            fail(
                problem.cause,
                {"시나리오": where, "고객의 말": scenario.turns[problem.turn - 1].text, **problem.details},
                id=problem.misconception,
            )
