"""One saved turn, and its JSON. Every store keeps this same text."""

import unicodedata
from datetime import UTC, datetime
from typing import Literal

from google.genai import types
from pydantic import BaseModel, Field, ValidationError, field_validator

VERSION = 1
MAX_RECORD_BYTES = 1_000_000


class StoreError(RuntimeError):
    """The store could not do what was asked. What it held is unchanged."""


class Unreadable(StoreError):
    """Not JSON at all, as opposed to JSON with a wrong value."""


class Record(BaseModel):
    version: Literal[1]
    thread_id: str
    owner: str
    number: int = Field(ge=1)  # a thread's first turn is 1
    saved_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    messages: list[types.Content] = Field(min_length=1)

    @field_validator("thread_id")
    @classmethod
    def _composed(cls, thread_id: str) -> str:
        return unicodedata.normalize("NFC", thread_id)

    @field_validator("messages")
    @classmethod
    def _known_roles(cls, messages: list[types.Content]) -> list[types.Content]:
        """The SDK takes any role, but the model would refuse every later request of the thread."""
        if any(message.role not in ("user", "model") for message in messages):
            raise ValueError("role은 'user'나 'model'이어야 합니다.")
        return messages

    def to_json(self) -> str:
        """One line. A signature is bytes, which JSON cannot hold, so pydantic writes it in base64."""
        line = self.model_dump_json(exclude_none=True)
        size = len(line.encode("utf-8"))
        if size > MAX_RECORD_BYTES:
            raise StoreError(f"한 턴은 {MAX_RECORD_BYTES:,}바이트까지 저장합니다. 이 턴은 {size:,}바이트입니다.")
        return line

    def encode(self) -> bytes:
        return self.to_json().encode("utf-8")

    @classmethod
    def decode(cls, text: str | bytes) -> "Record":
        try:
            return cls.model_validate_json(text)
        except ValidationError as error:
            faults = error.errors()
        for fault in faults:
            if fault["loc"] == ("version",) and isinstance(fault["input"], int) and fault["input"] > VERSION:
                raise StoreError(f"더 새로운 형식(version {fault['input']})입니다. Haru를 업데이트하세요.")
        if faults[0]["type"] == "json_invalid":
            raise Unreadable("온전한 JSON이 아닙니다.")
        where = ".".join(map(str, faults[0]["loc"]))[:80] or "전체"
        why = f" {faults[0]['ctx']['error']}" if faults[0]["type"] == "value_error" else ""
        raise StoreError(f"저장된 턴의 {where} 값이 올바르지 않습니다.{why}")
