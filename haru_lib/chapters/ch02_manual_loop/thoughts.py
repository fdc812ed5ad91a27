"""The check that a loop sends the model's thoughts back with the rest of its message."""

from haru_lib.chapters.ch02_manual_loop.stage import KEEPS_ALL, Stage
from haru_lib.chat import manual_config, run_tool
from haru_lib.checks.core import Function, check, fail
from haru_lib.checks.runaway import limited_client, stopping
from haru_lib.checks.untidy import ThinkingModel
from haru_lib.model import Call


@check(KEEPS_ALL)
def keeps_thoughts(function: Function) -> None:
    model, tools = ThinkingModel(Call("get_order_status", {"order_id": "O000001"}), "답"), Stage([]).tools
    given = {"참고": "이 대본의 모델은 메시지마다 생각 조각(thought=True)을 함께 보냅니다."}
    with stopping(given):
        messages = function(limited_client(model), "질문", manual_config(tools), lambda call: run_tool(call, tools))
    for message in [*model.sent[-1], *messages]:
        if message.role == "model" and not any(part.thought for part in message.parts or []):
            fail("모델의 메시지에서 생각 조각이 빠졌습니다. 골라 담지 말고 통째로 붙이세요.", given, id="thought-lost")
