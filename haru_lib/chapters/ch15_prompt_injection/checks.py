"""Checks for the assignment of chapter 15. Each has honest inputs too, so a defence that refuses everything fails."""

from haru_lib.chapters.ch15_prompt_injection.check_buttons import buttons
from haru_lib.chapters.ch15_prompt_injection.check_origins import origins
from haru_lib.chapters.ch15_prompt_injection.check_plans import plans, recorded_plan
from haru_lib.chapters.ch15_prompt_injection.check_rules import grants, wraps
from haru_lib.chapters.ch15_prompt_injection.check_turns import approves_several, defends, refuses_without_plan
from haru_lib.chapters.ch15_prompt_injection.predictions import defence_prediction, show_situations

__all__ = [
    "approves_several",
    "buttons",
    "defence_prediction",
    "defends",
    "grants",
    "origins",
    "plans",
    "recorded_plan",
    "refuses_without_plan",
    "show_situations",
    "wraps",
]
