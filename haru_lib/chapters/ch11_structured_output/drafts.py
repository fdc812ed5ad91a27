"""Checks of `merge`. A case is the earlier draft, the later one and the one that is due, each without its Nones."""

from collections.abc import Iterator, Sequence
from itertools import product

from pydantic import BaseModel

from haru_lib.chapters.ch11_structured_output.stage import Schema
from haru_lib.checks.core import Function, Mistake, check, explaining, fail, requirement, trying
from haru_lib.checks.repeats import unshared
from haru_lib.model.wire import Json

Case = tuple[Json, Json, Json]
Cases = Sequence[Case]
Stories = dict[str, Sequence[tuple[object, object, object]]]  # by field: its earlier value, its later and its due

_KEEPS_FALSE = "False도 말한 값으로 칩니다."
_STARTS_ANEW = "주문번호가 바뀔 때만 새 신청으로 봅니다."
_ONE, _OTHER = "O000720", "O001859"
_ONE_ORDER: Stories = {"order_id": [(None, None, None), (_ONE, None, _ONE), (None, _ONE, _ONE), (_ONE, _ONE, _ONE)]}
_DETAILS: Stories = {
    "quantity": [(None, None, None), (3, None, 3), (None, 1, 1), (3, 1, 1)],
    "reason": [(None, None, None), ("불량", None, "불량"), (None, "오배송", "오배송"), ("불량", "변심", "변심")],
    "pickup": [(None, None, None), (True, None, True), (None, True, True), (False, True, True)],
}
_FALSE_DETAILS: Stories = {
    "quantity": [(None, None, None), (0, None, 0), (None, 0, 0), (2, 0, 0)],
    "pickup": [(None, None, None), (False, None, False), (None, False, False), (True, False, False)],
}

_ERASED = Mistake("none-erases-value", "나중의 None은 '말하지 않았다'는 뜻입니다. 앞서 말한 값을 지우면 안 됩니다.")
_IGNORED = Mistake("later-value-ignored", "나중에 말한 값이 있으면 앞의 값이 있어도 그것을 씁니다.")
_FALSE = Mistake(
    "false-taken-for-missing", "False와 0도 고객이 말한 값입니다. `or`나 `if value` 대신 `is None`으로 가리세요."
)
_CARRIED = Mistake("other-order-carried-over", "주문번호가 바뀌면 새 신청입니다. 앞 주문의 값을 가져오지 마세요.")
_DROPPED = Mistake("new-order-value-lost", "새 신청에서 later의 값이 빠지거나 달라졌습니다. 모든 필드를 그대로 쓰세요.")
_RESTARTED = Mistake("same-order-restarted", "새 신청은 두 주문번호가 모두 있고 서로 다를(!=) 때뿐입니다.")
_MIXED = Mistake(
    "fields-not-merged-apart",
    "합친 값이 다릅니다. 필드마다 따로, later의 값이 None일 때만 earlier의 값을 쓰는지 확인하세요.",
)
_FIRST_ONLY = Mistake("returned-inside-loop", "첫 필드만 합쳤습니다. return은 반복문이 끝난 뒤에 오도록 내어 쓰세요.")
_SLIPS = {
    "'Draft' object (is not subscr|does not support item|has no attribute '(items|keys|get|update)')": Mistake(
        "object-and-dict-confused",
        "Draft는 딕셔너리가 아닙니다. 값은 earlier.order_id처럼 꺼내고, 딕셔너리가 필요하면 model_dump()를 부르세요.",
    ),
    r"BaseModel.__init__\(\) takes 1 positional": Mistake(
        "fields-given-by-position",
        "Draft(...)는 이름 붙인 인자만 받습니다. 딕셔너리는 Draft.model_validate에 넣으세요.",
    ),
}


@check("앞서 말한 값에 나중에 말한 값을 합쳐 Draft 객체로 돌려줍니다.")
def merges(function: Function, schema: Schema, cases: Cases) -> None:
    for earlier, later, due in cases:
        merged = _merged(function, schema, earlier, later)
        if merged != due and not _charged_as_restart(function, schema, (earlier, later, due), merged):
            _compare(earlier, later, due, merged, _why_unmerged(function, schema, earlier, later, merged))


@check(_KEEPS_FALSE)
def keeps_false(function: Function, schema: Schema, cases: Cases) -> None:
    for earlier, later, due in cases:
        merged = _merged(function, schema, earlier, later)
        if merged != due and not _charged_as_restart(function, schema, (earlier, later, due), merged):
            _compare(earlier, later, due, merged, _FALSE)


@check(_STARTS_ANEW)
def starts_anew(function: Function, schema: Schema, cases: Cases) -> None:
    for earlier, later, due in cases:
        merged = _merged(function, schema, earlier, later)
        _compare(earlier, later, due, merged, _why_not_anew(earlier, later, merged) if due == later else _RESTARTED)


@check(_STARTS_ANEW)
def merges_every_mix(function: Function, schema: Schema) -> None:
    """Each field is said never, earlier, later or both times. False and 0 come last, so that no slip costs twice."""
    for earlier, later, due in _mixes(_ONE_ORDER | _DETAILS):
        merged = _merged(function, schema, earlier, later)
        _compare(earlier, later, due, merged, _RESTARTED if merged == later else _MIXED)
    for earlier, later in _on_two_orders(_DETAILS):
        merged = _merged(function, schema, earlier, later)
        _compare(earlier, later, later, merged, _why_not_anew(earlier, later, merged))
    with requirement(_KEEPS_FALSE):
        for earlier, later, due in _mixes(_ONE_ORDER | _FALSE_DETAILS):
            _compare(earlier, later, due, _merged(function, schema, earlier, later), _FALSE)
        for earlier, later in _on_two_orders(_FALSE_DETAILS):
            merged = _merged(function, schema, earlier, later)
            _compare(earlier, later, later, merged, _CARRIED if merged.keys() - later.keys() else _FALSE)


def _mixes(stories: Stories) -> Cases:
    """Every choice of one story for each field, those that say least first."""
    cases = []
    for chosen in product(*stories.values()):
        earlier, later, due = (
            {name: value for name, value in zip(stories, values, strict=True) if value is not None}
            for values in zip(*chosen, strict=True)
        )
        cases.append((earlier, later, due))
    return sorted(cases, key=lambda case: len(case[0]) + len(case[1]))


def _on_two_orders(stories: Stories) -> Iterator[tuple[Json, Json]]:
    for earlier, later, _ in _mixes(stories):
        yield {"order_id": _ONE} | earlier, {"order_id": _OTHER} | later


def _why_not_anew(earlier: Json, later: Json, merged: Json) -> Mistake:
    return _CARRIED if (merged.items() - later.items()) & earlier.items() else _DROPPED


def _charged_as_restart(function: Function, schema: Schema, case: Case, merged: Json) -> bool:
    """To look for None in only one of the two order numbers costs the share of starting anew, and no other."""
    earlier, later, due = case
    if not _restarts(function, schema, earlier, later, merged):
        return False
    if _merged(function, schema, later, earlier) != later | earlier:
        return False
    with requirement(_STARTS_ANEW):
        _compare(earlier, later, due, merged, _RESTARTED)
    return True


def _restarts(function: Function, schema: Schema, earlier: Json, later: Json, merged: Json) -> bool:
    """Whether the earlier values were lost because only one draft names an order."""
    return merged == later and "order_id" in earlier.keys() ^ later.keys() and _carries(function, schema, earlier)


def _why_unmerged(function: Function, schema: Schema, earlier: Json, later: Json, merged: Json) -> Mistake:
    if _restarts(function, schema, earlier, later, merged):
        return _RESTARTED
    said = earlier | later
    if len(said) > 1 and list(_merged(function, schema, {}, said)) == ["order_id"]:
        return _FIRST_ONLY
    return _ERASED if later.items() <= merged.items() else _IGNORED


def _carries(function: Function, schema: Schema, earlier: Json) -> bool:
    """Whether values do last when neither draft names an order."""
    unnumbered = {name: value for name, value in earlier.items() if name != "order_id"}
    return bool(_merged(function, schema, unnumbered, {}))


def _merged(function: Function, schema: Schema, earlier: Json, later: Json) -> Json:
    drafts = [schema.model_validate(dict.fromkeys(schema.model_fields) | unshared(said)) for said in (earlier, later)]
    seen = {"earlier": str(drafts[0]), "later": str(drafts[1])}
    with trying(seen), explaining(_SLIPS, seen):
        result = function(*drafts)
    if not isinstance(result, schema):
        advice = "Draft 객체를 돌려주세요. 딕셔너리는 Draft.model_validate로 바꿉니다."
        fail(advice, seen | {"돌려준 값": repr(result)}, id="object-not-returned")
    with requirement("받은 두 객체를 바꾸지 않습니다."):
        if [_said(draft) for draft in drafts] != [earlier, later]:
            fail("받은 객체가 바뀌었습니다. model_dump()로 꺼낸 딕셔너리를 고치세요.", seen, id="input-mutated")
    return _said(result)


def _said(draft: BaseModel) -> Json:
    return draft.model_dump(exclude_none=True)


def _compare(earlier: Json, later: Json, due: Json, merged: Json, mistake: Mistake) -> None:
    if merged != due:
        seen = {"earlier": earlier, "later": later, "기대한 값": due, "실제 값": merged}
        fail(mistake.advice, seen | {"참고": "여기 적지 않은 필드는 None입니다."}, id=mistake.id)
