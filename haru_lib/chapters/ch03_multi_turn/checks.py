"""Checks for the assignment of chapter 3. Histories and turns are given as shapes: see `histories`."""

from haru_lib.chapters.ch03_multi_turn.dumping import dump_history
from haru_lib.chapters.ch03_multi_turn.failures import loop_intact, send_turn
from haru_lib.chapters.ch03_multi_turn.owners import send_as
from haru_lib.chapters.ch03_multi_turn.predictions import request_prediction, shape_prediction
from haru_lib.chapters.ch03_multi_turn.threads import recorded_threads, run_threads, separate_threads
from haru_lib.checks.core import Details, Function

__all__ = [
    "Details",
    "Function",
    "dump_history",
    "loop_intact",
    "recorded_threads",
    "request_prediction",
    "run_threads",
    "send_as",
    "send_turn",
    "separate_threads",
    "shape_prediction",
]
