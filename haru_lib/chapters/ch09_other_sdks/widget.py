"""Chapter 9's widget: one conversation held by three SDKs, cut in the same way and sent again by each."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import ipywidgets as widgets
import openai
from google.genai import errors
from langchain.agents import create_agent
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_google_genai.chat_models import ChatGoogleGenerativeAIError
from markupsafe import Markup

from haru_lib.chapters.ch09_other_sdks.messages import Row, draw_rows, row_of
from haru_lib.chat import SYSTEM, manual_config, run_turn, user_message
from haru_lib.chat.describe import describe, kind_of
from haru_lib.chat.session import DEFAULT_CUSTOMER
from haru_lib.model import GEMINI_MODEL, capture, simulator_client
from haru_lib.model.langchain_sdk import make_langchain_model
from haru_lib.model.openai_sdk import openai_client_for
from haru_lib.model.simulator import simulate
from haru_lib.model.wire import parts_of
from haru_lib.shop import CustomerSession
from haru_lib.views.explorer import Explorer
from haru_lib.views.markup import chip, folded, join, table, tag, title

SCRIPTS = {
    "도구 두 개를 한꺼번에": ("제 회원 등급은 뭐예요?", "텀블러랑 우산 얼마예요?"),
    "도구를 차례로 두 번": ("안녕하세요", "가장 최근에 주문한 상품, 다른 색상도 있나요?"),
}
METHODS = {"뒤에서 n개": "messages", "뒤에서 n턴": "turns", "뒤에서 n턴 + 시스템 지시": "safe"}
NEXT_QUESTION = "고맙습니다"
MAX_KEPT = 10


class _Gemini:
    def __init__(self) -> None:
        self.client, self.tools = simulator_client(), CustomerSession(DEFAULT_CUSTOMER).tools()

    def talk(self, questions: Sequence[str]) -> list[Any]:
        history: list[Any] = []
        for question in questions:
            history += run_turn(self.client, history, question, self.tools).messages
        return history

    def send(self, history: list[Any]) -> None:
        contents = [*history, user_message(NEXT_QUESTION)]
        self.client.models.generate_content(model=GEMINI_MODEL, contents=contents, config=manual_config(self.tools))

    def row(self, message: Any) -> Row:
        return Row(message.role, kind_of(message), describe(message))


class _OpenAI:
    row = staticmethod(row_of)

    def __init__(self) -> None:
        self.client = openai_client_for(simulate)
        self.tools = {tool.__name__: tool for tool in CustomerSession(DEFAULT_CUSTOMER).tools()}
        self.declarations: list[Any] = [convert_to_openai_tool(tool) for tool in self.tools.values()]

    def talk(self, questions: Sequence[str]) -> list[Any]:
        messages: list[Any] = [{"role": "system", "content": SYSTEM}]
        for question in questions:
            messages.append({"role": "user", "content": question})
            while messages[-1]["role"] != "assistant":
                messages.append(self._reply(messages))
                messages += map(self._result, messages[-1].get("tool_calls", []))
        return messages

    def send(self, history: list[Any]) -> None:
        self._reply([*history, {"role": "user", "content": NEXT_QUESTION}])

    def _reply(self, messages: list[Any]) -> dict[str, object]:
        reply = self.client.chat.completions.create(model=GEMINI_MODEL, messages=messages, tools=self.declarations)
        return reply.choices[0].message.to_dict()

    def _result(self, call: dict[str, Any]) -> dict[str, object]:
        result = self.tools[call["function"]["name"]](**json.loads(call["function"]["arguments"]))
        return {"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result, ensure_ascii=False)}


class _LangChain:
    row = staticmethod(row_of)

    def __init__(self) -> None:
        tools = CustomerSession(DEFAULT_CUSTOMER).tools()
        self.agent: Any = create_agent(make_langchain_model(simulator_client()), tools, system_prompt=SYSTEM)

    def talk(self, questions: Sequence[str], history: Sequence[Any] = ()) -> list[Any]:
        for question in questions:
            history = self.agent.invoke({"messages": [*history, {"role": "user", "content": question}]})["messages"]
        return list(history)

    def send(self, history: list[Any]) -> None:
        self.talk([NEXT_QUESTION], history)


@dataclass(frozen=True)
class Outcome:
    refusal: str  # empty if the request was accepted
    has_system: bool
    lost_results: bool  # the SDK left out tool results that it was given


@cache
def _sdks() -> dict[str, _Gemini | _OpenAI | _LangChain]:
    return {"google-genai": _Gemini(), "openai": _OpenAI(), "LangChain": _LangChain()}


@lru_cache(maxsize=32)
def _history(sdk: str, script: tuple[str, ...]) -> list[Any]:
    return _sdks()[sdk].talk(script)


def rows_of(sdk: str, script: tuple[str, ...]) -> list[Row]:
    return [_sdks()[sdk].row(message) for message in _history(sdk, script)]


def kept_indices(rows: Sequence[Row], count: int, method: str) -> tuple[int, ...]:
    starts = [index for index, row in enumerate(rows) if row.kind == "question"]
    first = len(rows) - count if method == "messages" else starts[-count:][0]
    kept = set(range(max(first, 0), len(rows)))
    if method == "safe":
        kept |= {index for index, row in enumerate(rows) if row.kind == "system"}
    return tuple(sorted(kept))


@lru_cache(maxsize=256)
def outcome_of(sdk: str, script: tuple[str, ...], kept: tuple[int, ...]) -> Outcome:
    """Really send what is kept, through that SDK, and look at the request that it made."""
    history, refusal = _history(sdk, script), ""
    with capture() as requests:
        try:
            _sdks()[sdk].send([history[index] for index in kept])
        except (errors.ClientError, openai.BadRequestError, ChatGoogleGenerativeAIError) as error:
            refusal = f"{type(error).__name__}: {error}"
    given = sum(_sdks()[sdk].row(history[index]).kind == "result" for index in kept)
    sent = sum(len(parts_of(content, "functionResponse")) for content in requests[0].contents)
    return Outcome(refusal, bool(requests[0].system), sent < given)


def sdk_explorer() -> Explorer:
    return Explorer(
        draw,
        count=widgets.IntSlider(4, min=1, max=MAX_KEPT, description="n"),
        method=widgets.Dropdown(options=METHODS, description="남기는 법"),
        script=widgets.Dropdown(options=SCRIPTS, description="대화"),
    ).prepare(count=range(1, MAX_KEPT + 1), method=METHODS.values(), script=SCRIPTS.values())


def draw(count: int, method: str, script: tuple[str, ...]) -> Markup:
    verdicts, histories = [], []
    for sdk in _sdks():
        rows = rows_of(sdk, script)
        kept = kept_indices(rows, count, method)
        outcome = outcome_of(sdk, script, kept)
        verdicts.append([sdk, f"{len(rows)}개 중 {len(kept)}개", *_verdict(outcome)])
        cut = set(range(len(rows))) - set(kept)
        histories += [
            title(sdk, "줄을 그은 메시지는 보내지 않았습니다" if cut else ""),
            draw_rows(rows, cut=cut, brief=True),
        ]
    header = ["SDK", "남긴 메시지", "시스템 지시", f'"{NEXT_QUESTION}"를 붙여 보내면']
    return join([table(header, verdicts), *histories])


def _verdict(outcome: Outcome) -> tuple[Markup, Markup]:
    system = chip("good", "실림") if outcome.has_system else chip("bad", "빠짐")
    if outcome.refusal:
        return system, folded(chip("bad", "거절(400)"), tag("div", "soft", outcome.refusal))
    if outcome.lost_results:
        return system, chip("warn", "짝 없는 도구 결과를 말없이 빼고 통과")
    return system, chip("good", "통과") if outcome.has_system else chip("warn", "오류 없이 통과")
