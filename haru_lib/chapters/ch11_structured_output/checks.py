"""Checks for the assignment of chapter 11. A model's replies are given as the steps of a `ScriptedModel`."""

from haru_lib.chapters.ch11_structured_output.drafts import keeps_false, merges, merges_every_mix, starts_anew
from haru_lib.chapters.ch11_structured_output.limits import (
    doubles_limit,
    keeps_any_ceiling,
    keeps_ceiling,
    retries_only_cuts,
    returns_others_after_cut,
)
from haru_lib.chapters.ch11_structured_output.orders import (
    adds_in_any_order,
    adds_quantities,
    counts_every_reason,
    judges_items,
    keeps_deadline,
    keeps_deadline_in_any_month,
    knows_every_status,
)
from haru_lib.chapters.ch11_structured_output.predictions import parsed_prediction
from haru_lib.chapters.ch11_structured_output.repairs import (
    gives_up,
    reads_every_part,
    recorded_extract,
    repairs_content,
    repairs_odd_replies,
    repairs_shape,
    repeats_reply_verbatim,
    stays_short,
    stops_at_once,
    unfinished_replies,
)
from haru_lib.chapters.ch11_structured_output.replies import reads_any_text, tells_cut, tells_stopped, tells_unreadable
from haru_lib.chapters.ch11_structured_output.schemas import (
    only_default,
    order_id_form,
    quantity_range,
    reaches_model,
    reads_exchange,
    refuses_near_ids,
    size_choices,
)
from haru_lib.chapters.ch11_structured_output.stage import NO_CANDIDATES, OTHER_ENDINGS

__all__ = [
    "keeps_any_ceiling",
    "reads_any_text",
    "repairs_odd_replies",
    "unfinished_replies",
    "refuses_near_ids",
    "adds_in_any_order",
    "keeps_deadline_in_any_month",
    "knows_every_status",
    "merges_every_mix",
    "NO_CANDIDATES",
    "OTHER_ENDINGS",
    "adds_quantities",
    "counts_every_reason",
    "doubles_limit",
    "gives_up",
    "judges_items",
    "keeps_ceiling",
    "keeps_deadline",
    "keeps_false",
    "merges",
    "only_default",
    "order_id_form",
    "parsed_prediction",
    "quantity_range",
    "reaches_model",
    "reads_every_part",
    "reads_exchange",
    "recorded_extract",
    "repairs_content",
    "repairs_shape",
    "repeats_reply_verbatim",
    "retries_only_cuts",
    "returns_others_after_cut",
    "size_choices",
    "starts_anew",
    "stays_short",
    "stops_at_once",
    "tells_cut",
    "tells_stopped",
    "tells_unreadable",
]
