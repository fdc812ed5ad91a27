"""Checks of how a stream ends. A chunk is given as its text, its total of tokens and its finish reason, or None."""

from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

from google import genai
from google.genai import types

from haru_lib.chapters.ch12_streaming_async.stage import awaited, perform
from haru_lib.checks.core import CheckFailed, Details, Function, Mistake, check, fail, requirement, share_for
from haru_lib.checks.mistake import mistake_in
from haru_lib.checks.runaway import PATIENCE, Runaway
from haru_lib.model import Origin, client_for
from haru_lib.model.wire import Json, Reply, Request, text_of

Text = str | list[str] | None  # a list is a chunk of several parts
Row = tuple[Text, int | None, str | None]

OTHER_ENDINGS = [reason.value for reason in types.FinishReason if reason.value != "STOP"]

_QUESTION = "환불은 언제 되나요?"
_COUNTS = "답의 글과 그 요청이 쓴 토큰 수를 돌려줍니다."
_SPARSE = "조각이 여럿인 청크도, 글이나 사용량이나 후보가 없는 청크도 다룹니다."
_UNFINISHED = "끝맺지 못한 답에는 오류를 냅니다."
_NO_REASON = Mistake(
    "missing-reason-not-handled",
    "오지 않은 종료 이유는 None이라서 .name이나 .value가 없습니다. 종료 이유는 그대로 견주고 그대로 적으세요.",
)
_NO_FIELD = Mistake(
    "missing-field-not-handled",
    "None인 값을 그대로 썼습니다. text, parts, usage_metadata, candidates, finish_reason은 청크에 따라 None입니다.",
)
_SLIPS = {  # by a sign in Python's own error
    **{f"'NoneType' object has no attribute '{name}'": _NO_REASON for name in ("name", "value")},
    "NoneType": _NO_FIELD,
    "no attribute 'finish_reason'": Mistake(
        "reason-sought-elsewhere", "종료 이유는 청크의 첫 후보에 있습니다. chunk.candidates[0].finish_reason입니다."
    ),
    "local variable": Mistake(
        "variable-not-initialised",
        "값을 넣은 적이 없는 변수를 읽었습니다. 끝내 오지 않는 값도 있으니 반복문 앞에서 처음 값을 넣으세요.",
    ),
}


class _AsyncOnly:
    """A client that streams `rows`, and only through `aio`."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.questions: list[str] = []
        self._rows = rows
        self._client: genai.Client = client_for(self._answer)
        self.aio = self._client.aio

    @property
    def models(self) -> NoReturn:
        raise Runaway("client.models는 이벤트 루프를 막습니다. client.aio.models를 쓰세요.", id="event-loop-blocked")

    def _answer(self, request: Request) -> Reply:
        if not request.streams:
            raise Runaway("요청은 generate_content_stream으로 보내세요.", id="not-streamed")
        if len(self.questions) >= PATIENCE:
            raise Runaway("요청을 끝없이 보냅니다. 요청은 한 번만 보내세요.")
        self.questions.append(text_of(request.contents[-1]))
        return Reply([_event(*row) for row in self._rows], Origin.SCRIPT)


def _event(text: Text, tokens: int | None, reason: str | None) -> Json:
    """An empty text comes as no part beside a finish reason, and otherwise as an empty part."""
    event: Json = {}
    if text is not None:
        pieces = text if isinstance(text, list) else [text]
        parts = [{"text": piece} for piece in pieces if piece or not reason]
        content = {"role": "model", "parts": parts} if pieces else {"role": "model"}
        event["candidates"] = [{"content": content, "finishReason": reason}]
    if tokens is not None:
        event["usageMetadata"] = {"totalTokenCount": tokens}
    return event


def _ask(function: Function, rows: Sequence[Row], given: Details) -> Any:
    """What the function returns, or the RuntimeError that it raises."""
    client = _AsyncOnly(rows)

    async def scene() -> Any:
        try:
            returned = await awaited(function, client, _QUESTION)
        except RuntimeError as error:
            if isinstance(error, NotImplementedError) or not client.questions:
                raise
            return error
        except Exception as error:
            if client.questions and (mistake := _slip_behind(error, rows)):
                fail(mistake.advice, {**given, "오류": f"{type(error).__name__}: {error}"}, id=mistake.id)
            raise
        if isinstance(returned, Exception):
            advice = "오류를 return하면 부른 쪽은 그것을 답으로 받습니다. raise로 내세요."
            fail(advice, {**given, "돌려준 값": returned}, id="error-returned")
        return returned

    answer = perform(scene(), given)
    if client.questions != [_QUESTION]:
        fail("받은 question을 받은 client로 한 번만 보내세요.", given, id="requests-miscounted")
    return answer


def _slip_behind(error: Exception, rows: Sequence[Row]) -> Mistake | None:
    if type(error) in (Exception, ValueError) and all(reason != "STOP" for _, _, reason in rows):
        return Mistake("wrong-error-type", "끝맺지 못한 답에는 다른 오류가 아니라 RuntimeError를 내세요.")
    return mistake_in(str(error), _SLIPS)


@check(_COUNTS)
def stream_answer(function: Function, rows: Sequence[Row], text: str, tokens: int) -> None:
    _answers(function, rows, text, tokens)


@check(_SPARSE)
def sparse_stream(function: Function, rows: Sequence[Row], text: str, tokens: int) -> None:
    """As `stream_answer`, but a requirement of its own."""
    _answers(function, rows, text, tokens)


@check(_SPARSE)
def joins_any_split(function: Function) -> None:
    """Three parts in every split into chunks, after an empty part, and before a chunk whose parts are None."""
    text = "하하!"
    for chunks in _groupings(list(text)):
        rows: list[Row] = [(parts, 50 + place, None) for place, parts in enumerate(chunks[:-1])]
        _answers(function, [*rows, (chunks[-1], 60, "STOP")], text, 60)
    _answers(function, [(["", *text], 60, "STOP")], text, 60)
    _answers(function, [(text, 59, None), ([], 60, "STOP")], text, 60)
    _answers(function, [(text, 59, None), ([], None, "STOP")], text, 59)


def _groupings(parts: list[str]) -> Iterator[list[list[str]]]:
    for size in range(1, len(parts)):
        for rest in _groupings(parts[size:]):
            yield [parts[:size], *rest]
    yield [parts]


def _answers(function: Function, rows: Sequence[Row], text: str, tokens: int) -> None:
    given = {"청크(글, 토큰, 종료 이유)": rows}
    answer = _ask(function, rows, given)
    seen = {**given, "기대한 값": (text, tokens), "실제 값": answer}
    if isinstance(answer, RuntimeError):
        mistake = _why_refused(function, rows, given)
        fail(f"STOP으로 끝난 답인데 오류를 냈습니다. {mistake.advice}", seen, id=mistake.id)
    if not isinstance(answer, tuple | list) or len(answer) != 2:
        fail("(답의 글, 토큰 수) 두 값을 돌려주세요.", seen, id="not-a-pair")
    if answer[0] != text:
        if any(isinstance(parts, list) and len(parts) > 1 for parts, _, _ in rows):
            advice = "조각이 여럿인 청크에서 글이 달라졌습니다. 조각 하나가 아니라 chunk.text를 잇는지 확인하세요."
            fail(advice, seen, id="only-first-part-read")
        fail("종료 이유 뒤에 온 것까지 모든 청크의 글을, 공백도 떼지 말고 온 순서대로 이으세요.", seen, id="text-lost")
    if answer[1] != tokens:
        if answer[1] == sum(count or 0 for _, count, _ in rows):
            fail("청크의 토큰 수는 그때까지의 누계입니다. 더하면 같은 토큰을 거듭 셉니다.", seen, id="usage-summed")
        if rows[-1][1] and not rows[-1][2]:
            advice = "사용량은 종료 이유 뒤에 글 없이 오기도 합니다. break나 continue로 그 청크를 건너뛰지 마세요."
            fail(advice, seen, id="late-usage-missed")
        fail("토큰 수는 사용량이 든 마지막 청크의 total_token_count입니다.", seen, id="last-usage-not-taken")


def _why_refused(function: Function, rows: Sequence[Row], given: Details) -> Mistake:
    """A stream of one chunk tells a wrong comparison from one that is made at the wrong time."""
    if isinstance(_ask(function, [("네", 1, "STOP")], given), RuntimeError):
        if not isinstance(_ask(function, [("네", 1, None), ("", None, "STOP")], given), RuntimeError):
            advice = "글, 사용량, 종료 이유는 한 청크에 함께 오기도 합니다. elif로 잇지 말고 저마다 if로 보세요."
            return Mistake("fields-taken-for-exclusive", advice)
        advice = '청크의 finish_reason을 != "STOP"처럼 그대로 견주세요. str()로 바꾸거나 is로 견주면 맞지 않습니다.'
        return Mistake("stop-not-recognised", advice)
    if not any(text for text, _, _ in rows):
        return Mistake("empty-answer-refused", "글이 비어 있어도 종료 이유가 STOP이면 그대로 돌려주세요.")
    if not isinstance(_ask(function, [(text, tokens or 1, end) for text, tokens, end in rows], given), RuntimeError):
        advice = "사용량이 없는 청크에도 글과 종료 이유가 옵니다. 그 청크를 통째로 건너뛰지 않는지 확인하세요."
        return Mistake("chunk-without-usage-skipped", advice)
    if rows[-1][2] is None:
        return Mistake(
            "whole-answer-refused", "종료 이유 뒤에도 청크가 옵니다. 적어 둔 종료 이유를 None으로 덮지 마세요."
        )
    advice = "종료 이유는 한 청크에만 오고, 그 청크에는 글이 없기도 합니다. 적어 두었다가 반복문 뒤에서 보세요."
    return Mistake("whole-answer-refused", advice)


@check(_UNFINISHED)
def refuses_unfinished(function: Function, *streams: Sequence[Row]) -> None:
    for rows in streams:
        given = {"청크(글, 토큰, 종료 이유)": rows}
        if any(reason for _, _, reason in rows):
            if not _refuses(function, rows, given):
                fail("종료 이유가 있어도 STOP이 아니면 잘린 답입니다.", given, id="any-reason-taken-for-stop")
            continue
        with requirement("종료 이유 없이 끊긴 답에도 오류를 냅니다."):
            if not _refuses(function, rows, given):
                advice = "종료 이유 없이 끊긴 답을 온전한 답처럼 돌려줬습니다. 끊겨도 반복문은 오류 없이 끝납니다."
                fail(advice, given, id="broken-stream-accepted")


def _refuses(function: Function, rows: Sequence[Row], given: Details) -> bool:
    """To report it in the wrong way, or to trip over a chunk without text, costs the same share as anywhere else."""
    shares = dict.fromkeys(["error-returned", "wrong-error-type"], _UNFINISHED)
    if any(reason and not text for text, _, reason in rows):
        shares[_NO_FIELD.id] = _SPARSE
    try:
        return isinstance(_ask(function, rows, given), RuntimeError)
    except CheckFailed as failure:
        with share_for(shares.get(failure.misconception)):
            raise
    return True
