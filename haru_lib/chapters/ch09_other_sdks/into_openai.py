"""Checks of `to_openai`."""

from collections.abc import Iterable, Sequence

from google.genai import types

from haru_lib.chapters.ch09_other_sdks.conversions import OPTIONAL_PARTS, same_openai_history, what_is_special
from haru_lib.chapters.ch09_other_sdks.formats import gemini_history, openai_history
from haru_lib.chapters.ch09_other_sdks.stage import as_dicts, call_with_copy
from haru_lib.chapters.ch09_other_sdks.wording import reworded_chat, reworded_gemini
from haru_lib.checks.core import Function, check, fail, share_for
from haru_lib.checks.histories import make_turn_in_parts


@check("OpenAI 형식으로 바르게 옮깁니다.")
def to_openai(function: Function, shapes: Iterable[str], system: str, *, seed: int | None = None) -> None:
    """A `seed` rewords the histories: see `wording`."""
    for shape in shapes:
        with share_for(what_is_special(shape)):
            history = reworded_gemini(gemini_history(shape), seed)
            given = {"history": history}
            actual = as_dicts(call_with_copy(function, given, history, system), given)
            expected = [*openai_history("", system), *reworded_chat(openai_history(shape, None), seed)]
            same_openai_history(actual, expected, given)
            if "m" in shape:
                _put_text_last(history)
                same_openai_history(as_dicts(call_with_copy(function, given, history, system), given), expected, given)


@check(OPTIONAL_PARTS)
def joins_text_parts(function: Function, question: Sequence[str], answer: Sequence[str]) -> None:
    history = make_turn_in_parts(question, answer)
    given = {"고객의 조각": question, "모델의 조각": answer}
    texts = [message.get("content") for message in as_dicts(call_with_copy(function, given, history, "규정"), given)]
    if not all(piece in str(texts) for piece in [*question, *answer]):
        fail("글 조각이 여럿이면 모두 이어서 담으세요.", {**given, "content": texts}, id="text-part-lost")


def _put_text_last(history: list[types.Content]) -> None:
    for message in history:
        message.parts = sorted(message.parts or [], key=lambda part: bool(part.text))
