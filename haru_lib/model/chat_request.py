"""Read a request in OpenAI's chat-completions format as the Gemini request that means the same."""

from typing import Any

from haru_lib.model.chat_options import with_settings
from haru_lib.model.fields import Json, expect, json_or_text, without_empty

PATH = "/v1beta/openai/chat/completions"
METHOD, STREAM_METHOD = "chatCompletions", "streamChatCompletions"

_SETTINGS = {
    "temperature": "temperature",
    "max_tokens": "maxOutputTokens",
    "max_completion_tokens": "maxOutputTokens",
}
_TRANSLATED = {"model", "messages", "tools", "tool_choice", "stream", *_SETTINGS}
_TOOL_MODES = {"auto": "AUTO", "none": "NONE", "required": "ANY"}


def is_chat(path: str) -> bool:
    return path.partition("?")[0].endswith(PATH)


def translate(sent: Json) -> tuple[str, str, Json]:
    """The model, the method and the body. A ValueError names the field that cannot be read.

    Only the form is judged here. Broken pairs and missing signatures go through, to meet Gemini's rules.
    """
    model = expect(sent.get("model"), str, "model").removeprefix("models/")
    system, contents = _messages(expect(sent.get("messages"), list, "messages"))
    body = {
        "contents": contents,
        "systemInstruction": system and {"parts": [{"text": "\n\n".join(system)}], "role": "user"},
        "tools": _tools(expect(sent.get("tools") or [], list, "tools")),
        "toolConfig": _tool_config(sent.get("tool_choice")),
        "generationConfig": {ours: sent[name] for name, ours in _SETTINGS.items() if sent.get(name) is not None},
        # Kept as they came: a cassette must tell two such requests apart, and the rules refuse some.
        "chatOptions": {name: value for name, value in sent.items() if name not in _TRANSLATED},
    }
    return model, STREAM_METHOD if sent.get("stream") else METHOD, with_settings(without_empty(body))


def _messages(messages: list[Any]) -> tuple[list[str], list[Json]]:
    system: list[str] = []
    contents: list[Json] = []
    names: dict[str, str] = {}  # of the calls so far, by id: a tool message names only the id
    previous = None
    for index, message in enumerate(messages):
        where = f"messages[{index}]"
        role = expect(message, dict, where).get("role")
        if role in ("system", "developer"):
            system.append(_text(message, where))
        elif role == "user":
            contents.append({"role": "user", "parts": [{"text": _text(message, where)}]})
        elif role == "assistant":
            parts = _assistant_parts(message, where)
            names |= {p["functionCall"]["id"]: p["functionCall"]["name"] for p in parts if "functionCall" in p}
            contents.append({"role": "model", "parts": parts})
        elif role == "tool":
            if previous != "tool":  # Gemini takes the results of parallel calls in one message
                contents.append({"role": "user", "parts": []})
            contents[-1]["parts"].append(_result(message, names, where))
        else:
            raise ValueError(f"Invalid value at '{where}.role': expected system, developer, user, assistant or tool.")
        previous = role
    return system, contents


def _text(message: Json, where: str) -> str:
    content, where = message.get("content"), f"{where}.content"
    if not isinstance(content, list):
        return str(expect(content, str, where))
    if not all(isinstance(part, dict) and part.get("type") == "text" for part in content):
        raise ValueError(f"Invalid value at '{where}': only text parts are available offline.")
    return "".join(expect(part.get("text"), str, where) for part in content)


def _assistant_parts(message: Json, where: str) -> list[Json]:
    calls = expect(message.get("tool_calls") or [], list, f"{where}.tool_calls")
    text = "" if message.get("content") is None else _text(message, where)
    said = [{"text": text}] if text or (message.get("content") == "" and not calls) else []
    return [*said, *(_call(call, f"{where}.tool_calls[{index}]") for index, call in enumerate(calls))]


def _call(call: Any, where: str) -> Json:
    function = expect(expect(call, dict, where).get("function"), dict, f"{where}.function")
    arguments = json_or_text(expect(function.get("arguments"), str, f"{where}.function.arguments") or "{}")
    if not isinstance(arguments, dict):
        raise ValueError(f"Invalid value at '{where}.function.arguments': expected the JSON text of an object.")
    name, call_id = expect(function.get("name"), str, f"{where}.function.name"), call.get("id")
    part: Json = {"functionCall": {"id": expect(call_id, str, f"{where}.id"), "name": name, "args": arguments}}
    match call:
        case {"extra_content": {"google": {"thought_signature": str(signature)}}}:
            part["thoughtSignature"] = signature
    return part


def _result(message: Json, names: dict[str, str], where: str) -> Json:
    call_id = expect(message.get("tool_call_id"), str, f"{where}.tool_call_id")
    value = json_or_text(_text(message, where))
    response = value if isinstance(value, dict) else {"result": value}
    return {"functionResponse": {"id": call_id, "name": names.get(call_id, "unknown"), "response": response}}


def _tools(tools: list[Any]) -> list[Json]:
    declarations = []
    for index, tool in enumerate(tools):
        function = expect(expect(tool, dict, f"tools[{index}]").get("function"), dict, f"tools[{index}].function")
        named = {"name": function.get("name"), "description": function.get("description")}
        declarations.append({**named, "parametersJsonSchema": function.get("parameters")})
    return [{"functionDeclarations": declarations}] if declarations else []


def _tool_config(choice: Any) -> Json:
    match choice:
        case None:
            return {}
        case str() if choice in _TOOL_MODES:
            return {"functionCallingConfig": {"mode": _TOOL_MODES[choice]}}
        case {"function": {"name": str(name)}}:
            return {"functionCallingConfig": {"mode": "ANY", "allowedFunctionNames": [name]}}
    raise ValueError("Invalid value at 'tool_choice': expected auto, none, required or a function.")
