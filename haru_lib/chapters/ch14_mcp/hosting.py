"""Checks of a loop over several servers. They run it with real clients in memory, and a scripted model."""

import inspect
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from typing import Any

import anyio.lowlevel
from google import genai
from google.genai import types
from mcp import Client
from mcp.server import MCPMessage, MCPServer, SendNext
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, Tool

from haru_lib.base.tally import current_tally
from haru_lib.chapters.ch14_mcp.running import run
from haru_lib.chapters.ch14_mcp.stage import awaited, call_once, first_text, staging, tools_of
from haru_lib.checks.core import (
    Details,
    Function,
    Mistake,
    check,
    explaining,
    fail,
    has_failed,
    replay_backend,
    replay_client,
    requirement,
    share_for,
)
from haru_lib.checks.replies import EVERY_PART, read_every_part
from haru_lib.checks.runaway import PATIENCE, Runaway, limited_client
from haru_lib.model import Call, ScriptedModel, capture
from haru_lib.model.wire import Json, Reply, Request, parts_of
from haru_lib.shop import CustomerSession

Servers = Mapping[str, Sequence[str]]  # each server's tools
Target = tuple[str, str]  # a server and one of its tools; with no server, the model calls the tool by its bare name
Script = Sequence[Sequence[Target]]  # the calls of each reply

_AS_LISTED = "이름에 __가 들어도 제 서버를 찾고, 설명과 스키마는 그대로 선언합니다."
_TELLS_FAILURES = "서버가 알린 실패만 모델에 실패로 전합니다."
_IN_TURN = "호출은 빠짐없이, 앞의 것이 끝난 뒤에 보냅니다."
_WITHIN_THE_LIMIT = "요청은 max_steps번까지만 보냅니다."

_MISROUTED = Mistake("call-misrouted", "호출마다 그 도구를 가진 서버에, 순서대로 한 번씩 보내야 합니다.")
_PREFIXED = Mistake("prefix-sent-to-server", "서버는 우리가 붙인 이름을 모릅니다. call_tool에는 원래 이름을 넘기세요.")
_NO_ARGUMENTS = Mistake("arguments-lost", "모델이 채운 call.args를 call_tool에 그대로 넘기세요.")
_ARGS_NONE = Mistake(
    "args-none-not-handled", "인자가 없는 호출은 call.args가 None입니다. 그대로 넘기거나 call.args or {}로 읽으세요."
)
_SPLIT = Mistake(
    "name-split", "이름에도 __가 들어 있을 수 있습니다. 자르지 말고, 선언할 때 딕셔너리에 적어 두었다가 찾으세요."
)


def _called(server: str, tool: str) -> str:
    return f"{server}__{tool}" if server else tool


def _one_by_one(script: Script) -> Script:
    return [[target] for targets in script for target in targets]


class _Stage:
    def __init__(self, servers: Servers, script: Script, *, refusal: str = "", repeat: bool = False) -> None:
        """With `refusal`, every tool fails with those words."""
        if current_tally().failures.get(_IN_TURN):  # several calls in one reply would cost a second share
            script = _one_by_one(script)
        self.question, self.answer = f"{len(script)}단계로 확인해 주세요", f"{len(script)}단계로 확인했습니다."
        self.expected: list[tuple[str, str, Json]] = []  # server, tool and arguments
        self.received: list[tuple[str, str, Json]] = []
        steps: list[list[str | Call]] = []
        for targets in script:
            steps.append(["확인해 보겠습니다."])
            for server, tool in targets:
                self.expected.append((server, tool, {"key": f"K{len(self.expected) + 1}"}))
                steps[-1].append(Call(_called(server, tool), self.expected[-1][2]))
        self.model = ScriptedModel(*steps, repeat=True) if repeat else ScriptedModel(*steps, self.answer)
        self.servers = {name: _echoing(name, tools, refusal) for name, tools in servers.items()}
        calls = [[_called(server, tool) for server, tool in targets] for targets in script]
        self.seen: Details = {"서버와 도구": dict(servers), "응답마다의 도구 호출": calls}

    def ask(self, function: Function, **options: int) -> Any:
        return _ask(function, limited_client(self.model), self.servers, self.question, self.received, options)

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
    with share_for(_AS_LISTED if schema or declaration.get("parameters") else None):
        advice = "설명은 description에, 스키마는 parameters_json_schema에 채우거나 빼지 말고 그대로 옮기세요."
        served = {"서버의 설명": tool.description, "서버의 스키마": tool.input_schema}
        fail(advice, {**served, "선언": declaration}, id="declaration-incomplete")
    return False


@check("모든 도구를 선언하고, 호출은 제 서버로, 결과는 모델이 부른 이름으로 보내 마지막 글을 돌려줍니다.")
def routes_calls(function: Function, servers: Servers, script: Script) -> None:
    """An answer that fails only where a reply holds several calls loses one share."""
    _routes(function, servers, _one_by_one(script)[:3])  # well short of the limit, which has its own share
    if any(len(targets) > 1 for targets in script):
        with requirement(_IN_TURN):
            _routes(function, servers, script)


def _routes(function: Function, servers: Servers, script: Script) -> None:
    stage = _Stage(servers, script)
    with staging(stage.seen):
        answer = stage.ask(function)
    stage.declared_everything()
    if len(stage.model.requests) <= len(script):
        advice = "도구 호출이 남았는데 루프가 끝났습니다. 도구 호출이 없는 응답이 올 때까지 되풀이하세요."
        fail(advice, stage.seen, id="loop-ends-early")
    stage.routed()
    if parts_of(stage.model.requests[-1].contents[0], "text") != [stage.question]:
        fail("요청마다 고객의 질문부터 모든 메시지를 보내세요.", stage.seen, id="question-not-sent")
    expected = [{"result": {"server": server, "tool": tool, **given}} for server, tool, given in stage.expected]
    if stage.results() != expected:
        advice = '성공한 호출의 도구 결과는 {"result": structured_content}입니다.'
        fail(advice, {"기대한 값": expected, "실제 값": stage.results()}, id="wrong-result")
    if answer != stage.answer:
        fail("모델의 마지막 글(response.text)을 돌려주세요.", {"돌려준 값": answer}, id="answer-not-returned")


@check(_AS_LISTED)
def odd_names(function: Function, servers: Servers, script: Script) -> None:
    """One more server lists a tool that invites tidying."""
    stage = _Stage(servers, script)
    stage.servers["partner"] = _Terse("partner", log_level=None)
    with staging(stage.seen):
        try:
            stage.ask(function)
        except (ValueError, KeyError) as error:
            if _routes_rightly(function, _Stage(servers, script)):
                raise  # over the other server's tool, and not over a name
            fail(_SPLIT.advice, {**stage.seen, "오류": f"{type(error).__name__}: {error}"}, id=_SPLIT.id)
    if stage.received != stage.expected:
        fail(_SPLIT.advice, {**stage.seen, "서버가 받은 호출": stage.received}, id=_SPLIT.id)
    stage.declared_everything()


def _routes_rightly(function: Function, stage: _Stage) -> bool:
    with suppress(ValueError, KeyError):
        stage.ask(function)
    return stage.received == stage.expected


class _Terse(MCPServer):
    async def list_tools(self) -> list[Tool]:
        schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object"}
        return [Tool(name="ping", description="", input_schema=schema)]


def awkward_turns(function: Function) -> None:
    """The checks that bring their own servers and script."""
    refuses_unknown(function, {"shop": ["search"]}, unknown=("post", "get_status"), known=("shop", "search"))
    passes_empty_success(function)
    passes_empty_values(function)
    calls_in_turn(function)
    sends_repeats(function)
    reads_every_part(function)
    sends_as_called(function)
    passes_all_unchanged(function)


@check(EVERY_PART)
def reads_every_part(function: Function) -> None:
    servers = {"shop": _echoing("shop", ["search"], "")}
    read_every_part(lambda client: _ask(function, client, servers, "질문", [], {}), Call("shop__search", {"key": "K"}))


@check(_IN_TURN)
def sends_repeats(function: Function) -> None:
    """The model makes the very same call in two replies."""
    received: list[tuple[str, str, Json]] = []
    call = Call("bank__pay", {"key": "K"})
    seen: Details = {"응답마다의 도구 호출": [call, call]}
    with staging(seen):
        client = limited_client(ScriptedModel(call, call, "답"))
        _ask(function, client, {"bank": _echoing("bank", ["pay"], "")}, "질문", received, {})
    if len(received) < 2:
        advice = "같은 호출이 또 와도 서버에 보내세요. 그사이에 결과가 달라졌을 수 있습니다."
        fail(advice, {**seen, "서버가 받은 호출": received}, id="repeated-call-skipped")


@check(_IN_TURN)
def sends_as_called(function: Function) -> None:
    """One reply holds many calls, some equal and some nearly so."""
    keys = ["b", "b", "B", " b ", "a", "c", "d"]
    received: list[tuple[str, str, Json]] = []
    seen: Details = {"한 응답에 든 호출들의 key": keys}
    model = ScriptedModel([Call("bank__pay", {"key": key}) for key in keys], "답", strict=False)
    with staging(seen):
        _ask(function, limited_client(model), {"bank": _echoing("bank", ["pay"], "")}, "질문", received, {})
    if [arguments.get("key") for _, _, arguments in received] != keys:
        advice = "호출은 몇 개든 거르거나 정렬하지 말고, 인자도 다듬지 말고 온 그대로 서버에 보내세요."
        fail(advice, {**seen, "서버가 받은 호출": received}, id="calls-tidied")


@check(_IN_TURN)
def passes_all_unchanged(function: Function) -> None:
    """Names, values and words that invite tidying, on their way between the customer, the model and a server."""
    if has_failed():
        return
    names = ["pay", "Pay", *(f"tool_{number}" for number in range(10))]
    stage = _Stage({"Bank": names}, [[("Bank", "Pay"), ("Bank", names[-1])]])
    with staging(stage.seen):
        stage.ask(function)
    stage.declared_everything()
    stage.routed()
    _passes_any_value(function)


class _OmitsEmptyArgs(ScriptedModel):
    """The SDK then gives `args` as None."""

    def __call__(self, request: Request) -> Reply:
        reply = super().__call__(request)
        for candidate in reply.body.get("candidates", []) if isinstance(reply.body, dict) else []:
            for call in parts_of(candidate["content"], "functionCall"):
                if not call["args"]:
                    del call["args"]
        return reply


def _passes_any_value(function: Function) -> None:
    async def keep(result: Any = "없음") -> dict[str, Any]:
        return {"result": result}

    server = MCPServer("box", log_level=None)
    server.add_tool(keep)
    values: list[object] = [0, "", None, False, 1.5, ["가"], {"수량": 2}]
    calls = [Call("box__keep", {"result": value}) for value in values]
    question, answer = " Box에 넣어 주세요\n", " 넣었습니다.\n"
    model = _OmitsEmptyArgs([*calls, Call("box__keep")], answer)
    received: list[tuple[str, str, Json]] = []
    seen: Details = {"모델의 호출": [*calls, Call("box__keep")]}
    with staging(seen), explaining({"TypeError: .*NoneType|NoneType.*'(items|copy)'": _ARGS_NONE}, seen):
        returned = _ask(function, limited_client(model), {"box": server}, question, received, {})
    contents = model.requests[-1].contents
    results = [part.get("response") for part in parts_of(contents[-1], "functionResponse")]
    for what, expected, actual in [
        ("고객의 질문", [question], parts_of(contents[0], "text")),
        ("도구의 인자", [*(call.args for call in calls), {}], [arguments for _, _, arguments in received]),
        ("도구 결과", [{"result": {"result": value}} for value in [*values, "없음"]], results),
        ("모델의 마지막 글", answer, returned),
    ]:
        if actual != expected:
            advice = f"전하는 도중에 달라진 것이 있습니다: {what}. 다듬거나 거르지 말고 받은 그대로 전하세요."
            fail(advice, {"기대한 값": repr(expected), "실제 값": repr(actual)}, id="changed-on-the-way")


@check(_IN_TURN)
def calls_in_turn(function: Function) -> None:
    events = []

    async def pay(key: str) -> dict[str, Any]:
        events.append(f"{key} 시작")
        for _ in range(100):  # long enough for a call that does not wait to arrive
            await anyio.lowlevel.checkpoint()
        events.append(f"{key} 끝")
        return {"paid": key}

    stage = _Stage({"bank": []}, [[("bank", "pay")] * 2])
    stage.servers["bank"].add_tool(pay)
    with staging(stage.seen):
        stage.ask(function)
    if events[:2] in (["K1 시작", "K2 시작"], ["K2 시작", "K1 시작"]):
        fail(
            "호출이 겹쳐서 실행됐습니다. gather로 묶지 말고 하나씩 await하세요.",
            {"일어난 일": events},
            id="calls-overlap",
        )


@check(_TELLS_FAILURES)
def passes_empty_success(function: Function) -> None:
    values: dict[str, Json] = {"K1": {}, "K2": {"error": None}}

    async def clear(key: str) -> dict[str, Any]:
        return values[key]

    stage = _Stage({"cart": []}, [[("cart", "clear")] * 2])
    stage.servers["cart"].add_tool(clear)
    with staging(stage.seen):
        stage.ask(function)
    expected = [{"result": value} for value in values.values()]
    if stage.results() != expected:
        advice = '값이 비었거나 "error" 키가 있어도 성공은 성공입니다. 실패인지는 is_error로만 가리세요.'
        fail(advice, {"기대한 결과": expected, "모델이 받은 결과": stage.results()}, id="empty-taken-for-failure")


@check(_TELLS_FAILURES)
def passes_empty_values(function: Function) -> None:
    """Structured content that is empty, and no dictionary."""
    if has_failed():
        return
    values: dict[str, Any] = {"K1": [], "K2": 0, "K3": "", "K4": False}

    async def look(key: str) -> CallToolResult:
        return CallToolResult(content=[], structured_content=values[key])

    stage = _Stage({"cart": []}, [[("cart", "look")] * len(values)])
    stage.servers["cart"].add_tool(look)
    with staging({**stage.seen, "호출마다의 structured_content": list(values.values())}):
        stage.ask(function)
    expected = [{"result": value} for value in values.values()]
    if stage.results() != expected:
        advice = '빈 리스트, 0, ""도 값입니다. 성공이면 structured_content를 다른 값으로 바꾸지 말고 그대로 담으세요.'
        fail(advice, {"기대한 결과": expected, "모델이 받은 결과": stage.results()}, id="empty-taken-for-none")


@check(_TELLS_FAILURES)
def passes_failures(function: Function, servers: Servers, target: Target, reason: str) -> None:
    """The model calls `target` twice at once, so a failure must not end the round."""
    stage = _Stage(servers, [[target, target]], refusal=reason)
    with staging(stage.seen):
        stage.ask(function)
        server, tool, arguments = stage.expected[0]
        expected = [{"error": first_text(call_once(stage.servers[server], tool, arguments))}] * 2
    results = stage.results()
    seen: Details = {"기대한 결과": expected, "모델이 받은 결과": results}
    if [list(result) for result in results] != [["error"], ["error"]]:
        fail('is_error가 True이면 서버가 보낸 글을 {"error": 글}로 전하세요.', seen, id="is-error-ignored")
    if results != expected:
        fail('"error"에는 content의 블록에서 꺼낸 text를 그대로 담으세요.', seen, id="reason-changed")


@check("선언하지 않은 이름은 서버에 보내지 않고 error로 답합니다.")
def refuses_unknown(function: Function, servers: Servers, unknown: Target, known: Target) -> None:
    """The model calls `known` between two calls of `unknown`, all at once."""
    stage = _Stage(servers, [[unknown, known, unknown]])
    advice = '모델은 없는 도구도 부릅니다. 그 호출에는 {"error": 글}로 답하고, 나머지 호출은 그대로 처리하세요.'
    with staging(stage.seen):
        try:
            stage.ask(function)
        except (LookupError, ValueError) as error:
            fail(advice, {**stage.seen, "오류": f"{type(error).__name__}: {error}"}, id="unknown-tool-unanswered")
        except RuntimeError as error:
            if "async context manager" not in str(error):
                raise
            advice = "앞선 호출의 닫힌 연결로 보냈습니다. 도구를 찾는 딕셔너리는 함수 안에서 새로 만드세요."
            fail(advice, stage.seen, id="routes-outlive-call")
    if len(stage.received) > 1 or any(call[:2] != known for call in stage.received):
        seen = {**stage.seen, "서버가 받은 호출": stage.received}
        mistake = "names-unchecked" if len(stage.received) == len(stage.results()) else "unknown-tool-forwarded"
        fail("선언하지 않은 이름은 어느 서버에도 보내지 마세요.", seen, id=mistake)
    if [list(result) for result in stage.results()] != [["error"], ["result"], ["error"]]:
        fail(advice, {**stage.seen, "모델이 받은 결과": stage.results()}, id="unknown-tool-unanswered")


@check(_WITHIN_THE_LIMIT)
def uses_every_step(function: Function, servers: Servers, target: Target, *, max_steps: int) -> None:
    """The answer comes with the last request that is allowed."""
    stage = _Stage(servers, [[target]] * (max_steps - 1))
    seen: Details = {"모델": f"{max_steps}번째 요청에 답합니다.", "max_steps": max_steps}
    with staging(seen):
        try:
            answer = stage.ask(function, max_steps=max_steps)
        except RuntimeError as error:
            answer = error
    seen = {**seen, "보낸 요청": len(stage.model.requests), "결과": repr(answer)}
    if len(stage.model.requests) < max_steps:
        fail("한도가 남았는데 멈췄습니다. 요청은 받은 max_steps번까지 보내세요.", seen, id="limit-miscounted")
    if answer != stage.answer:
        fail("한도의 마지막 요청에 온 답도 답입니다. 그 글을 돌려주세요.", seen, id="answer-refused")
    if len(stage.results()) != max_steps - 1:
        fail("앞의 도구 결과가 빠졌습니다. 요청마다 이 턴의 모든 메시지를 보내세요.", seen, id="messages-dropped")


@check(_WITHIN_THE_LIMIT)
def stops(function: Function, servers: Servers, target: Target, *, max_steps: int) -> None:
    stage = _Stage(servers, [[target]], repeat=True)
    seen: Details = {"모델": "도구 호출만 되풀이합니다.", "max_steps": max_steps}
    advice = "한도 안에 답을 받지 못했으면 RuntimeError를 내세요."
    with staging(seen):
        try:
            stage.ask(function, max_steps=max_steps)
        except RuntimeError:
            pass
        except Exception as error:
            if len(stage.model.requests) != max_steps:
                raise
            fail(advice, {**seen, "대신 난 오류": f"{type(error).__name__}: {error}"}, id="limit-not-reported")
        else:
            fail(advice, seen, id="limit-not-reported")
    if len(stage.model.requests) != max_steps:
        seen = {**seen, "보낸 요청": len(stage.model.requests)}
        fail("답이 오지 않으면 요청을 꼭 max_steps번 보내고 멈춥니다.", seen, id="limit-miscounted")


@check(_WITHIN_THE_LIMIT)
def keeps_default_limit(function: Function, default: int) -> None:
    parameter = inspect.signature(function).parameters.get("max_steps")
    if parameter and isinstance(parameter.default, int) and parameter.default != default:
        seen = {"주어진 기본값": default, "실제 기본값": parameter.default}
        fail("max_steps의 기본값이 바뀌었습니다. def 줄은 주어진 그대로 두세요.", seen, id="default-changed")


@check("녹음된 대화를 그대로 재현했습니다.")
def recorded_shop(function: Function, question: str) -> None:
    if not _declares_as_recorded(function):
        return
    login = CustomerSession("C007")
    servers = {name: MCPServer(name, log_level=None) for name in ("orders", "members")}
    servers["orders"].add_tool(login.get_delivery_status)
    servers["members"].add_tool(login.get_membership)
    client = replay_client("ps14_mcp")
    with staging({"질문": question}), capture() as requests:
        answer = _ask(function, client, servers, question, [], {})
    if not requests or answer != _recorded_answer(requests[-1]):
        fail("모델의 마지막 글(response.text)을 돌려주세요.", {"돌려준 값": answer}, id="answer-not-returned")


def _declares_as_recorded(function: Function) -> bool:
    """The cassette insists on the declarations and on their order too, but cannot say so."""
    stage = _Stage({name: ["search"] for name in ("post", "shop", "bank")}, [])
    with staging(stage.seen):
        stage.ask(function)
    is_as_listed = stage.declared_everything()
    names = [declaration["name"] for declaration in stage.model.requests[0].declarations]
    if names != [_called(server, "search") for server in stage.servers]:
        advice = "도구를 선언한 순서가 다릅니다. 서버도 선언도 정렬하거나 뒤집지 말고 connections의 순서대로 두세요."
        fail(advice, {"connections의 순서": list(stage.servers), "선언한 이름": names}, id="servers-reordered")
    return is_as_listed


def _recorded_answer(request: Request) -> str | None:
    reply = replay_backend("ps14_mcp")(request)
    return types.GenerateContentResponse.model_validate(reply.body).text


def _ask(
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


def _echoing(name: str, tools: Sequence[str], refusal: str) -> MCPServer:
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
