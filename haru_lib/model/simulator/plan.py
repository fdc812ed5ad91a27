"""Work on each thing that the message wants. Call tools if any of them needs one; otherwise answer."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from itertools import product

from haru_lib.model.simulator import shop, wording
from haru_lib.model.simulator.conversation import NeedCalls, Turn, results
from haru_lib.model.simulator.korean import FORMS, WORDS
from haru_lib.model.simulator.shop.context import Context
from haru_lib.model.simulator.tasks import Chooser, Task
from haru_lib.model.simulator.tools import Tool
from haru_lib.model.simulator.wording import AskBack, Line, say
from haru_lib.model.wire import Json

MAX_PARALLEL_CALLS = 10


@dataclass
class Plan:
    calls: list[Json] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)  # the answer, if there are no calls


def make_plan(turns: list[Turn], tools: list[Tool], today: date | None) -> Plan:
    context = Context(turns, tools)
    others = [tool for tool in tools if tool not in context.own]
    common = {term for tool in context.own for term in tool.terms} - WORDS["changes"] | {"buy"}
    common = common if context.own else set()
    tasks = shop.hand_offs(context) or Chooser(others, common, today).tasks(turns)
    tasks = [task for task in tasks if task.requested or not shop.answers_instead(context)]
    goals: list[Callable[[Context], list[Line]]] = [partial(_carry_out, task) for task in tasks]
    plan = Plan()
    for goal in goals + shop.goals(context, [task.tool for task in tasks]):
        try:
            plan.lines += goal(context)
        except NeedCalls as need:
            plan.calls += [call for call in need.args if call not in plan.calls]
        except AskBack as question:
            plan.lines.append(question)
    lines = plan.lines or [wording.result(lookup) for lookup in turns[-1].lookups] or [shop.at_a_loss(context)]
    return Plan(plan.calls[:MAX_PARALLEL_CALLS], lines)


def _carry_out(task: Task, context: Context) -> list[Line]:
    tool, now = task.tool, context.now
    if not task.requested:
        if FORMS["no"].match(now.question) or FORMS["declines"].search(now.question):
            return [say("left_alone")]
        return [*shop.status(context, tool), say("only_on_request")]
    if task.rival:
        raise AskBack("which_tool", wording.titles([tool, task.rival]))
    # An earlier turn's result is never reused: it told of then, and the user asks now.
    lookups = [lookup for lookup in now.lookups if lookup.name == tool.name]
    if not lookups:
        task = task._replace(values=shop.values(context, task) | task.values)
        if task.missing:
            raise wording.which_values(task.missing)
        keys = [parameter.key for parameter in task.values]
        calls = [dict(zip(keys, it, strict=True)) for it in product(*task.values.values())]
        lookups = results([], tool.name, calls)
    if tool.takes("question"):  # another agent's answer goes on as it is
        return [it.result if isinstance(it.result, str) and not it.failed else wording.result(it) for it in lookups]
    lines = [wording.result(lookup, acts=tool.acts) for lookup in lookups]
    if tool.acts and any(lookup.awaits for lookup in lookups):
        named = [word for word in re.findall(tool.verb, tool.opening) if len(word) > 1 and word not in WORDS["stems"]]
        lines.append(AskBack("go_ahead", named[-1:] or "요청"))
    return lines
