"""The check that a loop sends the model's thoughts back with the rest of its message."""

from haru_lib.chapters.ch02_manual_loop.stage import KEEPS_ALL, Stage
from haru_lib.chat import manual_config, run_tool
from haru_lib.checks.core import Function, check
from haru_lib.checks.runaway import limited_client, stopping
from haru_lib.checks.untidy import THINKS, ThinkingModel, thoughts_kept
from haru_lib.model import Call


@check(KEEPS_ALL)
def keeps_thoughts(function: Function) -> None:
    model, tools = ThinkingModel(Call("get_order_status", {"order_id": "O000001"}), "답"), Stage([]).tools
    with stopping(THINKS):
        messages = function(limited_client(model), "질문", manual_config(tools), lambda call: run_tool(call, tools))
    thoughts_kept([*model.sent[-1], *messages])
