"""Checks for the assignment of chapter 6."""

from haru_lib.chapters.ch06_persistence.conflicts import (
    lets_error_out,
    lets_store_error_out,
    retries,
    retries_in_parts,
    retries_only_conflicts,
    retries_up_to,
)
from haru_lib.chapters.ch06_persistence.databases import (
    all_or_nothing,
    deletes_idle,
    deletes_in_any_order,
    saves_at_start,
    saves_turn,
    spares_other_rows,
    yields_to_any_rival,
)
from haru_lib.chapters.ch06_persistence.lines import (
    reads_version_0,
    refuses_any_version,
    refuses_other_keys,
    refuses_version,
    round_trip,
)
from haru_lib.chapters.ch06_persistence.predictions import crash_prediction
from haru_lib.chapters.ch06_persistence.recovery import (
    ends_lines_at_newlines,
    recovers,
    recovers_at_length,
    reports_any_damage,
    reports_damage,
    reports_damage_at_ends,
)
from haru_lib.chapters.ch06_persistence.restarts import (
    carries_on,
    carries_on_at_length,
    carries_on_from_any_file,
    lets_fault_out,
    recorded_restart,
    replies_in_parts,
    rereads_file,
)
from haru_lib.chapters.ch06_persistence.verbatim import (
    replies_verbatim,
    retries_verbatim,
    revives_any_values,
    revives_verbatim,
    saves_verbatim,
)
from haru_lib.checks.core import Details, Function

__all__ = [
    "Details",
    "Function",
    "all_or_nothing",
    "carries_on",
    "carries_on_at_length",
    "carries_on_from_any_file",
    "crash_prediction",
    "deletes_idle",
    "deletes_in_any_order",
    "ends_lines_at_newlines",
    "lets_error_out",
    "lets_fault_out",
    "lets_store_error_out",
    "reads_version_0",
    "recorded_restart",
    "recovers",
    "recovers_at_length",
    "refuses_any_version",
    "refuses_other_keys",
    "refuses_version",
    "replies_in_parts",
    "replies_verbatim",
    "reports_any_damage",
    "reports_damage",
    "reports_damage_at_ends",
    "rereads_file",
    "retries",
    "retries_in_parts",
    "retries_only_conflicts",
    "retries_up_to",
    "retries_verbatim",
    "revives_any_values",
    "revives_verbatim",
    "round_trip",
    "saves_at_start",
    "saves_turn",
    "saves_verbatim",
    "spares_other_rows",
    "yields_to_any_rival",
]
