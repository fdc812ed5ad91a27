"""Read an Interactions request as the generateContent request that means the same.

A ValueError names the field that cannot be read or honoured. Broken pairs and missing signatures go through, to meet
Gemini's rules.
"""

from typing import Any

from haru_lib.model.fields import Json, expect, json_or_text, without_empty

_FIELDS = {
    "model",
    "input",
    "previous_interaction_id",
    "system_instruction",
    "tools",
    "generation_config",
    "response_format",
    "response_mime_type",
    "store",
    "stream",
    "labels",
}
_SETTINGS = {
    "temperature": "temperature",
    "top_p": "topP",
    "seed": "seed",
    "max_output_tokens": "maxOutputTokens",
    "stop_sequences": "stopSequences",
}
_TOOL_MODES = ("auto", "any", "none", "validated")
_MODEL_STEPS = ("thought", "model_output", "function_call")
_STEPS = ("user_input", "function_result", *_MODEL_STEPS)


def translate(sent: Json, earlier: list[Json]) -> tuple[str, Json]:
    """The model and the body. `earlier` holds the steps of the conversation so far; nothing else carries over."""
    _refuse_others(sent, _FIELDS, "")
    config = expect(sent.get("generation_config") or {}, dict, "generation_config")
    system = expect(sent.get("system_instruction") or "", str, "system_instruction")
    body = {
        "contents": _contents([*earlier, *input_steps(sent)]),
        "systemInstruction": system and {"parts": [{"text": system}], "role": "user"},
        "tools": _tools(expect(sent.get("tools") or [], list, "tools")),
        "toolConfig": _tool_config(config.get("tool_choice")),
        "generationConfig": _settings(config) | _output_format(sent),
    }
    return expect(sent.get("model"), str, "model").removeprefix("models/"), without_empty(body)


def input_steps(sent: Json) -> list[Json]:
    """`input` is a text, a content, a step, or a list of contents or of steps."""
    given = sent.get("input")
    if isinstance(given, str):
        given = {"type": "text", "text": given}
    items = [given] if isinstance(given, dict) else expect(given, list, "input")
    items = [expect(item, dict, f"input[{index}]") for index, item in enumerate(items)]
    if not items:
        raise ValueError("Invalid value at 'input': it must not be empty.")
    if any(item.get("type") in _STEPS for item in items):
        return items
    return [{"type": "user_input", "content": items}]


def _refuse_others(fields: Json, known: set[str], prefix: str) -> None:
    for name, value in fields.items():
        if value and name not in known:
            raise ValueError(f"'{prefix}{name}' is available only in live mode.")


def _contents(steps: list[Json]) -> list[Json]:
    """Steps of the model that follow each other are one message, and so are results that do."""
    contents: list[Json] = []
    names: dict[str, str] = {}  # of the calls so far, by id: a result need not repeat the name
    previous = None
    for step in steps:
        kind = "model" if step.get("type") in _MODEL_STEPS else step.get("type")
        if not contents or kind != previous or kind == "user_input":
            contents.append({"role": "model" if kind == "model" else "user", "parts": []})
        contents[-1]["parts"] += _parts(step, names)
        previous = kind
    for content in contents:
        content["parts"] = _with_signatures(content["parts"])
    return [content for content in contents if content["parts"] or content["role"] == "user"]


def _parts(step: Json, names: dict[str, str]) -> list[Json]:
    match step:
        case {"type": "user_input" | "model_output"}:
            return [{"text": text} for text in _texts(step.get("content") or [])]
        case {"type": "thought"}:
            return [{"thoughtSignature": step["signature"]}] if step.get("signature") else []
        case {"type": "function_call", "id": str(call_id), "name": str(name)}:
            names[call_id] = name
            return [{"functionCall": {"id": call_id, "name": name, "args": step.get("arguments") or {}}}]
        case {"type": "function_result", "call_id": str(call_id), "result": _}:
            name = step.get("name") or names.get(call_id, "unknown")
            return [{"functionResponse": {"id": call_id, "name": name, "response": _response(step)}}]
    raise ValueError(f"Invalid value at 'input': a step of type {step.get('type')!r} is unknown or lacks a field.")


def _with_signatures(parts: list[Json]) -> list[Json]:
    """A thought's signature belongs to the call that follows it, else to the text before it, else to the text after."""
    signed: list[Json] = []
    waiting: Json = {}
    for part, following in zip(parts, [*parts[1:], {}], strict=False):
        last = signed[-1] if signed else {}
        if "thoughtSignature" not in part:
            signed.append(part | waiting)
            waiting = {}
        elif "functionCall" not in following and last.keys() == {"text"}:
            last.update(part)
        else:
            waiting = part
    return signed


def _texts(content: Any) -> list[str]:
    texts = []
    for item in expect(content, list, "input.content"):
        if expect(item, dict, "input.content").get("type") != "text":
            raise ValueError(f"Content of type {item.get('type')!r} is available only in live mode.")
        texts.append(expect(item.get("text"), str, "input.content.text"))
    return texts


def _response(step: Json) -> Json:
    result = step["result"]
    if isinstance(result, list):
        result = "".join(_texts(result))
    if isinstance(result, str):
        result = json_or_text(result)
    if step.get("is_error"):
        return {"error": result}
    return result if isinstance(result, dict) else {"result": result}


def _tools(tools: list[Any]) -> list[Json]:
    declarations = []
    for index, tool in enumerate(tools):
        if expect(tool, dict, f"tools[{index}]").get("type") != "function":
            raise ValueError(f"A tool of type {tool.get('type')!r} is available only in live mode.")
        _refuse_others(tool, {"type", "name", "description", "parameters"}, f"tools[{index}].")
        named = {"name": tool.get("name"), "description": tool.get("description")}
        declarations.append({**named, "parametersJsonSchema": tool.get("parameters")})
    return [{"functionDeclarations": declarations}] if declarations else []


def _tool_config(choice: Any) -> Json:
    match choice:
        case None:
            return {}
        case str() if choice in _TOOL_MODES:
            return {"functionCallingConfig": {"mode": choice.upper()}}
        case {"allowed_tools": dict(allowed)} if allowed.get("mode", "auto") in _TOOL_MODES:
            mode = allowed.get("mode", "auto").upper()
            return {"functionCallingConfig": {"mode": mode, "allowedFunctionNames": allowed.get("tools")}}
    raise ValueError(f"Invalid value at 'tool_choice': expected {', '.join(_TOOL_MODES)} or allowed_tools.")


def _settings(config: Json) -> Json:
    _refuse_others(config, {"tool_choice", "thinking_level", "thinking_summaries", *_SETTINGS}, "generation_config.")
    thinking = {
        "thinkingLevel": expect(config.get("thinking_level") or "", str, "thinking_level").upper(),
        "includeThoughts": config.get("thinking_summaries") == "auto",
    }
    settings = {ours: config[name] for name, ours in _SETTINGS.items() if config.get(name) is not None}
    return settings | without_empty({"thinkingConfig": without_empty(thinking)})


def _output_format(sent: Json) -> Json:
    wanted = sent.get("response_format") or {"type": "text"}
    match wanted[0] if isinstance(wanted, list) and len(wanted) == 1 else wanted:
        case {"type": "text", **text}:
            schema, mime_type = text.get("schema"), text.get("mime_type")
        case dict(schema) if schema.get("type") not in ("audio", "image", "video"):  # a bare JSON schema
            mime_type = None
        case _:
            raise ValueError("A 'response_format' other than text or JSON is available only in live mode.")
    mime_type = mime_type or sent.get("response_mime_type") or (schema and "application/json")
    return without_empty({"responseMimeType": mime_type, "responseJsonSchema": schema})
