"""Checks that make their own inputs: replies with a mix of calls, and every stretch of a tool's number."""

import inspect
import random
from collections.abc import Iterable, Iterator, Sequence

from haru_lib.chapters.ch01_tool_peek.peeking import ONCE_IN_ORDER
from haru_lib.chapters.ch01_tool_peek.stage import QUESTION, in_words, watched_tools
from haru_lib.chapters.ch01_tool_peek.tools import DEFAULTS, RESULTS, results
from haru_lib.checks.core import CheckFailed, Function, attempted, check, fail, requirement, trying
from haru_lib.model import Call, ScriptedModel
from haru_lib.model.wire import Json

_ALIKE = ["O77", "77", "O770", "O077", "O707"]
_EXTRAS: list[Json] = [{}, {"detail": "전체"}, {"detail": "요약"}]


@check(ONCE_IN_ORDER)
def collects_any_mix(function: Function) -> None:
    """Orders with like numbers come again with other arguments. A reply that fails when tidy too is not judged."""
    for calls, wanted in _mixes():
        if (result := _collected(function, calls)) == wanted:
            continue
        tidy = {order_id: f"O00000{_ALIKE.index(order_id)}" for order_id in wanted}
        if _collected(function, [_look(tidy[call.args["order_id"]]) for call in calls]) == list(tidy.values()):
            fail(
                "같은 주문인지를 잘못 가렸습니다. order_id만 견주는지, 일부가 아니라 전체를 견주는지 확인하세요.",
                {"모델의 응답": in_words([*calls]), "기대한 값": wanted, "돌려준 값": result},
                id="same-order-misjudged",
            )
        return
    if (result := _collected(function, [_look("O77")], watched_tools()[0][::-1])) != ["O77"]:
        advice = 'tools의 순서가 바뀌자 틀렸습니다. 호출의 name은 "get_order_status"와 바로 견주세요.'
        fail(advice, {"기대한 값": ["O77"], "돌려준 값": result}, id="tool-found-by-position")


def _mixes() -> Iterator[tuple[list[Call], list[str]]]:
    """The calls of a reply, and the orders that it was made from."""
    yield [_look("O77"), _look("77")], ["O77", "77"]
    yield [_look("O77"), _look("O77", detail="전체")], ["O77"]
    chance = random.Random(0)
    for wanted in (_ALIKE, _ALIKE[::-1]):
        calls = []
        for count, order_id in enumerate(wanted, 1):
            calls += [_look(it, **chance.choice(_EXTRAS)) for it in [order_id, *chance.choices(wanted[:count], k=2)]]
        yield calls, wanted


def _look(order_id: str, **extras: object) -> Call:
    return Call("get_order_status", {**extras, "order_id": order_id})


def _collected(function: Function, calls: Sequence[Call], tools: list[Function] | None = None) -> object:
    """Or the advice, if it raises."""
    try:
        with trying():
            return function(ScriptedModel([*calls]).client, QUESTION, tools or watched_tools()[0])
    except CheckFailed as failure:
        return str(failure)


@check(RESULTS)
def results_between(
    tool: Function, parameter: str, stretches: Iterable[tuple[int, int, Json | None]], **others: object
) -> None:
    """A stretch is the least and greatest value of `parameter`, and the result of all between. None is an error."""
    cases = []
    for least, greatest, expected in stretches:
        values = {least, greatest, *range(least, greatest, max(1, (greatest - least + 1) // 30))}
        cases += [({parameter: value, **others}, expected) for value in sorted(values, key=abs)]
    for switch in others:
        with requirement(RESULTS):
            if _ignores(tool, switch, cases):
                advice = "값을 바꿔도 결과가 늘 같은 매개변수가 있습니다. 그 매개변수의 규칙도 결과에 넣으세요."
                fail(advice, {"매개변수": switch}, id="parameter-ignored")
    results(tool, cases)


def _ignores(tool: Function, switch: str, cases: Sequence[tuple[Json, Json | None]]) -> bool:
    """Whether the tool is wrong somewhere, and nowhere tells a true `switch` from a false one."""
    try:
        is_wrong = any(expected and tool(**arguments) != expected for arguments, expected in cases)
        return is_wrong and all(tool(**it | {switch: True}) == tool(**it | {switch: False}) for it, _ in cases)
    except Exception:
        return False


@check(DEFAULTS)
def false_by_default(tool: Function, parameter: str) -> None:
    """A default that is missing or true shows in the declaration or the results, and is judged there."""
    attempted(tool)
    found = inspect.signature(tool).parameters.get(parameter)
    if found and found.default in (None, ""):
        advice = "bool 매개변수의 기본값이 문제와 다릅니다. 기본값은 도구 선언에도 실리니 False로 적으세요."
        fail(advice, {"매개변수": parameter, "실제 기본값": repr(found.default)}, id="wrong-default")
