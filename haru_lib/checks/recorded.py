"""Compare what a student's code sends on a cassette with what the library sends."""

from collections.abc import Iterable, Sequence

from google import genai

from haru_lib.chat import ChatSession
from haru_lib.checks.core import fail
from haru_lib.model import capture
from haru_lib.model.cassette import keys_for
from haru_lib.model.wire import Request


def session_requests(client: genai.Client, questions: Iterable[str], max_turns: int) -> list[Request]:
    """What a `ChatSession` sends when it is asked `questions`."""
    session = ChatSession("검사", max_turns, client=client, verbose=False)
    with capture() as requests:
        for question in questions:
            session.send(question)
    return requests


def same_requests(sent: Sequence[Request], expected: Sequence[Request]) -> None:
    pairs = zip(sent, expected, strict=False)
    if len(sent) != len(expected) or any(due.key() not in keys_for(request) for request, due in pairs):
        counts = {"기대한 요청 수": len(expected), "실제": len(sent)}
        fail("녹음된 대화와 요청의 수나 순서가 다릅니다.", counts, id="request-differs")
