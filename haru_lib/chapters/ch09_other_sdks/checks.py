"""Checks for the assignment of chapter 9. Histories are given as shapes: see `formats`."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import product

from google.genai import types

from haru_lib.chapters.ch09_other_sdks.conversions import (
    JSON_VALUES,
    OPTIONAL_PARTS,
    PARALLEL,
    SYSTEM_KEPT,
    same_gemini_history,
    same_openai_history,
)
from haru_lib.chapters.ch09_other_sdks.formats import (
    ASIDE,
    TOOL_NAMES,
    Lookup,
    Message,
    gemini_history,
    openai_history,
    openai_turns,
    steps_of,
)
from haru_lib.chapters.ch09_other_sdks.into_gemini import (
    envelops_any_value,
    keeps_unanswered_results,
    refuses_early_result,
    refuses_extra_result,
    refuses_orphan,
    to_gemini,
)
from haru_lib.chapters.ch09_other_sdks.into_openai import (
    dumps_any_values,
    joins_in_order,
    joins_text_parts,
    keeps_signed_parts,
    leaves_blanks_as_told,
    to_openai,
)
from haru_lib.chapters.ch09_other_sdks.looping import (
    CASSETTE,
    chat_turn,
    ends_without_calls,
    keeps_blanks,
    keeps_replies_whole,
    recorded_chat,
    runs_equal_calls,
)
from haru_lib.chapters.ch09_other_sdks.predictions import count_prediction
from haru_lib.chapters.ch09_other_sdks.remembering import make_chat, outlasts_another_chat
from haru_lib.chapters.ch09_other_sdks.stage import (
    agent,
    agent_answer,
    as_dicts,
    call_with_copy,
    declaration,
    limited_openai_client,
    listing,
    look_up,
    on_new_threads,
    parsed,
)
from haru_lib.chapters.ch09_other_sdks.supervising import (
    chatty_hand_off,
    joins_any_answers,
    leaves_choice_to_model,
    supervise,
    supervises_long_talk,
)
from haru_lib.chapters.ch09_other_sdks.trimming import trim_chat
from haru_lib.chapters.ch09_other_sdks.verbatim import (
    chats_verbatim,
    loops_verbatim,
    supervises_verbatim,
    to_gemini_verbatim,
    to_openai_verbatim,
    trims_verbatim,
)
from haru_lib.chapters.ch09_other_sdks.wording import reworded_chat, reworded_gemini
from haru_lib.chat import SYSTEM
from haru_lib.checks.core import Details, Function, check, fail, is_recording, replay_backend, requirement, share_for
from haru_lib.checks.histories import make_turn_in_parts
from haru_lib.checks.predictions import whole_numbers
from haru_lib.checks.repeats import tells_repeats_apart
from haru_lib.checks.runaway import limited_client, stopping
from haru_lib.model import Call, ScriptedModel
from haru_lib.model.openai_sdk import make_openai_client
from haru_lib.model.scripted import Step
from haru_lib.model.wire import Request, text_of
from haru_lib.shop import CustomerSession

__all__ = [
    "CASSETTE",
    "chat_turn",
    "chats_verbatim",
    "chatty_hand_off",
    "count_prediction",
    "dumps_any_values",
    "ends_without_calls",
    "envelops_any_value",
    "joins_any_answers",
    "joins_in_order",
    "joins_text_parts",
    "keeps_blanks",
    "keeps_replies_whole",
    "keeps_signed_parts",
    "keeps_unanswered_results",
    "leaves_blanks_as_told",
    "leaves_choice_to_model",
    "loops_verbatim",
    "make_chat",
    "outlasts_another_chat",
    "recorded_chat",
    "refuses_early_result",
    "refuses_extra_result",
    "refuses_orphan",
    "runs_equal_calls",
    "supervise",
    "supervises_long_talk",
    "supervises_verbatim",
    "tells_repeats_apart",
    "to_gemini",
    "to_gemini_verbatim",
    "to_openai",
    "to_openai_verbatim",
    "trim_chat",
    "trims_verbatim",
]
# What the checks are built from. An instructor's own checks may import these from here too.
__all__ += [
    "ASIDE",
    "Call",
    "CustomerSession",
    "Details",
    "Function",
    "Iterable",
    "JSON_VALUES",
    "Lookup",
    "Mapping",
    "Message",
    "OPTIONAL_PARTS",
    "PARALLEL",
    "Request",
    "SYSTEM",
    "SYSTEM_KEPT",
    "ScriptedModel",
    "Sequence",
    "Step",
    "TOOL_NAMES",
    "agent",
    "agent_answer",
    "as_dicts",
    "call_with_copy",
    "check",
    "declaration",
    "fail",
    "gemini_history",
    "is_recording",
    "limited_client",
    "limited_openai_client",
    "listing",
    "look_up",
    "make_openai_client",
    "make_turn_in_parts",
    "on_new_threads",
    "openai_history",
    "openai_turns",
    "parsed",
    "partial",
    "product",
    "replay_backend",
    "requirement",
    "reworded_chat",
    "reworded_gemini",
    "same_gemini_history",
    "same_openai_history",
    "share_for",
    "steps_of",
    "stopping",
    "text_of",
    "types",
    "whole_numbers",
]
