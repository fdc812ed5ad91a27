"""Chapter 2's widget: the tool loop a line at a time, with or without a bug."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import ipywidgets as widgets
from google import genai
from google.genai import errors, types
from markupsafe import Markup

from haru_lib.chat import manual_config, run_tool, user_message
from haru_lib.chat.describe import describe_call
from haru_lib.chat.session import DEFAULT_CUSTOMER
from haru_lib.model import GEMINI_MODEL, Call, ScriptedModel, simulator_client
from haru_lib.shop import CustomerSession
from haru_lib.views.explorer import Explorer
from haru_lib.views.markup import columns, join, note, tag, title
from haru_lib.views.timeline import timeline

MAX_STEPS = 4
PATIENCE = 7  # requests shown of a loop that has no limit

QUESTIONS = {
    "이어지는 호출": "가장 최근 주문의 운송장 번호 알려 주세요",
    "병렬 호출": "O000877이랑 O000720 상태 알려 주세요",
    "도구가 필요 없는 말": "안녕하세요",
    "없는 도구 (대본)": "택배 어디쯤 왔어요?",
    "끝없는 호출 (대본)": "제 회원 등급은 뭐예요?",
}
BUGS = {
    "바른 루프": "",
    "첫 호출만 실행": "first_only",
    "결과를 따로따로 붙임": "split",
    "메시지를 새로 만듦": "rebuilt",
    "없는 도구를 확인하지 않음": "unchecked",
    "한도 없음": "unbounded",
}

_START, _FOR, _ASK, _KEEP, _DONE, _RUN, _REPORT, _GIVE_UP = range(8)
_LINES = (
    "messages = [고객의 말]",
    f"요청 {MAX_STEPS}번까지 되풀이:",
    "    ① messages를 모델에 보낸다",
    "    ② 모델의 메시지를 그대로 붙인다",
    "    ③ 도구 호출이 없으면 끝낸다",
    "    ④ 호출을 모두 실행한다 (실패도 결과로)",
    "    ⑤ 결과를 한 메시지로 붙인다",
    "한도에 닿았다고 알린다",
)
_BUGGY_LINES = {
    "first_only": {_RUN: "    ④ 첫 호출만 실행한다"},
    "split": {_REPORT: "    ⑤ 결과마다 메시지를 하나씩 붙인다"},
    "rebuilt": {_KEEP: "    ② 호출과 글만 꺼내 새 메시지로 붙인다"},
    "unchecked": {_RUN: "    ④ by_name[이름]을 바로 실행한다"},
    "unbounded": {_FOR: "끝없이 되풀이:", _GIVE_UP: ""},
}


@dataclass(frozen=True)
class Frame:
    """The loop just after it ran `line`."""

    line: int
    remark: str
    tone: str
    messages: tuple[types.Content, ...]
    requests: int
    results: int


@cache
def trace(situation: str, bug: str) -> tuple[Frame, ...]:
    return tuple(_Loop(_model_for(situation), QUESTIONS[situation], bug).frames())


def _model_for(situation: str) -> genai.Client:
    if situation == "없는 도구 (대본)":
        return ScriptedModel(Call("track_parcel"), "죄송합니다. 택배의 위치는 조회할 수 없습니다.").client
    if situation == "끝없는 호출 (대본)":
        return ScriptedModel(Call("get_membership"), repeat=True).client
    return simulator_client()


class _Loop:
    """A real loop with the bug really in it: every refusal shown is one that the model gave."""

    def __init__(self, client: genai.Client, question: str, bug: str) -> None:
        self.client, self.bug = client, bug
        self.tools = CustomerSession(DEFAULT_CUSTOMER).tools()
        self.config = manual_config(self.tools)
        self.messages = [user_message(question)]
        self.requests = self.results = 0

    def frames(self) -> Iterator[Frame]:
        yield self._frame(_START, "고객의 말 하나로 시작합니다. 슬라이더를 오른쪽으로 옮기세요.")
        while True:
            try:
                response = self._ask()
            except errors.ClientError as error:
                yield self._frame(_ASK, f"요청이 거절됐습니다({error.code}).\n{error.message}", "bad")
                return
            yield self._frame(_ASK, f"지금까지의 메시지 {len(self.messages)}개를 모두 보냈습니다.")
            yield self._keep(response)

            calls = response.function_calls
            if not calls:
                yield self._frame(_DONE, f"도구 호출이 없으니 끝입니다.\n하루: {response.text}", "good")
                return
            yield self._frame(_DONE, "도구 호출이 있으니 아직 끝이 아닙니다.")
            if ending := self._at_the_limit() or self._crash(calls):
                yield ending
                return
            yield from self._run_and_report(calls)

    def _ask(self) -> types.GenerateContentResponse:
        self.requests += 1
        return self.client.models.generate_content(model=GEMINI_MODEL, contents=[*self.messages], config=self.config)

    def _keep(self, response: types.GenerateContentResponse) -> Frame:
        parts, calls = response.parts or [], response.function_calls or []
        if self.bug == "rebuilt":
            parts = [types.Part(text=part.text, function_call=part.function_call) for part in parts]
        self.messages.append(types.Content(role="model", parts=parts))
        signatures = sum(bool(part.thought_signature) for part in parts)
        remark = f"모델의 메시지를 붙였습니다. 도구 호출 {len(calls)}개, 서명 {signatures}개가 들었습니다."
        return self._frame(_KEEP, remark)

    def _at_the_limit(self) -> Frame | None:
        if self.bug == "unbounded" and self.requests == PATIENCE:
            return self._frame(_FOR, "이 루프는 스스로 멈추지 않습니다. 위젯이 여기서 끊었습니다.", "bad")
        if self.bug != "unbounded" and self.requests == MAX_STEPS:
            return self._frame(_GIVE_UP, "한도에 닿아 멈췄습니다. 마지막 호출은 실행하지 않습니다.", "warn")
        return None

    def _crash(self, calls: list[types.FunctionCall]) -> Frame | None:
        names = {tool.__name__ for tool in self.tools}
        unknown = [call.name for call in calls if call.name not in names]
        if self.bug == "unchecked" and unknown:
            return self._frame(_RUN, f"KeyError: {unknown[0]!r}\n프로그램이 멈춰서 고객은 답을 받지 못합니다.", "bad")
        return None

    def _run_and_report(self, calls: list[types.FunctionCall]) -> Iterator[Frame]:
        if self.bug == "first_only":
            calls = calls[:1]
        outcomes = [run_tool(call, self.tools) for call in calls]
        self.results += len(outcomes)
        yield self._frame(_RUN, f"{', '.join(map(describe_call, calls))}의 결과를 만들었습니다. 모델은 아직 모릅니다.")

        groups = [[outcome] for outcome in outcomes] if self.bug == "split" else [outcomes]
        self.messages += [types.Content(role="user", parts=group) for group in groups]
        yield self._frame(_REPORT, f"도구 결과 {len(outcomes)}개를 메시지 {len(groups)}개에 담아 붙였습니다.")

    def _frame(self, line: int, remark: str, tone: str = "info") -> Frame:
        return Frame(line, remark, tone, tuple(self.messages), self.requests, self.results)


def loop_explorer() -> Explorer:
    situation = widgets.Dropdown(options=list(QUESTIONS), description="상황")
    bug = widgets.Dropdown(options=BUGS, description="루프")
    step = widgets.IntSlider(0, min=0, description="진행")

    def fit_slider(change: object = None) -> None:
        """Someone at the end of one run wants to see how the next one ends."""
        at_end = step.value == step.max
        step.max = len(trace(situation.value, bug.value)) - 1
        if at_end:
            step.value = step.max

    explorer = Explorer(draw, situation=situation, bug=bug, step=step).prepare(situation=QUESTIONS, bug=BUGS.values())
    fit_slider()
    for control in (situation, bug):
        control.observe(fit_slider, names="value")
    return explorer


def draw(situation: str, bug: str, step: int) -> Markup:
    frames = trace(situation, bug)
    frame = frames[min(step, len(frames) - 1)]
    counts = f"요청 {frame.requests}번 · 도구 결과 {frame.results}개"
    code = [title("루프", counts), _listing(frame.line, bug), note(frame.tone, frame.remark)]
    messages = [title("messages", f"{len(frame.messages)}개"), timeline(frame.messages, brief=True)]
    return columns(join(code), join(messages))


def _listing(current: int, bug: str) -> Markup:
    changed = _BUGGY_LINES.get(bug, {})
    rows = []
    for number, line in enumerate(_LINES):
        if text := changed.get(number, line).replace("    ", "\N{EM SPACE}" * 2):
            cells = [
                tag("span", "index", "▶" if number == current else ""),
                tag("b" if number == current else "span", "", text),
            ]
            rows.append(tag("div", "message", *cells, tag("span", "chip bad", "버그") if number in changed else ""))
    return join(rows)
