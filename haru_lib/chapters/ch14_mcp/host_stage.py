"""Where a student's loop over several servers is run: real clients in memory, and a scripted model."""

from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from typing import Any

from google import genai
from mcp import Client
from mcp.server import MCPMessage, MCPServer, SendNext
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import Tool

from haru_lib.base.tally import current_tally
from haru_lib.chapters.ch14_mcp.running import run
from haru_lib.chapters.ch14_mcp.stage import awaited, tools_of
from haru_lib.checks.core import Details, Function, Mistake, fail, share_for
from haru_lib.checks.runaway import PATIENCE, Runaway, limited_client
from haru_lib.model import Call, ScriptedModel
from haru_lib.model.wire import Json, parts_of

Servers = Mapping[str, Sequence[str]]  # each server's tools
Target = tuple[str, str]  # a server and one of its tools; with no server, the model calls the tool by its bare name
Script = Sequence[Sequence[Target]]  # the calls of each reply

AS_LISTED = "이름에 __가 들어도 제 서버를 찾고, 설명과 스키마는 그대로 선언합니다."
IN_TURN = "호출은 빠짐없이, 앞의 것이 끝난 뒤에 보냅니다."

_MISROUTED = Mistake("call-misrouted", "호출마다 그 도구를 가진 서버에, 순서대로 한 번씩 보내야 합니다.")
_PREFIXED = Mistake("prefix-sent-to-server", "서버는 우리가 붙인 이름을 모릅니다. call_tool에는 원래 이름을 넘기세요.")
_NO_ARGUMENTS = Mistake("arguments-lost", "모델이 채운 call.args를 call_tool에 그대로 넘기세요.")


def declared_name(server: str, tool: str) -> str:
    return f"{server}__{tool}" if server else tool


def one_by_one(script: Script) -> Script:
    return [[target] for targets in script for target in targets]


class HostStage:
    def __init__(self, servers: Servers, script: Script, *, refusal: str = "", repeat: bool = False) -> None:
        """With `refusal`, every tool fails with those words."""
        if current_tally().failures.get(IN_TURN):  # several calls in one reply would cost a second share
            script = one_by_one(script)
        self.question, self.answer = f"{len(script)}단계로 확인해 주세요", f"{len(script)}단계로 확인했습니다."
        self.expected: list[tuple[str, str, Json]] = []  # server, tool and arguments
        self.received: list[tuple[str, str, Json]] = []
        steps: list[list[str | Call]] = []
        for targets in script:
            steps.append(["확인해 보겠습니다."])
            for server, tool in targets:
                self.expected.append((server, tool, {"key": f"K{len(self.expected) + 1}"}))
                steps[-1].append(Call(declared_name(server, tool), self.expected[-1][2]))
        self.model = ScriptedModel(*steps, repeat=True) if repeat else ScriptedModel(*steps, self.answer)
        self.servers = {name: echoing(name, tools, refusal) for name, tools in servers.items()}
        calls = [[declared_name(server, tool) for server, tool in targets] for targets in script]
        self.seen: Details = {"서버와 도구": dict(servers), "응답마다의 도구 호출": calls}

    def ask(self, function: Function, **options: int) -> Any:
        return ask_through(function, limited_client(self.model), self.servers, self.question, self.received, options)

    def results(self) -> list[Json]:
        """The responses that the model was last sent."""
        contents = self.model.requests[-1].contents if self.model.requests else []
        return [part.get("response", {}) for content in contents for part in parts_of(content, "functionResponse")]

    def declared_everything(self) -> bool:
        """Whether each tool is also declared just as its server lists it. If not, that has cost a share."""
        if not self.model.requests:
            fail("모델에 요청을 보내지 않았습니다. await send(...)로 보내세요.", id="no-request")
        tools = {f"{name}__{key}": tool for name, it in self.servers.items() for key, tool in tools_of(it).items()}
        as_listed = []
        for request in self.model.requests:
            names = [declaration["name"] for declaration in request.declarations]
            if sorted(names) != sorted(tools):
                advice = "요청마다 모든 서버의 모든 도구를 서버__도구 꼴의 이름으로 선언하세요."
                fail(advice, {"기대한 이름": list(tools), "선언한 이름": names}, id="tools-not-declared")
            as_listed += [_declared_as_listed(it, tools[it["name"]]) for it in request.declarations]
        return all(as_listed)

    def routed(self) -> None:
        if self.received == self.expected:
            return
        mistake = _MISROUTED
        if [it[:2] for it in self.received] == [it[:2] for it in self.expected]:
            mistake = _NO_ARGUMENTS
        elif any(tool.startswith(f"{server}__") for server, tool, _ in self.received):
            mistake = _PREFIXED
        fail(mistake.advice, {"기대한 호출": self.expected, "서버가 받은 호출": self.received}, id=mistake.id)


def _declared_as_listed(declaration: Json, tool: Tool) -> bool:
    """With no schema at all, a model could not call the tool, so that is more than a share."""
    schema = declaration.get("parametersJsonSchema")
    if (declaration.get("description"), schema) == (tool.description, tool.input_schema):
        return True
    with share_for(AS_LISTED if schema or declaration.get("parameters") else None):
        advice = "설명은 description에, 스키마는 parameters_json_schema에 채우거나 빼지 말고 그대로 옮기세요."
        served = {"서버의 설명": tool.description, "서버의 스키마": tool.input_schema}
        fail(advice, {**served, "선언": declaration}, id="declaration-incomplete")
    return False


def ask_through(
    function: Function,
    client: genai.Client,
    servers: Mapping[str, MCPServer],
    question: str,
    received: list[tuple[str, str, Json]],
    options: Mapping[str, int],
) -> Any:
    """Run the student's loop with every server connected. Each call that goes to one is added to `received`."""

    def connect(name: str) -> Client:
        async def note(message: MCPMessage[Any], call_next: SendNext) -> dict[str, Any]:
            if message.method == "tools/call":
                received.append((name, message.params["name"], message.params.get("arguments") or {}))
            if len(received) > PATIENCE:
                raise Runaway(
                    "새 요청 없이 도구만 계속 부릅니다. send는 반복문 안에 두세요.", id="request-outside-loop"
                )
            return await call_next(message)

        return Client(servers[name], middleware=[note], validate_tool_results=False)

    async def main() -> Any:
        async with AsyncExitStack() as stack:
            connections = {name: await stack.enter_async_context(connect(name)) for name in servers}
            return await awaited(function(client, connections, question, **options))

    return run(main)


def echoing(name: str, tools: Sequence[str], refusal: str) -> MCPServer:
    """Its tools answer with who they are, and what they were given."""

    def echo_of(tool: str) -> Function:
        async def echo(key: str) -> dict[str, Any]:
            if refusal:
                raise ToolError(refusal)
            return {"server": name, "tool": tool, "key": key}

        return echo

    server = MCPServer(name, log_level=None)
    for tool in tools:
        server.add_tool(echo_of(tool), name=tool, description=f"{name} 서버의 {tool} 도구입니다.")
    return server
