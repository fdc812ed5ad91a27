"""Checks for the assignment of chapter 7. Histories are given as shapes: see `histories`."""

from haru_lib.chapters.ch07_summary_memory.asking import ask_with_summary, recorded_chat
from haru_lib.chapters.ch07_summary_memory.folding import fold_safely, summary_fits
from haru_lib.chapters.ch07_summary_memory.pinning import find_order_ids, new_pins, update_pins
from haru_lib.chapters.ch07_summary_memory.predictions import fold_prediction
from haru_lib.chapters.ch07_summary_memory.summarising import next_summary, summarises_every_part, summary_uncut
from haru_lib.checks.core import Function
from haru_lib.checks.replies import reads_every_part

__all__ = [
    "Function",
    "ask_with_summary",
    "find_order_ids",
    "fold_prediction",
    "fold_safely",
    "new_pins",
    "next_summary",
    "reads_every_part",
    "recorded_chat",
    "summarises_every_part",
    "summary_fits",
    "summary_uncut",
    "update_pins",
]
