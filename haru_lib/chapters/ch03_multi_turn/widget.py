"""Chapter 3's widget: three interleaved threads, under four ways of keeping a history."""

from dataclasses import dataclass
from functools import cache

import ipywidgets as widgets
from google.genai import types
from markupsafe import Markup

from haru_lib.chat import run_turn
from haru_lib.chat.describe import kind_of
from haru_lib.chat.loop import Turn
from haru_lib.chat.session import DEFAULT_CUSTOMER
from haru_lib.model import simulator_client
from haru_lib.shop import CustomerSession
from haru_lib.views.explorer import Explorer
from haru_lib.views.markup import columns, join, note, tag, title
from haru_lib.views.timeline import timeline

SCRIPT = (
    ("A", "7월 11일에 주문한 손목 보호대 어떻게 됐나요?"),
    ("B", "7월 19일에 주문한 무선 핸디 청소기 어떻게 됐나요?"),
    ("A", "그거 다른 색상도 있나요?"),
    ("B", "그거 다른 색상도 있나요?"),
    ("새 창", "그거 다른 색상도 있나요?"),
    ("A", "그거 가격은 얼마예요?"),
)
MEMORIES = {"창마다 따로": "own", "모든 창이 하나를 같이 씀": "shared", "말만 남김": "words", "남기지 않음": "none"}


@dataclass(frozen=True)
class Exchange:
    thread: str
    question: str
    earlier: list[tuple[str, types.Content]]  # the history sent, each message with the thread that it was said in
    turn: Turn


@cache
def run_script(memory: str) -> tuple[Exchange, ...]:
    client, tools = simulator_client(), CustomerSession(DEFAULT_CUSTOMER).tools()
    kept: list[tuple[str, types.Content]] = []
    exchanges = []
    for thread, question in SCRIPT:
        earlier = list(kept) if memory == "shared" else [entry for entry in kept if entry[0] == thread]
        turn = run_turn(client, [message for _, message in earlier], question, tools)
        exchanges.append(Exchange(thread, question, earlier, turn))
        kept += [(thread, message) for message in turn.messages if _keeps(memory, message)]
    return tuple(exchanges)


def _keeps(memory: str, message: types.Content) -> bool:
    return kind_of(message) in ("question", "answer") if memory == "words" else memory != "none"


def threads_explorer() -> Explorer:
    return Explorer(
        draw,
        step=widgets.IntSlider(3, min=1, max=len(SCRIPT), description="몇 번째 말"),
        memory=widgets.Dropdown(options=MEMORIES, description="대화 이력"),
    ).prepare(memory=MEMORIES.values())


def draw(step: int, memory: str) -> Markup:
    exchanges = run_script(memory)[:step]
    windows = []
    for thread in dict.fromkeys(exchange.thread for exchange in exchanges):
        windows.append(title(f"채팅 창: {thread}"))
        windows += [_bubble(exchanges, i) for i, exchange in enumerate(exchanges) if exchange.thread == thread]
    return columns(join(windows), _received(exchanges[-1], step))


def _bubble(exchanges: tuple[Exchange, ...], index: int) -> Markup:
    exchange, expected = exchanges[index], run_script("own")[index].turn.answer
    said = [tag("b" if exchange is exchanges[-1] else "span", "", f"{index + 1}. 고객: {exchange.question}")]
    said.append(tag("div", "", f"하루: {exchange.turn.answer}"))
    if exchange.turn.answer != expected:
        return note("warn", *said, tag("div", "soft", f"창마다 따로 두었다면: {expected}"))
    return note("info" if exchange is exchanges[-1] else "", *said)


def _received(exchange: Exchange, step: int) -> Markup:
    """The turn's last request, which carries all of it but the answer."""
    usage = exchange.turn.usage
    sent = [*(message for _, message in exchange.earlier), *exchange.turn.messages[:-1]]
    foreign = [index for index, (owner, _) in enumerate(exchange.earlier) if owner != exchange.thread]
    blocks = [
        title(f"{step}번째 말({exchange.thread})에서 모델이 받은 것", "그 턴의 마지막 요청"),
        tag("div", "", f"앞선 메시지 {len(exchange.earlier)}개 · 입력 {usage.input_tokens:,} 토큰"),
        tag("div", "", f"이 턴에 보낸 요청 {len(usage.requests)}번"),
        timeline(sent, broken=foreign, brief=True),
    ]
    if foreign:
        blocks.append(note("bad", f"빨간 테두리의 메시지 {len(foreign)}개는 다른 창에서 오간 것입니다."))
    return join(blocks)
