"""Checks that a loop over several servers declares every tool, and routes each call to its server."""

from contextlib import suppress

from google.genai import types
from mcp.server import MCPServer
from mcp.types import Tool

from haru_lib.chapters.ch14_mcp.host_calls import (
    calls_in_turn,
    passes_all_unchanged,
    reads_every_part,
    sends_as_called,
    sends_repeats,
)
from haru_lib.chapters.ch14_mcp.host_failures import passes_empty_success, passes_empty_values, refuses_unknown
from haru_lib.chapters.ch14_mcp.host_stage import (
    AS_LISTED,
    IN_TURN,
    HostStage,
    Script,
    Servers,
    ask_through,
    declared_name,
    one_by_one,
)
from haru_lib.chapters.ch14_mcp.stage import staging
from haru_lib.checks.core import Function, Mistake, check, fail, replay_backend, replay_client, requirement
from haru_lib.model import capture
from haru_lib.model.wire import Request, parts_of
from haru_lib.shop import CustomerSession

_SPLIT = Mistake(
    "name-split", "이름에도 __가 들어 있을 수 있습니다. 자르지 말고, 선언할 때 딕셔너리에 적어 두었다가 찾으세요."
)


@check("모든 도구를 선언하고, 호출은 제 서버로, 결과는 모델이 부른 이름으로 보내 마지막 글을 돌려줍니다.")
def routes_calls(function: Function, servers: Servers, script: Script) -> None:
    """An answer that fails only where a reply holds several calls loses one share."""
    _routes(function, servers, one_by_one(script)[:3])  # well short of the limit, which has its own share
    if any(len(targets) > 1 for targets in script):
        with requirement(IN_TURN):
            _routes(function, servers, script)


def _routes(function: Function, servers: Servers, script: Script) -> None:
    stage = HostStage(servers, script)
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


@check(AS_LISTED)
def odd_names(function: Function, servers: Servers, script: Script) -> None:
    """One more server lists a tool that invites tidying."""
    stage = HostStage(servers, script)
    stage.servers["partner"] = _Terse("partner", log_level=None)
    with staging(stage.seen):
        try:
            stage.ask(function)
        except (ValueError, KeyError) as error:
            if _routes_rightly(function, HostStage(servers, script)):
                raise  # over the other server's tool, and not over a name
            fail(_SPLIT.advice, {**stage.seen, "오류": f"{type(error).__name__}: {error}"}, id=_SPLIT.id)
    if stage.received != stage.expected:
        fail(_SPLIT.advice, {**stage.seen, "서버가 받은 호출": stage.received}, id=_SPLIT.id)
    stage.declared_everything()


def _routes_rightly(function: Function, stage: HostStage) -> bool:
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
        answer = ask_through(function, client, servers, question, [], {})
    if not requests or answer != _recorded_answer(requests[-1]):
        fail("모델의 마지막 글(response.text)을 돌려주세요.", {"돌려준 값": answer}, id="answer-not-returned")


def _declares_as_recorded(function: Function) -> bool:
    """The cassette insists on the declarations and on their order too, but cannot say so."""
    stage = HostStage({name: ["search"] for name in ("post", "shop", "bank")}, [])
    with staging(stage.seen):
        stage.ask(function)
    is_as_listed = stage.declared_everything()
    names = [declaration["name"] for declaration in stage.model.requests[0].declarations]
    if names != [declared_name(server, "search") for server in stage.servers]:
        advice = "도구를 선언한 순서가 다릅니다. 서버도 선언도 정렬하거나 뒤집지 말고 connections의 순서대로 두세요."
        fail(advice, {"connections의 순서": list(stage.servers), "선언한 이름": names}, id="servers-reordered")
    return is_as_listed


def _recorded_answer(request: Request) -> str | None:
    reply = replay_backend("ps14_mcp")(request)
    return types.GenerateContentResponse.model_validate(reply.body).text
