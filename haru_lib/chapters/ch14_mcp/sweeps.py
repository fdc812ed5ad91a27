"""Tools and results of every kind, for the checks of the two translations. Each is made from what it must become."""

from itertools import product
from typing import Any

from mcp.types import (
    AudioContent,
    CallToolResult,
    EmbeddedResource,
    ImageContent,
    ResourceLink,
    TextContent,
    TextResourceContents,
    Tool,
)

from haru_lib.chapters.ch14_mcp.translating import (
    Case,
    declares,
    describes,
    empty_values,
    failures,
    gets_right,
    keeps_similar_key,
    other_blocks,
)
from haru_lib.checks.core import Function

_FORM = {
    "$id": "form",
    "title": "양식",
    "type": "object",
    "properties": {"$schema": {"type": "string"}, "memo": {"default": None}},
    "required": [],
}
_KEYWORDS: dict[str, Any] = {
    "$defs": {"Box": {"type": "string"}},
    "definitions": {"Bag": {"type": "string"}},
    "$comment": "메모",
    "description": "인자",
    "anyOf": [{"required": ["a"]}, {"required": ["b"]}],
    "minProperties": 0,
}

_VALUES: tuple[object, ...] = (3, 1.5, "골드", True, [1, 2], {"count": 0}, {}, [], 0, "", False)
_TEXTS = ("도착", "0", "", " 집화 ", "끝\n")
_OTHER_BLOCKS = {  # by the line that stands for each
    "[image]": ImageContent(type="image", data="AAAA", mime_type="image/png"),
    "[audio]": AudioContent(type="audio", data="AAAA", mime_type="audio/wav"),
    "[resource_link]": ResourceLink(type="resource_link", name="영수증", uri="file:///receipt.pdf"),
    "[resource]": EmbeddedResource(type="resource", resource=TextResourceContents(uri="file:///memo.txt", text="메모")),
}


def any_tool(declare: Function) -> None:
    """Schemas that invite tidying, and every way to lack a description."""
    form = Tool(name="Forms.check-v2", description=" 양식을 검사합니다.\n" * 80, input_schema=_FORM)
    declares(declare, [form, Tool(name="pack", description="포장", input_schema={"type": "object", **_KEYWORDS})])
    schemas = [{"type": "object"}, {"$schema": "http://json-schema.org/draft-07/schema#", "type": "object"}]
    for schema, description in product(schemas, (None, "")):
        for title, expected in ((None, "rate"), ("", "rate"), ("평가", "평가")):
            describes(declare, Tool(name="rate", title=title, description=description, input_schema=schema), expected)
    keeps_similar_key(declare)


def any_result(to_part: Function) -> None:
    """Each kind of value and of block alone, and in pairs. Only an answer that gets those right meets the mixtures."""
    looks_failed = _value({"error": None}, "정상")
    failures(to_part, looks_failed)
    if not gets_right(to_part, [looks_failed]):
        return  # looking for that key in a number would count as a second slip
    marks = [*product(["도착", *_OTHER_BLOCKS], repeat=1), *product(["도착", *_OTHER_BLOCKS], repeat=2)]
    blocks = [_text(*lines) for lines in marks if set(lines) != {"도착"}]
    texts = [_text(*lines) for count in range(3) for lines in product(_TEXTS, repeat=count)]
    values = [*(_value(value, "도착") for value in _VALUES), *map(_value, _VALUES)]
    other_blocks(to_part, *blocks)
    empty_values(to_part, *texts, _text("", "도착", ""), *values)
    if gets_right(to_part, [*blocks, *texts, *values, _failure("도착"), _failure()]):
        failures(to_part, *(_failure("도착", value=value) for value in _VALUES))
        failures(to_part, *(_failure(value=value) for value in _VALUES))
        failures(to_part, *(_failure(line, "도착", line) for line in (*_TEXTS, *_OTHER_BLOCKS)))
        other_blocks(to_part, *(_value({"count": 1}, mark) for mark in _OTHER_BLOCKS))
        other_blocks(to_part, *(_text(text, "[image]", text) for text in _TEXTS))


def _text(*lines: str) -> Case:
    return _result(lines), {"result": "\n".join(lines)}


def _value(value: object, *lines: str) -> Case:
    return _result(lines, value), {"result": value}


def _failure(*lines: str, value: object = None) -> Case:
    return _result(lines, value, is_error=True), {"error": "\n".join(lines)}


def _result(lines: tuple[str, ...], value: Any = None, *, is_error: bool = False) -> CallToolResult:
    content: list[Any] = [_OTHER_BLOCKS.get(line) or TextContent(type="text", text=line) for line in lines]
    return CallToolResult(content=content, structured_content=value, is_error=is_error)
