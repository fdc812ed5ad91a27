"""Which part of what a small model writes is its answer: not its thinking, and not a call written as text."""

import re

CALL_TAG = re.compile(r"<\|?(?:tool_calls?|function_call|python_tag)\|?>|\[TOOL_CALLS\]|<function=")

_THINKING_TAG = re.compile(r"<(/?)(?:think|thinking|thought)>|\[(/?)THINK\]")
_HALF_A_TAG = re.compile(r"(?:<[/|a-z_]{0,16}|\[[/A-Z_]{0,12}|`{1,2})\Z")
_MAYBE_JSON = re.compile(r"```|\[\s*\{|\[\s*\Z|\{")
_HANGUL = re.compile("[가-힣]")
_OPENING_CHARS = 16


def without_thinking(text: str) -> str:
    """Thinking that is never closed runs to the end. A closing tag alone ends thinking that began at the start."""
    kept, position, is_thinking = "", 0, False
    for tag in _THINKING_TAG.finditer(text):
        closes = "/" in tag[0]
        if not is_thinking:
            kept = "" if closes else kept + text[position : tag.start()]
        position, is_thinking = tag.end(), not closes
    return (kept if is_thinking else kept + text[position:]).strip()


def has_begun_thinking_unmarked(text: str) -> bool:
    """Some templates write the opening tag into the prompt, so the reply has only the closing one."""
    first = _THINKING_TAG.search(text)
    return first is not None and "/" in first[0]


def safe_to_show(text: str, *, has_tools: bool) -> str:
    """Of a reply that is still coming, the start that can no longer turn out to be a tag or a call."""
    shown = without_thinking(text)
    for doubtful in (CALL_TAG, _MAYBE_JSON, _HALF_A_TAG) if has_tools else (CALL_TAG, _HALF_A_TAG):
        if found := doubtful.search(shown):
            shown = shown[: found.start()]
    return shown.rstrip()


def may_be_unmarked_thinking(text: str, asked: str) -> bool:
    """Models think in English. So a reply to Korean that opens in English waits for a closing tag, or for its end."""
    opening = text.lstrip()[:_OPENING_CHARS]
    if _THINKING_TAG.search(text) or _HANGUL.search(opening):
        return False
    return bool(_HANGUL.search(asked) and re.match(r"\[?[A-Za-z]", opening))
