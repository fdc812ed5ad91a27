"""The pieces of a request: the system text, the config and the customer's message."""

from collections.abc import Sequence

from google.genai import types

from haru_lib.chat.tools import Tool, declarable

__all__ = ["MAX_MESSAGE_CHARS", "SYSTEM", "Tool", "manual_config", "user_message"]

SYSTEM = (
    "당신은 온라인 쇼핑몰의 고객 상담원 '하루'입니다. 존댓말로 짧고 정확하게 답하세요. "
    "주문, 배송, 회원, 상품에 관한 사실은 도구 결과에 있는 것만 말하고 지어내지 마세요. "
    "무엇을 묻는지 분명하지 않으면 고객에게 되물으세요."
)

MAX_MESSAGE_CHARS = 4000


def manual_config(tools: Sequence[Tool], system: str = SYSTEM) -> types.GenerateContentConfig:
    """Declare the tools, but leave running them to us."""
    return types.GenerateContentConfig(
        system_instruction=system,
        tools=[declarable(tool) for tool in tools] or None,
        temperature=0,
        automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
    )


def user_message(text: str) -> types.Content:
    if not isinstance(text, str):
        raise TypeError(f"메시지는 문자열이어야 합니다. 받은 것: {type(text).__name__}")
    if not text.strip():
        raise ValueError("빈 메시지는 보낼 수 없습니다.")
    if len(text) > MAX_MESSAGE_CHARS:
        raise ValueError(f"메시지는 {MAX_MESSAGE_CHARS:,}자까지 보낼 수 있습니다. 지금은 {len(text):,}자입니다.")
    return types.Content(role="user", parts=[types.Part(text=text)])
