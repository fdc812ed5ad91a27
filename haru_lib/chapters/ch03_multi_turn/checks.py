"""Checks for the assignment of chapter 3. Histories and turns are given as shapes: see `histories`."""

from haru_lib.chapters.ch03_multi_turn.dumping import dump_history, dumps_any_order, dumps_bare_calls, dumps_uneven
from haru_lib.chapters.ch03_multi_turn.endings import finishes_any_turn, logs_any_failure
from haru_lib.chapters.ch03_multi_turn.failures import loop_intact, resends_same_words, send_turn, stopped_inside_tool
from haru_lib.chapters.ch03_multi_turn.owners import (
    guards_empty_thread,
    keeps_names_apart,
    keeps_usual_length,
    passes_errors_on,
    send_as,
    starts_afresh,
)
from haru_lib.chapters.ch03_multi_turn.predictions import request_prediction, shape_prediction
from haru_lib.chapters.ch03_multi_turn.threads import (
    answers_repeats,
    keeps_every_turn,
    keeps_own_client,
    keeps_parents,
    keeps_whole_turns,
    recorded_threads,
    run_threads,
    separate_threads,
)
from haru_lib.chapters.ch03_multi_turn.untrimmed import inherits_any_history, keeps_thoughts, sends_any_history
from haru_lib.chapters.ch03_multi_turn.verbatim import runs_verbatim, sends_verbatim, serves_verbatim, talks_verbatim
from haru_lib.checks.core import Details, Function
from haru_lib.checks.repeats import tells_repeats_apart
from haru_lib.checks.replies import reads_every_part

__all__ = [
    "keeps_parents",
    "keeps_usual_length",
    "passes_errors_on",
    "Details",
    "Function",
    "answers_repeats",
    "dump_history",
    "dumps_any_order",
    "dumps_bare_calls",
    "dumps_uneven",
    "finishes_any_turn",
    "guards_empty_thread",
    "inherits_any_history",
    "keeps_every_turn",
    "keeps_names_apart",
    "keeps_own_client",
    "keeps_thoughts",
    "keeps_whole_turns",
    "logs_any_failure",
    "loop_intact",
    "reads_every_part",
    "recorded_threads",
    "request_prediction",
    "resends_same_words",
    "run_threads",
    "runs_verbatim",
    "send_as",
    "send_turn",
    "sends_any_history",
    "sends_verbatim",
    "separate_threads",
    "serves_verbatim",
    "shape_prediction",
    "starts_afresh",
    "stopped_inside_tool",
    "talks_verbatim",
    "tells_repeats_apart",
]
