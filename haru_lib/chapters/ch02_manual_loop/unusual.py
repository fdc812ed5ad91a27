"""Checks that a loop which copes with an ordinary reply copes with unusual ones too."""

from collections.abc import Callable
from typing import Any, cast

from google import genai
from google.genai import types

from haru_lib.chapters.ch02_manual_loop.stage import KEEPS_ALL, TELLS_FIRST
from haru_lib.chat import manual_config, run_tool
from haru_lib.chat.describe import describe
from haru_lib.checks.core import CheckFailed, Function, Mistake, check, fail, requirement
from haru_lib.checks.replies import EVERY_PART
from haru_lib.checks.runaway import limited_client, stopping
from haru_lib.model import Call, ScriptedModel

Reply = list[str | Call]
Loop = Callable[[genai.Client, list[Function], Function], object]  # given a client, tools, and where to report calls

_ANY_CALL = "어떤 모양의 호출이 와도 받은 도구로 실행하고 결과를 돌려보냅니다."
_ORDINARY = Call("get_points", {"year": 2026})
_AMONG_WORDS: Reply = ["확인해 보겠습니다.", _ORDINARY, "잠시만요."]
_UNUSUAL: list[tuple[Reply, Mistake]] = [
    (
        [Call("get_points", cast(Any, None))],
        Mistake(
            "missing-args-not-handled", "인자가 없는 호출은 args가 None일 수 있습니다. 그런 호출도 똑같이 다루세요."
        ),
    ),
    (
        [Call("find_gifts", {"colors": ["노랑", "파랑"]})],
        Mistake(
            "list-argument-not-handled", "인자의 값은 리스트일 수도 있습니다. args는 set에 넣지 말고 그대로 쓰세요."
        ),
    ),
    (
        [_ORDINARY, _ORDINARY],
        Mistake("repeated-call-skipped", "한 응답에 똑같은 호출이 둘 들어 있어도 건너뛰지 말고 하나씩 다루세요."),
    ),
    (
        [Call("track_parcel", {"order_id": "O000877"})],
        Mistake(
            "failed-call-not-passed-on", "실패할 호출도 똑같이 다루고, 그 도구 결과 조각을 그대로 모델에 보내세요."
        ),
    ),
]


@check(_ANY_CALL)
def announces_any_call(function: Function) -> None:
    _copes(lambda client, tools, report: function(client, "질문", tools, report))


@check(_ANY_CALL)
def answers_any_call(function: Function) -> None:
    def loop(client: genai.Client, tools: list[Function], report: Function) -> object:
        return function(client, "질문", tools, 5)

    _copes(loop)
    trial = _Trial(loop, _AMONG_WORDS)
    with requirement(EVERY_PART):
        if not trial.went_through() and _Trial(loop, [_ORDINARY]).went_through():
            advice = "호출 앞에 글 조각이 올 수도 있습니다. 첫 조각만 보지 말고 response.function_calls를 쓰세요."
            fail(advice, trial.seen, id="only-first-part-read")


@check(_ANY_CALL)
def collects_any_call(function: Function) -> None:
    def loop(client: genai.Client, tools: list[Function], report: Function) -> object:
        return function(client, "질문", manual_config(tools), lambda call: run_tool(call, tools))

    _copes(loop)
    trial = _Trial(loop, _AMONG_WORDS)
    with requirement(KEEPS_ALL):
        if trial.went_through() and "잠시만요." not in trial.echo():
            advice = "호출 뒤에 온 글 조각이 빠졌습니다. 모델의 메시지는 골라 담지 말고 통째로 붙이세요."
            fail(advice, trial.seen, id="text-part-lost")


def _copes(loop: Loop) -> None:
    """The loop is compared with itself on an ordinary reply, so no other slip counts."""
    ordinary = _Trial(loop, [_ORDINARY, Call("get_points", {"year": 2025})])
    if ordinary.declared_other_tools():
        advice = "요청에 실린 도구가 받은 것과 다릅니다. 도구를 직접 적지 말고 받은 인자를 쓰세요."
        fail(advice, id="tools-not-declared")
    if not ordinary.went_through():
        return
    for reply, mistake in _UNUSUAL:
        trial = _Trial(loop, reply)
        if not trial.went_through():
            fail(mistake.advice, trial.seen, id=mistake.id)
        if ordinary.reported_each() and not trial.reported_each():
            with requirement(TELLS_FIRST):
                fail(mistake.advice, {**trial.seen, "참고": "on_call에 넘기지 않은 호출이 있습니다."}, id=mistake.id)


class _Trial:
    """One run of a loop against a model that sends `reply`, and then answers."""

    def __init__(self, loop: Loop, reply: Reply) -> None:
        self._calls = [types.FunctionCall(name=it.name, args=it.args) for it in reply if isinstance(it, Call)]
        self._model = ScriptedModel(reply, "답")
        self._tools, self._ran = _watched_tools()
        self._reported: list[object] = []
        self._raised = False
        self.seen: dict[str, object] = {"모델의 첫 응답": reply}
        try:
            with stopping({}):
                loop(limited_client(self._model), list(self._tools), self._reported.append)
        except CheckFailed as failure:
            self._raised = True
            self.seen["내용"] = str(failure)

    def went_through(self) -> bool:
        """Whether each call was run once, and its result sent back."""
        if self._raised or len(self._model.requests) != 2:
            return False
        tools, due = _watched_tools()
        expected = [run_tool(call, tools) for call in self._calls]
        return _responses(self._model.sent[1][-1].parts or []) == _responses(expected) and self._ran == due

    def reported_each(self) -> bool:
        return len(self._reported) == len(self._calls)

    def declared_other_tools(self) -> bool:
        names = [tool.__name__ for tool in self._tools]
        declared = [[it["name"] for it in request.declarations] for request in self._model.requests]
        return any(offered and set(offered) != set(names) for offered in declared)

    def echo(self) -> str:
        """What came back of the model's own message."""
        return "\n".join(describe(message) for message in self._model.sent[1] if message.role == "model")


def _responses(parts: list[types.Part]) -> list[object]:
    return [part.function_response.response for part in parts if part.function_response]


def _watched_tools() -> tuple[list[Function], list[str]]:
    ran: list[str] = []

    def get_points(year: int = 0) -> int:
        """적립금을 조회합니다."""
        ran.append("get_points")
        return 1200

    def find_gifts(colors: list[str]) -> list[str]:
        """색깔에 맞는 선물을 찾습니다."""
        ran.append("find_gifts")
        return [f"{color} 우산" for color in colors]

    return [get_points, find_gifts], ran
