"""Checks that a loop over several servers keeps to `max_steps`."""

import inspect

from haru_lib.chapters.ch14_mcp.host_stage import HostStage, Servers, Target
from haru_lib.chapters.ch14_mcp.stage import staging
from haru_lib.checks.core import Details, Function, check, fail

_WITHIN_THE_LIMIT = "요청은 max_steps번까지만 보냅니다."


@check(_WITHIN_THE_LIMIT)
def uses_every_step(function: Function, servers: Servers, target: Target, *, max_steps: int) -> None:
    """The answer comes with the last request that is allowed."""
    stage = HostStage(servers, [[target]] * (max_steps - 1))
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
    stage = HostStage(servers, [[target]], repeat=True)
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
