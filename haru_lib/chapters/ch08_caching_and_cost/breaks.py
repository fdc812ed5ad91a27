"""Checks of finding the requests whose prefix changed."""

import copy
import random
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress

from google.genai import types

from haru_lib.chapters.ch08_caching_and_cost.stage import made_request, request_of
from haru_lib.chat import drop_signatures
from haru_lib.chat.describe import describe
from haru_lib.checks.core import Function, Mistake, check, fail, requirement, share_for, shuffled, trying
from haru_lib.checks.histories import Messages, make_dialogue, make_history
from haru_lib.model.wire import Request

_FINDS_BREAKS = "앞부분이 바뀐 요청을 모두 찾습니다."
_Story = tuple[str, list[Request], list[int], Mistake]  # what happens, the requests, and which of them are breaks


@check(_FINDS_BREAKS)
def find_breaks(function: Function, letters: str, *, seed: int | None = None) -> None:
    """One letter is one message. Each case adds one difficulty, so the first that fails names the mistake."""

    def sent(texts: str, system: str = "규정", tools: str = "xy") -> Request:
        return made_request(texts, system, tools)

    first, start, slid = sent(letters[0]), sent(letters[:-1]), sent(letters[1:])
    cases: list[tuple[list[Request], list[int], Mistake]] = [
        ([], [], Mistake("empty-input-not-handled", "요청이 없으면 빈 리스트를 돌려주세요.")),
        ([start], [], Mistake("first-request-taken-for-break", "첫 요청은 넣지 않습니다.")),
        (
            [start, sent(letters)],
            [],
            Mistake("append-taken-for-break", "메시지가 뒤에 붙기만 한 요청은 깨진 것이 아닙니다."),
        ),
        ([start, start], [], _REPEAT),
        (
            [start, slid],
            [1],
            Mistake("break-index-wrong", "첫 메시지가 바뀐 요청의 인덱스를 돌려주세요. 0부터 셉니다."),
        ),
        (
            [start, sent(letters[0] + "?" + letters[2:])],
            [1],
            Mistake("only-first-message-compared", "첫 메시지만이 아니라 중간의 메시지도 견주세요."),
        ),
        (
            [start, first],
            [1],
            Mistake("shorter-request-missed", "앞 요청보다 짧아진 요청도 깨진 것입니다. zip은 짧은 쪽에서 멈춥니다."),
        ),
        (
            [start, sent(letters, system="새 규정")],
            [1],
            Mistake("system-instruction-not-compared", "시스템 지시도 견주세요."),
        ),
        ([start, sent(letters, tools="yx")], [1], Mistake("tools-not-compared", "도구 선언도 순서까지 견주세요.")),
        (
            [first, start, slid, sent(letters[1:] + "?")],
            [2],
            Mistake("compared-with-first-request", "첫 요청이 아니라 바로 앞 요청과 견주세요."),
        ),
        (
            [start, slid, sent(letters, "새 규정", "x")],
            [1, 2],
            Mistake("breaks-not-listed-once-each", "깨진 요청을 모두, 한 번씩만 담으세요."),
        ),
    ]
    mixed = Mistake("breaks-missed-in-long-run", "요청이 많을 때도 하나하나 바로 앞 요청과 견주세요.")
    for requests, expected, mistake in [*shuffled(cases, seed), (*_long_run(letters), mixed)]:
        with _break_rule(mistake):
            given = {f"{index}번 요청": _outline(request) for index, request in enumerate(requests)}
            with trying(given):
                found = function(copy.deepcopy(requests))
            if found != expected and found == [] and mistake.id == "break-index-wrong":
                advice = f"메시지만 바뀐 요청을 놓쳤습니다. {_remedy_for_a_miss(function)}"
                fail(advice, {**given, "기대한 값": expected, "실제 값": found}, id="changed-messages-missed")
            if found != expected:
                cause = _WRAPPED if found == [0, *expected] and _wraps_around(function) else mistake
                fail(cause.advice, {**given, "기대한 값": expected, "실제 값": found}, id=cause.id)


def _wraps_around(function: Function) -> bool:
    """Whether the first request is compared with the last: it is listed beside a different one, but not alone."""
    with suppress(Exception):
        return [function([made_request(text) for text in texts]) for texts in ("A", "AB")] == [[], [0, 1]]
    return False


def _remedy_for_a_miss(function: Function) -> str:
    """A function that joins its comparisons with `and` still finds a request in which everything has changed."""
    with suppress(Exception):
        before = made_request("A", "규정", "xy")
        if function([before, made_request("A", "새 규정", "xy")]) or function([before, made_request("A", "규정", "z")]):
            return "메시지가 앞 요청의 메시지 전부로 시작하는지도 그 내용으로 견주세요."
        if function([before, made_request("B", "새 규정", "z")]):
            return "시스템 지시, 도구, 메시지 가운데 하나만 달라도 깨진 것입니다. 조건을 잇는 and와 or를 확인하세요."
    return "요청마다 바로 앞 요청과 견주어, 깨진 요청의 인덱스를 담으세요."


@check(_FINDS_BREAKS)
def finds_small_breaks(function: Function, count: int, *, seed: int = 0) -> None:
    """Pairs of requests that differ in one detail, and then `count` requests with a few breaks far apart."""
    messages = make_history("tc")
    before = request_of(messages)
    for change, after, mistake in shuffled(_small_changes(messages), seed or None):
        given = {"1번 요청이 0번 요청과 다른 곳": change}
        with _break_rule(mistake), trying(given):
            found = function(copy.deepcopy([before, after]))
            if found != [1]:
                fail(mistake.advice, {**given, "기대한 값": [1], "실제 값": found}, id=mistake.id)
    _finds_a_return(function)
    _finds_sparse_breaks(function, count, seed)


@check(_FINDS_BREAKS)
def finds_breaks_in_turn(function: Function, letters: str, *, seed: int | None = None) -> None:
    """Changes that stay, are taken back, leave nothing, or lie deep inside. One letter is one message."""
    for story, requests, expected, mistake in shuffled(_lasting_changes(letters) + _deep_changes(), seed):
        given = {"요청에 생긴 일": story}
        with _break_rule(mistake), trying(given):
            found = function(copy.deepcopy(requests))
            if found != expected:
                fail(mistake.advice, {**given, "기대한 값": expected, "실제 값": found}, id=mistake.id)


def _lasting_changes(letters: str) -> list[_Story]:
    def growing(systems: Sequence[str] = ("규정",) * 3, tools: Sequence[str] = ("xy",) * 3) -> list[Request]:
        return [made_request(letters + "?" * index, systems[index], tools[index]) for index in range(3)]

    first, other, long = (made_request(texts) for texts in (letters, letters[::-1], letters * 3))
    system = Mistake("system-not-compared-with-previous", "시스템 지시는 비어 있더라도 바로 앞 요청의 것과 견주세요.")
    tools = Mistake("tools-not-compared-with-previous", "도구 선언은 비어 있더라도 바로 앞 요청의 것과 견주세요.")
    back = Mistake("compared-with-earlier-request", "더 앞의 요청과 같더라도 바로 앞 요청과 다르면 깨진 것입니다.")
    capped = Mistake("fixed-cap", "깨진 요청은 몇 개이든 모두 담으세요.")
    grown = Mistake("growth-taken-for-break", "메시지가 몇 개 붙었든 뒤에 붙기만 했으면 깨진 것이 아닙니다.")
    return [
        ("1번에서 바뀐 시스템 지시가 2번에도 그대로", growing(systems=["규정", "새 규정", "새 규정"]), [1], system),
        ("1번만 시스템 지시가 없음", growing(systems=["규정", "", "규정"]), [1, 2], system),
        ("1번에서 바뀐 도구가 2번에도 그대로", growing(tools=["xy", "z", "z"]), [1], tools),
        ("1번만 도구가 없음", growing(tools=["xy", "", "xy"]), [1, 2], tools),
        ("1번에서 바뀐 메시지가 2번에서 되돌아옴", [first, other, first], [1, 2], back),
        ("1번에서 메시지가 여럿 붙음", [first, long], [], grown),
        ("요청마다 메시지가 바뀜", [made_request([f"질문 {n}"]) for n in range(24)], [*range(1, 24)], capped),
    ]


def _deep_changes() -> list[_Story]:
    """The second of two parallel calls gets other arguments, a tool gets parameters, and a long result changes."""
    messages = make_history("p")
    before, other_call, other_tool = (request_of(messages) for _ in range(3))
    other_call.body["contents"][1]["parts"][1]["functionCall"]["args"] = {}
    other_tool.body["tools"][0]["functionDeclarations"][1]["parameters"] = {"type": "OBJECT"}
    long, other_end = request_of(messages), request_of(messages)
    for request, last in ((long, 1), (other_end, 2)):
        request.body["contents"][2]["parts"][0]["functionResponse"]["response"] = {"result": [0] * 30 + [last]}
    shown = Mistake("messages-compared-as-text", "긴 도구 결과도 끝까지 ==로 견주세요. str()은 긴 값을 줄여 적습니다.")
    whole = Mistake("messages-compared-in-part", "메시지는 모든 조각과 도구 호출까지 통째로 ==로 견주세요.")
    tools = Mistake("tools-compared-in-part", "도구 선언은 매개변수까지 리스트째 ==로 견주세요.")
    return [
        ("1번에서 둘째 도구 호출의 인자가 바뀜", [before, other_call], [1], whole),
        ("1번에서 도구의 매개변수가 바뀜", [before, other_tool], [1], tools),
        ("1번에서 긴 도구 결과의 끝이 바뀜", [long, other_end], [1], shown),
    ]


def _small_changes(messages: Messages) -> list[tuple[str, Request, Mistake]]:
    """`messages` end with a call, its result and an answer."""
    answer, role, signature = (copy.deepcopy(messages) for _ in range(3))
    answer[-1].parts = [types.Part(text="고친 답")]
    role[1].role = "user"
    signature[-3:-2] = drop_signatures(signature[-3:-2])
    system = Mistake("system-instruction-compared-in-part", "시스템 지시는 한 글자만 달라도 깨집니다. ==로 견주세요.")
    tools = Mistake("tools-compared-in-part", "도구 선언은 이름이나 앞부분만이 아니라 리스트째 ==로 견주세요.")
    last = Mistake("last-message-not-compared", "앞 요청의 마지막 메시지까지 견주세요.")
    whole = Mistake("messages-compared-in-part", "메시지는 글만이 아니라 role과 서명까지 통째로 ==로 견주세요.")
    place = Mistake("membership-taken-for-prefix", "들어 있는지(in)가 아니라 맨 앞에서부터 같은 자리에 있는지 보세요.")
    return [
        ("맨 앞에 끼운 턴", request_of([*make_dialogue("요약", "네"), *messages]), place),
        ("턴의 순서", request_of([*messages[2:], *messages[:2]]), place),
        ("시스템 지시의 끝에 붙은 글", request_of(messages, system="규정 14:00"), system),
        ("시스템 지시의 끝에 붙은 줄바꿈", request_of(messages, system="규정\n"), system),
        ("끝에 더한 도구", request_of(messages, tools="xyz"), tools),
        ("끝에서 뺀 도구", request_of(messages, tools="x"), tools),
        ("도구의 설명", request_of(messages, manual="고친 설명"), tools),
        ("마지막 메시지의 글", request_of(answer), last),
        ("한 메시지의 role", request_of(role), whole),
        ("한 메시지의 서명", request_of(signature), whole),
    ]


def _finds_a_return(function: Function) -> None:
    """The last request equals the first."""
    requests = [made_request([text]) for text in "ABA"]
    given = {f"{index}번 요청": _outline(request) for index, request in enumerate(requests)}
    with requirement(_LISTED), trying(given):
        if 0 in (found := function(requests)):
            advice = "index는 똑같은 요청 가운데 첫 자리를 줍니다. 반복문이 세는 번호를 담으세요."
            fail(advice, {**given, "기대한 값": [1, 2], "실제 값": found}, id="equal-requests-confused")


def _finds_sparse_breaks(function: Function, count: int, seed: int) -> None:
    """A set of a few numbers lists them by their remainders, so the last break's is made the smallest."""
    last = (count - 1) // 32 * 32
    expected = [*sorted(random.Random(seed).sample(range(1, last), 3)), last]
    requests, opening = [], 0
    for index in range(count):
        if index in expected:
            opening = index
        requests.append(made_request([f"질문 {opening}"], "규정", "xy"))
    given = {"요청의 수": count, "메시지가 바뀐 요청": expected}
    with trying(given):
        found = function(requests)
    seen = {**given, "실제 값": found}
    if not isinstance(found, list) or not set(expected) <= set(found):
        fail("요청이 많을 때도 하나하나 바로 앞 요청과 견주세요.", seen, id="breaks-missed-in-long-run")
    with requirement(_LISTED):
        if found != sorted(found):
            fail("인덱스는 작은 것부터 담으세요. set은 순서를 지키지 않습니다.", seen, id="order-lost")
    with requirement(_WHOLE_PREFIX):
        if set(found) != set(expected):
            fail(_REPEAT.advice, seen, id=_REPEAT.id)


def _break_rule(mistake: Mistake) -> AbstractContextManager[None]:
    return share_for(_BREAK_RULES.get(mistake.id))


_REPEAT = Mistake("repeat-taken-for-break", "똑같은 요청을 다시 보낸 것은 깨진 것이 아닙니다.")
_WRAPPED = Mistake(
    "first-request-compared-with-last",
    "첫 요청(0번)은 견줄 것이 없으니 넣지 않습니다. 0에서 1을 뺀 requests[-1]은 마지막 요청입니다.",
)
_WHOLE_PREFIX = "앞 요청의 메시지 전부로 시작하는지 봅니다."
_LISTED = "깨진 요청을 순서대로 한 번씩만 담고, 요청이 없거나 하나뿐이면 빈 리스트를 돌려줍니다."

# The requirement that each mistake breaks, where it is not the basic one.
_BREAK_RULES = {
    **dict.fromkeys(["fixed-cap", "first-request-taken-for-break"], _LISTED),
    **dict.fromkeys([_REPEAT.id, "only-first-message-compared", "shorter-request-missed"], _WHOLE_PREFIX),
    **dict.fromkeys(
        ["last-message-not-compared", "messages-compared-in-part", "membership-taken-for-prefix"], _WHOLE_PREFIX
    ),
    **dict.fromkeys(
        ["system-instruction-not-compared", "system-instruction-compared-in-part", "system-not-compared-with-previous"],
        "시스템 지시를 견줍니다.",
    ),
    **dict.fromkeys(
        ["tools-not-compared", "tools-compared-in-part", "tools-not-compared-with-previous"],
        "도구 선언을 순서까지 견줍니다.",
    ),
    **dict.fromkeys(
        ["empty-input-not-handled", "breaks-not-listed-once-each", "compared-with-earlier-request"], _LISTED
    ),
    **dict.fromkeys(["growth-taken-for-break", "messages-compared-as-text"], _WHOLE_PREFIX),
}


def _long_run(letters: str) -> tuple[list[Request], list[int]]:
    """A conversation that grows and is cut now and then. Where it is cut depends on `letters`."""
    count = 2 * len(letters)
    cuts = sorted(random.Random(letters).sample(range(1, count), len(letters) - 1))
    requests, texts = [], [letters[0]]
    for index in range(count):
        texts = [*(texts[1:] if index in cuts else texts), str(index)]
        requests.append(made_request(texts, "규정", "xy"))
    return requests, cuts


def _outline(request: Request) -> str:
    tools = ", ".join(declaration["name"] for declaration in request.declarations)
    return f"시스템 지시 ‘{request.system}’ · 도구 {tools} · 메시지 {''.join(map(describe, request.messages))}"
