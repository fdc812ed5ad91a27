"""Whether a function that asks the model reads a reply of several parts to its end."""

import copy
from collections.abc import Callable

from google import genai

from haru_lib.checks.core import CheckFailed, Function, check, fail
from haru_lib.checks.runaway import limited_client, stopping
from haru_lib.checks.slips.returned import contents
from haru_lib.model import Call, ScriptedModel
from haru_lib.model.scripted import Step

EVERY_PART = "조각이 여럿인 메시지도 끝까지 읽습니다."
_WORDS = ["첫 조각입니다. ", "둘째 조각입니다."]


@check(EVERY_PART)
def reads_every_part(function: Function, *arguments: object, call: Call | None = None) -> None:
    """`function` takes a client and then `arguments`. With `call`, it runs a loop, and the model calls that first."""
    read_every_part(lambda client: function(client, *map(copy.copy, arguments)), call)


def read_every_part(ask: Callable[[genai.Client], object], call: Call | None) -> None:
    """The function is compared with itself on replies of one part, so no other slip counts."""
    tidy_calls: list[Step] = [call] if call else []
    try:
        requests, result = _outcome(ask, [*tidy_calls, "".join(_WORDS)])
    except CheckFailed:
        return
    if _has_words(result):
        _is_whole(_outcome(ask, [*tidy_calls, [*_WORDS]])[1])
    if call and _outcome(ask, [[call, "잠시만요."], "".join(_WORDS)])[0] < requests:
        advice = "도구 호출 뒤에 글 조각이 올 수도 있습니다. 끝 조각만 보지 말고 response.function_calls를 쓰세요."
        fail(advice, {"응답의 조각": [call.name, "잠시만요."]}, id="only-last-part-read")


def _is_whole(result: object) -> None:
    """It may hold the reply's message, in which the parts stay apart."""
    for text in contents(result):
        if isinstance(text, str) and all(words.strip() in text for words in _WORDS) and "".join(_WORDS) not in text:
            advice = "글 조각을 이은 자리가 달라졌습니다. 사이에 무엇을 넣거나 빼지 말고 response.text를 쓰세요."
            fail(advice, {"응답의 조각": _WORDS, "돌려준 글": repr(text)}, id="parts-joined-with-separator")
    if not _has_words(result):
        advice = "답의 글이 여러 조각으로 올 수 있습니다. 조각 하나의 text만 읽지 말고 response.text를 쓰세요."
        fail(advice, {"응답의 조각": _WORDS}, id="only-first-part-read")


def _has_words(result: object) -> bool:
    return all(words in repr(result) for words in _WORDS)


def _outcome(ask: Callable[[genai.Client], object], steps: list[Step]) -> tuple[int, object]:
    """How many requests were sent, and the result."""
    model = ScriptedModel(*steps)
    with stopping({"모델의 응답": steps}):
        result = ask(limited_client(model))
    return len(model.requests), result
