"""A server that lists its tools in pages, as large ones do. The SDK's `MCPServer` always gives them all at once."""

from itertools import accumulate
from typing import Any

from mcp import MCPError, types
from mcp.server import MCPServer, Server
from mcp.server.mcpserver.exceptions import ToolError


def in_pages(server: MCPServer, *sizes: int, first_cursor: str | None = None) -> Server[Any]:
    """server와 도구는 같고, 목록만 여러 페이지로 나누어 주는 서버를 만듭니다.

    sizes는 앞에서부터 페이지마다 담을 도구의 수입니다. 남은 도구는 마지막 페이지에 담습니다.
    first_cursor를 주면 첫 페이지의 next_cursor로 그 문자열을 씁니다.
    """
    if any(not isinstance(size, int) or size < 0 for size in sizes):
        raise ValueError(f"페이지의 크기는 0 이상의 정수로 적어 주세요. 예: in_pages(server, 2, 2). 받은 값: {sizes}")
    starts = [0, *accumulate(sizes)]
    cursors = [None, *(f"c{7919 * number:x}" for number in range(1, len(starts)))]  # opaque, as real ones are
    if first_cursor is not None and sizes:
        cursors[1] = first_cursor

    async def list_tools(context: object, params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        cursor = params.cursor if params else None
        if cursor not in cursors:
            raise MCPError(types.INVALID_PARAMS, f"Invalid cursor: {cursor!r}")
        page = cursors.index(cursor)
        tools = (await server.list_tools())[starts[page] :]
        if page == len(sizes):
            return types.ListToolsResult(tools=tools)
        return types.ListToolsResult(tools=tools[: sizes[page]], next_cursor=cursors[page + 1])

    async def call_tool(
        context: object, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        try:
            return await server.call_tool(params.name, params.arguments or {})
        except ToolError as error:
            return types.CallToolResult(content=[types.TextContent(type="text", text=str(error))], is_error=True)

    return Server(server.name, on_list_tools=list_tools, on_call_tool=call_tool)
