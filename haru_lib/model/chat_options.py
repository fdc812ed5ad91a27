"""The options of a chat-completions request: which have a Gemini setting, which ask for nothing, which are refused."""

from haru_lib.model.fields import Json

_RENAMED = {"top_p": "topP", "seed": "seed"}
_WITHOUT_EFFECT = {"stream_options", "user", "metadata", "safety_identifier", "prompt_cache_key"}  # on the answer
_DEFAULTS = {
    "n": 1,
    "parallel_tool_calls": True,
    "logprobs": False,
    "store": False,
    "frequency_penalty": 0,
    "presence_penalty": 0,
    "modalities": ["text"],
    "service_tier": "auto",
}


def with_settings(body: Json) -> Json:
    """`body`, with what its `chatOptions` ask for also said in its `generationConfig`."""
    config = dict(body.get("generationConfig", {}))
    for name, value in body.get("chatOptions", {}).items():
        config |= _settings(name, value) or {}
    return {**body, "generationConfig": config} if config else body


def unhonoured(options: Json) -> list[str]:
    return [name for name, value in options.items() if _settings(name, value) is None]


def _settings(name: str, value: object) -> Json | None:
    """None if Gemini's own format cannot say it."""
    if value is None or name in _WITHOUT_EFFECT or value == _DEFAULTS.get(name):
        return {}
    match name, value:
        case "response_format", {"type": "text"}:
            return {}
        case "response_format", {"type": "json_object"}:
            return {"responseMimeType": "application/json"}
        case "response_format", {"type": "json_schema", "json_schema": {"schema": dict(schema)}}:
            return {"responseMimeType": "application/json", "responseJsonSchema": schema}
        case "stop", str() | list():
            return {"stopSequences": [value] if isinstance(value, str) else value}
        case "reasoning_effort", "minimal" | "low" | "medium" | "high":
            return {"thinkingConfig": {"thinkingLevel": str(value).upper()}}
    return {_RENAMED[name]: value} if name in _RENAMED else None
