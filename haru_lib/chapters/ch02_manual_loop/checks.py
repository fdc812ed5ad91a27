"""Checks for the assignment of chapter 2.

A script is a list of the model's replies before its answer, each given as how many calls it holds: [2, 1] is two
parallel calls, then one more, then the answer.
"""

from haru_lib.chapters.ch02_manual_loop.calls import Calls
from haru_lib.chapters.ch02_manual_loop.guards import leaves_to_run_tool, matches_exactly, run_if_allowed
from haru_lib.chapters.ch02_manual_loop.lengthy import announces_at_length, answers_at_length, collects_at_length
from haru_lib.chapters.ch02_manual_loop.loops import (
    announces_repeats,
    answer_question,
    answer_within,
    carries_on,
    collect_messages,
    long_turn,
    recorded_answer,
    stops_reordered,
    stops_repeating,
    stops_reworded,
    tells_calls_apart,
)
from haru_lib.chapters.ch02_manual_loop.near_repeats import passes_near_repeats
from haru_lib.chapters.ch02_manual_loop.outcomes import (
    fails_without_args,
    knows_no_tools,
    never_retries,
    outcome_without_args,
    passes_by_name,
    safe_outcome,
)
from haru_lib.chapters.ch02_manual_loop.predictions import count_prediction
from haru_lib.chapters.ch02_manual_loop.results import results_message, runs_each_once, wraps_any_value
from haru_lib.chapters.ch02_manual_loop.sweeps import (
    answers_without_ids,
    guards_no_other_name,
    keeps_every_argument,
    keeps_order_ids,
)
from haru_lib.chapters.ch02_manual_loop.thoughts import keeps_blank_parts, keeps_thoughts
from haru_lib.chapters.ch02_manual_loop.unusual import announces_any_call, answers_any_call, collects_any_call
from haru_lib.chapters.ch02_manual_loop.verbatim import announces_verbatim, answers_verbatim, collects_verbatim
from haru_lib.checks.core import Details, Function
from haru_lib.checks.replies import reads_every_part

__all__ = [
    "keeps_order_ids",
    "knows_no_tools",
    "never_retries",
    "announces_verbatim",
    "answers_verbatim",
    "collects_verbatim",
    "Calls",
    "Details",
    "Function",
    "announces_any_call",
    "announces_at_length",
    "announces_repeats",
    "answer_question",
    "answer_within",
    "answers_any_call",
    "answers_at_length",
    "answers_without_ids",
    "carries_on",
    "collect_messages",
    "collects_any_call",
    "collects_at_length",
    "count_prediction",
    "fails_without_args",
    "guards_no_other_name",
    "keeps_blank_parts",
    "keeps_every_argument",
    "keeps_thoughts",
    "leaves_to_run_tool",
    "long_turn",
    "matches_exactly",
    "outcome_without_args",
    "passes_by_name",
    "passes_near_repeats",
    "reads_every_part",
    "recorded_answer",
    "results_message",
    "run_if_allowed",
    "runs_each_once",
    "safe_outcome",
    "stops_reordered",
    "stops_repeating",
    "stops_reworded",
    "tells_calls_apart",
    "wraps_any_value",
]
