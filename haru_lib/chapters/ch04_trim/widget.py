"""Chapter 4's widget: one conversation, run again at each `max_turns`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import ipywidgets as widgets
from google.genai import types
from markupsafe import Markup

from haru_lib.chat import is_turn_start, user_message
from haru_lib.chat.describe import describe, kind_of
from haru_lib.chat.turns import trim_for_sending
from haru_lib.model.simulator import asks_back
from haru_lib.model.wire import Request
from haru_lib.views.chart import Line, line_chart
from haru_lib.views.explorer import Explorer
from haru_lib.views.markup import columns, folded, join, note, tag, title
from haru_lib.views.playback import Refused, attempt
from haru_lib.views.timeline import raw_request, timeline

FIVE_TURNS = (
    "가장 최근 주문은 어떻게 됐나요?",
    "제 회원 등급은 뭐예요?",
    "7월 11일에 주문한 손목 보호대, 다른 색상도 있나요?",
    "그거 재고는 얼마나 있어요?",
    "그거 가격은 얼마예요?",
)
WITH_DETOUR = (*FIVE_TURNS[:4], "적립 포인트는 얼마나 있나요?", "제가 언제 가입했죠?", FIVE_TURNS[4])
MAX_QUESTIONS = 20


@dataclass
class Run:
    """A conversation, as far as its last question or the first that was refused."""

    transcript: list[types.Content] = field(default_factory=list)  # everything said, cut or not
    input_tokens: list[int] = field(default_factory=list)
    cut: int = 0  # how many messages the last request left out
    requests: list[Request] = field(default_factory=list)  # of the last turn
    answer: str = ""
    refusal: str = ""


@lru_cache(maxsize=256)
def run_conversation(questions: tuple[str, ...], limit: int, by_messages: bool = False) -> Run:
    """What a `ChatSession` does, or with `by_messages` what `history[-limit:]` does."""
    run = Run()
    history: list[types.Content] = []
    for question in questions:
        run.cut = len(run.transcript) - len(history)
        outcome = attempt(history, question)
        run.requests = outcome.requests
        if isinstance(outcome, Refused):
            run.transcript.append(user_message(question))
            run.refusal = str(outcome.error.message)
            break
        turn = outcome.turn
        run.transcript += turn.messages
        run.input_tokens.append(turn.usage.input_tokens)
        run.answer = turn.answer
        whole = history + turn.messages
        history = whole[-limit:] if by_messages else trim_for_sending(whole, limit)
    return run


def max_turns_explorer(questions: Sequence[str] | None = None) -> Explorer:
    """With `questions`, the student's own conversation replaces the lesson's two."""
    scripts = {"딴 이야기를 끼운 일곱 턴": WITH_DETOUR, "다섯 턴": FIVE_TURNS}
    if questions is not None:
        if isinstance(questions, str) or not 1 <= len(questions) <= MAX_QUESTIONS:
            raise ValueError(f"질문 1개에서 {MAX_QUESTIONS}개를 리스트에 담아 주세요.")
        scripts = {"내가 쓴 대화": tuple(questions)}
    return Explorer(
        draw,
        max_turns=widgets.IntSlider(3 if questions is None else 10, min=1, max=10, description="max_turns"),
        script=widgets.Dropdown(options=scripts, description="대화"),
        by_messages=widgets.Checkbox(False, description="턴 대신 메시지 수로 자르기", indent=False),
    ).prepare(max_turns=range(1, 11), script=scripts.values(), by_messages=(False, True))


def draw(max_turns: int, script: tuple[str, ...], by_messages: bool) -> Markup:
    run, untrimmed = run_conversation(script, max_turns, by_messages), run_conversation(script, len(script))
    limit = f"메시지 {max_turns}개" if by_messages else f"{max_turns}턴"
    tokens: list[int | None] = [*run.input_tokens]
    if run.refusal:
        tokens.append(None)
    history = [
        title(f"대화 이력 (최근 {limit} 남기기)", f"줄을 그은 {run.cut}개는 잘려서 보내지 않았습니다"),
        timeline(run.transcript, cut=range(run.cut), broken=_to_blame(run), brief=True),
        tag("div", "soft", "가로줄은 턴의 시작, 주황 막대는 도구 호출과 결과의 짝입니다."),
    ]
    curves = [
        Line("자르지 않을 때", untrimmed.input_tokens, "grey", dashed=True),
        Line(f"{limit}만 남길 때", tokens),
    ]
    chart = [title("턴마다 보낸 입력 토큰", "그 턴의 마지막 요청 기준"), line_chart(curves), _saving(run, untrimmed)]
    return join([_outcome(run, untrimmed, script), columns(join(history), join([*chart, _sent(run)]))])


def _to_blame(run: Run) -> list[int]:
    """After a cut in mid-turn that was refused, the place of the first call or result that was sent."""
    if not run.refusal or is_turn_start(run.transcript[run.cut]):
        return []
    sent = range(run.cut, len(run.transcript))
    return [index for index in sent if kind_of(run.transcript[index]) in ("call", "result")][:1]


def _outcome(run: Run, untrimmed: Run, script: tuple[str, ...]) -> Markup:
    if run.refusal:
        turn = len(run.input_tokens) + 1
        headline = f"{turn}번째 턴에서 요청이 거절됐습니다(400). 도구 호출과 결과가 든 턴의 중간을 잘랐습니다."
        return note("bad", tag("b", "", headline), "\n", tag("span", "soft", run.refusal))
    same = run.answer == untrimmed.answer
    verdict = "자르지 않았을 때와 같은 답입니다." if same else f"답이 달라졌습니다. 자르지 않았다면: {untrimmed.answer}"
    if not same and untrimmed.answer and asks_back(run.requests[-1]):
        verdict = f"답에 필요한 턴이 잘려서 되묻습니다. 자르지 않았다면: {untrimmed.answer}"
    said = f"고객: {script[-1]}\n", tag("b", "", f"하루: {run.answer}"), "\n", tag("span", "soft", verdict)
    return note("good" if same else "warn", *said)


def _saving(run: Run, untrimmed: Run) -> Markup:
    if run.refusal:
        return tag("div", "soft", "✕ 표시에서 대화가 멈췄습니다.")
    return tag("div", "", f"마지막 턴: {run.input_tokens[-1]:,} 토큰 (자르지 않으면 {untrimmed.input_tokens[-1]:,})")


def _sent(run: Run) -> Markup:
    request = run.requests[0]
    messages = request.messages
    summary = f"시스템 지시, 도구 선언 {len(request.declarations)}개, 메시지 {len(messages)}개"
    opening = tag("div", "soft", f"첫 메시지: {describe(messages[0], 50)}")
    listed = folded("보낸 메시지 보기", timeline(messages, brief=True))
    return join([title("마지막 질문과 함께 실제로 보낸 것", summary), opening, listed, raw_request(request)])
