"""The check that a function of a history tells what a message is by all of its parts."""

from google.genai import types

from haru_lib.checks.core import Function, Mistake, check, fail, trying
from haru_lib.checks.histories import Messages, make_history
from haru_lib.checks.replies import EVERY_PART

_FIRST_ONLY = Mistake(
    "only-first-part-read",
    "메시지 앞에 글 조각이 더 붙을 수 있습니다. 조각은 모두 살피고, 턴의 시작은 is_turn_start로 찾으세요.",
)
_LAST_ONLY = Mistake(
    "only-last-part-read",
    "메시지 끝에 글 조각이 더 붙을 수 있습니다. 조각은 모두 살피고, 턴의 시작은 is_turn_start로 찾으세요.",
)


@check(EVERY_PART)
def reads_past_words(function: Function, shape: str, *arguments: object) -> None:
    """The function is compared with itself on the same history with more text in it, so no other slip counts."""
    for add_words, mistake in [(_with_words_first, _FIRST_ONLY), (_with_words_last, _LAST_ONLY)]:
        given = {"history": add_words(shape), "그 밖의 인자": list(arguments)}
        with trying(given):
            expected = _sizes(function(make_history(shape), *arguments))
            actual = _sizes(function(add_words(shape), *arguments))
        if actual != expected:
            fail(mistake.advice, {**given, "기대한 메시지 수": expected, "실제 메시지 수": actual}, id=mistake.id)


def _with_words_first(shape: str) -> Messages:
    history = make_history(shape)
    for message in history:
        message.parts = [types.Part(text="잠시만요."), *(message.parts or [])]
    return history


def _with_words_last(shape: str) -> Messages:
    history = make_history(shape)
    for message in history:
        message.parts = [*(message.parts or []), types.Part(text="잠시만요.")]
    return history


def _sizes(result: object) -> object:
    """How many messages a list holds, or each list of a pair."""
    if not isinstance(result, list | tuple):
        return None
    return [len(item) for item in result if isinstance(item, list)] or len(result)
