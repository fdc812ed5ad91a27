"""Checks for the assignment of chapter 4. Histories are given as shapes: see `histories`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from google.genai import types

from haru_lib.chapters.ch04_trim.chatting import chat_with_record, keeps_record_signed, recorded_chat, records_repeats
from haru_lib.chapters.ch04_trim.fitting import counts_as_a_whole, keep_recent, trim_to_budget
from haru_lib.chapters.ch04_trim.predictions import cut_prediction, memory_prediction
from haru_lib.chapters.ch04_trim.repairing import damaged_history, keeps_two_answers, repair_history
from haru_lib.chapters.ch04_trim.splitting import refuses_negative, split_history
from haru_lib.chapters.ch04_trim.wordy import reads_past_words
from haru_lib.chat import is_turn_start, split_turns, user_message
from haru_lib.chat.describe import KIND_NAMES, describe, kind_of
from haru_lib.checks.core import Details, Function, Mistake, check, fail, replay_client, requirement, trying
from haru_lib.checks.histories import Messages, join, make_history, make_turns
from haru_lib.checks.predictions import filled_in, whole_numbers
from haru_lib.checks.repeats import MIXED_UP, REPEATS, tells_repeats_apart
from haru_lib.model import GEMINI_MODEL, Call, ScriptedModel, capture, rules
from haru_lib.model.scripted import Step
from haru_lib.model.wire import Refusal, Request

__all__ = [
    "Details",
    "Function",
    "chat_with_record",
    "counts_as_a_whole",
    "cut_prediction",
    "damaged_history",
    "keep_recent",
    "keeps_record_signed",
    "keeps_two_answers",
    "memory_prediction",
    "reads_past_words",
    "recorded_chat",
    "records_repeats",
    "refuses_negative",
    "repair_history",
    "split_history",
    "tells_repeats_apart",
    "trim_to_budget",
]

# What the checks are built from. Course folders may import these from here too.
__all__ += [
    "Any",
    "Call",
    "Callable",
    "GEMINI_MODEL",
    "Iterable",
    "KIND_NAMES",
    "MIXED_UP",
    "Mapping",
    "Messages",
    "Mistake",
    "REPEATS",
    "Refusal",
    "Request",
    "ScriptedModel",
    "Sequence",
    "Step",
    "capture",
    "check",
    "describe",
    "fail",
    "filled_in",
    "is_turn_start",
    "join",
    "kind_of",
    "make_history",
    "make_turns",
    "replay_client",
    "requirement",
    "rules",
    "split_turns",
    "trying",
    "types",
    "user_message",
    "whole_numbers",
]
