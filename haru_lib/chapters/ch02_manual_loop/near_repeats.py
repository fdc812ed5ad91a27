"""Replies that are nearly the one before, at which a loop must not give up."""

from haru_lib.chapters.ch02_manual_loop.loops import carries_on
from haru_lib.chapters.ch02_manual_loop.stage import NO_REPEATS
from haru_lib.checks.core import Function, check
from haru_lib.model import Call

_ONE, _OTHER = (Call("get_order_status", {"order_id": order_id}) for order_id in ("O000877", "O000720"))
_GRADE = Call("get_membership")
_SCRIPTS: list[list[Call | list[Call]]] = [
    [_ONE, [_ONE, _OTHER], _OTHER],
    [Call("search_products", {"query": name}) for name in ("우산", "텀블러")],
    [Call("move", {"old": "가", "new": "나"}), Call("move", {"old": "나", "new": "가"})],
    [[_ONE, _OTHER], [_ONE, _GRADE], [_OTHER, _GRADE]],
    [[_ONE, _OTHER], [_ONE, _ONE], [_ONE, _OTHER]],
    [Call("find", args) for args in ({"size": 1}, {"size": "1"}, {"count": "1"}, {"count": "1", "size": 0})],
    [[Call("find", {"size": size}) for size in (None, 1)]],
    [Call("find", args) for args in ({"size": 1}, {"size": 1, "color": None}, {"size": 1})],
]


@check(NO_REPEATS)
def passes_near_repeats(function: Function) -> None:
    for script in _SCRIPTS:
        carries_on(function, script)
