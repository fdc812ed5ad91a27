"""Chapter 0's widget: who answers a question in each mode."""

from functools import cache

import ipywidgets as widgets
from google import genai
from google.genai import types
from markupsafe import Markup

from haru_lib.chat import SYSTEM, user_message
from haru_lib.model import GEMINI_MODEL, CassetteMiss, Origin, make_client, origin_of
from haru_lib.views.explorer import Explorer
from haru_lib.views.markup import chip, columns, join, note, table, tag, title

GREETING = "안녕하세요, 누구세요?"  # the lesson asks it, so it is on the lesson's cassette

_FOOTNOTE = "이 위젯은 실제 모델을 부르지 않고, 노트북의 모드도 바꾸지 않습니다."
_SKIPPED = chip("", "거치지 않음")


def mode_explorer() -> Explorer:
    return Explorer(
        draw,
        footnote=_FOOTNOTE,
        question=widgets.Text(GREETING, description="질문", layout={"width": "380px"}),
        with_system=widgets.Checkbox(True, description="시스템 지시 함께 보내기", indent=False),
    )


def draw(question: str, with_system: bool) -> Markup:
    if not question.strip():
        return note("info", "질문 칸에 하루에게 할 말을 적으세요.")
    config = types.GenerateContentConfig(system_instruction=SYSTEM) if with_system else None
    offline, replayed = (_send(mode, user_message(question), config) for mode in ("offline", "replay"))
    cassette = chip("good", "녹음 있음") if replayed else chip("warn", "녹음 없음")
    routes = [
        ["offline", cassette, _SKIPPED if replayed else chip("good", "대신 답함"), _SKIPPED, _SKIPPED],
        ["replay", cassette, _SKIPPED, _SKIPPED, _SKIPPED],
        ["local", _SKIPPED, _SKIPPED, chip("info", "켜 두었으면 답함"), _SKIPPED],
        ["live", _SKIPPED, _SKIPPED, _SKIPPED, chip("info", "키가 있으면 답함")],
    ]
    return join(
        [
            title("이 요청이 가는 길", "왼쪽부터 차례로"),
            table(["모드", "카세트", "시뮬레이터", "로컬 모델", "실제 Gemini"], routes),
            columns(_outcome("offline", offline), _outcome("replay", replayed)),
        ]
    )


@cache
def _client(mode: str) -> genai.Client:
    return make_client(mode, "00_start")


def _send(
    mode: str, message: types.Content, config: types.GenerateContentConfig | None
) -> types.GenerateContentResponse | None:
    try:
        return _client(mode).models.generate_content(model=GEMINI_MODEL, contents=message, config=config)
    except CassetteMiss:
        return None


def _outcome(mode: str, response: types.GenerateContentResponse | None) -> Markup:
    heading = title(f"{mode} 모드의 결과")
    if response is None:
        return join(
            [heading, note("bad", tag("b", "", "CassetteMiss 오류"), "\n똑같은 요청이 녹음되어 있지 않습니다.")]
        )
    origin = origin_of(response) or Origin.SIMULATOR
    usage = response.usage_metadata or types.GenerateContentResponseUsageMetadata()
    tokens = f"입력 {usage.prompt_token_count} · 출력 {usage.candidates_token_count} 토큰"
    if origin.simulated:
        tokens += "(추정)"
    facts = tag("span", "soft", f"응답 출처: {origin.label}\n{tokens}")
    return join([heading, note("good", tag("b", "", f"하루: {response.text}"), "\n", facts)])
