"""A history in OpenAI's chat format or in LangChain's, drawn like a Gemini one. It imports neither package."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from haru_lib.chat.describe import KIND_NAMES
from haru_lib.views.markup import chip, folded, show, tag, title

_NAMES = {**KIND_NAMES, "system": "시스템 지시"}
_KINDS = {"user": "question", "human": "question", "tool": "result", "system": "system", "developer": "system"}
_ROLE = Markup('<span class="role" style="flex-basis: {}em; white-space: nowrap">{}</span>')


@dataclass(frozen=True)
class Row:
    role: str  # what the format calls this message
    kind: str  # "system", or a key of KIND_NAMES
    text: str


def row_of(message: Any) -> Row:
    """`message` is a chat-format dict, the openai SDK's object for one, or a LangChain message."""
    fields = message if isinstance(message, dict) else message.model_dump()
    role = str(fields.get("role") or type(message).__name__)
    calls = [call.get("function", call) for call in fields.get("tool_calls") or []]
    text = _text_of(fields.get("content") or "")
    lines = [text] if text else []
    lines += [f"{call['name']}({_arguments(call)})" for call in calls]
    kind = "call" if calls else _KINDS.get(str(fields.get("role") or fields.get("type")), "answer")
    return Row(role, kind, "\n".join(lines))


def _text_of(content: Any) -> str:
    """LangChain may give a list of blocks in place of a string."""
    if not isinstance(content, list):
        return str(content)
    return "".join(block if isinstance(block, str) else block.get("text", "") for block in content)


def draw_rows(rows: Sequence[Row], *, cut: Collection[int] = (), brief: bool = False) -> Markup:
    width = round(0.7 * max((len(row.role) for row in rows), default=0), 1)
    lines = []
    for index, row in enumerate(rows):
        text: str = row.text.replace("\n", " + ")[:150] if brief else row.text
        if len(text) > 200:
            text = folded(text[:110] + "…", text)
        classes = f"message {row.kind}"
        if row.kind == "question":
            classes += " start"
        if index in cut:
            classes += " cut"
        cells = tag("span", "index", index), _ROLE.format(width, row.role), chip("", _NAMES[row.kind])
        lines.append(tag("div", classes, *cells, tag("div", "text", text)))
    return tag("div", "brief" if brief else "", *lines or [tag("div", "soft", "(메시지가 없습니다)")])


def show_messages(messages: Sequence[Any], heading: str = "대화 이력") -> None:
    show(title(heading, f"메시지 {len(messages)}개"), draw_rows([row_of(message) for message in messages]))


def _arguments(call: dict[str, Any]) -> str:
    return str(call["arguments"]) if "arguments" in call else json.dumps(call["args"], ensure_ascii=False)
