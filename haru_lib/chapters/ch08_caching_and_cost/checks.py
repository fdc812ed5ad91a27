"""Checks for the assignment of chapter 8. Cached tokens are counted by `PrefixCache`."""

from haru_lib.chapters.ch08_caching_and_cost.bills import itemize, refuses_usage, same_keys, surcharges, unrounded
from haru_lib.chapters.ch08_caching_and_cost.breaks import find_breaks, finds_breaks_in_turn, finds_small_breaks
from haru_lib.chapters.ch08_caching_and_cost.clock import ask_with_clock, asks_after_history
from haru_lib.chapters.ch08_caching_and_cost.odd_bills import bills_any_mix, bills_edge_cases
from haru_lib.chapters.ch08_caching_and_cost.predictions import cached_prediction, total_prediction
from haru_lib.chapters.ch08_caching_and_cost.trimming import recorded_chat, trim_by_tokens, trims_at_length
from haru_lib.chapters.ch08_caching_and_cost.verbatim import asks_verbatim, trims_verbatim
from haru_lib.checks.core import Function
from haru_lib.checks.repeats import tells_repeats_apart

__all__ = [
    "Function",
    "ask_with_clock",
    "asks_after_history",
    "asks_verbatim",
    "bills_any_mix",
    "bills_edge_cases",
    "cached_prediction",
    "find_breaks",
    "finds_breaks_in_turn",
    "finds_small_breaks",
    "itemize",
    "recorded_chat",
    "refuses_usage",
    "same_keys",
    "surcharges",
    "tells_repeats_apart",
    "total_prediction",
    "trim_by_tokens",
    "trims_at_length",
    "trims_verbatim",
    "unrounded",
]
