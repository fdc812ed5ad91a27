"""Checks of putting chunks together. A stream is given as a list with a part, or a list of parts, for each chunk."""

import inspect
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from itertools import accumulate, pairwise, product

from google.genai import types

from haru_lib.chat import manual_config, run_tool, user_message
from haru_lib.chat.describe import describe_call
from haru_lib.checks.core import Details, Function, Mistake, check, fail, has_failed, replay_client, requirement, trying
from haru_lib.checks.mistake import mistake_in
from haru_lib.model import GEMINI_MODEL
from haru_lib.shop import CustomerSession

Parts = Sequence[types.Part]
Stream = Sequence[types.Part | list[types.Part]]
Chunk = types.GenerateContentResponse

_MERGES = "글을 show로 보여 주면서, 청크를 메시지 하나로 모읍니다."
_UNUSUAL = "청크에 조각이 여럿이거나 없어도, 어떤 조각이 이어 와도 그대로 모읍니다."
_AT_ONCE = "글이 오면 다음 청크를 기다리지 않고, 지금까지 온 글 전체를 보여 줍니다."
_NO_PARTS = Mistake(
    "parts-none-not-handled",
    "청크의 candidates도, 그 안의 content와 parts도 None일 수 있습니다. chunk.parts or []를 도세요.",
)
_NO_TEXT = Mistake(
    "text-none-not-handled",
    "도구 호출의 text는 None이라서 이을 수 없습니다. 새 조각과 앞 조각에 글이 있는지 먼저 보세요.",
)
_SPACES = Mistake("whitespace-changed", "공백과 줄바꿈도 글입니다. 떼거나 덧붙이지 말고 온 그대로 이으세요.")
_SLIPS = {  # by a sign in Python's own error
    "'NoneType' object is not iterable": _NO_PARTS,
    "'NoneType' object is not subscriptable": _NO_PARTS,
    "'NoneType' object has no attribute 'parts'": _NO_PARTS,
    "'NoneType' and 'str'": _NO_TEXT,
    '(not "NoneType") to str': _NO_TEXT,
    "list index out of range": Mistake(
        "no-previous-part",
        "리스트에 없는 자리를 꺼냈습니다. 첫 조각이 올 때는 모은 리스트가 비어 있어서 [-1]이 없습니다.",
    ),
}


def text(words: str, *, signed: bool = False) -> types.Part:
    return types.Part(text=words, thought_signature=b"\xff" + words.encode("utf-8") if signed else None)


def call(order_id: str, *, signed: bool = False) -> types.Part:
    asked = types.FunctionCall(id=f"call-{order_id}", name="get_order_status", args={"order_id": order_id})
    return types.Part(function_call=asked, thought_signature=b"\xffcall" if signed else None)


def longer_streams() -> list[Stream]:
    """A signature amid text, repeats, white space, parts with no text, and a long answer."""
    return [
        [text("가"), text("나", signed=True), text("다"), text(""), text("라")],
        [text("하"), text("하"), text("하"), call("O1"), text("하"), text("!")],
        [text("\n"), text("첫째"), text(" "), text("줄"), text("\n")],
        [text("네"), types.Part(), types.Part(thought_signature=b"\xff"), text("네")],
        [text(f"{number}번째 안내입니다.") for number in range(120)],
    ]


@check(_MERGES)
def read_stream(function: Function, *streams: Stream) -> None:
    _reads(function, streams)


@check(_UNUSUAL)
def unusual_stream(function: Function, *streams: Stream) -> None:
    """As `read_stream`, but a requirement of its own."""
    _reads(function, streams)


@check(_UNUSUAL)
def reads_every_pair(function: Function) -> None:
    """Each kind of part after each kind, in two chunks and in one. Then chunks with no candidates or no content."""
    kinds = [text("네"), text(""), text("네", signed=True), text("", signed=True), call("O1"), call("O2", signed=True)]
    pairs = [list(pair) for pair in product(kinds, repeat=2) if not all(map(_is_blank, pair))]
    _reads(function, [[[call("O1"), text("그리고"), call("O2"), text("끝")]]])
    _reads(function, pairs)
    _reads(function, [[pair] for pair in pairs])
    if not has_failed():
        said = Chunk(candidates=[types.Candidate(content=types.Content(role="model", parts=[text("네")]))])
        ended = Chunk(candidates=[types.Candidate(finish_reason=types.FinishReason.STOP)])
        _merged(function, [said, Chunk(), said, ended])
        _reads_silence(function)


def _reads_silence(function: Function) -> None:
    """A ValueError is let pass, since the SDK's own `ModelContent` raises one when it is given no parts."""
    given = {"청크": _drawn([])}
    with trying(given), suppress(ValueError):
        if not isinstance(message := function(iter([Chunk()]), lambda text: None), types.Content):
            advice = "조각이 하나도 오지 않아도 메시지를 돌려주세요. 그때 parts는 빈 리스트입니다."
            fail(advice, {**given, "돌려준 값": message}, id="empty-stream-not-handled")


def _reads(function: Function, streams: Sequence[Stream]) -> None:
    for stream in streams:
        groups = [group if isinstance(group, list) else [group] for group in stream]
        contents = [types.Content(role="model", parts=parts or None) for parts in groups]
        chunks = [Chunk(candidates=[types.Candidate(content=content)]) for content in contents]
        chunks[-1].candidates = [types.Candidate(content=contents[-1], finish_reason=types.FinishReason.STOP)]
        _merged(function, chunks)


@check(_MERGES)
def recorded_stream(function: Function, question: str) -> None:
    """Each stream of one turn from the cassette."""
    client, tools = replay_client("ps12_streaming_async"), CustomerSession("C007").tools()
    messages, config = [user_message(question)], manual_config(tools)
    while True:
        chunks = list(client.models.generate_content_stream(model=GEMINI_MODEL, contents=[*messages], config=config))
        _merged(function, chunks)
        parts = [part for chunk in chunks for part in chunk.parts or []]
        results = [run_tool(part.function_call, tools) for part in parts if part.function_call]
        if not results:
            return
        messages += [types.Content(role="model", parts=parts), types.Content(role="user", parts=results)]


def _merged(function: Function, chunks: Sequence[Chunk]) -> None:
    came = [part for chunk in chunks for part in chunk.parts or []]
    given = {"청크": " | ".join(_drawn(chunk.parts or []) for chunk in chunks)}
    shown: list[object] = []
    shown_before: list[object] = []  # what was on the screen when each chunk was done with

    def stream() -> Generator[Chunk, None, None]:
        for chunk in chunks:
            try:
                yield chunk.model_copy(deep=True)
            finally:  # an answer may leave the loop at the finish reason
                shown_before.append(shown[-1] if shown else "")

    with closing(stream()) as arriving:
        message = _message_from(function, arriving, shown.append, given)
    parts = message.parts or []
    seen = {**given, "돌려준 조각": _drawn(parts)}
    _says_the_same(came, parts, seen, read_all=len(shown_before) == len(chunks))
    _joined_the_text(came, parts, seen)
    _showed_the_text(chunks, shown, shown_before, given)
    with requirement("서명이 붙은 조각은 받은 그대로 제자리에 둡니다."):
        _kept_signatures(function, came, parts, seen)
    with requirement("메시지의 role은 model이고, 글도 호출도 서명도 없는 조각은 버립니다."):
        if message.role != "model":
            advice = '돌려주는 메시지의 role은 "model"입니다. types.Content(role="model", parts=...)로 만드세요.'
            fail(advice, {**given, "돌려준 메시지의 role": repr(message.role)}, id="wrong-role")
        if any(map(_is_blank, parts)):
            fail("아무것도 들지 않은 빈 조각이 남았습니다.", seen, id="blank-part-kept")


def _message_from(
    function: Function, stream: Iterator[Chunk], show: Callable[[object], None], given: Details
) -> types.Content:
    with trying(given):
        try:
            message = function(stream, show)
        except (TypeError, IndexError, AttributeError) as error:
            if mistake := mistake_in(str(error), _SLIPS):
                fail(mistake.advice, {**given, "오류": f"{type(error).__name__}: {error}"}, id=mistake.id)
            raise
    if inspect.iscoroutine(message):
        message.close()
        fail("이 문제의 함수는 보통 함수입니다. async와 await를 빼고 def로 정의하세요.", given, id="needlessly-async")
    if not isinstance(message, types.Content):
        advice = 'types.Content(role="model", parts=...)로 만든 메시지 하나를 돌려주세요.'
        fail(advice, {**given, "돌려준 값": message}, id="not-a-model-message")
    return message


def _text_in(chunk: Chunk) -> str:
    return "".join(part.text or "" for part in chunk.parts or [])


def _is_blank(part: types.Part) -> bool:
    return not (part.text or part.function_call or part.thought_signature)


def _says_the_same(came: Parts, parts: Parts, seen: Details, *, read_all: bool) -> None:
    if any(part.function_call and part.text is not None for part in parts):
        fail("도구 호출 조각에 글을 이어 붙였습니다. 앞 조각도 글일 때만 이으세요.", seen, id="text-joined-to-call")
    ours, theirs = _atoms(came), _atoms(parts)
    if theirs == ours:
        return
    if not read_all:
        fail("청크를 끝까지 읽지 않았습니다. return이나 break의 자리를 보세요.", seen, id="stream-left-early")
    if _calls(parts) != _calls(came):
        fail("도구 호출은 모두 받은 그대로 넣으세요. 청크 하나에 조각이 여럿일 수도 있습니다.", seen, id="call-lost")
    if sorted(theirs) == sorted(ours):
        fail("글과 도구 호출의 순서가 바뀌었습니다. 온 순서대로 놓으세요.", seen, id="parts-reordered")
    if _without_spaces(theirs) == _without_spaces(ours):
        fail(_SPACES.advice, seen, id=_SPACES.id)
    if len(theirs) > len(ours):
        advice = "같은 글이 두 번 들어갔습니다. 이미 조각에 넣은 글은 비우고, 이은 조각은 또 append하지 마세요."
        fail(advice, seen, id="text-repeated")
    if theirs == ours[: len(theirs)]:
        advice = "끝에 온 글이 메시지에 없습니다. 글을 변수에 따로 모았다면 반복문이 끝난 뒤에도 조각으로 넣으세요."
        fail(advice, seen, id="last-text-lost")
    fail(
        "글이 빠졌습니다. 이을 때는 앞의 글을 남기고, 청크에 든 조각은 같은 글이 또 와도 모두 넣으세요.",
        seen,
        id="text-lost",
    )


def _joined_the_text(came: Parts, parts: Parts, seen: Details) -> None:
    """Texts may part where a signed one begins or ends. If its signature is gone, that is another mistake."""
    edges = set()
    for start, part in _signed(came):
        edges |= {start, start + len(_atoms([part]))}
    plain = [bool(part.text) and not part.thought_signature for part in parts]
    for place, (first, second) in enumerate(pairwise(plain), 1):
        if first and second and len(_atoms(parts[:place])) not in edges:
            fail("서명 없는 글 조각이 이웃해 있으면 하나로 이어 붙이세요.", seen, id="text-not-joined")


def _showed_the_text(
    chunks: Sequence[Chunk], shown: Sequence[object], screens: Sequence[object], given: Details
) -> None:
    """`screens` are what was on the screen when each chunk was done with."""
    so_far = list(accumulate(map(_text_in, chunks)))
    seen = {**given, "show에 넘긴 것": shown}
    missed = [chunk for chunk, screen, due in zip(chunks, screens, so_far, strict=False) if screen != due]
    if missed and any(part.text and part.thought_signature for part in missed[0].parts or []):
        with requirement(_AT_ONCE):
            advice = (
                "서명이 붙은 글이 온 뒤의 화면이 지금까지 온 글과 다릅니다. 그 글도 이어서 show를 부르는지 확인하세요."
            )
            fail(advice, seen, id="signed-text-not-shown")
        return
    _showed_it_all(chunks, shown, seen)
    with requirement(_AT_ONCE):
        if screens != so_far:
            if screens == [words.strip() for words in so_far]:
                fail(_SPACES.advice, seen, id=_SPACES.id)
            advice = (
                "글이 왔는데 보여 주지 않은 채 다음 청크를 꺼냈습니다. "
                "청크를 꺼내는 반복문 안에서, 글이 올 때마다 show를 부르는지 확인하세요."
            )
            only_at_end = len(set(so_far)) > 2 and not any(screens[:-1])
            seen = {**given, "청크마다 화면에 있던 글": screens}
            fail(advice, seen, id="shown-only-at-end" if only_at_end else "shown-too-late")


def _showed_it_all(chunks: Sequence[Chunk], shown: Sequence[object], seen: Details) -> None:
    whole = "".join(map(_text_in, chunks))
    if whole and not shown:
        fail("글이 올 때마다 받은 show 함수를 부르세요.", seen, id="nothing-shown")
    if whole != whole.strip() and shown[-1:] == [whole.strip()]:
        fail(_SPACES.advice, seen, id=_SPACES.id)
    are_beginnings = all(isinstance(item, str) and whole.startswith(item) for item in shown)
    if not are_beginnings or (whole and shown[-1] != whole):
        mistake = _why_shown_wrongly(chunks, shown, whole)
        with requirement(_AT_ONCE):
            fail(mistake.advice, seen, id=mistake.id)


def _why_shown_wrongly(chunks: Sequence[Chunk], shown: Sequence[object], whole: str) -> Mistake:
    pieces = ["", *map(_text_in, chunks), *(part.text for chunk in chunks for part in chunk.parts or [])]
    if len(shown) > 1 and all(item in pieces for item in shown):
        advice = "show에는 새로 온 글만이 아니라 처음부터 지금까지 온 글 전체를 넘기세요."
        return Mistake("only-the-piece-shown", advice)
    last = shown[-1]
    if isinstance(last, str) and len(last) > len(whole) and set(last) == set(whole):
        advice = "화면에 같은 글이 되풀이됩니다. 온 글은 한 번씩만 더하세요. chunk.text는 그 청크의 글 조각 전부입니다."
        return Mistake("shown-text-repeated", advice)
    advice = "show에 넘긴 것이 지금까지 온 글과 다릅니다. 글이 올 때마다, 온 글을 모두 이은 문자열을 넘기세요."
    return Mistake("shown-text-differs", advice)


def _kept_signatures(function: Function, came: Parts, parts: Parts, seen: Details) -> None:
    ours, theirs = _signed(came), _signed(parts)
    lost = [part for _, part in ours if part.thought_signature not in [it.thought_signature for it in parts]]
    if lost and _ignores_signatures(function):
        fail("서명이 빠졌습니다. 서명이 붙은 조각은 잇지 말고 받은 그대로 넣으세요.", seen, id="signatures-ignored")
    if any(part.function_call for part in lost):
        fail("도구 호출의 서명이 빠졌습니다. 조각을 새로 만들지 말고 받은 것을 넣으세요.", seen, id="signature-lost")
    if any(not part.text for part in lost):
        fail("글이 비어 있어도 서명이 든 조각은 버리면 안 됩니다.", seen, id="empty-signed-part-dropped")
    if lost:
        fail("글을 이어 붙이면서 서명을 잃었습니다. 서명이 붙은 조각은 잇지 마세요.", seen, id="signature-lost")
    if theirs != ours:
        fail("서명이 붙은 조각은 앞의 글과도 뒤의 글과도 잇지 말고 제자리에 두세요.", seen, id="signed-part-joined")


def _atoms(parts: Parts) -> list[str]:
    """Every letter and call in order, however they are grouped into parts."""
    return [atom for part in parts for atom in _calls([part]) or part.text or ""]


def _without_spaces(atoms: Sequence[str]) -> list[str]:
    return [atom for atom in atoms if not atom.isspace()]


def _calls(parts: Parts) -> list[str]:
    return [part.function_call.model_dump_json() for part in parts if part.function_call]


def _signed(parts: Parts) -> list[tuple[int, types.Part]]:
    return [(len(_atoms(parts[:place])), part) for place, part in enumerate(parts) if part.thought_signature]


def _drawn(parts: Parts) -> str:
    words = []
    for part in parts:
        content = describe_call(part.function_call) if part.function_call else repr(part.text)
        words.append(f"{content}+서명" if part.thought_signature else content)
    return ", ".join(words) or "(조각 없음)"


def _ignores_signatures(function: Function) -> bool:
    """Whether signed text is joined to plain text that came before it."""
    content = types.Content(role="model", parts=[text("가"), text("나", signed=True)])
    chunks = iter([types.GenerateContentResponse(candidates=[types.Candidate(content=content)])])
    with suppress(Exception):
        return bool(function(chunks, lambda _: None).parts == [text("가나")])
    return False
