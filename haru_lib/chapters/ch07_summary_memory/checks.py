"""Checks for the assignment of chapter 7. Histories are given as shapes: see `histories`."""

from haru_lib.chapters.ch07_summary_memory.asking import ask_with_summary, asks_without_loss, recorded_chat
from haru_lib.chapters.ch07_summary_memory.folding import (
    fold_safely,
    folds_any_memory,
    summary_fits,
    tells_errors_apart,
)
from haru_lib.chapters.ch07_summary_memory.pinning import find_order_ids, finds_among_lookalikes, new_pins, update_pins
from haru_lib.chapters.ch07_summary_memory.predictions import fold_prediction
from haru_lib.chapters.ch07_summary_memory.summarising import (
    keeps_talks_apart,
    next_summary,
    summarises_at_length,
    summarises_every_part,
    summary_uncut,
    takes_long_summary,
)
from haru_lib.chapters.ch07_summary_memory.sweeps import finds_beside_any_letter, pins_any_mentions
from haru_lib.chapters.ch07_summary_memory.verbatim import asks_verbatim, folds_verbatim, summarises_verbatim
from haru_lib.checks.core import Function
from haru_lib.checks.replies import reads_every_part

__all__ = [
    "Function",
    "ask_with_summary",
    "asks_verbatim",
    "asks_without_loss",
    "find_order_ids",
    "finds_among_lookalikes",
    "finds_beside_any_letter",
    "fold_prediction",
    "fold_safely",
    "folds_any_memory",
    "folds_verbatim",
    "keeps_talks_apart",
    "new_pins",
    "next_summary",
    "pins_any_mentions",
    "reads_every_part",
    "recorded_chat",
    "summarises_at_length",
    "summarises_every_part",
    "summarises_verbatim",
    "summary_fits",
    "summary_uncut",
    "takes_long_summary",
    "tells_errors_apart",
    "update_pins",
]
