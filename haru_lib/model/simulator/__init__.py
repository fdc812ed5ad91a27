"""A deterministic, rule-based stand-in for Gemini: a pure function of the request.

It never reads the shop's data and keeps no state, so it forgets exactly what the history forgets. `tools` reads the
declarations and `tokens` the message; `fill` picks arguments from the `offers`; `tasks` chooses the tool; `plan` calls
it or asks back; `wording` answers. `shop` knows orders, products and members besides.
"""

import re
from dataclasses import replace
from datetime import date

from haru_lib.model.origin import Origin
from haru_lib.model.replies import build_reply, count_reply
from haru_lib.model.rules import validate
from haru_lib.model.simulator import structured
from haru_lib.model.simulator.conversation import Turn, turns_of
from haru_lib.model.simulator.korean import FORMS, MAX_CHARS
from haru_lib.model.simulator.plan import Plan, make_plan
from haru_lib.model.simulator.shop import summary
from haru_lib.model.simulator.tools import Tool
from haru_lib.model.simulator.values import day_of
from haru_lib.model.simulator.wording import AskBack, say
from haru_lib.model.tokens import estimate_text
from haru_lib.model.wire import Json, Refusal, Reply, Request

__all__ = ["asks_back", "notice", "simulate"]

_TODAY = re.compile(r"(?i)(?:오늘|현재|지금|today)[^\d\n]{0,20}(\d{4}\D{1,2}\d\d?\D{1,2}\d\d?)")
_HONOURED = {"contents", "systemInstruction", "tools", "toolConfig", "generationConfig", "chatOptions", "parts", "role"}
_HONOURED |= {"functionDeclarations", "text", "functionCall", "functionResponse", "thoughtSignature", "thought"}
_HONOURED |= {"maxOutputTokens", "stopSequences", "seed", "stream_options", *structured.OPTIONS}


def simulate(request: Request) -> Reply:
    try:
        validate(request)
        if request.method == "countTokens":
            return count_reply(request, Origin.SIMULATOR)
        plan, unknown = _plan(request)
    except Refusal as refusal:
        return refusal.reply(Origin.SIMULATOR)
    text, reason = _cut("\n".join(dict.fromkeys(map(str, plan.lines))), request.body.get("generationConfig", {}))
    parts: list[Json] = [{"functionCall": call} for call in plan.calls]
    reply = build_reply(request, parts or [{"text": text}], Origin.SIMULATOR, "STOP" if parts else reason)
    if ignored := _ignored(request) + unknown:
        last = reply.body[-1] if isinstance(reply.body, list) else reply.body
        last["modelStatus"] = {"message": say("ignored", ignored)}
    return reply


def asks_back(request: Request) -> bool:
    """Whether the answer to `request` is, or ends on, a question for something missing or unclear."""
    plan, _ = _plan(request)
    return not plan.calls and any(isinstance(line, AskBack) for line in plan.lines)


def notice(request: Request) -> str:
    """What the reply to `request` says that it could not honour, or ""."""
    body = simulate(request).body
    return str((body[-1] if isinstance(body, list) else body).get("modelStatus", {}).get("message", ""))


def _plan(request: Request) -> tuple[Plan, list[str]]:
    """With the fields that a structured answer had to leave blank."""
    config = request.body.get("toolConfig", {}).get("functionCallingConfig", {})
    mode, allowed = config.get("mode", "AUTO").upper(), config.get("allowedFunctionNames")
    tools = [Tool.read(it) for it in request.declarations if mode != "NONE" and (not allowed or it["name"] in allowed)]
    turns, today = turns_of(summary.set_apart(request)), _today(request)
    written = summary.asked_for(request)
    plan = Plan(lines=[written]) if written else make_plan(turns, tools, today)
    if mode == "ANY" and tools and not plan.calls:
        return Plan([_forced_call(turns[-1], tools)]), ["ANY 모드(맞는 호출이 없어 지난 호출이나 빈 인자를 썼습니다)"]
    if (shape := structured.shape_of(request)) and not plan.calls:
        text, unknown = structured.answer(shape, turns[-1], plan, today)
        return replace(plan, lines=[text]), unknown
    return plan, []


def _today(request: Request) -> date | None:
    stated = _TODAY.search(request.system)
    return day_of(stated[1], None) if stated else None


def _forced_call(turn: Turn, tools: list[Tool]) -> Json:
    for lookup in reversed(turn.lookups):
        if any(tool.name == lookup.name for tool in tools):
            return {"name": lookup.name, "args": lookup.args}
    return {"name": tools[0].name, "args": structured.blanks(tools[0])}


def _cut(text: str, config: Json) -> tuple[str, str]:
    for stop in filter(None, config.get("stopSequences", [])):
        text = text.partition(stop)[0]
    limit = config.get("maxOutputTokens")
    if limit and estimate_text(text) > limit:
        return text[: len(text) * limit // estimate_text(text)], "MAX_TOKENS"
    return text, "STOP"


def _ignored(request: Request) -> list[str]:
    body, parts = request.body, request.contents[-1]["parts"]
    tables = [body, body.get("generationConfig", {}), body.get("chatOptions", {}), *body.get("tools", []), *parts]
    idle = [("temperature", 0), ("candidateCount", 1), ("n", 1), ("safetySettings", [])]
    ignored = [
        name for table in tables for name, it in table.items() if name not in _HONOURED and (name, it) not in idle
    ]
    if summary.asked_for(request):
        return ignored
    if any(len(part.get("text", "")) > MAX_CHARS for part in parts):
        ignored.append(f"{MAX_CHARS:,}자가 넘는 메시지")
    sentences = map(str.strip, re.split(r"[.\n]", summary.without_summary(request.system)))
    if unheeded := [it for it in sentences if it and not FORMS["habits"].fullmatch(it) and not _TODAY.match(it)]:
        ignored.append(f"시스템 지시(“{unheeded[0][:30]}…”)")
    return ignored
