"""Checks that a loop sends the model's thoughts and signatures back with the rest of its message."""

from haru_lib.chapters.ch02_manual_loop.stage import KEEPS_ALL, Stage
from haru_lib.chat import manual_config, run_tool
from haru_lib.checks.core import Function, check, fail
from haru_lib.checks.runaway import limited_client, stopping
from haru_lib.checks.untidy import THINKS, ThinkingModel, thoughts_kept
from haru_lib.model import Call, ScriptedModel
from haru_lib.model.wire import Reply, Request

_BLANK = {"text": "", "thoughtSignature": "/3NpZ25lZA=="}


@check(KEEPS_ALL)
def keeps_thoughts(function: Function) -> None:
    model, tools = ThinkingModel(Call("get_order_status", {"order_id": "O000001"}), "답"), Stage([]).tools
    with stopping(THINKS):
        messages = function(limited_client(model), "질문", manual_config(tools), lambda call: run_tool(call, tools))
    thoughts_kept([*model.sent[-1], *messages])


class _SigningModel(ScriptedModel):
    """Each of its messages closes with a part that holds a signature and no text."""

    def __call__(self, request: Request) -> Reply:
        reply = super().__call__(request)
        if isinstance(reply.body, dict) and "candidates" in reply.body:
            reply.body["candidates"][0]["content"]["parts"].append(dict(_BLANK))
        return reply


@check(KEEPS_ALL)
def keeps_blank_parts(function: Function) -> None:
    model, tools = _SigningModel(Call("get_order_status", {"order_id": "O000001"}), "답"), Stage([]).tools
    given = {"참고": "이 대본의 모델은 메시지 끝에 글이 비고 서명만 든 조각을 함께 보냅니다."}
    with stopping(given):
        messages = function(limited_client(model), "질문", manual_config(tools), lambda call: run_tool(call, tools))
    for message in [*model.sent[-1], *messages]:
        if message.role == "model" and not any(part.text == "" for part in message.parts or []):
            fail(
                "모델의 메시지에서 글이 빈 조각이 빠졌습니다. 골라 담지 말고 통째로 붙이세요.",
                given,
                id="blank-part-lost",
            )
