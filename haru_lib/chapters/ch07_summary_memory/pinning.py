"""Checks of finding order ids and pinning them."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress

from google.genai import types

from haru_lib.checks.core import Details, Function, Mistake, check, fail, requirement, share_for, shuffled, trying
from haru_lib.checks.histories import Messages, make_dialogue, make_history
from haru_lib.checks.repeats import unshared
from haru_lib.checks.slips.raised import NESTED

NEIGHBOURS = "앞뒤에 붙은 글자를 보고 주문번호인지 가립니다."
_FINDS = "고객이 말한 주문번호만 바르게 뽑습니다."
_ONCE_IN_ORDER = "나온 순서대로 모두, 한 번씩만 담습니다."
_REORDERED = Mistake(
    "order-lost", "번호는 맞는데 순서가 다릅니다. 정렬하거나 set을 거치지 말고 처음 나온 순서대로 담으세요."
)
_REPEATED = Mistake("duplicates-kept", "같은 번호는 한 번만 담으세요.")
_Case = tuple[Messages, list[str], Mistake]


@check(_FINDS)
def find_order_ids(function: Function, one: str, other: str, *, seed: int | None = None) -> None:
    """Each case adds one difficulty, so the first that fails names the mistake."""
    pieces = types.Content(role="user", parts=[types.Part(text="주문 "), types.Part(text=one)])
    both = f"{one} {other}"
    cases: list[_Case] = [
        ([], [], Mistake("empty-input-not-handled", "빈 이력에는 빈 리스트를 돌려주세요.")),
        (
            make_dialogue(f"{one} 주문이요", "네."),
            [one],
            Mistake(
                "order-id-missed",
                "고객이 말한 번호를 리스트로 돌려주세요. 첫 글자는 0이 아닌 영문자 O입니다.",
            ),
        ),
        (
            make_dialogue("제 주문은요?", f"{one} 입니다."),
            [],
            Mistake("answer-taken-for-question", "모델의 답에 나온 번호는 담지 않습니다."),
        ),
        (
            make_dialogue("안녕하세요", "네.", f"{one} 주문이요", "네.", "언제 와요?"),
            [one],
            Mistake(
                "one-message-counted",
                "고객의 말이 여럿일 때 번호를 놓쳤습니다. 말마다 찾고, 찾은 번호는 덮어쓰지(=) 말고 모으세요(+=).",
            ),
        ),
        (make_history("c"), [], Mistake("tool-messages-searched", "도구 호출과 도구 결과는 보지 않습니다.")),
        (make_history("m"), [], Mistake("tool-messages-searched", "도구 호출과 도구 결과는 보지 않습니다.")),
        (
            make_dialogue(f"주문{one}은요?"),
            [one],
            Mistake("word-boundary-beside-hangul", "한글이 붙은 번호를 놓쳤습니다. \\b는 한글도 낱말의 글자로 봅니다."),
        ),
        (
            make_dialogue(one.lower()),
            [one],
            Mistake("case-not-normalised", "소문자 o로 적은 번호도 찾아 대문자로 돌려주세요."),
        ),
        (
            make_dialogue(f"{one}9"),
            [],
            Mistake("too-many-digits-matched", "숫자가 여섯 개보다 많으면 주문번호가 아닙니다."),
        ),
        (
            make_dialogue(one[:-1]),
            [],
            Mistake("too-few-digits-matched", "숫자가 여섯 개보다 적으면 주문번호가 아닙니다."),
        ),
        (
            make_dialogue(f"PROM{one} n{other.lower()}"),
            [],
            Mistake("matched-inside-word", "바로 앞에 영문자가 붙으면 주문번호가 아닙니다."),
        ),
        (make_dialogue(one, "네.", one), [one], _REPEATED),
        (
            make_dialogue(one, "네.", one.lower()),
            [one],
            Mistake("duplicates-differ-in-case", "같은 번호는 한 번만 담으세요. 대문자로 바꾼 다음에 견주세요."),
        ),
        (
            make_dialogue(both),
            [one, other],
            Mistake("only-first-match", "한 메시지의 번호를 모두, 나온 순서대로 담으세요."),
        ),
        (
            make_dialogue(other, "네.", both),
            [other, one],
            Mistake("order-lost", "한 메시지의 번호를 모두, 나온 순서대로 담으세요."),
        ),
        ([pieces], [one], Mistake("only-first-part-read", "고객의 말이 여러 조각일 수 있습니다. parts를 모두 보세요.")),
        (
            [types.Content(role="user", parts=[types.Part(text=f"{one} 주문과 "), types.Part(text=f"{other} 주문")])],
            [one, other],
            Mistake("only-first-part-read", "고객의 말이 여러 조각일 수 있습니다. parts를 모두 보세요."),
        ),
        (
            make_dialogue(f"1{one}", "네.", f"{other}A"),
            [one, other],
            Mistake("order-id-pattern-too-strict", "바로 앞의 숫자와 바로 뒤의 영문자는 주문번호를 가리지 않습니다."),
        ),
    ]
    _found_in_each(function, shuffled(cases, seed))


@check(_FINDS)
def finds_among_lookalikes(function: Function, one: str, other: str, *, seed: int | None = None) -> None:
    """Text that is nearly an order id, and ids in places where a shortcut loses them."""
    digits, many = one[1:], [f"{other[:-2]}{number:02}" for number in range(25, 0, -1)]
    letter = Mistake("other-letter-matched", "첫 글자는 영문자 O나 o뿐입니다. 숫자 0이나 다른 글자는 찾지 마세요.")
    joined = Mistake("texts-run-together", "빈칸을 지우거나 메시지를 이어 붙이면 번호에 옆의 글자가 붙습니다.")
    sign = Mistake(
        "sign-taken-for-letter", "기호나 줄바꿈 뒤의 번호도 찾으세요. 앞에 붙으면 안 되는 것은 영문자뿐입니다."
    )
    twice = Mistake("duplicates-in-one-message", "한 메시지에 두 번 나온 번호도 한 번만 담으세요.")
    later = Mistake(
        "messages-skipped", "도구를 쓴 턴이 있거나 대화가 길어도 고객의 말을 모두 보고, 번호를 모두 담으세요."
    )
    in_result = Mistake(
        "tool-messages-searched",
        '도구 결과의 메시지도 role이 "user"이고 글 조각이 들 수 있습니다. 고객의 말은 is_turn_start로 고르세요.',
    )
    cases: list[_Case] = [
        (make_dialogue(f"0{digits} P{digits} |{digits} {digits}"), [], letter),
        (make_dialogue(f"order {one} 2개"), [one], joined),
        (make_dialogue(one, "네.", "2개 ok", "네.", other), [one, other], joined),
        (make_dialogue(f"주문_{one},", "네.", f"다른 주문은\n({other})"), [one, other], sign),
        (make_dialogue(f"{one} 주문이요. {one} 맞아요."), [one], twice),
        (make_history("c") + make_dialogue(*(text for order_id in many for text in (order_id, "네."))), many, later),
        (_results_with_words(f"{one} 조회 결과"), [], in_result),
    ]
    _found_in_each(function, shuffled(cases, seed))
    _order_ignores_case(function, one, other)


def _results_with_words(text: str) -> Messages:
    """Two turns, with `text` before the tool's result in one and after it in the other."""
    history = make_history("cc")
    history[2].parts = [types.Part(text=text), *(history[2].parts or [])]
    history[6].parts = [*(history[6].parts or []), types.Part(text=text)]
    return history


def _order_ignores_case(function: Function, one: str, other: str) -> None:
    """Only the order is judged, so that missing either id does not cost this share too."""
    given = {"history": make_dialogue(f"{one.lower()}, {other}")}
    with requirement(_ONCE_IN_ORDER), trying(given):
        if function(list(given["history"])) == [other, one]:
            fail("대문자든 소문자든 나온 순서대로 담으세요.", given, id="order-lost")


def _found_in_each(function: Function, cases: Iterable[_Case]) -> None:
    for history, expected, mistake in cases:
        name = _ORDER_ID_RULES.get(mistake.id)
        with share_for(name):
            given = {"history": list(history)}
            with trying(given):
                found = function(history)
            if isinstance(found, list) and any(isinstance(item, list) for item in found):
                fail(NESTED.advice, {**given, "실제 값": found}, id=NESTED.id)
            if found != expected:
                _blame(mistake, found, expected, {**given, "기대한 값": expected, "실제 값": found})


def _blame(mistake: Mistake, found: object, expected: list[str], seen: Details) -> None:
    """The right ids, reordered or repeated, cost the share for that, whatever else the case is about."""
    if not isinstance(found, list) or set(map(repr, found)) != set(map(repr, expected)):
        fail(mistake.advice, seen, id=mistake.id)
    if len(found) == len(expected):
        mistake = _REORDERED
    elif not mistake.id.startswith("duplicates"):
        mistake = _REPEATED
    with requirement(_ONCE_IN_ORDER):
        fail(mistake.advice, seen, id=mistake.id)


# The requirement that each mistake breaks, where it is not the basic one.
_ORDER_ID_RULES = {
    **dict.fromkeys(
        ["tool-messages-searched", "only-first-part-read", "messages-skipped", "empty-input-not-handled"],
        "빈 이력도 다루고, 도구 호출과 도구 결과는 건너뛰고, 고객의 말은 모든 조각을 봅니다.",
    ),
    **dict.fromkeys(
        [
            "word-boundary-beside-hangul",
            "too-many-digits-matched",
            "too-few-digits-matched",
            "matched-inside-word",
            "order-id-pattern-too-strict",
            "other-letter-matched",
            "texts-run-together",
            "sign-taken-for-letter",
        ],
        NEIGHBOURS,
    ),
    **dict.fromkeys(
        ["case-not-normalised", "duplicates-differ-in-case"],
        "소문자 o로 적은 번호도 대문자로 돌려줍니다.",
    ),
    **dict.fromkeys(
        ["duplicates-kept", "duplicates-in-one-message", "only-first-match", "order-lost"],
        _ONCE_IN_ORDER,
    ),
}


_Pins = Sequence[str]  # order numbers, or a text with one letter for each
MOVES_REPEATS = "다시 나온 번호는 한 번만 담고, 첫 번호가 아니면 맨 뒤로 옮깁니다."
_FAR_OVER = "pinned가 처음부터 limit보다 길거나 여러 개가 넘쳐도 한도에 맞춥니다."
_EXTREMES = "limit이 1일 때, 자리가 남을 때, pinned가 비어 있을 때도 다룹니다."
_LISTS_LEFT_ALONE = "받은 리스트를 바꾸지 않고 새 리스트를 돌려줍니다."
_DROPPED_BELOW_LIMIT = Mistake(
    "dropped-below-limit",
    "한도에 자리가 남는데 번호가 빠졌습니다. 길이에서 limit을 뺀 값이 음수이면 슬라이스는 뒤에서부터 셉니다.",
)


@check("첫 번호와 최근 번호를 한도 안에서 지킵니다.")
def update_pins(function: Function, cases: Iterable[tuple[_Pins, _Pins, int, _Pins]]) -> None:
    """A case is (pinned, mentioned, limit, expected)."""
    for before, new, limit, expected in cases:
        with _pin_rule(before, new, limit):
            pinned_as(function, before, new, limit, expected)


def _pin_rule(before: _Pins, new: _Pins, limit: int) -> AbstractContextManager[None]:
    both = [*before, *new]
    if len(before) > limit:
        return requirement(_FAR_OVER)
    if limit == 1 or not both:
        return requirement(_EXTREMES)
    if len(set(both)) < len(both):
        return requirement(MOVES_REPEATS)
    return nullcontext()


def _empty_start_rule(function: Function, before: _Pins) -> AbstractContextManager[None]:
    """A function that cannot start from no pins loses one share for it, whatever else the case is about."""
    if before:
        return nullcontext()
    with suppress(Exception):
        if function([], ["A"], 3) == ["A"]:
            return nullcontext()
    return requirement(_EXTREMES)


def pinned_as(function: Function, before: _Pins, new: _Pins, limit: int, expected: _Pins) -> None:
    with _empty_start_rule(function, before):
        _pinned_as(function, before, new, limit, expected)


def _pinned_as(function: Function, before: _Pins, new: _Pins, limit: int, expected: _Pins) -> None:
    pinned, mentioned = list(map(unshared, before)), list(map(unshared, new))
    given = {"pinned": list(before), "mentioned": list(new), "limit": limit}
    with trying(given):
        result = function(pinned, mentioned, limit)
    seen = {**given, "기대한 값": list(expected), "실제 값": result}
    with requirement(_LISTS_LEFT_ALONE):
        if (pinned, mentioned) != (list(before), list(new)):
            fail("받은 리스트를 바꾸면 안 됩니다. 복사해서 쓰세요.", given, id="input-mutated")
    if not isinstance(result, list):
        fail("번호의 리스트를 돌려주세요.", seen, id="wrong-return-shape")
    if any(item not in [*before, *new] and str(item) in set("".join(expected)) for item in result):
        fail(
            "번호가 글자로 쪼개졌습니다. 번호 하나는 +=나 extend가 아니라 append로 넣으세요.",
            seen,
            id="pin-split-into-letters",
        )
    if len(result) < len(expected) < limit and _drops_without_repeats(function, expected, limit):
        with requirement(_EXTREMES):
            fail(_DROPPED_BELOW_LIMIT.advice, seen, id=_DROPPED_BELOW_LIMIT.id)
        return
    if result != list(expected) and set(before[1:]) & set(new) and _never_moves(function):
        with requirement(MOVES_REPEATS):
            fail("이미 있는 번호가 다시 나오면 뺐다가 맨 뒤에 붙이세요.", seen, id="repeat-not-moved")
    stops_dropping_early = limit < len(result) < len({*before, *new})
    with share_for(_FAR_OVER if stops_dropping_early else None):
        _same_pins(result, len(before), limit, expected, seen)


def _drops_without_repeats(function: Function, pins: _Pins, limit: int) -> bool:
    """Whether it keeps the first of `pins` but loses a later one, though all fit and each comes up only once."""
    with suppress(Exception):
        kept = function([pins[0]], list(pins[1:]), limit)
        return bool(kept[0] == pins[0] and len(kept) < len(pins))
    return False


def _never_moves(function: Function) -> bool:
    with suppress(Exception):
        return bool(function(["A", "C", "B"], ["C"], 3) == ["A", "C", "B"])
    return False


def _same_pins(result: list[object], pinned_count: int, limit: int, expected: _Pins, seen: Details) -> None:
    if result[:1] != list(expected[:1]):
        fail("대화의 첫 번호는 한도를 넘어도, 다시 나와도 맨 앞에 남아야 합니다.", seen, id="first-pin-lost")
    if len(result) > limit and pinned_count > limit:
        fail(
            "pinned가 처음부터 limit보다 길 수도 있습니다. 한도 안에 들 때까지 버리세요.",
            seen,
            id="only-one-dropped",
        )
    if len(result) > limit:
        fail(
            "목록이 limit보다 깁니다. 한도 안에 들 때까지 버리세요. 첫 번호도 한 개로 세고, -0은 0과 같습니다.",
            seen,
            id="limit-exceeded",
        )
    if any(result.count(item) > 1 for item in result):
        fail("같은 번호는 한 번만 담으세요.", seen, id="duplicates-kept")
    if result != list(expected):
        fail(
            "다시 나온 번호는 맨 뒤로 옮기고, 넘칠 때만 첫 번호 바로 뒤의 것부터 버리세요.",
            seen,
            id="wrong-pin-dropped",
        )


@check(_LISTS_LEFT_ALONE)
def new_pins(function: Function, cases: Iterable[tuple[str, str, int]]) -> None:
    """A case is (pinned, mentioned, limit), where one of the two lists would do as the result."""
    for before, new, limit in cases:
        pinned, mentioned = list(before), list(new)
        given = {"pinned": list(before), "mentioned": list(new), "limit": limit}
        result = None
        with _pin_rule(before, new, limit), _empty_start_rule(function, before), trying(given):
            result = function(pinned, mentioned, limit)
        if result is pinned or result is mentioned:
            fail(
                "받은 리스트를 그대로 돌려주었습니다. 바뀐 것이 없어도 복사한 새 리스트를 돌려주세요.",
                given,
                id="input-returned",
            )
