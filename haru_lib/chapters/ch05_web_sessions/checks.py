"""Checks for the assignment of chapter 5. They call the student's handlers directly, so none needs a port."""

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
from haru_lib.chapters.ch05_web_sessions.stage import ModelDown, Think
from haru_lib.chapters.ch05_web_sessions.tabs import (
    any_failure_leaves_nothing,
    failure_leaves_nothing,
    long_thread,
    recorded_tabs,
    tabs_apart,
    whole_answer,
)
from haru_lib.chapters.ch05_web_sessions.verbatim import answers_verbatim, replies_verbatim, says_verbatim
from haru_lib.chapters.ch05_web_sessions.visit import PATIENCE_SECONDS
from haru_lib.checks.core import Details, Function

__all__ = [
    "answers_at_length",
    "answers_verbatim",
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
    "replies_verbatim",
    "says_at_length",
    "says_verbatim",
    "tabs_apart",
    "unlocks",
    "unlocks_after_any_failure",
    "visit_prediction",
    "who_is",
    "whole_answer",
]

# No checks, but course folders may import them from here.
__all__ += ["PATIENCE_SECONDS", "Details", "Function", "ModelDown", "Think"]
