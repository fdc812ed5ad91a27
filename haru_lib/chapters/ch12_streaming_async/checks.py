"""Checks for the assignment of chapter 12. Their seconds pass on a made-up clock: see `own_loop`."""

from haru_lib.chapters.ch12_streaming_async.endings import (
    OTHER_ENDINGS,
    joins_any_split,
    refuses_unfinished,
    sparse_stream,
    stream_answer,
)
from haru_lib.chapters.ch12_streaming_async.merging import (
    call,
    longer_streams,
    read_stream,
    reads_every_pair,
    recorded_stream,
    text,
    unusual_stream,
)
from haru_lib.chapters.ch12_streaming_async.predictions import order_prediction
from haru_lib.chapters.ch12_streaming_async.stops import (
    not_stopped,
    stopped_midway,
    stops_any_calls,
    switch_after,
    switch_turn,
)
from haru_lib.chapters.ch12_streaming_async.together import (
    ends_any_mix,
    execute_any,
    lets_stop_through,
    limits_time,
    reports_errors,
    run_together,
    survives_failure,
    wraps_any_value,
)

__all__ = [
    "ends_any_mix",
    "joins_any_split",
    "longer_streams",
    "reads_every_pair",
    "OTHER_ENDINGS",
    "call",
    "execute_any",
    "lets_stop_through",
    "limits_time",
    "not_stopped",
    "order_prediction",
    "read_stream",
    "recorded_stream",
    "refuses_unfinished",
    "reports_errors",
    "run_together",
    "sparse_stream",
    "stopped_midway",
    "stops_any_calls",
    "stream_answer",
    "survives_failure",
    "switch_after",
    "switch_turn",
    "text",
    "unusual_stream",
    "wraps_any_value",
]
