"""Checks that a loop over several servers tells the model of failures, and only of those."""

from typing import Any

from mcp.types import CallToolResult

from haru_lib.chapters.ch14_mcp.host_stage import HostStage, Servers, Target
from haru_lib.chapters.ch14_mcp.stage import call_once, first_text, staging
from haru_lib.checks.core import Details, Function, check, fail, has_failed
from haru_lib.model.wire import Json

_TELLS_FAILURES = "서버가 알린 실패만 모델에 실패로 전합니다."


@check(_TELLS_FAILURES)
def passes_empty_success(function: Function) -> None:
    values: dict[str, Json] = {"K1": {}, "K2": {"error": None}}

    async def clear(key: str) -> dict[str, Any]:
        return values[key]

    stage = HostStage({"cart": []}, [[("cart", "clear")] * 2])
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

    stage = HostStage({"cart": []}, [[("cart", "look")] * len(values)])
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
    stage = HostStage(servers, [[target, target]], refusal=reason)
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
    stage = HostStage(servers, [[unknown, known, unknown]])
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
