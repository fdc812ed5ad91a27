"""Chapter 1's widget: one question through `peek` and `ask`, side by side, with a choice of manuals for the tool."""

import json
from functools import lru_cache
from typing import Any

import ipywidgets as widgets
from markupsafe import Markup

from haru_lib.chat import ask, peek
from haru_lib.chat.describe import describe_call
from haru_lib.chat.prompt import Tool
from haru_lib.model import capture
from haru_lib.model.wire import Json
from haru_lib.shop import get_order_status
from haru_lib.views.explorer import Explorer
from haru_lib.views.markup import chip, columns, folded, join, note, tag, title
from haru_lib.views.playback import simulator

QUESTIONS = {
    "주문 하나": "주문 O001203 어떻게 됐나요?",
    "주문 둘": "O001203이랑 O000533 상태 알려 주세요",
    "인사": "안녕하세요",
    "주문번호 없음": "제 주문 어떻게 됐나요?",
    "없는 주문번호": "주문 O999999 어떻게 됐나요?",
}
# The name and docstring that the model sees. The code behind them is always the same.
MANUALS = {
    "좋은 이름, 좋은 독스트링": ("get_order_status", "주문번호로 주문 상태를 조회합니다."),
    "좋은 이름, 독스트링 없음": ("get_order_status", ""),
    "뜻 없는 이름, 좋은 독스트링": ("tool_a", "주문번호로 주문 상태를 조회합니다."),
    "뜻 없는 이름, 독스트링 없음": ("tool_a", ""),
    "뜻 없는 이름, 틀린 독스트링": ("tool_a", "도시의 날씨를 조회합니다."),
}


def peek_explorer() -> Explorer:
    return Explorer(
        draw,
        example=widgets.Dropdown(options=QUESTIONS, description="질문"),
        manual=widgets.Dropdown(options=MANUALS, description="설명서"),
        own=widgets.Text(placeholder="적으면 이 문장을 보냅니다", description="내 질문"),
    )


def draw(example: str, manual: tuple[str, str], own: str) -> Markup:
    return _compare(own.strip() or example, *manual)


@lru_cache(maxsize=256)
def _compare(question: str, name: str, docstring: str) -> Markup:
    peeked: list[Json] = []
    asked: list[Json] = []
    with capture() as peek_requests:
        calls = peek(question, [_tool(name, docstring, peeked)], client=simulator())
    with capture() as ask_requests:
        answer = ask(question, [_tool(name, docstring, asked)], client=simulator())

    wishes = [_step("call", "도구 호출", describe_call(call)) for call in calls]
    stop = "호출만 돌려받고 멈췄습니다. 고객에게 줄 답은 아직 없습니다." if calls else "호출이 없어서 []를 돌려줍니다."
    left = [_heading("peek", len(peek_requests), len(peeked)), *wishes, note("", stop)]
    right = [_heading("ask", len(ask_requests), len(asked)), *wishes, *map(_ran, asked)]
    right.append(_step("answer", "모델의 답", answer))

    declared = json.dumps(peek_requests[0].declarations[0], ensure_ascii=False, indent=1)
    sent = f"고객: {question}\n", tag("span", "soft", f"도구: {name}(order_id) · 독스트링: {docstring or '(없음)'}")
    shown = folded("모델이 받은 도구 선언 보기", tag("pre", "", declared))
    return join([note("info", *sent), columns(join(left), join(right)), shown])


def _tool(name: str, docstring: str, results: list[Json]) -> Tool:
    """`get_order_status` under another manual. Each run adds its result to `results`."""

    def tool(order_id: str) -> dict[str, Any]:
        results.append(get_order_status(order_id))
        return results[-1]

    tool.__name__, tool.__doc__ = name, docstring
    return tool


def _heading(name: str, requests: int, runs: int) -> Markup:
    return title(join([name, " ", chip("", f"요청 {requests}번"), " ", chip("good" if runs else "", f"실행 {runs}번")]))


def _ran(result: Json) -> Markup:
    gist = result.get("error") or f"{result['order_id']} · {result['product']} · {result['status']}"
    return _step("result", "도구 결과", f"ask가 실행했습니다: {gist}")


def _step(kind: str, label: str, text: str) -> Markup:
    return note(kind, chip("", label), " ", text)
