"""Checks for the assignment of chapter 14. Every server is reached in memory, so none starts a process."""

from mcp.server import MCPServer

from haru_lib.chapters.ch14_mcp.host_calls import calls_in_turn, reads_every_part, sends_as_called, sends_repeats
from haru_lib.chapters.ch14_mcp.host_failures import passes_empty_success, passes_failures, refuses_unknown
from haru_lib.chapters.ch14_mcp.host_limits import keeps_default_limit, stops, uses_every_step
from haru_lib.chapters.ch14_mcp.hosting import awkward_turns, odd_names, recorded_shop, routes_calls
from haru_lib.chapters.ch14_mcp.listing import (
    finds_tools,
    passes_empty_cursor,
    passes_empty_pages,
    reports_from_any_page,
    reports_missing,
)
from haru_lib.chapters.ch14_mcp.predictions import result_prediction
from haru_lib.chapters.ch14_mcp.printing import quiet_server
from haru_lib.chapters.ch14_mcp.serving import delivery_server, separate_servers, serves_every_status, tracking_refused
from haru_lib.chapters.ch14_mcp.stage import call_once
from haru_lib.chapters.ch14_mcp.sweeps import any_result, any_tool
from haru_lib.chapters.ch14_mcp.translating import (
    declares,
    describes,
    empty_values,
    failures,
    keeps_similar_key,
    other_blocks,
    successes,
)

__all__ = [
    "serves_every_status",
    "any_result",
    "any_tool",
    "awkward_turns",
    "calls_in_turn",
    "declares",
    "delivery_server",
    "describes",
    "empty_values",
    "failures",
    "finds_tools",
    "keeps_default_limit",
    "keeps_similar_key",
    "odd_names",
    "other_blocks",
    "passes_empty_cursor",
    "passes_empty_pages",
    "passes_empty_success",
    "passes_failures",
    "quiet_server",
    "reads_every_part",
    "recorded_shop",
    "refuses_unknown",
    "reports_from_any_page",
    "reports_missing",
    "result_prediction",
    "routes_calls",
    "sends_as_called",
    "sends_repeats",
    "separate_servers",
    "stops",
    "successes",
    "tracking_refused",
    "uses_every_step",
]


def warm_up() -> None:
    """MCP's SDK builds its schemas on first use. Grading has it done once for all."""
    server = MCPServer("warm-up", log_level=None)
    server.add_tool(lambda: "", name="tool")
    call_once(server, "tool", {})
