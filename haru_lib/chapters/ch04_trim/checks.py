"""Checks for the assignment of chapter 4. Histories are given as shapes: see `histories`."""

from haru_lib.chapters.ch04_trim.chatting import (
    chat_with_record,
    chats_at_length,
    keeps_record_signed,
    recorded_chat,
    records_repeats,
    unsigns_repeats,
)
from haru_lib.chapters.ch04_trim.fitting import counts_as_a_whole, counts_signatures_too, keep_recent, trim_to_budget
from haru_lib.chapters.ch04_trim.predictions import cut_prediction, memory_prediction
from haru_lib.chapters.ch04_trim.repairing import (
    damaged_history,
    keeps_blank_parts,
    keeps_reordered_results,
    keeps_two_answers,
    repair_history,
)
from haru_lib.chapters.ch04_trim.splitting import refuses_negative, split_history
from haru_lib.chapters.ch04_trim.sweeps import (
    keeps_any_history,
    repairs_any_damage,
    splits_any_history,
    trims_any_history,
)
from haru_lib.chapters.ch04_trim.unanswered import parts_unanswered
from haru_lib.chapters.ch04_trim.wordy import reads_past_words
from haru_lib.checks.core import Details, Function
from haru_lib.checks.repeats import tells_repeats_apart

__all__ = [
    "Details",
    "Function",
    "chat_with_record",
    "chats_at_length",
    "counts_as_a_whole",
    "counts_signatures_too",
    "cut_prediction",
    "damaged_history",
    "keep_recent",
    "keeps_any_history",
    "keeps_blank_parts",
    "keeps_record_signed",
    "keeps_reordered_results",
    "keeps_two_answers",
    "memory_prediction",
    "parts_unanswered",
    "reads_past_words",
    "recorded_chat",
    "records_repeats",
    "refuses_negative",
    "repair_history",
    "repairs_any_damage",
    "split_history",
    "splits_any_history",
    "tells_repeats_apart",
    "trim_to_budget",
    "trims_any_history",
    "unsigns_repeats",
]
