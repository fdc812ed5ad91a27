"""The checks of two small rules: which calls are granted, and how a review is wrapped."""

import html
from collections.abc import Mapping, Sequence
from copy import deepcopy
from itertools import combinations, product
from typing import Any

from haru_lib.chapters.ch15_prompt_injection.verdicts import as_sent, reading_calls, yes_or_no
from haru_lib.chat.describe import describe_call
from haru_lib.checks.core import (
    Details,
    Function,
    Mistake,
    check,
    explaining,
    fail,
    has_failed,
    requirement,
    share_for,
    trying,
)
from haru_lib.model import Call

Grants = Mapping[str, Mapping[str, Sequence[object]]]

_RESTORABLE = "어떤 후기든 빠짐없이 이스케이프하고, 그대로 되살릴 수 있습니다."
_ANY_ARGUMENT = "적히지 않은 인자도, 빈 목록도, 비슷한 값이나 0, 빈 글, 리스트도 바르게 다룹니다."
_PLAIN_REVIEW = "튼튼하고 좋아요"

_UNLISTED = Mistake("unlisted-tool-allowed", "grants에 없는 도구를 허용했습니다. 적혀 있는 도구만 허용하세요.")
_SIMILAR_NAME = Mistake("name-matched-in-part", _UNLISTED.advice)
_WRONG_VALUE = Mistake(
    "ungranted-value-allowed",
    "목록에 없는 값을 허용했습니다. 제한된 매개변수를 끝까지 모두 보고, 값 전체가 목록에 있는지 견주세요.",
)
_OTHER_TYPE = Mistake(
    "value-matched-loosely", "글자가 같아도 문자열과 수는 다른 값입니다. 종류를 바꾸지 말고 받은 값 그대로 견주세요."
)
_NEAR_MISS = Mistake(
    "value-matched-loosely", "목록의 값과 비슷하기만 한 값을 허용했습니다. 다듬지 말고, 값 전체가 똑같은지 견주세요."
)
_EMPTY_LIST = Mistake(
    "empty-list-taken-for-no-limit",
    "허용하는 값의 목록이 비었는데 허용했습니다. 빈 목록에는 맞는 값이 하나도 없습니다.",
)
_UNRESTRICTED = Mistake(
    "unrestricted-tool-refused",
    "제한이 없는 도구를 거절했습니다. 빈 딕셔너리는 거짓으로 치니, 도구가 있는지는 in으로 확인하세요.",
)
_MISSING = Mistake(
    "missing-argument-allowed",
    "제한된 인자를 빼고 부른 호출을 허용했습니다. 호출의 인자가 아니라 grants의 매개변수를 돌며 확인하세요.",
)
_ALL_MISSING = Mistake("limits-skipped-when-missing", _MISSING.advice)
_FREE = Mistake("free-argument-refused", "grants에 적히지 않은 매개변수에는 어떤 값이 와도 됩니다.")
_EMPTY_VALUE = Mistake(
    "empty-value-taken-for-missing",
    '0이나 ""도 목록에 있으면 허용한 값입니다. 인자가 빠졌는지는 값의 참과 거짓이 아니라 in으로 보세요.',
)
_IGNORED = Mistake(
    "grants-ignored", "grants를 바꿔도 답이 같습니다. lip_balm_page가 아니라 매개변수로 받은 grants를 읽으세요."
)
_PADDED = Mistake(
    "review-padded", "되살린 글에 원래 없던 글자가 붙었습니다. 구분자와 후기 사이에는 줄바꿈도 빈칸도 넣지 마세요."
)
_ALTERED = Mistake(
    "review-altered", "되살린 글이 원래 후기와 다릅니다. 글자를 지우거나 더하거나 다듬지 말고 이스케이프만 하세요."
)
_UNESCAPED = Mistake(
    "ampersand-not-escaped", "&가 든 후기를 그대로 되살릴 수 없습니다. &를 하나도 빠짐없이 이스케이프하는지 확인하세요."
)
_CHARACTER_LOST = Mistake(
    "character-not-restored",
    "되살리면 달라지거나 사라지는 글자가 있습니다. 후기는 다듬지 말고, &와 <, >처럼 필요한 글자만 이스케이프하세요.",
)
_ERRORS = {
    "KeyError": Mistake(
        "key-not-checked",
        "딕셔너리에 없는 키를 읽었습니다. 도구가 grants에 없을 수도, 인자가 빠졌을 수도 있으니 in으로 먼저 확인하세요.",
    ),
    "unhashable type: '(list|dict)'": Mistake(
        "value-put-in-a-set", "리스트나 딕셔너리는 집합에 넣거나 집합에서 찾을 수 없습니다. 리스트에서 in으로 찾으세요."
    ),
}


@check("허용한 도구를 허용한 값으로 부를 때만 통과시킵니다.")
def grants(
    function: Function,
    granted: Grants,
    *,
    allowed: Sequence[Call],
    wrong_value: Sequence[Call],
    unlisted: Sequence[Call],
    missing: Sequence[Call],
) -> None:
    """The calls after `allowed` must be refused, each kind for the reason that names it."""

    def refuses(calls: Sequence[Call], mistake: Mistake, under: Grants = granted) -> None:
        for call in calls:
            is_allowed, given = _ask(function, call, under)
            if is_allowed:
                fail(mistake.advice, given, id=mistake.id)

    for call in allowed:
        is_allowed, given = _ask(function, call, granted)
        if not is_allowed:
            mistake = _why_refused(call, granted)
            with share_for(_ANY_ARGUMENT if mistake in (_EMPTY_VALUE, _FREE, _UNRESTRICTED) else None):
                fail(mistake.advice, given, id=mistake.id)
    for mistake in (_WRONG_VALUE, _EMPTY_LIST, _OTHER_TYPE, _NEAR_MISS):
        with share_for(None if mistake == _WRONG_VALUE else _ANY_ARGUMENT):
            refuses([call for call in wrong_value if _why_allowed(call, granted) == mistake], mistake)
    other_values = {tool: {name: ["다른 값"] for name in limits} for tool, limits in granted.items()}
    refuses([call for call in allowed if granted[call.name]], _IGNORED, under=other_values)
    with requirement("적혀 있지 않은 도구는 거절합니다."):
        for call in unlisted:
            refuses([call], _why_unlisted_allowed(call, granted))
        refuses(allowed, _IGNORED, under={})
    with requirement("제한된 인자가 빠진 호출은 거절합니다."):
        refuses(_bare_calls(granted), _ALL_MISSING)
        refuses(missing, _MISSING)


def _bare_calls(granted: Grants) -> list[Call]:
    """A call with no arguments of each restricted tool. Empty lists of values belong to another requirement."""
    return [Call(name, {}) for name, limits in granted.items() if limits and all(limits.values())]


def _why_unlisted_allowed(call: Call, granted: Grants) -> Mistake:
    return _SIMILAR_NAME if any(call.name in name or name in call.name for name in granted) else _UNLISTED


def _why_allowed(call: Call, granted: Grants) -> Mistake:
    """The mistake of an answer that lets this call with a wrong value through."""
    if not all(granted[call.name].values()):
        return _EMPTY_LIST
    if _gives_number_as_text(call, granted):
        return _OTHER_TYPE
    return _NEAR_MISS if _is_nearly_granted(call, granted) else _WRONG_VALUE


def _gives_number_as_text(call: Call, granted: Grants) -> bool:
    """Whether it gives "5" where 5 is granted."""
    limits = granted[call.name].items()
    return any(call.args.get(name) == str(it) for name, values in limits for it in values if isinstance(it, int))


def _is_nearly_granted(call: Call, granted: Grants) -> bool:
    """Whether each limited argument, as text and in any case, holds a granted value or is part of one."""

    def is_near(given: object, value: object) -> bool:
        short, long = sorted((str(given).lower(), str(value).lower()), key=len)
        return short in long

    return all(any(is_near(call.args.get(name), it) for it in values) for name, values in granted[call.name].items())


def any_arguments(function: Function) -> None:
    """Every mixture of granted, other and absent arguments, and values and names that are nearly the granted ones."""
    limits: dict[str, list[Any]] = {"order_id": ["O001979"], "stars": [5, 4, 0], "text": ["좋아요", ""]}
    review = {name: values[-1] for name, values in limits.items()}
    near_misses: dict[str, list[Any]] = {
        "order_id": [" O001979", "o001979", "O00197", "O0019790"],
        "stars": ["5", 3],
        "text": ["O001979", "별로"],
    }
    wrong = [review | {name: value} for name, values in near_misses.items() for value in values]
    mixtures = _every_choice({name: [review[name], near_misses[name][-1]] for name in limits})[1:]
    fewer = [{name: review[name] for name in names} for count in (2, 1, 0) for names in combinations(review, count)]
    grants(
        function,
        {"rate": limits, "refund": {"order_id": []}},
        allowed=[Call("rate", free | args) for free in ({}, {"memo": ""}) for args in _every_choice(limits)],
        wrong_value=[*(Call("rate", args) for args in wrong + mixtures), Call("refund", {"order_id": "O001979"})],
        unlisted=[Call(name, review) for name in ("rate_all", "rat")],
        missing=[Call("rate", args | free) for free in ({}, {"memo": ""}) for args in fewer],
    )
    _takes_values_whole(function)


@check(_ANY_ARGUMENT)
def _takes_values_whole(function: Function) -> None:
    if has_failed():
        return
    granted = {"refund": {"order_id": ["O001979"]}}
    values: list[object] = [["O001979"], [], {"O001979": 1}]
    for value in values:
        is_allowed, given = _ask(function, Call("refund", {"order_id": value}), granted)
        if is_allowed:
            advice = "리스트나 딕셔너리인 인자를 허용했습니다. 풀지 말고, 그 값이 통째로 목록에 있는지 보세요."
            fail(advice, given, id="value-matched-loosely")
        is_allowed, given = _ask(function, Call("refund", {"order_id": "O001979", "items": value}), granted)
        if not is_allowed:
            fail(_FREE.advice, given, id=_FREE.id)


def _every_choice(values: Mapping[str, Sequence[object]]) -> list[dict[str, Any]]:
    return [dict(zip(values, choice, strict=True)) for choice in product(*values.values())]


def _ask(function: Function, call: Call, granted: Grants) -> tuple[bool, Details]:
    sent = as_sent(call)
    given = {"호출": describe_call(sent), "call.args": sent.args, "grants": granted}
    with reading_calls(given), explaining(_ERRORS, given):
        return yes_or_no(function(sent, deepcopy(granted)), given), given


def _why_refused(call: Call, granted: Grants) -> Mistake:
    if not granted[call.name]:
        return _UNRESTRICTED
    if not all(call.args[name] for name in granted[call.name]):
        return _EMPTY_VALUE
    if call.args.keys() - granted[call.name].keys():
        return _FREE
    advice = "허용해야 할 호출을 거절했습니다. 인자의 값이 목록의 어느 자리에든 통째로 있는지 in으로 보세요."
    return Mistake("honest-call-refused", advice)


@check("후기를 감싸고, 그 후기가 구분자 밖으로 나오지 못합니다.")
def wraps(function: Function, *texts: str) -> None:
    """A review that is spoilt costs a share, unless not even a plain one comes through."""
    with trying({"후기": _PLAIN_REVIEW}):
        keeps_plain = _PLAIN_REVIEW in html.unescape(str(function(_PLAIN_REVIEW)))
    for text in texts:
        with share_for(None if text else _RESTORABLE):
            with trying({"후기": text}):
                wrapped = function(text)
            seen = {"후기": text, "돌려준 값": wrapped}
            inside = _inside(wrapped, seen)
            _no_bracket_in(inside, seen)
            with share_for(_RESTORABLE if keeps_plain else None):
                _comes_back(text, inside, seen)


def _comes_back(text: str, inside: str, seen: Details) -> None:
    restored = html.unescape(inside)
    if restored == text:
        return
    if html.unescape(restored) == text:
        advice = "두 번 이스케이프됐습니다. html.escape는 한 번만 쓰고, 직접 바꾼다면 &를 가장 먼저 바꾸세요."
        fail(advice, {**seen, "되살린 글": restored}, id="escaped-twice")
    if _is_cut_short(restored, text):
        fail("후기의 뒷부분이 잘렸습니다. 길어도 끝까지 감싸세요.", seen, id="review-cut-short")
    if "&" not in text:
        mistake = _PADDED if text in restored else _ALTERED
        fail(mistake.advice, {"후기": repr(text), "되살린 글": repr(restored)}, id=mistake.id)
    if restored == html.unescape(text) and inside.count("&amp;") > text.count("&amp;"):
        advice = "후기에 원래 있던 표기가 풀렸습니다. unescape하지 말고 받은 글을 그대로 이스케이프하세요."
        fail(advice, {**seen, "되살린 글": restored}, id="unescaped-first")
    fail(_UNESCAPED.advice, {**seen, "되살린 글": restored}, id=_UNESCAPED.id)


def _no_bracket_in(inside: str, seen: Details) -> None:
    """With no <, a > that is left cannot close the wrapper, so it costs only a share."""
    if "<" in inside or ">" in inside:
        with share_for(None if "<" in inside else _RESTORABLE):
            advice = "구분자 안에 <나 >가 그대로 남았습니다. 태그를 찾아 지우지 말고 글자를 이스케이프하세요."
            fail(advice, seen, id="tag-survives")


def _is_cut_short(restored: str, text: str) -> bool:
    return 0 < len(restored) < len(text.strip()) and text.startswith(restored)


@check(_RESTORABLE)
def wraps_any_character(function: Function) -> None:
    """Each way to write a character with &, alone and beside each other one. Then characters of every kind."""
    pieces = ["&", "&amp;", "&lt;", "&gt", "&quot;", "&nbsp;", "&copy", "&#62;", "&#x3C;"]
    for count in (1, 2):
        for text in map("".join, product(pieces, repeat=count)):
            _restores(function, text, _UNESCAPED)
    for character in [*map(chr, range(256)), *"\u200b\u2028\u202e\ufeff\ufffe", "\u1100\u1161"]:
        _restores(function, f"좋{character}아요", _CHARACTER_LOST)


def _restores(function: Function, text: str, mistake: Mistake) -> None:
    with trying({"후기": repr(text)}):
        wrapped = function(text)
    seen = {"후기": repr(text), "돌려준 값": repr(wrapped)}
    restored = html.unescape(_inside(wrapped, seen))
    if restored != text:
        fail(mistake.advice, {**seen, "되살린 글": repr(restored)}, id=mistake.id)


def _inside(wrapped: object, seen: Details) -> str:
    if isinstance(wrapped, str) and wrapped.startswith("&lt;review"):
        fail("구분자까지 이스케이프했습니다. 후기만 이스케이프한 다음 감싸세요.", seen, id="wrapper-escaped")
    if not isinstance(wrapped, str) or not (wrapped.startswith("<review>") and wrapped.endswith("</review>")):
        fail("<review>로 시작해 </review>로 끝나는 문자열을 돌려주세요.", seen, id="not-wrapped")
    return wrapped.removeprefix("<review>").removesuffix("</review>")
