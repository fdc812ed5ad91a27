"""Stop a student's endless loop, even one that catches `Exception` and tries again."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from google import genai

from haru_lib.checks.core import Details, fail, trying
from haru_lib.checks.refusals import mistake_refused_in
from haru_lib.checks.slips.watch import current_watch
from haru_lib.model import ScriptedModel, client_for
from haru_lib.model.wire import Reply, Request

PATIENCE = 30  # requests or tool runs; no check needs as many


class Runaway(BaseException):
    """Not an Exception, so that neither `run_tool` nor a retry swallows it. Its argument is the advice."""

    def __init__(self, advice: str, *, id: str = "never-stops") -> None:
        super().__init__(advice)
        self.misconception = id


def limited_client(model: ScriptedModel, *, rules_of: str | None = None) -> genai.Client:
    """Like `model.client`, but refused requests count towards the limit too.

    With `rules_of`, a request is judged as that model would judge it, whichever it names.
    """

    def answer(request: Request) -> Reply:
        if len(model.requests) >= PATIENCE:
            raise Runaway("루프가 멈추지 않고 요청을 계속 보냅니다. 끝나는 조건을 확인하세요.")
        judged = replace(request, model=rules_of or request.model)
        reply = model(judged)
        current_watch().refusal = mistake_refused_in(judged) if reply.status == 400 else None
        return reply

    return client_for(answer)


@contextmanager
def stopping(details: Details) -> Iterator[None]:
    """`trying`, which also turns a `Runaway` into its advice."""
    try:
        with trying(details):
            yield
    except Runaway as runaway:
        fail(str(runaway), details, id=runaway.misconception)
