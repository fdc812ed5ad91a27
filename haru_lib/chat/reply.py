"""What may be taken from a reply. Status 200 does not mean that the model finished what it was saying."""

from google.genai import types

from haru_lib.chat.turns import is_blank

_BAD_CALL = "모델이 도구 호출을 제대로 만들지 못했습니다({}). 다시 보내 보세요."
_BLOCKED = "모델의 안전 정책이 이 질문이나 답을 막았습니다({}). 질문을 바꿔 보세요."
_OTHERWISE = "모델이 답을 끝맺지 못했습니다({}). 다시 보내 보세요."
_ADVICE = {
    "MAX_TOKENS": "모델의 답이 길이 한도에 걸려 잘렸습니다({}). 질문을 나누거나 짧게 답해 달라고 해 보세요.",
    "RECITATION": "모델의 답이 다른 글을 그대로 옮긴 것 같아서 막혔습니다({}). 질문을 바꿔 보세요.",
    "FINISH_REASON_UNSPECIFIED": "모델의 답이 끝나기 전에 끊겼습니다({}). 다시 보내 보세요.",
    **dict.fromkeys(["MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS"], _BAD_CALL),
    **dict.fromkeys(["SAFETY", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII"], _BLOCKED),
}


class TurnFailed(RuntimeError):
    """The model replied, but the turn has no answer."""


class EmptyReply(TurnFailed):
    """The reply has nothing that can be used."""


class UnfinishedReply(EmptyReply):
    """The model began a message, but was stopped. Half an answer is no answer, and half a call is never run."""


def model_message(response: types.GenerateContentResponse) -> types.Content:
    """The model's message, if it is whole. An empty one must never enter a history: Gemini refuses the next request."""
    check_finished(response)
    if not _says_something(response):
        raise EmptyReply("모델이 빈 응답을 보냈습니다(이유: STOP). 다시 보내 보세요.")
    return types.Content(role="model", parts=[part for part in response.parts or [] if not is_blank(part)])


def check_finished(response: types.GenerateContentResponse) -> None:
    """Raise unless the model stopped of its own accord."""
    reason = _why_it_stopped(response)
    if reason != "STOP":
        advice = _ADVICE.get(reason, _OTHERWISE).format(f"이유: {reason}")
        raise UnfinishedReply(advice) if _says_something(response) else EmptyReply(advice)


def _why_it_stopped(response: types.GenerateContentResponse) -> str:
    if response.prompt_feedback and response.prompt_feedback.block_reason:
        return response.prompt_feedback.block_reason.value
    if not response.candidates:
        return "알 수 없음"
    if not all(call.name for call in response.function_calls or []):
        return "MALFORMED_FUNCTION_CALL"
    # A reply that is not streamed comes whole, so some servers name no reason. For a stream, `gather` always does.
    return (response.candidates[0].finish_reason or types.FinishReason.STOP).value


def _says_something(response: types.GenerateContentResponse) -> bool:
    return bool(response.function_calls or (response.text or "").strip())
