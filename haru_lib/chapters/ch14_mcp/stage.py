"""What the checks of chapter 14 share: they are plain functions, which run a student's coroutines and servers."""

import inspect
import json
import logging
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import FrameType
from typing import Any

from mcp import Client
from mcp.server import MCPServer
from mcp.types import CallToolResult, TextContent, Tool

from haru_lib.base.equality import vetted
from haru_lib.chapters.ch14_mcp.logs import mcp_log
from haru_lib.chapters.ch14_mcp.running import run
from haru_lib.checks.core import CheckFailed, Details, Function, Mistake, fail
from haru_lib.checks.mistake import mistake_in
from haru_lib.checks.runaway import Runaway, stopping

MOST_LINES = 200_000  # of a student's own code in one run; a right answer takes a few hundred

_NOTHING_TO_AWAIT = Mistake("nothing-to-await", "코루틴이 아닌 것에 await를 붙였습니다. 오류가 난 줄을 보세요.")
_OLD_NAME = Mistake("camel-case-attribute", "속성 이름은 input_schema, next_cursor, is_error처럼 밑줄로 잇습니다.")
_FROM_THE_LESSON = Mistake(
    "lesson-function-used", "수업 노트북의 함수는 여기에 없습니다. 필요한 부분을 답 셀에 직접 쓰세요."
)
_AS_A_KEY = Mistake("attribute-taken-for-key", 'MCP의 객체는 딕셔너리가 아닙니다. ["이름"] 대신 .이름으로 꺼내세요.')
_KEYS_ONLY = Mistake(
    "connections-without-items",
    "딕셔너리를 그냥 돌면 키만 나옵니다. 이름과 연결은 connections.items()로 함께 받으세요.",
)
_GENERAL_IDS = ("raised-", "request-", "tool-declared-twice")  # of advice that `_SLIPS` may improve on
# By a sign in the error.
_SLIPS = {
    "'coroutine' object": Mistake("await-missing", "await를 빠뜨렸습니다. 결과가 아니라 코루틴을 쓰고 있습니다."),
    "in 'await' expression": _NOTHING_TO_AWAIT,
    "can't be awaited": _NOTHING_TO_AWAIT,
    "from a running event loop": Mistake("loop-inside-loop", "async def 안에서는 asyncio.run 대신 await를 쓰세요."),
    "already entered": Mistake("client-reopened", "받은 연결은 이미 열려 있습니다. async with 없이 바로 쓰세요."),
    "decorator was used incorrectly": Mistake("decorator-not-called", "@server.tool()처럼 괄호를 붙이세요."),
    "list_tools() takes": Mistake("cursor-not-named", "커서는 list_tools(cursor=...)처럼 이름을 붙여 넘기세요."),
    "Already running asyncio": Mistake("server-started", "server.run()은 부르지 말고 서버를 돌려주기만 하세요."),
    "'tuple' object has no attribute 'name'": Mistake(
        "page-taken-for-list", "list_tools가 주는 것은 페이지입니다. 도구의 리스트는 그 안의 tools에 있습니다."
    ),
    "functionResponse.id": Mistake("result-mismatched", "도구 결과에 call의 id도 적으세요."),
    "Invalid cursor": Mistake("cursor-made-up", "커서는 앞 페이지의 next_cursor를 받은 그대로 넘기세요."),
    "Duplicate function declaration": Mistake(
        "names-collide", "같은 이름을 두 번 선언해서 모델이 거절했습니다. 도구 이름 앞에 서버 이름을 붙이세요."
    ),
    "'ImageContent' object has no attribute 'text'": Mistake(
        "block-taken-for-text", '글이 아닌 블록에는 text가 없습니다. block.type이 "text"인지 먼저 보세요.'
    ),
    "write() takes": Mistake(
        "write-taken-for-print",
        "write는 문자열 하나만 받습니다. sys.stderr.write(글)이나 print(..., file=sys.stderr)로 쓰세요.",
    ),
    "'str' object has no attribute 'write'": Mistake("stream-in-quotes", "file=sys.stderr는 따옴표 없이 적으세요."),
    "KeyError: '$schema'": Mistake(
        "schema-keyword-assumed", '"$schema"가 없는 스키마도 있습니다. 그 키가 있을 때만 빼세요.'
    ),
    "expected str instance, list found": Mistake(
        "list-among-texts",
        'join에 넘긴 리스트 안에 리스트가 있습니다. 대괄호도 글자이니 f"[{block.type}]"처럼 문자열로 만드세요.',
    ),
    "expected str instance, TextContent found": Mistake(
        "block-taken-for-string", "블록은 문자열이 아닙니다. 글 블록의 글은 block.text에 있습니다."
    ),
    " in connections:": _KEYS_ONLY,
    "'str' object has no attribute 'list_tools'": _KEYS_ONLY,
    **{f"{name}' object is not subscriptable": _AS_A_KEY for name in ("Content", "Tool", "ToolResult", "ToolsResult")},
    **{f"attribute '{name}'": _OLD_NAME for name in ("inputSchema", "nextCursor", "isError", "structuredContent")},
    **{f"name '{name}' is not defined": _FROM_THE_LESSON for name in ("list_all", "forward", "mcp_loop")},
}


@contextmanager
def staging(details: Details) -> Iterator[list[str]]:
    """Around a student's code: its errors and endless loops become advice. Gives what MCP's SDK logs meanwhile."""
    try:
        with stopping(details), _keeping_log_settings(), _counting_lines(), mcp_log() as logged:
            yield logged
    except CheckFailed as failure:
        rest = str(failure).partition("\n")[2]
        if failure.misconception.startswith(_GENERAL_IDS) and (mistake := slip_in(rest)):
            fail(f"{mistake.advice}\n{rest}", id=mistake.id)
        raise


def slip_in(error: str, known: Mapping[str, Mistake] = _SLIPS) -> Mistake | None:
    """The mistake of the first sign that the text of an error, or a server's log, holds."""
    return mistake_in(error, known)


async def awaited(returned: Any) -> Any:
    """The result of a student's coroutine."""
    if not inspect.isawaitable(returned):
        fail("안에서 await를 쓰는 함수입니다. def 앞의 async를 그대로 두세요.", id="not-async")
    return vetted(await returned)


def server_from(make: Function, customer_id: str) -> MCPServer:
    server = make(customer_id)
    if not isinstance(server, MCPServer):
        advice = "MCPServer 객체를 돌려주세요. return server는 도구 함수의 바깥, 맨 끝에 둡니다."
        fail(advice, {"돌려준 값": repr(server)}, id="server-not-returned")
    return server


def tools_of(server: MCPServer) -> dict[str, Tool]:
    return {tool.name: tool for tool in run(server.list_tools)}


def call_once(server: MCPServer, name: str, arguments: Mapping[str, object]) -> CallToolResult:
    async def main() -> CallToolResult:
        async with Client(server, validate_tool_results=False) as client:
            return await client.call_tool(name, dict(arguments))

    return run(main)


def first_text(result: CallToolResult) -> str:
    return next((block.text for block in result.content if isinstance(block, TextContent)), "")


def hides_its_reason(result: CallToolResult, name: str) -> bool:
    return result.is_error and first_text(result) == f"Error executing tool {name}"


def value_in(result: CallToolResult) -> object:
    """What the tool returned. A dictionary comes as JSON text, whatever the tool's return annotation."""
    try:
        return json.loads(first_text(result))
    except ValueError:
        return first_text(result)


@contextmanager
def _keeping_log_settings() -> Iterator[None]:
    """`MCPServer()` turns on INFO logs for the whole process. Each later request would then print a red line."""
    root = logging.getLogger()
    level, handlers = root.level, list(root.handlers)
    try:
        yield
    finally:
        root.setLevel(level)
        root.handlers = handlers


@contextmanager
def _counting_lines() -> Iterator[None]:
    """The Stop button reaches only the main thread, so an endless loop in a new one has to be stopped from within."""
    lines = 0

    def count(frame: FrameType, event: str, argument: object) -> Any:
        nonlocal lines
        if frame.f_globals.get("__name__") != "__main__":
            return None
        lines += 1
        if lines > MOST_LINES:
            raise Runaway("반복문이 끝나지 않습니다. 조건에 쓰는 값을 반복문 안에서 새로 받고 있는지 확인하세요.")
        return count

    before = threading.gettrace()
    threading.settrace(count)
    try:
        yield
    finally:
        threading.settrace(before)
