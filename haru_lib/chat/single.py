"""One question with no history: have the tools run (`ask`), or only look at the calls (`peek`)."""

from collections.abc import Sequence

from google import genai
from google.genai import types

from haru_lib.chat.loop import run_turn
from haru_lib.chat.prompt import Tool, manual_config, user_message
from haru_lib.chat.reply import check_finished
from haru_lib.model import GEMINI_MODEL, make_client
from haru_lib.shop import get_order_status

MAX_REQUESTS = 10  # as in the SDK's automatic function calling


def ask(question: str, tools: Sequence[Tool] | None = None, *, client: genai.Client | None = None) -> str:
    """The answer, after whatever tools the model asked for have run. By default: `get_order_status`.

    It sends what the SDK's automatic function calling would. But that runs even a call which the model did not finish.
    """
    client = client or make_client()
    tools = [get_order_status] if tools is None else tools
    return run_turn(client, [], question, tools, max_steps=MAX_REQUESTS).answer


def peek(
    question: str, tools: Sequence[Tool] | None = None, *, client: genai.Client | None = None
) -> list[types.FunctionCall]:
    """The tool calls that the model asks for. None of them is run."""
    client = client or make_client()
    config = manual_config([get_order_status] if tools is None else tools)
    response = client.models.generate_content(model=GEMINI_MODEL, contents=user_message(question), config=config)
    check_finished(response)
    return response.function_calls or []
