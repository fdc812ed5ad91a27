"""Checks that a loop over several servers passes every call on, in turn and unchanged."""

from typing import Any

import anyio.lowlevel
from mcp.server import MCPServer

from haru_lib.chapters.ch14_mcp.host_stage import IN_TURN, HostStage, ask_through, echoing
from haru_lib.chapters.ch14_mcp.stage import staging
from haru_lib.checks.core import Details, Function, Mistake, check, explaining, fail, has_failed
from haru_lib.checks.replies import EVERY_PART, read_every_part
from haru_lib.checks.runaway import limited_client
from haru_lib.model import Call, ScriptedModel
from haru_lib.model.wire import Json, Reply, Request, parts_of

_ARGS_NONE = Mistake(
    "args-none-not-handled", "인자가 없는 호출은 call.args가 None입니다. 그대로 넘기거나 call.args or {}로 읽으세요."
)


@check(EVERY_PART)
def reads_every_part(function: Function) -> None:
    servers = {"shop": echoing("shop", ["search"], "")}
    read_every_part(
        lambda client: ask_through(function, client, servers, "질문", [], {}), Call("shop__search", {"key": "K"})
    )


@check(IN_TURN)
def sends_repeats(function: Function) -> None:
    """The model makes the very same call in two replies."""
    received: list[tuple[str, str, Json]] = []
    call = Call("bank__pay", {"key": "K"})
    seen: Details = {"응답마다의 도구 호출": [call, call]}
    with staging(seen):
        client = limited_client(ScriptedModel(call, call, "답"))
        ask_through(function, client, {"bank": echoing("bank", ["pay"], "")}, "질문", received, {})
    if len(received) < 2:
        advice = "같은 호출이 또 와도 서버에 보내세요. 그사이에 결과가 달라졌을 수 있습니다."
        fail(advice, {**seen, "서버가 받은 호출": received}, id="repeated-call-skipped")


@check(IN_TURN)
def sends_as_called(function: Function) -> None:
    """One reply holds many calls, some equal and some nearly so."""
    keys = ["b", "b", "B", " b ", "a", "c", "d"]
    received: list[tuple[str, str, Json]] = []
    seen: Details = {"한 응답에 든 호출들의 key": keys}
    model = ScriptedModel([Call("bank__pay", {"key": key}) for key in keys], "답", strict=False)
    with staging(seen):
        ask_through(function, limited_client(model), {"bank": echoing("bank", ["pay"], "")}, "질문", received, {})
    if [arguments.get("key") for _, _, arguments in received] != keys:
        advice = "호출은 몇 개든 거르거나 정렬하지 말고, 인자도 다듬지 말고 온 그대로 서버에 보내세요."
        fail(advice, {**seen, "서버가 받은 호출": received}, id="calls-tidied")


@check(IN_TURN)
def passes_all_unchanged(function: Function) -> None:
    """Names, values and words that invite tidying, on their way between the customer, the model and a server."""
    if has_failed():
        return
    names = ["pay", "Pay", *(f"tool_{number}" for number in range(10))]
    stage = HostStage({"Bank": names}, [[("Bank", "Pay"), ("Bank", names[-1])]])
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
        returned = ask_through(function, limited_client(model), {"box": server}, question, received, {})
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


@check(IN_TURN)
def calls_in_turn(function: Function) -> None:
    events = []

    async def pay(key: str) -> dict[str, Any]:
        events.append(f"{key} 시작")
        for _ in range(100):  # long enough for a call that does not wait to arrive
            await anyio.lowlevel.checkpoint()
        events.append(f"{key} 끝")
        return {"paid": key}

    stage = HostStage({"bank": []}, [[("bank", "pay")] * 2])
    stage.servers["bank"].add_tool(pay)
    with staging(stage.seen):
        stage.ask(function)
    if events[:2] in (["K1 시작", "K2 시작"], ["K2 시작", "K1 시작"]):
        fail(
            "호출이 겹쳐서 실행됐습니다. gather로 묶지 말고 하나씩 await하세요.",
            {"일어난 일": events},
            id="calls-overlap",
        )
