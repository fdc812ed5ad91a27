"""What a chat-completions server sends. Fields that are not named here, `reasoning` among them, are never read."""

from typing import Any

from pydantic import AliasChoices, BaseModel, Field


class Function(BaseModel):
    name: str | None = None
    arguments: Any = None  # JSON text by the format's rules, but some servers send the value itself


class Fragment(BaseModel):
    """A tool call, or in a stream a piece of one."""

    id: str | int | None = None
    index: int | None = None
    function: Function | None = None


class Block(BaseModel):
    type: str = "text"
    text: str = ""


class Message(BaseModel):
    content: str | list[Block] | None = None
    tool_calls: list[Fragment] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(block.text for block in self.content if block.type == "text")
        return self.content or ""


class Choice(BaseModel):
    message: Message | None = Field(None, validation_alias=AliasChoices("delta", "message"))
    finish_reason: str | None = None


class Details(BaseModel):
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None


class Counts(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: Details | None = None
    completion_tokens_details: Details | None = None


class Chunk(BaseModel):
    """A whole reply, or one event of a stream."""

    model: str | None = None
    choices: list[Choice] | None = None
    usage: Counts | None = None
    is_whole: bool = False
