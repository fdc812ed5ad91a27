"""Work on each thing that the message wants: call tools, ask back or answer."""

import re
from datetime import date
from functools import partial
from itertools import product
from typing import NamedTuple

from haru_lib.model.simulator import korean, shop, wording
from haru_lib.model.simulator.conversation import NeedCalls, Turn
from haru_lib.model.simulator.shop.context import Context
from haru_lib.model.simulator.tasks import Chooser, Task
from haru_lib.model.simulator.tools import Tool
from haru_lib.model.wire import Json

MAX_PARALLEL_CALLS = 10


class Plan(NamedTuple):
    calls: list[Json]
    lines: list[wording.Line]  # the answer, if there are no calls
    ignored: list[str]

    @property
    def text(self) -> str:
        return "\n".join(dict.fromkeys(map(str, self.lines)))


def make_plan(turns: list[Turn], tools: list[Tool], today: date | None) -> Plan:
    context = Context(turns, tools)
    common = {term for tool in context.own for term in tool.terms}
    chooser = Chooser([tool for tool in tools if tool not in context.own], common, today)
    tasks = shop.tasks(context, chooser.tasks(turns))
    calls: list[Json] = []
    lines: list[wording.Line] = []
    for goal in [partial(_carry_out, task) for task in tasks] + shop.goals(context, tasks):
        try:
            lines += goal(context)
        except NeedCalls as need:
            calls += [call for call in need.args if call not in calls]
        except wording.AskBack as question:
            lines.append(question)
    lines = lines or list(map(wording.result, turns[-1].lookups)) or [shop.at_a_loss(context)]
    return Plan(calls[:MAX_PARALLEL_CALLS], lines, [])


def _carry_out(task: Task, context: Context) -> list[wording.Line]:
    tool, now = task.tool, context.now
    if not task.requested:
        if korean.FORMS["declines"].search(now.question):
            return [wording.say("left_alone")]
        return [*shop.status(context, tool), wording.say("only_on_request")]
    # An earlier turn's result is never reused: it told of then, and the user asks now.
    if not (lookups := [lookup for lookup in now.lookups if lookup.name == tool.name]):
        raise _needed(shop.completed(context, task))
    if tool.takes("question") and isinstance(lookups[0].result, str):  # another agent's answer
        return [lookups[0].result]
    lines = [wording.result(lookup, tool.acts) for lookup in lookups]
    if any(lookup.awaits for lookup in lookups):
        lines.append(wording.ask("go_ahead", re.findall(r"(\w\w)합니다", tool.opening) or "요청"))
    return lines


def _needed(task: Task) -> NeedCalls | wording.AskBack:
    if task.rival:
        return wording.ask("which", wording.titles([task.tool, task.rival]), "것")
    if task.missing:
        return wording.which_values(task.missing)
    choices = [[(param.key, value) for value in values] for param, values in task.values.items()]
    return NeedCalls(*({"name": task.tool.name, "args": dict(args)} for args in product(*choices)))
