"""A deterministic, rule-based stand-in for Gemini: a pure function of the request. docs/model.md has its stages."""

import re

from haru_lib.model.origin import Origin
from haru_lib.model.replies import build_reply, count_reply
from haru_lib.model.rules import validate
from haru_lib.model.simulator import conversation, korean, structured, wording
from haru_lib.model.simulator.plan import Plan, make_plan
from haru_lib.model.simulator.shop import summary
from haru_lib.model.simulator.tools import Tool
from haru_lib.model.tokens import estimate_text
from haru_lib.model.wire import Json, Refusal, Reply, Request

_HONOURED = {*korean.WORDS["honoured"], *structured.OPTIONS}
_IDLE = [("temperature", 0), ("candidateCount", 1), ("safetySettings", [])]


def simulate(request: Request) -> Reply:
    try:
        validate(request)
        if request.method == "countTokens":
            return count_reply(request, Origin.SIMULATOR)
        plan = _plan(request)
    except Refusal as refusal:
        return refusal.reply(Origin.SIMULATOR)
    text, reason, limit = plan.text, "STOP", request.body.get("generationConfig", {}).get("maxOutputTokens", 0)
    if not plan.calls and 0 < limit < estimate_text(text):
        text, reason = text[: len(text) * limit // estimate_text(text)], "MAX_TOKENS"
    parts: list[Json] = [{"functionCall": call} for call in plan.calls] or [{"text": text}]
    return build_reply(request, parts, Origin.SIMULATOR, reason, plan.ignored + _ignored(request))


def asks_back(request: Request) -> bool:
    """Whether the answer to `request` asks for something that is missing or unclear."""
    plan = _plan(request)
    return not plan.calls and any(isinstance(line, wording.AskBack) for line in plan.lines)


def _plan(request: Request) -> Plan:
    config = request.body.get("toolConfig", {}).get("functionCallingConfig", {})
    mode, allowed = config.get("mode", "AUTO").upper(), config.get("allowedFunctionNames")
    tools = [Tool.read(it) for it in request.declarations if mode != "NONE" and (not allowed or it["name"] in allowed)]
    turns = conversation.turns_of(summary.set_apart(request))
    today = korean.day_of("".join(korean.FORMS["today"].findall(request.system)[:1]))
    if written := summary.asked_for(request):
        plan = Plan([], [written], [])
    else:
        plan = make_plan(turns, tools, today)
        plan.ignored.extend(_unheeded(summary.without_summary(request.system), turns[-1].question))
    return structured.shaped(plan, request, turns[-1], tools if mode == "ANY" else [], today)


def _unheeded(system: str, message: str) -> list[str]:
    sentences = filter(None, map(str.strip, re.split(r"[.\n]", system)))
    ignored = [f"시스템 지시(“{it[:30]}…”)" for it in sentences if not korean.FORMS["habits"].fullmatch(it)][:1]
    return [*ignored, f"{korean.MAX_CHARS:,}자가 넘는 메시지"] if message[korean.MAX_CHARS :] else ignored


def _ignored(request: Request) -> list[str]:
    body = request.body
    tables = [body, body.get("generationConfig", {}), *body.get("tools", [])]
    options = [option for table in tables + request.contents[-1]["parts"] for option in table.items()]
    return [name for name, it in options if name not in _HONOURED and (name, it) not in _IDLE]
