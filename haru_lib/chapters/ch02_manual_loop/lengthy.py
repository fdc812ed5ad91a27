"""Checks that a loop which copes with a short turn sets no limit of its own on a long one."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from haru_lib.chapters.ch02_manual_loop.loops import ALL_RESULTS
from haru_lib.chapters.ch02_manual_loop.stage import AS_TOLD, COUNTED, KEEPS_ALL, Stage
from haru_lib.chat import manual_config, run_tool
from haru_lib.checks.core import Function, check, fail, has_failed, share_for
from haru_lib.checks.runaway import stopping

Loop = Callable[[Stage], object]

_SHORT, _WIDE, _LONG = [2, 1], [12], [1] * 21


@check(AS_TOLD)
def announces_at_length(function: Function) -> None:
    """This loop may stop at a limit. What it does send must be whole."""
    _copes(lambda stage: function(stage.client, stage.question, stage.tools, lambda call: None), may_stop=True)


@check(KEEPS_ALL)
def collects_at_length(function: Function) -> None:
    def loop(stage: Stage) -> object:
        config = manual_config(stage.tools)
        return function(stage.client, stage.question, config, lambda call: run_tool(call, stage.tools))

    if not has_failed():
        _copes(loop, may_stop=False, wide_share=ALL_RESULTS)


@check(COUNTED)
def answers_at_length(function: Function) -> None:
    if has_failed():
        return
    _copes(lambda stage: function(stage.client, stage.question, stage.tools, len(_LONG) + 3), may_stop=False)


def _copes(loop: Loop, may_stop: bool, wide_share: str | None = None) -> None:
    """Unless a short turn goes well, the others are not judged."""
    short = _after(loop, _SHORT)
    if _sizes(short) != [1, 3, 5] or short.ran != short.order_ids:
        return
    wide = _after(loop, _WIDE)
    if wide.ran != wide.order_ids:
        with share_for(wide_share):
            fail("한 응답에 든 호출은 몇 개든 모두 순서대로 실행하세요.", wide.given, id="calls-not-run-once-each")
        return
    sizes = _sizes(_after(loop, _LONG))
    seen = {"모델": f"{len(_LONG) + 1}번째 요청에 답합니다.", "요청마다의 메시지 수": sizes}
    if sizes != list(range(1, 2 * len(sizes), 2)):
        fail("턴이 길어져도 메시지를 자르지 말고 질문부터 모두 보내세요.", seen, id="request-incomplete")
    if len(sizes) <= len(_LONG) and not may_stop:
        fail("답이 오기 전에 루프가 끝났습니다. 문제에 없는 한도는 두지 마세요.", seen, id="limit-too-low")


def _after(loop: Loop, script: Sequence[int]) -> Stage:
    stage = Stage(script)
    with stopping(stage.given), suppress(Exception):  # a loop may raise at its limit
        loop(stage)
    return stage


def _sizes(stage: Stage) -> list[int]:
    return [len(request.contents) for request in stage.model.requests]
