"""Checks for the assignment of chapter 1."""

from haru_lib.chapters.ch01_tool_peek.asking import blocks_exactly, careful_ask
from haru_lib.chapters.ch01_tool_peek.peeking import my_peek, peeks_without_fallback, recorded_peek, requested_orders
from haru_lib.chapters.ch01_tool_peek.predictions import call_prediction, run_prediction
from haru_lib.chapters.ch01_tool_peek.stage import Message
from haru_lib.chapters.ch01_tool_peek.sweeps import collects_any_mix, false_by_default, results_between
from haru_lib.chapters.ch01_tool_peek.tools import declaration, mended_tool, results, whole_names, working_tool
from haru_lib.chapters.ch01_tool_peek.verbatim import asks_verbatim, collects_verbatim, peeks_verbatim
from haru_lib.checks.core import Details, Function
from haru_lib.checks.replies import reads_every_part

__all__ = [
    "peeks_without_fallback",
    "Details",
    "Function",
    "Message",
    "asks_verbatim",
    "blocks_exactly",
    "call_prediction",
    "careful_ask",
    "collects_any_mix",
    "collects_verbatim",
    "declaration",
    "false_by_default",
    "mended_tool",
    "my_peek",
    "peeks_verbatim",
    "reads_every_part",
    "recorded_peek",
    "requested_orders",
    "results",
    "results_between",
    "run_prediction",
    "whole_names",
    "working_tool",
]
