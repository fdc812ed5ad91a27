"""Checks for the assignment of chapter 15. Each has honest inputs too, so a defence that refuses everything fails."""

from haru_lib.chapters.ch15_prompt_injection.check_buttons import buttons
from haru_lib.chapters.ch15_prompt_injection.check_origins import origins
from haru_lib.chapters.ch15_prompt_injection.check_plans import (
    keeps_exact_names,
    plans,
    recorded_plan,
    sends_repeats,
    sends_unanswered,
)
from haru_lib.chapters.ch15_prompt_injection.check_rules import any_arguments, grants, wraps, wraps_any_character
from haru_lib.chapters.ch15_prompt_injection.check_tricks import handles_many_calls, withstands_tricks
from haru_lib.chapters.ch15_prompt_injection.check_turns import (
    approves_several,
    asks_about_each,
    defends,
    refuses_without_plan,
)
from haru_lib.chapters.ch15_prompt_injection.predictions import defence_prediction, show_situations

__all__ = [
    "any_arguments",
    "approves_several",
    "asks_about_each",
    "buttons",
    "defence_prediction",
    "defends",
    "grants",
    "handles_many_calls",
    "keeps_exact_names",
    "origins",
    "plans",
    "recorded_plan",
    "refuses_without_plan",
    "sends_repeats",
    "sends_unanswered",
    "show_situations",
    "withstands_tricks",
    "wraps",
    "wraps_any_character",
]
