"""Checks for the assignment of chapter 2.

A script is a list of the model's replies before its answer, each given as how many calls it holds: [2, 1] is two
parallel calls, then one more, then the answer.
"""

from haru_lib.chapters.ch02_manual_loop.calls import (
    Calls,
    outcome_without_args,
    results_message,
    run_if_allowed,
    safe_outcome,
)
from haru_lib.chapters.ch02_manual_loop.loops import (
    answer_question,
    answer_within,
    carries_on,
    collect_messages,
    recorded_answer,
    stops_repeating,
)
from haru_lib.chapters.ch02_manual_loop.predictions import count_prediction
from haru_lib.checks.core import Details, Function

__all__ = [
    "Calls",
    "Details",
    "Function",
    "answer_question",
    "answer_within",
    "carries_on",
    "collect_messages",
    "count_prediction",
    "outcome_without_args",
    "recorded_answer",
    "results_message",
    "run_if_allowed",
    "safe_outcome",
    "stops_repeating",
]
