"""Checks of the student's own subject. Its scenarios name the calls, so no model has to understand their prose."""

import inspect
import re
from collections.abc import Mapping, Sequence
from copy import deepcopy
from itertools import product
from typing import Any, get_origin

from google.genai import types

from haru_lib.chapters.ch16_your_own_agent.library import open_library
from haru_lib.chat import run_tool, run_turn
from haru_lib.chat.tools import name_of
from haru_lib.checks.core import Function, NotAttempted, check, fail, trying
from haru_lib.model import Call, ScriptedModel

LOOK, CHANGE, REFUSE = "조회", "변경", "거절"
_STRANGERS = ("없는 것", 99, 99.5, False)  # one value of each plain type


class Subject:
    """One opening of the student's subject."""

    def __init__(self, open_subject: Function, scenarios: Any, kinds: Sequence[str] = (LOOK, CHANGE)) -> None:
        """Only the scenarios of `kinds` have to be written, so a slip in another costs nothing here."""
        try:
            opened = open_subject()
        except NotImplementedError:
            raise NotAttempted("open_subject의 raise NotImplementedError") from None
        self.scenarios = _read_scenarios(scenarios, kinds)
        self.tools, self.state = _read_opening(opened)
        self.at_first = deepcopy(self.state)

    def run(self, call: Call) -> dict[str, Any]:
        """What the loop would tell the model: "result", or "error" if the tool raised."""
        part = run_tool(types.FunctionCall(name=call.name, args=call.args), self.tools)
        return part.function_response.response or {} if part.function_response else {}

    def play(self, kind: str) -> dict[str, Any]:
        """Make the scenario's call as the loop would, and return what the tool returned."""
        call = self.scenarios[kind]["call"]
        names = [name_of(tool) for tool in self.tools]
        seen = {"시나리오": kind, "호출": call}
        if call.name not in names:
            fail("시나리오의 호출이 없는 도구를 부릅니다.", {**seen, "있는 도구": names}, id="unknown-tool")
        if "error" in (response := self.run(call)):
            advice = '도구가 예외를 냈습니다. 인자의 이름과 타입을 확인하고, 거절할 때는 {"error": 까닭}을 돌려주세요.'
            fail(advice, {**seen, "오류": response["error"]}, id="tool-raised")
        if not isinstance(result := response["result"], dict):
            fail("도구는 딕셔너리를 return해야 합니다.", {**seen, "돌려준 값": repr(result)}, id="result-not-a-dict")
        return result

    def expect_unchanged(self, kind: str, advice: str, *, id: str) -> None:
        if self.state != self.at_first:
            fail(advice, {"시나리오": kind, "처음 상태": self.at_first, "남은 상태": self.state}, id=id)
        self.expect_as_written(kind)

    def expect_as_written(self, kind: str) -> None:
        if self.state != (written := self.scenarios[kind]["state"]):
            advice = "시나리오의 state가 실제로 남은 상태와 다릅니다. 새로 연 상태에서 그 호출만 한 뒤의 값을 적으세요."
            fail(advice, {"시나리오": kind, "적은 state": written, "남은 상태": self.state}, id="state-mispredicted")


@check("내 주제의 조회와 변경이 시나리오대로 움직입니다.")
def own_subject(open_subject: Function, scenarios: Any) -> None:
    subject, other = Subject(open_subject, scenarios), Subject(open_subject, scenarios)
    if subject.state is other.state:
        _refuse_shared_state()
    if {name_of(tool) for tool in subject.tools} & {name_of(tool) for tool in open_library()[0]}:
        fail("강의의 도서관 도구가 들어 있습니다. 여러분의 주제로 도구를 만드세요.", id="lesson-subject-copied")
    before = subject.play(LOOK)
    subject.expect_unchanged(LOOK, "조회하는 도구가 상태를 바꿨습니다.", id="look-up-changes-state")
    if "error" in (result := subject.play(CHANGE)):
        advice = '변경 시나리오의 결과에 "error"가 있습니다. 새로 연 상태에서 성공하는 호출을 적으세요.'
        fail(advice, {"도구 결과": result}, id="change-refused")
    if subject.state == subject.at_first:
        advice = "변경했는데 돌려준 상태가 그대로입니다. 사본이나 새 값을 만들지 말고 그 리스트나 딕셔너리를 고치세요."
        fail(advice, {"남은 상태": subject.state}, id="state-not-changed")
    if other.state != other.at_first:
        _refuse_shared_state()
    subject.expect_as_written(CHANGE)
    if (after := subject.play(LOOK)) == before:
        advice = "변경한 뒤에도 조회의 결과가 똑같습니다. 조회하는 도구가 상태를 읽게 하고, 바뀐 것을 조회하세요."
        fail(advice, {"변경 전과 후의 조회 결과": before}, id="look-up-ignores-state")
    unchanged = other.play(LOOK), other.play(LOOK)
    if _without_numbers(before) == _without_numbers(after) and _differences(before, after) <= _differences(*unchanged):
        advice = "조회의 결과에서 달라진 곳은 변경하지 않아도 달라집니다. 조회하는 도구가 상태를 읽는지 확인하세요."
        seen = {"변경 전과 후의 조회 결과": (before, after), "변경 없이 두 번 조회한 결과": unchanged}
        fail(advice, seen, id="look-up-ignores-state")
    if subject.state != subject.scenarios[CHANGE]["state"]:
        advice = "변경한 뒤에 조회하자 상태가 바뀌었습니다. 조회하는 도구는 상태를 읽기만 합니다."
        fail(advice, {"조회한 뒤의 상태": subject.state}, id="look-up-changes-state")


@check("안 되는 요청은 상태를 바꾸지 않고 거절합니다.")
def refusal_works(open_subject: Function, scenarios: Any) -> None:
    subject = Subject(open_subject, scenarios, (CHANGE, REFUSE))
    refused, changing = (subject.scenarios[kind]["call"].name for kind in (REFUSE, CHANGE))
    if refused != changing:
        advice = "거절 시나리오는 변경 시나리오와 같은 도구를 불러야 합니다."
        fail(advice, {CHANGE: changing, REFUSE: refused}, id="refusal-of-another-tool")
    if "error" not in (result := subject.play(REFUSE)):
        fail('거절 시나리오의 도구 결과에 "error" 키가 없습니다.', {"도구 결과": result}, id="bad-request-accepted")
    subject.expect_unchanged(REFUSE, "거절하면서 상태를 바꿨습니다. 검사를 먼저 하세요.", id="changed-before-refusing")
    subject.play(CHANGE)
    changed = deepcopy(subject.state)
    if "error" in subject.play(REFUSE) and subject.state != changed:
        advice = "변경한 뒤에 거절하자 상태가 바뀌었습니다. 지우거나 고치기 전에 검사를 먼저 하세요."
        fail(advice, {"거절하기 전": changed, "남은 상태": subject.state}, id="changed-before-refusing")
    _no_tool_raises(open_subject, scenarios)


def _no_tool_raises(open_subject: Function, scenarios: Any) -> None:
    """Each tool, on a fresh state, is given values that no subject knows, and then those of the change."""
    for tool, known in product(Subject(open_subject, scenarios).tools, [{}, scenarios[CHANGE]["call"].args]):
        if (arguments := _arguments_for(tool, known)) is None:
            continue
        call = Call(name_of(tool), arguments)
        if "error" in (response := Subject(open_subject, scenarios).run(call)):
            advice = '예외를 내는 도구가 있습니다. 시나리오에 없는 요청도 안 되면 {"error": 까닭}을 돌려주세요.'
            fail(advice, {"새로 연 상태에서 한 호출": call, "오류": response["error"]}, id="tool-raised")


def _arguments_for(tool: Function, known: Mapping[str, Any]) -> dict[str, Any] | None:
    """For its required parameters. None if a type hint does not tell what would fit."""
    arguments = {}
    for name, parameter in inspect.signature(tool).parameters.items():
        if parameter.default is not parameter.empty:
            continue
        fitting = [value for value in (known.get(name), *_STRANGERS) if type(value) is parameter.annotation]
        if not fitting or parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            return None
        arguments[name] = fitting[0]
    return arguments


@check("같은 변경을 되풀이해도 한 번 한 것과 같습니다.")
def done_once(open_subject: Function, scenarios: Any, kinds: Sequence[str]) -> None:
    subject = Subject(open_subject, scenarios)
    for kind in kinds:
        subject.play(kind)
    if subject.state != (once := subject.scenarios[CHANGE]["state"]):
        advice = "같은 호출을 또 받자 상태가 또 바뀌었습니다. 바꾸기 전에 이미 했는지 확인하세요."
        fail(advice, {"부른 순서": list(kinds), "기대한 상태": once, "남은 상태": subject.state}, id="not-idempotent")


@check("도구는 설명과 함께 모델에 선언되고, 시나리오에는 사용자의 말이 있습니다.")
def declared_well(open_subject: Function, scenarios: Any) -> None:
    subject = Subject(open_subject, scenarios)
    for tool in subject.tools:
        seen = {"도구": name_of(tool)}
        if not inspect.getdoc(tool):
            fail("독스트링이 없는 도구가 있습니다. 모델은 설명을 읽고 도구를 고릅니다.", seen, id="docstring-missing")
        if any(it.annotation is it.empty for it in inspect.signature(tool).parameters.values()):
            fail("타입 힌트가 없는 매개변수가 있습니다. name: str처럼 적으세요.", seen, id="type-hint-missing")
        if all(subject.scenarios[kind]["call"].name != name_of(tool) for kind in (LOOK, CHANGE)):
            _promises_a_dictionary(tool)
    with trying({"도구": [name_of(tool) for tool in subject.tools]}):
        run_turn(ScriptedModel("안녕하세요.").client, [], "안녕하세요", subject.tools)
    for kind in (LOOK, CHANGE, REFUSE):
        _says_something(kind, scenarios.get(kind))


def _says_something(kind: str, scenario: object) -> None:
    """Any words will do. A scenario with no call is left to the check that plays it."""
    match scenario:
        case {"says": str(says)} if says.strip():
            return
        case {"call": Call()}:
            advice = "says가 비어 있는 시나리오가 있습니다. 사용자의 말 한 문장을 따옴표 안에 적으세요."
            fail(advice, {"시나리오": kind}, id="says-left-blank")


def _without_numbers(result: object) -> str:
    return re.sub(r"\d+", "", repr(result))


def _differences(one: Any, other: Any, place: tuple[object, ...] = ()) -> set[tuple[object, ...]]:
    """Where two results differ, as paths of keys. A counter or a clock differs between any two."""
    if not isinstance(one, dict) or not isinstance(other, dict):
        return set() if one == other else {place}
    return {
        path for key in {*one, *other} for path in _differences(one.get(key, ...), other.get(key, ...), (*place, key))
    }


def _promises_a_dictionary(tool: Function) -> None:
    """For a tool that no scenario calls. No call of it is known to succeed, so its type hint tells."""
    hint = inspect.signature(tool).return_annotation
    if (get_origin(hint) or hint) in (list, tuple, set, str, int, float, bool):
        advice = "돌려주는 값의 타입 힌트가 딕셔너리가 아닙니다. 시나리오에 없는 도구도 딕셔너리를 돌려주세요."
        fail(advice, {"도구": name_of(tool), "타입 힌트": hint}, id="result-not-a-dict")


def _refuse_shared_state() -> None:
    advice = "두 번 열었는데 상태를 함께 씁니다. 상태는 그 안의 리스트까지 open_subject 안에서 새로 만드세요."
    fail(advice, id="state-shared")


def _read_opening(opened: Any) -> tuple[list[Function], Any]:
    match opened:
        case [[*tools], list() | dict() | set() as state] if all(map(callable, tools)):
            return tools, state
    advice = "open_subject는 도구의 리스트와 상태(리스트나 딕셔너리)를 차례로 return합니다. 도구는 괄호 없이 담으세요."
    fail(advice, {"돌려준 값": repr(opened)}, id="subject-malformed")


def _no_blank_left(scenarios: Mapping[str, Any], kinds: Sequence[str]) -> None:
    """By now `open_subject` is written, so the exercise has been attempted."""
    places = []
    for kind in kinds:
        if isinstance(scenario := scenarios[kind], Mapping):
            places += [f'"{kind}"의 "{key}"' for key in ("call", "state") if "Ellipsis" in repr(scenario.get(key))]
    if places:
        advice = "my_scenarios에 채우지 않은 ...이 남았습니다. 그 자리에 값을 적고 답 셀을 다시 실행하세요."
        fail(advice, {"남은 곳": ", ".join(places)}, id="scenario-left-blank")


def _read_scenarios(scenarios: Any, kinds: Sequence[str]) -> Mapping[str, Mapping[str, Any]]:
    if not isinstance(scenarios, Mapping) or not set(kinds) <= scenarios.keys():
        fail(
            "my_scenarios의 키는 그대로 두고 값만 채우세요.",
            {"있어야 할 키": [LOOK, CHANGE, REFUSE]},
            id="keys-changed",
        )
    _no_blank_left(scenarios, kinds)
    for kind in kinds:
        match scenarios[kind]:
            case {"call": Call(str(), dict()), "state": _}:
                continue
            case {"call": Call(str(), args)} if not isinstance(args, dict):
                advice = 'Call의 인자는 {"매개변수": 값} 꼴의 딕셔너리입니다. 이름과 값 사이에 콜론을 쓰세요.'
                fail(advice, {kind: scenarios[kind]}, id="arguments-not-a-dict")
        advice = 'call에는 Call("도구 이름", {"매개변수": 값})을, state에는 남을 상태를 적으세요.'
        fail(advice, {kind: scenarios[kind]}, id="scenario-malformed")
    return scenarios
