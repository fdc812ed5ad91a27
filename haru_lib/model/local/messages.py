"""Gemini's contents as chat-completions messages. Gemini's rules have been checked, so every result has its call."""

import json

from haru_lib.model.wire import Json, Refusal, parts_of, text_of

_TEXTUAL = {"text", "functionCall", "functionResponse"}


def messages_of(contents: list[Json]) -> list[Json]:
    messages: list[Json] = []
    waiting: list[Json] = []  # calls that have no result yet
    for position, content in enumerate(contents):
        require_text(content)
        if str(content.get("role")).lower() == "model":
            calls = [_call(call, position, index) for index, call in enumerate(parts_of(content, "functionCall"))]
            waiting += calls
            _add(messages, "assistant", text_of(content), calls, joint="")  # a chat stores a stream piece by piece
            continue
        results = parts_of(content, "functionResponse")
        messages += _results(waiting, results)
        waiting = []
        if text_of(content) or not results:
            _add(messages, "user", "\n".join(parts_of(content, "text")), [], joint="\n\n")
    return messages


def require_text(content: Json) -> None:
    for part in content.get("parts", []):
        if not _TEXTUAL & part.keys() or part.get("functionResponse", {}).get("parts"):
            raise Refusal("local 모드는 글과 도구 호출, 도구 결과만 보낼 수 있습니다. 그림이나 파일은 보내지 못합니다.")


def _add(messages: list[Json], role: str, text: str, calls: list[Json], joint: str) -> None:
    """Two messages of one role become one: many chat templates insist that the roles alternate."""
    if messages and messages[-1]["role"] == role:
        messages[-1]["content"] += joint + text
    else:
        messages.append({"role": role, "content": text})
    if calls:
        messages[-1].setdefault("tool_calls", []).extend(calls)


def _call(call: Json, position: int, index: int) -> Json:
    function = {"name": call["name"], "arguments": json.dumps(call.get("args", {}), ensure_ascii=False)}
    return {"id": call.get("id") or f"c{position:05}{index:03}", "type": "function", "function": function}


def _results(calls: list[Json], results: list[Json]) -> list[Json]:
    """In the order of the calls, since many templates show the model no ids. Without an id the name decides."""
    ids = {call["id"] for call in calls}
    left = list(results)
    messages = []
    for call in calls:
        of_that_tool = [result for result in left if result["name"] == call["function"]["name"]]
        own = [result for result in of_that_tool if result.get("id") == call["id"]]
        unclaimed = [result for result in of_that_tool if result.get("id") not in ids]
        result = (own or unclaimed or of_that_tool)[0]
        left.remove(result)
        content = json.dumps(result.get("response", {}), ensure_ascii=False)
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": content})
    return messages
