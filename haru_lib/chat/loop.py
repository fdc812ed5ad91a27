"""The tool loop: ask the model, run the tools that it asks for, send the results, until it answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from google import genai
from google.genai import types
from pydantic_core import to_jsonable_python

from haru_lib.chat.prompt import SYSTEM, manual_config, user_message
from haru_lib.chat.reply import EmptyReply, TurnFailed, model_message
from haru_lib.chat.stream import Listener, gather
from haru_lib.chat.tools import Tool, call_tool, name_of
from haru_lib.chat.usage import Usage
from haru_lib.model import GEMINI_MODEL

__all__ = ["MAX_STEPS", "EmptyReply", "StepLimit", "Turn", "TurnFailed", "model_message", "run_tool", "run_turn"]

MAX_STEPS = 8


class StepLimit(TurnFailed):
    pass


@dataclass(frozen=True)
class Turn:
    messages: list[types.Content]  # the question, any calls and results, the answer
    answer: str
    usage: Usage


def run_turn(
    client: genai.Client,
    history: Sequence[types.Content],
    question: str,
    tools: Sequence[Tool],
    *,
    max_steps: int = MAX_STEPS,
    system: str = SYSTEM,
    on_part: Listener | None = None,
) -> Turn:
    """Carry one question through to its answer, in at most `max_steps` requests. `history` is left as it is.

    With `on_part` the replies are streamed, and it is shown each piece of text, tool call and tool result as it comes.
    """
    config = manual_config(tools, system)
    messages = [user_message(question)]
    responses = []
    for step in range(1, max_steps + 1):
        response = _request(client, [*history, *messages], config, on_part)
        responses.append(response)
        messages.append(model_message(response))  # with its signature; raises if it is empty or was cut off
        if not response.function_calls:
            return Turn(messages, response.text or "", Usage.of(responses))
        if step < max_steps:  # never run a tool whose result the model will not see
            results = [run_tool(call, tools) for call in response.function_calls]
            messages.append(types.Content(role="user", parts=results))
            if on_part:
                for result in results:
                    on_part(result)
    raise StepLimit(f"모델이 요청 {max_steps}번 안에 답하지 않고 도구 호출만 되풀이해서 멈췄습니다.")


def _request(
    client: genai.Client, messages: list[types.Content], config: types.GenerateContentConfig, on_part: Listener | None
) -> types.GenerateContentResponse:
    # The request is the same, but the SDK checks plain dicts twice as fast as its own objects.
    contents: list[Any] = [m.model_dump(exclude_none=True) if isinstance(m, types.Content) else m for m in messages]
    if on_part is None:
        return client.models.generate_content(model=GEMINI_MODEL, contents=contents, config=config)
    return gather(client.models.generate_content_stream(model=GEMINI_MODEL, contents=contents, config=config), on_part)


def run_tool(call: types.FunctionCall, tools: Sequence[Tool]) -> types.Part:
    """Run one call. A failure becomes a result too, so that the model can explain it or try another way."""
    by_name = {name_of(tool): tool for tool in tools}
    name = call.name or ""
    if name not in by_name:
        response = {"error": f"{name}: 없는 도구입니다."}
    else:
        try:
            result = call_tool(by_name[name], call.args or {})  # `tool(**args)`, once the arguments are checked
            response = {"result": to_jsonable_python(result, inf_nan_mode="null")}  # JSON has no NaN
        except Exception as error:
            response = {"error": f"{type(error).__name__}: {error}"}
    return types.Part.from_function_response(name=name, response=response, id=call.id)
