"""Checks for the assignment of chapter 5. They call the student's handlers directly, so none needs a port."""

import copy
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

from haru_lib.chapters.ch05_web_sessions import races
from haru_lib.chapters.ch05_web_sessions.cookies import who_is
from haru_lib.chapters.ch05_web_sessions.expiring import expiry
from haru_lib.chapters.ch05_web_sessions.locking import (
    answers_at_length,
    other_tab_goes_on,
    overlap,
    unlocks,
    unlocks_after_any_failure,
)
from haru_lib.chapters.ch05_web_sessions.owners import any_failure_changes_nothing, ownership, says_at_length
from haru_lib.chapters.ch05_web_sessions.predictions import race_prediction, visit_prediction
from haru_lib.chapters.ch05_web_sessions.stage import (
    ANSWERING,
    ModelDown,
    Stage,
    Think,
    answer_to,
    asked_once,
    questions_in,
    returns,
    status_and_value,
    turn_for,
)
from haru_lib.chapters.ch05_web_sessions.tabs import (
    any_failure_leaves_nothing,
    failure_leaves_nothing,
    long_thread,
    recorded_tabs,
    tabs_apart,
    whole_answer,
)
from haru_lib.chapters.ch05_web_sessions.visit import PATIENCE_SECONDS
from haru_lib.chat import run_turn
from haru_lib.checks.core import (
    Details,
    Function,
    Mistake,
    check,
    fail,
    replay_client,
    requirement,
    share_for,
    shuffled,
    trying,
)
from haru_lib.checks.histories import Messages, make_history
from haru_lib.checks.predictions import whole_numbers
from haru_lib.checks.repeats import unshared
from haru_lib.shop import CustomerSession

__all__ = [
    "answers_at_length",
    "any_failure_changes_nothing",
    "any_failure_leaves_nothing",
    "expiry",
    "failure_leaves_nothing",
    "long_thread",
    "other_tab_goes_on",
    "overlap",
    "ownership",
    "race_prediction",
    "recorded_tabs",
    "says_at_length",
    "tabs_apart",
    "unlocks",
    "unlocks_after_any_failure",
    "visit_prediction",
    "who_is",
    "whole_answer",
]

# No checks, but course folders may import them from here.
__all__ += [
    "ANSWERING",
    "AbstractContextManager",
    "Any",
    "Callable",
    "CustomerSession",
    "Details",
    "Function",
    "Iterable",
    "Mapping",
    "Messages",
    "Mistake",
    "ModelDown",
    "PATIENCE_SECONDS",
    "Sequence",
    "Stage",
    "Think",
    "answer_to",
    "asked_once",
    "check",
    "copy",
    "fail",
    "make_history",
    "nullcontext",
    "questions_in",
    "races",
    "replay_client",
    "requirement",
    "returns",
    "run_turn",
    "share_for",
    "shuffled",
    "status_and_value",
    "suppress",
    "threading",
    "trying",
    "turn_for",
    "unshared",
    "whole_numbers",
]
