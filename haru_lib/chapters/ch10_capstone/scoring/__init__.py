"""Score a whole agent on scripted conversations. Read in this order: scenario, visible, runner, judge."""

from haru_lib.chapters.ch10_capstone.scoring.judge import CRITERIA, HISTORY_BUDGET, Outcome, score
from haru_lib.chapters.ch10_capstone.scoring.scenario import Agent, Say, Scenario, cancel, delivery, search, status
from haru_lib.chapters.ch10_capstone.scoring.visible import SCENARIOS

__all__ = [
    "CRITERIA",
    "HISTORY_BUDGET",
    "SCENARIOS",
    "Agent",
    "Outcome",
    "Say",
    "Scenario",
    "cancel",
    "delivery",
    "score",
    "search",
    "status",
]
