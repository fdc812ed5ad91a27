"""Checks for the assignment of chapter 10: the parts of an agent, and then the whole. See also `scoring`."""

from haru_lib.chapters.ch10_capstone.assembly import ASSIGNED, scenarios
from haru_lib.chapters.ch10_capstone.cancelling import (
    asks_with_true,
    cancel_once,
    cancel_tool,
    cancels_by_status,
    hints_order_id,
    serves_many_orders,
)
from haru_lib.chapters.ch10_capstone.consenting import (
    YES,
    is_yes,
    strips_exactly,
    waiting_orders,
    waits_despite_repeats,
    waits_past_asides,
)
from haru_lib.chapters.ch10_capstone.predictions import refund_prediction
from haru_lib.chapters.ch10_capstone.retrying import (
    SORRY,
    recorded_chat,
    steady_after_history,
    steady_turn,
    steady_turn_stops,
)
from haru_lib.chapters.ch10_capstone.stage import cancel_history
from haru_lib.chapters.ch10_capstone.verbatim import sees_unanswered_turn, steady_verbatim
from haru_lib.checks.core import Function

__all__ = [
    "ASSIGNED",
    "Function",
    "SORRY",
    "YES",
    "asks_with_true",
    "cancel_history",
    "cancel_once",
    "cancel_tool",
    "cancels_by_status",
    "hints_order_id",
    "is_yes",
    "recorded_chat",
    "refund_prediction",
    "scenarios",
    "sees_unanswered_turn",
    "serves_many_orders",
    "steady_after_history",
    "steady_turn",
    "steady_turn_stops",
    "steady_verbatim",
    "strips_exactly",
    "waiting_orders",
    "waits_despite_repeats",
    "waits_past_asides",
]
