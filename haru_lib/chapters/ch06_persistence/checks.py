"""Checks for the assignment of chapter 6."""

from haru_lib.chapters.ch06_persistence.conflicts import lets_error_out, retries, retries_only_conflicts
from haru_lib.chapters.ch06_persistence.databases import all_or_nothing, deletes_idle, saves_turn, spares_other_rows
from haru_lib.chapters.ch06_persistence.lines import reads_version_0, refuses_version, round_trip
from haru_lib.chapters.ch06_persistence.predictions import crash_prediction
from haru_lib.chapters.ch06_persistence.recovery import recovers, recovers_at_length, reports_any_damage, reports_damage
from haru_lib.chapters.ch06_persistence.restarts import carries_on, carries_on_at_length, recorded_restart
from haru_lib.checks.core import Details, Function

__all__ = [
    "Details",
    "Function",
    "all_or_nothing",
    "carries_on",
    "carries_on_at_length",
    "crash_prediction",
    "deletes_idle",
    "lets_error_out",
    "reads_version_0",
    "recorded_restart",
    "recovers",
    "recovers_at_length",
    "refuses_version",
    "reports_any_damage",
    "reports_damage",
    "retries",
    "retries_only_conflicts",
    "round_trip",
    "saves_turn",
    "spares_other_rows",
]
