"""Chapter 10's widget: an agent's scorecard."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import groupby

import ipywidgets as widgets
from markupsafe import Markup

from haru_lib.base.settings import is_grading
from haru_lib.chapters.ch10_capstone.scoring import CRITERIA, HISTORY_BUDGET, SCENARIOS, Agent, Outcome, Scenario, score
from haru_lib.chapters.ch10_capstone.scoring.blanks import SKIPPED
from haru_lib.chapters.ch10_capstone.scoring.judge import Problem, tokens_of
from haru_lib.chapters.ch10_capstone.scoring.runner import Played
from haru_lib.checks.core import show as as_text
from haru_lib.model import Fault
from haru_lib.views.explorer import Explorer
from haru_lib.views.markup import chip, folded, join, note, show, table, tag, title
from haru_lib.views.timeline import timeline

Topics = Mapping[str, Sequence[Scenario]]

FIRST_FAILURE = "처음으로 틀린 것"
SCRIPTED = "모델의 행동은 시나리오의 대본입니다. 실제 Gemini의 답이 아니고, 토큰 수는 추정치입니다."


class Scores:
    """Agents by name, and how each does in the scenarios. An agent is run once, when it is first asked for."""

    def __init__(self, agents: Agent | Mapping[str, Agent], topics: Topics = SCENARIOS) -> None:
        self.agents = agents if isinstance(agents, Mapping) else {"": agents}
        if not self.agents or not all(map(callable, self.agents.values())):
            raise TypeError("scorecard(haru)처럼 에이전트 함수를 괄호 없이 넣어 주세요.")
        if not isinstance(topics, Mapping) or not topics or not all(map(_are_scenarios, topics.values())):
            raise TypeError('시나리오는 {"주제": [시나리오, ...]} 꼴로 넣어 주세요.')
        self.topics = topics
        self.by_topic = cache(self._run)

    def outcomes(self, name: str) -> list[Outcome]:
        return [outcome for group in self.by_topic(name).values() for outcome in group]

    def _run(self, name: str) -> dict[str, list[Outcome]]:
        return {topic: [score(self.agents[name], it) for it in group] for topic, group in self.topics.items()}


def scorecard(agents: Agent | Mapping[str, Agent] | Scores, topics: Topics = SCENARIOS) -> Explorer | None:
    """Show how an agent does, or several by name. Under grading it does nothing."""
    scores = agents if isinstance(agents, Scores) else Scores(agents, topics)
    if is_grading():
        return None
    names = list(scores.agents)

    def draw(scenario: int, agent: str = names[0]) -> Markup:
        every = scores.outcomes(agent)
        chosen = every[scenario] if scenario >= 0 else next((it for it in every if not it.passed), every[0])
        return join([_overview(scores.by_topic(agent)), _play_by_play(chosen)])

    labels = [FIRST_FAILURE, *(f"{topic} · {it.name}" for topic, group in scores.topics.items() for it in group)]
    wide = {"width": "max-content"}
    choices = [(label, index) for index, label in enumerate(labels, -1)]
    controls = {"scenario": widgets.Dropdown(options=choices, description="자세히 볼 시나리오", layout=wide)}
    if len(names) > 1:
        versions = widgets.Dropdown(options=names, value=names[-1], description="에이전트", layout=wide)
        controls = {"agent": versions, **controls}
    return Explorer(draw, footnote=SCRIPTED, **controls)


def show_outcome(outcome: Outcome) -> None:
    """One scenario, turn by turn."""
    show(_play_by_play(outcome))


def _when(timeouts: Sequence[str]) -> str:
    runs = [("처리 전" if kind == "before" else "처리 뒤", len(list(run))) for kind, run in groupby(timeouts)]
    return ", ".join(name if count == 1 else f"{name} {count}번" for name, count in runs)


def _are_scenarios(group: object) -> bool:
    return isinstance(group, Sequence) and bool(group) and all(isinstance(item, Scenario) for item in group)


def _overview(outcomes: Mapping[str, list[Outcome]]) -> Markup:
    every = [outcome for group in outcomes.values() for outcome in group]
    whole = sum(all(outcome.passed for outcome in group) for group in outcomes.values())
    heading = f"시나리오 {len(every)}개 가운데 {sum(outcome.passed for outcome in every)}개 통과"
    broken = Counter(criterion for outcome in every for criterion in {it.criterion for it in outcome.problems})
    tally = [chip("bad" if broken[key] else "good", f"{name} {broken[key]}") for key, name in CRITERIA.items()]
    rows = [
        [topic, f"{sum(it.passed for it in group)}/{len(group)}", Markup(" ").join(map(_badge, group))]
        for topic, group in outcomes.items()
    ]
    return join(
        [
            title(heading, f"모두 통과한 주제 {whole}/{len(outcomes)}"),
            *_skipped(every),
            tag("div", "", tag("span", "soft", "기준을 어긴 시나리오 수 "), Markup(" ").join(tally)),
            table(["주제", "통과", "시나리오"], rows),
        ]
    )


def _skipped(outcomes: list[Outcome]) -> list[Markup]:
    """A note for each blank exercise that the agent calls."""
    problems = [problem for outcome in outcomes for problem in outcome.problems]
    causes = {problem.cause for problem in problems if problem.misconception == SKIPPED}
    return [note("warn", cause) for cause in sorted(causes)]


def _badge(outcome: Outcome) -> Markup:
    return chip("good" if outcome.passed else "bad", f"{'✓' if outcome.passed else '✗'} {outcome.scenario.name}")


def _play_by_play(outcome: Outcome) -> Markup:
    verdict = "통과" if outcome.passed else "실패"
    blocks = [
        title(f"「{outcome.scenario.name}」 {verdict}", f"가장 큰 요청 {outcome.tokens:,} / {HISTORY_BUDGET:,} 토큰")
    ]
    if outcome.problems and (first := outcome.problems[0]).turn > 2:  # or it would be below the fold
        blocks.append(note("bad", f"{first.turn}턴에서 처음 틀렸습니다. {first.cause}"))
    if timeouts := outcome.scenario.timeouts:
        blocks.append(note("warn", f"결제 서버가 차례로 내는 시간 초과: {_when(timeouts)}"))
    for number, turn in enumerate(outcome.turns, 1):
        who = " · ".join(filter(None, [f"{number}턴", turn.customer, turn.say.thread, f"{tokens_of(turn):,} 토큰"]))
        blocks.append(tag("div", "", tag("span", "soft", who), " ", Markup(" ").join(_events(turn))))
        blocks.append(timeline(turn.messages, brief=True) if turn.messages else note("", f"고객: {turn.say.text}"))
        blocks += [_problem(problem) for problem in outcome.problems if problem.turn == number]
    return join(blocks)


def _events(turn: Played) -> list[Markup]:
    faults = [f"장애 {fault.code}" if isinstance(fault, Fault) else "빈 응답" for fault in turn.actor.faults]
    if turn.say.broken_tool:
        faults.append("도구 고장")
    if turn.say.endless:
        faults.append("끝없는 호출")
    if turn.say.lost:
        faults.append("답이 전해지지 않음")
    refunds = [chip("info", f"환불 {order_id} {amount:,}원") for order_id, amount in turn.refunds]
    return [*(chip("warn", fault) for fault in dict.fromkeys(faults)), *refunds]


def _problem(problem: Problem) -> Markup:
    details = "\n".join(f"{label}: {as_text(value)}" for label, value in problem.details.items())
    more = [folded("자세히", tag("pre", "", details))] if details else []
    return note("bad", tag("b", "", CRITERIA[problem.criterion]), " · ", problem.cause, *more)
