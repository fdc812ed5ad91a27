"""Checks for the assignment of chapter 16. Inputs and expected values come from the test cells."""

from haru_lib.chapters.ch16_your_own_agent.fault_sweeps import any_run
from haru_lib.chapters.ch16_your_own_agent.faults import (
    arguments_judged,
    faults_found,
    order_judged,
    state_judged,
    told_apart,
)
from haru_lib.chapters.ch16_your_own_agent.reliability import (
    any_log,
    bad_k_refused,
    pass_prediction,
    pass_rates,
    similar_names,
    uneven_trials,
    unjudged_trials,
)
from haru_lib.chapters.ch16_your_own_agent.server_turns import (
    calls_among_any_steps,
    every_call_answered,
    other_status_refused,
    settings_resent,
    stops_in_time,
    text_kept,
    turns_chained,
    unfinished_calls_refused,
    unfinished_refused,
)
from haru_lib.chapters.ch16_your_own_agent.spans import (
    declaration_kept,
    failures_traced,
    spans_recorded,
    traces_any_outcome,
)
from haru_lib.chapters.ch16_your_own_agent.subjects import declared_well, done_once, own_subject, refusal_works
from haru_lib.chapters.ch16_your_own_agent.verdicts import (
    any_reply,
    decorated_verdicts,
    plain_verdicts,
    unreadable_verdicts,
)

__all__ = [
    "traces_any_outcome",
    "any_log",
    "any_reply",
    "any_run",
    "arguments_judged",
    "bad_k_refused",
    "calls_among_any_steps",
    "declaration_kept",
    "declared_well",
    "decorated_verdicts",
    "done_once",
    "every_call_answered",
    "failures_traced",
    "faults_found",
    "order_judged",
    "other_status_refused",
    "own_subject",
    "pass_prediction",
    "pass_rates",
    "plain_verdicts",
    "refusal_works",
    "settings_resent",
    "similar_names",
    "spans_recorded",
    "state_judged",
    "stops_in_time",
    "text_kept",
    "told_apart",
    "turns_chained",
    "uneven_trials",
    "unfinished_calls_refused",
    "unfinished_refused",
    "unjudged_trials",
    "unreadable_verdicts",
]
