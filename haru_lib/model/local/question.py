"""A Gemini request as a chat-completions request. An option that cannot be honoured is refused or announced."""

import json
from dataclasses import dataclass

from haru_lib.model.local.messages import messages_of
from haru_lib.model.local.schemas import from_gemini, without_references
from haru_lib.model.wire import Json, Refusal, Request

_OPTIONS = {
    "temperature": "temperature",
    "topP": "top_p",
    "maxOutputTokens": "max_tokens",
    "stopSequences": "stop",
    "seed": "seed",
    "presencePenalty": "presence_penalty",
    "frequencyPenalty": "frequency_penalty",
}
_CHAT_OPTIONS = {*_OPTIONS.values(), "reasoning_effort", "parallel_tool_calls"}
_READ = {
    *_OPTIONS,
    *_CHAT_OPTIONS,
    *("contents", "systemInstruction", "tools", "toolConfig", "generationConfig", "chatOptions", "stream_options"),
    *("candidateCount", "n", "responseModalities", "functionCallingConfig", "mode", "allowedFunctionNames"),
    *("responseMimeType", "responseSchema", "responseJsonSchema", "response_format", "thinkingConfig"),
}
_JSON, _ENUM = "application/json", "text/x.enum"


@dataclass(frozen=True)
class Question:
    messages: list[Json]
    tools: list[Json]
    withheld: list[str]  # the names of tools that are declared but may not be called
    options: Json
    must_call: bool
    schema: Json | None  # of the JSON that the answer must be; {} for any JSON
    is_enum: bool  # the answer is one of the schema's strings, without its quotes
    ignored: list[str]  # the names of options that were left out

    @property
    def tool_names(self) -> list[str]:
        return [tool["function"]["name"] for tool in self.tools]

    def body(self) -> Json:
        """With tools there is no `response_format`, whose grammar would leave the model no way to write a call."""
        body = {"messages": self.messages, **self.options}
        if self.tools:
            choice = {"tool_choice": "required"} if self.must_call else {}
            return {"tools": self.tools, "parallel_tool_calls": True, **choice, **body}
        body.pop("parallel_tool_calls", None)
        if self.schema:
            body["response_format"] = {"type": "json_schema", "json_schema": {"name": "answer", "schema": self.schema}}
        elif self.schema is not None:
            body["response_format"] = {"type": "json_object"}
        return body


def question_of(request: Request) -> Question:
    try:
        return _translate(request)
    except (AttributeError, KeyError, TypeError, ValueError) as error:  # the SDK sends a hand-written schema unchecked
        raise Refusal(f"요청의 스키마나 설정을 읽을 수 없습니다({type(error).__name__}: {error}).") from None


def _translate(request: Request) -> Question:
    config, chat = request.body.get("generationConfig", {}), request.body.get("chatOptions", {})
    tool_config = request.body.get("toolConfig", {})
    calling = tool_config.get("functionCallingConfig", {})
    given = {**request.body, **config, **chat, **tool_config, **calling}
    _refuse_the_impossible(given)
    options = {theirs: config[ours] for ours, theirs in _OPTIONS.items() if ours in config}
    options |= {name: chat[name] for name in sorted(_CHAT_OPTIONS) if chat.get(name) is not None}
    thinking = dict(config.get("thinkingConfig", {}))
    if thinking.get("thinkingBudget") == 0:
        options["reasoning_effort"] = "none"
    if "reasoning_effort" in options:  # the openai SDK's own option, which goes to the server as it is
        thinking.pop("thinkingLevel", None)
    ignored = [name for name, value in {**given, **thinking}.items() if value and name not in _READ]
    schema = _schema(config, chat.get("response_format") or {})
    system = "\n\n".join(filter(None, [request.system, _about(schema)]))
    tools = _tools(request.declarations, calling)
    return Question(
        messages=([{"role": "system", "content": system}] if system else []) + messages_of(request.contents),
        tools=tools,
        withheld=_withheld(request.declarations, tools),
        options=options,
        must_call=calling.get("mode", "").upper() == "ANY",
        schema=schema,
        is_enum=config.get("responseMimeType") == _ENUM,
        ignored=ignored,
    )


def _refuse_the_impossible(given: Json) -> None:
    """Without these the reply would not be what was asked for."""
    impossible = [name for tool in given.get("tools", []) for name in tool if name != "functionDeclarations"]
    impossible += [name for name in ("candidateCount", "n") if given.get(name) not in (None, 1)]
    impossible += [kind for kind in given.get("responseModalities", []) if kind.upper() != "TEXT"]
    if "cachedContent" in given:
        impossible.append("cachedContent")
    if given.get("responseMimeType") not in (None, "text/plain", _JSON, _ENUM):
        impossible.append(given["responseMimeType"])
    if impossible:
        raise Refusal(f"local 모드에서는 쓸 수 없는 설정입니다: {', '.join(impossible)}. 빼고 다시 보내세요.")


def _tools(declarations: list[Json], calling: Json) -> list[Json]:
    """Ollama ignores `tool_choice`, so a tool that may not be called is not shown."""
    if calling.get("mode", "").upper() == "NONE":
        return []
    names = [declaration["name"] for declaration in declarations]
    allowed = calling.get("allowedFunctionNames") or names
    if unknown := [name for name in allowed if name not in names]:
        raise Refusal(f"allowed_function_names에 선언하지 않은 도구가 있습니다: {', '.join(unknown)}")
    return [_tool(declaration) for declaration in declarations if declaration["name"] in allowed]


def _withheld(declarations: list[Json], tools: list[Json]) -> list[str]:
    shown = {tool["function"]["name"] for tool in tools}
    return [declaration["name"] for declaration in declarations if declaration["name"] not in shown]


def _tool(declaration: Json) -> Json:
    schema = declaration.get("parametersJsonSchema") or from_gemini(declaration.get("parameters", {}))
    parameters = {"type": "object", "properties": {}, **without_references(schema)}
    named = {"name": declaration["name"], "description": declaration.get("description", "")}
    return {"type": "function", "function": {**named, "parameters": parameters}}


def _schema(config: Json, response_format: Json) -> Json | None:
    if response_format.get("type") in ("json_schema", "json_object"):
        return without_references(response_format.get("json_schema", {}).get("schema", {}))
    schema = config.get("responseJsonSchema") or from_gemini(config.get("responseSchema", {}))
    if config.get("responseMimeType") in (_JSON, _ENUM):
        return without_references(schema)
    if schema:
        raise Refusal(f"응답의 스키마를 정하려면 response_mime_type='{_JSON}'도 함께 보내야 합니다.")
    return None


def _about(schema: Json | None) -> str:
    """A server only holds the model to the schema's grammar. Its descriptions reach the model here."""
    if schema is None:
        return ""
    shape = f" 스키마: {json.dumps(schema, ensure_ascii=False)}" if schema else ""
    return f"최종 답은 JSON으로만 쓰세요.{shape}"
