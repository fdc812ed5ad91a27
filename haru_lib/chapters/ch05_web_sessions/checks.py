"""Checks for the assignment of chapter 5. They call the student's handlers directly, so none needs a port."""

from haru_lib.chapters.ch05_web_sessions.cookies import trusts_only_the_cookie, who_is
from haru_lib.chapters.ch05_web_sessions.expiring import expiry
from haru_lib.chapters.ch05_web_sessions.locking import (
    answers_at_length,
    other_tab_goes_on,
    overlap,
    unlocks,
    unlocks_after_any_failure,
    unlocks_after_stopping,
)
from haru_lib.chapters.ch05_web_sessions.owners import any_failure_changes_nothing, ownership, says_at_length
from haru_lib.chapters.ch05_web_sessions.predictions import race_prediction, visit_prediction
from haru_lib.chapters.ch05_web_sessions.reading import reads, reads_exactly
from haru_lib.chapters.ch05_web_sessions.stage import ModelDown, Think
from haru_lib.chapters.ch05_web_sessions.sweeps import (
    expires_around_busy,
    expires_near_the_limit,
    fails_in_any_state,
    stopping_changes_nothing,
    tells_owners_apart,
)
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
    "expires_around_busy",
    "expires_near_the_limit",
    "expiry",
    "fails_in_any_state",
    "failure_leaves_nothing",
    "long_thread",
    "other_tab_goes_on",
    "overlap",
    "ownership",
    "race_prediction",
    "reads",
    "reads_exactly",
    "recorded_tabs",
    "replies_verbatim",
    "says_at_length",
    "says_verbatim",
    "stopping_changes_nothing",
    "tabs_apart",
    "tells_owners_apart",
    "trusts_only_the_cookie",
    "unlocks",
    "unlocks_after_any_failure",
    "unlocks_after_stopping",
    "visit_prediction",
    "who_is",
    "whole_answer",
]

# No checks, but course folders may import them from here.
__all__ += ["PATIENCE_SECONDS", "Details", "Function", "ModelDown", "Think"]
