"""Turns, and cutting a history between them."""

from collections.abc import Sequence

from google.genai import types

from haru_lib.model.tokens import estimate_contents


def is_turn_start(content: types.Content) -> bool:
    """Are these the customer's own words? A tool result has the role "user" too, and is not."""
    parts = content.parts or []
    return content.role == "user" and bool(parts) and not any(part.function_response for part in parts)


def split_turns(history: Sequence[types.Content]) -> list[list[types.Content]]:
    """One list for each turn. Messages before the first question belong to no turn, and are left out."""
    turns: list[list[types.Content]] = []
    for content in history:
        if is_turn_start(content):
            turns.append([])
        if turns:
            turns[-1].append(content)
    return turns


def trim(history: Sequence[types.Content], max_turns: int) -> list[types.Content]:
    """A new list with the last `max_turns` whole turns."""
    check_max_turns(max_turns)
    return [content for turn in split_turns(history)[-max_turns:] for content in turn]


def trim_for_sending(history: Sequence[types.Content], max_turns: int) -> list[types.Content]:
    """`trim`, and after a real cut, `drop_signatures`."""
    kept = trim(history, max_turns)
    return drop_signatures(kept) if len(kept) < len(history) else kept


def check_max_turns(max_turns: int) -> None:
    """Zero is refused because `turns[-0:]` would keep everything."""
    if not hasattr(max_turns, "__index__") or max_turns < 1:
        raise ValueError(f"max_turns는 1 이상의 정수여야 합니다. 받은 값: {max_turns!r}")


def drop_signatures(history: Sequence[types.Content]) -> list[types.Content]:
    """Copies of finished turns without their thought signatures.

    Gemini needs signatures only in the current turn, and Gemini 4 is documented to refuse one whose earlier messages
    have changed. After a cut they have. This reasoning has not been tried against Gemini.
    """
    copies = [content.model_copy(deep=True) for content in history]
    for content in copies:
        for part in content.parts or []:
            part.thought_signature = None
        content.parts = [part for part in content.parts or [] if not is_blank(part)] or content.parts
    return copies


def is_blank(part: types.Part) -> bool:
    """It carries nothing. An empty text with a signature is not blank: the signature must go back where it came."""
    return part.model_dump(exclude_none=True, exclude={"thought"}) in ({}, {"text": ""})


def count_tokens(history: Sequence[types.Content]) -> int:
    """An estimate of these messages' tokens, without asking a model."""
    return estimate_contents(content.model_dump(mode="json", by_alias=True, exclude_none=True) for content in history)
